"""Shapes, gates and trees, and applying them to events."""
