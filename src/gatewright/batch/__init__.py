"""Work over many samples."""
