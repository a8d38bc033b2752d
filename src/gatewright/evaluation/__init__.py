"""Scoring gates against a truth."""
