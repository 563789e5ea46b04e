"""Install and run the checks in git's hooks."""
