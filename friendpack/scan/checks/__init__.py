"""Decide whether a matched value is a secret."""
