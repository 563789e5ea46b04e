"""The secrets in a project's context, today and in every moment."""
