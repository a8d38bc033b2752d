"""A run: the study that owns its samples, sheet, model, gates, edits and results."""
