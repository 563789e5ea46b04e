"""Audit what a command would send before it runs."""
