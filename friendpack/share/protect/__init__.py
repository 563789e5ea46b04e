"""Keep the context out of each packager's output."""
