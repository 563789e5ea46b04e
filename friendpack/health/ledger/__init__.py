"""Read what the context says was decided and done, moment by moment."""
