"""Copying after each turn: turning it on and off, and each run."""
