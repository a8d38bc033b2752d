"""Reading and writing files: events, gates and runs."""
