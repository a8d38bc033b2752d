"""Fitting shapes to labels and to distance fields."""
