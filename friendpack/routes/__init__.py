"""What each packager would send."""
