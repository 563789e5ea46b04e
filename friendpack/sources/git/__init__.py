"""Read a repository's index and commits."""
