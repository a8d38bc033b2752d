"""Samples and cohorts: their identity, channels, scales, compensation and sample sheet."""
