"""Read tar and zip archives."""
