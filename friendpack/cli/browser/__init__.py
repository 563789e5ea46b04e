"""The full-screen browser of snapshots."""
