"""Take back a turn, or a restore."""
