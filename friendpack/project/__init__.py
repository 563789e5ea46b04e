"""Which project owns a path, and which files it has."""
