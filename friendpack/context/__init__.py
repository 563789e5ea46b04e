"""Which files are an AI assistant's context."""

CONTEXT_FOLDER = ".friend"


AGENTS_FOLDER = ".friendpack-agents"
"""Where an archive holds what agents keep in the home folder."""
