"""Save a project as one self-contained archive."""
