"""What runs when an agent calls friendpack's hook."""
