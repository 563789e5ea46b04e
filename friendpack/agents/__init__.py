"""What is particular to each coding agent: its hooks, and its data in the home folder."""
