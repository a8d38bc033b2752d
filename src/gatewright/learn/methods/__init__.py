"""The ways of placing a plot's gates on a new sample."""
