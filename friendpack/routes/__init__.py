"""One home for each packager: its list of files, its command line and its exclusion."""
