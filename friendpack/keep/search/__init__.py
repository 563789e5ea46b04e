"""Find a text in today's files and in every moment."""
