"""Undo the encodings that hide text inside text."""
