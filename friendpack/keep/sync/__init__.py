"""Copy snapshots to and from storage elsewhere."""
