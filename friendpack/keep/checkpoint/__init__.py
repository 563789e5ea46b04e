"""Save a project often and cheaply, as frames that its checkpoints share."""
