"""Scores, validation, consensus and tests between groups."""
