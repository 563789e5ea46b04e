"""The age format as streams, so that no plaintext touches the disk."""

import binascii
import io
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from friendpack.crypto.keys import EncryptTo, Keys, NoKeyError, parse_recipient
from friendpack.entry import open_file
from friendpack.errors import DamagedError, EncryptedError, FriendpackError
from friendpack.streams import Sink
from friendpack.streams.compression import CHUNK, chunks_of, stream_of

PASSPHRASE_LIMIT = 512 << 20
"""pyrage cannot stream with a passphrase, so the whole archive must fit in memory."""

_MAGIC = b"age-encryption.org/"
_ARMOUR = b"-----BEGIN AGE ENCRYPTED FILE-----"
_DAMAGED = "the encrypted data is cut short or corrupt"
# The age command's own limit. Each step doubles the time and memory; this one takes 4 GiB.
_MOST_WORK = 22


class WrongKeyError(NoKeyError):
    """What was given does not open the archive."""


def is_encrypted(head: bytes) -> bool:
    return head.startswith((_MAGIC, _ARMOUR))


def is_encrypted_file(path: Path) -> bool:
    with suppress(OSError), open_file(os.path.realpath(path)) as file:
        return is_encrypted(file.read(64))
    return False


def has_passphrase(head: bytes) -> bool:
    """Whether an encrypted file was made with a passphrase rather than for recipients."""
    return _header(head).partition(b"\n")[2].startswith(b"-> scrypt ")


def _too_large() -> EncryptedError:
    return EncryptedError(
        f"with a passphrase, an archive can be at most {PASSPHRASE_LIMIT >> 20} MiB",
        "Keys have no limit: see `friendpack keygen` and --encrypt-to. `age -d` opens any size.",
    )


class _BoundedBuffer(io.BytesIO):
    def write(self, data: bytes) -> int:  # type: ignore[override]
        if self.tell() + len(data) > PASSPHRASE_LIMIT:
            raise _too_large()
        return super().write(data)


class _Copier(threading.Thread):
    """Runs one of pyrage's copy loops, and keeps the errors that pyrage swallows or disguises."""

    def __init__(self, copy: Callable[["_Copier"], None], source: IO[bytes], sink: Sink) -> None:
        super().__init__(daemon=True)
        self._copy, self._source, self._sink = copy, source, sink
        self.own_error: Exception | None = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._copy(self)
        except Exception as error:
            self.error = error

    @contextmanager
    def _recording_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.own_error = self.own_error or error
            raise

    def read(self, size: int = -1) -> bytes:
        with self._recording_errors():
            return self._source.read(size)

    def write(self, data: bytes) -> int:
        with self._recording_errors():
            self._sink.write(data)
        return len(data)

    def flush(self) -> None:
        pass


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    out, into = os.pipe()
    return open(out, "rb", CHUNK), open(into, "wb", CHUNK)


@contextmanager
def encrypting(sink: Sink, lock: EncryptTo | None) -> Iterator[Sink]:
    """What is written to the result reaches `sink` encrypted; with no lock, as it is."""
    if lock is None:
        yield sink
        return
    import pyrage

    if lock.passphrase is not None:
        memory = _BoundedBuffer()
        yield memory
        sink.write(pyrage.passphrase.encrypt(memory.getvalue(), lock.passphrase))
        return
    recipients = [parse_recipient(key) for key in lock.recipients]
    reader, writer = _pipe()

    def copy(copier: _Copier) -> None:
        with reader:
            pyrage.encrypt_io(copier, copier, recipients)

    copier = _Copier(copy, reader, sink)
    copier.start()
    try:
        with writer:
            yield writer
    finally:
        copier.join()
        # This is the cause of the broken pipe that the caller may have met.
        if failure := copier.own_error or copier.error:
            raise failure from None


def decrypt(stream: IO[bytes], keys: Keys) -> IO[bytes]:
    """The plaintext of an age file. Each piece is authenticated before it is given out."""
    head = stream.read(256)
    whole = stream_of(chain([head], chunks_of(stream)))
    if has_passphrase(head):
        return io.BytesIO(_with_passphrase(whole, keys.passphrase))
    return stream_of(_with_identities(whole, keys.identities))


def plaintext_opener(path: Path, keys: Keys) -> Callable[[], IO[bytes]]:
    """Opens the file's plaintext from its start, as often as needed."""
    with path.open("rb") as file:
        if has_passphrase(file.read(256)):
            file.seek(0)
            plain = _with_passphrase(file, keys.passphrase)
            return lambda: io.BytesIO(plain)
    identities = keys.identities

    def chunks() -> Iterator[bytes]:
        with path.open("rb", CHUNK) as file:
            yield from _with_identities(file, identities)

    return lambda: stream_of(chunks())


def _with_passphrase(stream: IO[bytes], passphrase: str) -> bytes:
    import pyrage

    # Armour adds a little over a third.
    most = PASSPHRASE_LIMIT * 7 // 5
    sealed = stream.read(most + 1)
    if len(sealed) > most:
        raise _too_large()
    work = re.search(rb"\n-> scrypt \S+ (\d{1,9})", _header(sealed[:256]))
    too_much = EncryptedError(
        "its header asks for more work on the passphrase than this machine should do",
        "It is damaged, or was made on a much faster machine: try `age -d`.",
    )
    if work and int(work[1]) > _MOST_WORK:
        raise too_much
    # Version 1.0 read some UTF-8 passphrase files as Shift_JIS, and encrypted with that reading.
    readings = [passphrase]
    with suppress(UnicodeError):
        readings.append(passphrase.encode().decode("cp932"))
    for reading in dict.fromkeys(readings):
        try:
            return bytes(pyrage.passphrase.decrypt(sealed, reading))
        except (pyrage.DecryptError, OSError) as error:
            if "work" in str(error):
                raise too_much from error
            # pyrage has one type of error for a wrong key and for a damaged header.
            if str(error) != "Decryption failed":
                raise DamagedError(_DAMAGED) from error
    raise WrongKeyError("the passphrase is wrong", "Check it and try again.")


def _with_identities(stream: IO[bytes], identities: list[object]) -> Iterator[bytes]:
    import pyrage

    reader, writer = _pipe()

    def copy(copier: _Copier) -> None:
        with writer:
            pyrage.decrypt_io(copier, copier, identities)

    copier = _Copier(copy, stream, writer)
    copier.start()
    try:
        with reader:
            yield from chunks_of(reader)
    finally:
        copier.join()
    if copier.own_error:
        raise copier.own_error
    if copier.error:
        raise _decryption_failure(copier.error) from copier.error


def _header(head: bytes) -> bytes:
    if head.startswith(_ARMOUR):
        with suppress(binascii.Error):
            return binascii.a2b_base64(b"".join(head[len(_ARMOUR) :].split())[:128])
    return head


def encrypt_bytes(data: bytes, lock: EncryptTo) -> bytes:
    """A small age file of its own, for recipients."""
    import pyrage

    return bytes(pyrage.encrypt(data, [parse_recipient(key) for key in lock.recipients]))


def decrypt_bytes(data: bytes, keys: Keys) -> bytes:
    import pyrage

    try:
        return bytes(pyrage.decrypt(data, keys.identities))
    except (pyrage.DecryptError, OSError) as error:
        raise _decryption_failure(error) from error


def _decryption_failure(error: Exception) -> FriendpackError:
    if "No matching keys" not in str(error):
        return DamagedError(_DAMAGED)
    hint = "Give the key that it was encrypted to, with --identity FILE."
    return WrongKeyError("the key that was given does not open it", hint)
