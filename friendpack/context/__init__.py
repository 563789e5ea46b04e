"""Which files are an AI assistant's context."""

CONTEXT_FOLDER = ".friend"
