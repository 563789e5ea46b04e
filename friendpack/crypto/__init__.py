"""Encryption, keys and signatures."""

SIGNATURE_SUFFIX = ".sig"
