"""From raw files to clean cells, with no example."""
