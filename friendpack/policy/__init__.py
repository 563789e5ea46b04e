"""Levels, the catalogue of context files, and verdicts."""
