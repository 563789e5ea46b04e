"""Compress, slice and hash streams of bytes."""
