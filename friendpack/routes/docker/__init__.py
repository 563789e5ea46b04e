"""What Docker and Podman send to a builder."""
