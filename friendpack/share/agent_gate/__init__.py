"""The gate before an agent's shell command: where its transfers go, and what they carry."""
