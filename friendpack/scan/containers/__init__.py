"""Readers that take a container apart into what can be scanned."""
