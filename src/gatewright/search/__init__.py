"""Finding the few gates that isolate a target population."""
