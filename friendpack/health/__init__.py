"""What the notes say, and whether they are intact."""
