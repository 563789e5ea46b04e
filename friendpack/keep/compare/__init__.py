"""Compare two moments of a project."""
