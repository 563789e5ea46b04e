"""Which files of the user's own skills are kept. Every agent has them in `skills/NAME/`."""

UNKEPT_FOLDER = r"\.[^/]*|node_modules|__pycache__|venv"
"""Hidden or installed. Codex unpacks the skills that it comes with into `.system`."""

_PRIVATE_WORD = r"credential|secret|token|auth|passw|cookie|account|key|settings|config"
_DATA_SUFFIX = r"\.(?:jsonc?|toml|ya?ml|ini|cfg|conf|txt|pickle)"
_CREDENTIAL_OR_SETTINGS = (
    rf"[^/.]*(?:{_PRIVATE_WORD})[^/.]*"
    rf"|[^/]*(?:{_PRIVATE_WORD})[^/]*{_DATA_SUFFIX}"
    r"|[^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*"
)

SKILL_FILES = (
    rf"skills/(?:(?!(?:{UNKEPT_FOLDER})/)[^/]+/)*(?!\.|(?i:{_CREDENTIAL_OR_SETTINGS})$)[^/]+"
)
"""A skill has scripts and assets of any kind, so what is left out is named instead."""
