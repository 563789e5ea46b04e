"""Return a project to an earlier moment, and take that back."""
