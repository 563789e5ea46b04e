"""A household account book."""
