"""A project's saved moments, and what is remembered about it."""
