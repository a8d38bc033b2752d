"""Sample checks: what is measured on each sample, and how it is judged against the others."""
