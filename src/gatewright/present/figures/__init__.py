"""Figures for a manuscript, each of chosen samples, populations and channels."""
