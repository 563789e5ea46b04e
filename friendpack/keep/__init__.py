"""Snapshots: taking, finding, restoring, pruning and copying them."""
