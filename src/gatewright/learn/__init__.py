"""Learning a gate tree from gated samples, and placing it on new ones."""
