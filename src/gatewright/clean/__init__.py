"""Sample checks, clean-up gates, and compensation from controls."""
