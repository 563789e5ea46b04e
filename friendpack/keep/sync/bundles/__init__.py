"""Checkpoints, remnants and turns at a sync destination, where they lie in bundles."""
