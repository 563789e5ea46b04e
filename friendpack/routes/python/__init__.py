"""What a Python build would include."""
