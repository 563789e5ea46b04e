"""What keeps a project saved while an agent works in it."""
