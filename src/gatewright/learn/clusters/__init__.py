"""Mixtures of an example's clusters, and following them into a new sample."""
