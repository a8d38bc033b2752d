"""Synthetic cohorts with known gates."""
