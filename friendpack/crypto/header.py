"""Tell from a file's first bytes whether age encrypted it, and how."""

import binascii
import os
import re
from contextlib import suppress
from pathlib import Path

from friendpack.entry import open_file

HEAD_SIZE = 256
"""This many bytes are enough for every function here."""

_MAGIC = b"age-encryption.org/"
_ARMOUR = b"-----BEGIN AGE ENCRYPTED FILE-----"


def is_encrypted(head: bytes) -> bool:
    return head.startswith((_MAGIC, _ARMOUR))


def is_encrypted_file(path: Path) -> bool:
    with suppress(OSError), open_file(os.path.realpath(path)) as file:
        return is_encrypted(file.read(64))
    return False


def has_passphrase(head: bytes) -> bool:
    """Whether an encrypted file was made with a passphrase rather than for recipients."""
    first_stanza = _without_armour(head).partition(b"\n")[2]
    return first_stanza.startswith(b"-> scrypt ")


def work_factor(head: bytes) -> int:
    """The scrypt work factor that the header asks for, or 0 if it names none."""
    match = re.search(rb"\n-> scrypt \S+ (\d{1,9})", _without_armour(head))
    return int(match[1]) if match else 0


def _without_armour(head: bytes) -> bytes:
    if head.startswith(_ARMOUR):
        encoded = b"".join(head.removeprefix(_ARMOUR).split())
        with suppress(binascii.Error):
            return binascii.a2b_base64(encoded[:128])
    return head
