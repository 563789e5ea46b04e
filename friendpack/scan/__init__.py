"""Finding context, secrets and personal data in any source."""
