"""Keep a project with its AI context, and share it without leaking that context."""
