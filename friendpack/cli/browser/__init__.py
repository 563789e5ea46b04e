"""The full-screen browser of turns, snapshots and checkpoints."""
