"""Judge what would leave a project, and record the decision."""
