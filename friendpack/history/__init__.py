"""What the moments of a project hold: REFs, what differs, and the versions of a path."""
