"""Encryption, keys and signatures."""
