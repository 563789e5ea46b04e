"""Everything that holds files: folders, git and packagers' lists."""
