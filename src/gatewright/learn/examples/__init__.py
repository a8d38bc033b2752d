"""The examples of each plot, taken from gated samples."""
