"""Encryption, keys and signatures."""

SIGNATURE_SUFFIX = ".sig"


def key_lines(content: str) -> list[tuple[int, str]]:
    """The numbered lines of a file of keys, without blank lines and comments."""
    numbered = enumerate(map(str.strip, content.splitlines()), 1)
    return [(number, line) for number, line in numbered if line and not line.startswith("#")]
