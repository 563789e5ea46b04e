"""Record which turn made each change."""
