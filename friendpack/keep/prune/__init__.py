"""Delete moments: by retention, by name, or all of a project's."""
