"""Gating-ML 2.0, and the dialects of Cytobank and Floreada."""
