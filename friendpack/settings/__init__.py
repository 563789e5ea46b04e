"""Read and edit friendpack.toml."""
