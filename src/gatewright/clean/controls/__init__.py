"""A spillover matrix from single-stain controls."""
