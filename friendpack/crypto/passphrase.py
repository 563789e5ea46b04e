"""Encrypt and decrypt with a passphrase, which pyrage can do only in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from friendpack.crypto.errors import WrongKeyError, corrupt_data
from friendpack.crypto.header import HEAD_SIZE, work_factor
from friendpack.errors import EncryptedError
from friendpack.language import _
from friendpack.streams import Sink

PASSPHRASE_LIMIT = 512 << 20
"""pyrage cannot stream with a passphrase, so the whole archive must fit in memory."""

# The age command's own limit. Each step doubles the time and memory; this one takes 4 GiB.
_MOST_WORK = 22


class _BoundedBuffer(io.BytesIO):
    def write(self, data: bytes) -> int:  # type: ignore[override]
        if self.tell() + len(data) > PASSPHRASE_LIMIT:
            raise _too_large()
        return super().write(data)


@contextmanager
def encrypting_with_passphrase(sink: Sink, passphrase: str) -> Iterator[Sink]:
    """What is written to the result reaches `sink`, encrypted, when the block ends."""
    import pyrage

    memory = _BoundedBuffer()
    yield memory
    sink.write(pyrage.passphrase.encrypt(memory.getvalue(), passphrase))


def decrypt_with_passphrase(stream: IO[bytes], passphrase: str) -> bytes:
    import pyrage

    # Armour adds a little over a third.
    limit = PASSPHRASE_LIMIT * 7 // 5
    encrypted = stream.read(limit + 1)
    if len(encrypted) > limit:
        raise _too_large()
    if work_factor(encrypted[:HEAD_SIZE]) > _MOST_WORK:
        raise _too_much_work()
    for reading in _readings(passphrase):
        try:
            return bytes(pyrage.passphrase.decrypt(encrypted, reading))
        except (pyrage.DecryptError, OSError) as error:
            if "work" in str(error):
                raise _too_much_work() from error
            # pyrage has one type of error for a wrong key and for a damaged header.
            if str(error) != "Decryption failed":
                raise corrupt_data() from error
    raise WrongKeyError(_("the passphrase is wrong"), _("Check it and try again."))


def _readings(passphrase: str) -> list[str]:
    """Version 1.0 read some UTF-8 passphrase files as Shift_JIS, and encrypted with that."""
    with suppress(UnicodeError):
        misread = passphrase.encode().decode("cp932")
        if misread != passphrase:
            return [passphrase, misread]
    return [passphrase]


def _too_large() -> EncryptedError:
    message = _("with a passphrase, an archive can be at most {limit} MiB")
    return EncryptedError(
        message.format(limit=PASSPHRASE_LIMIT >> 20),
        _("Keys have no limit: see `friendpack keygen` and --encrypt-to. `age -d` opens any size."),
    )


def _too_much_work() -> EncryptedError:
    return EncryptedError(
        _("its header asks for more work on the passphrase than this machine should do"),
        _("It is damaged, or was made on a much faster machine: try `age -d`."),
    )
