"""Which files are an AI assistant's context."""
