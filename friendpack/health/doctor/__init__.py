"""Find damage in a project's context, and the way back from it."""
