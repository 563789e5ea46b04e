"""The age format as streams, so that no plaintext touches the disk."""

import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO

from friendpack.crypto.errors import WrongKeyError, corrupt_data
from friendpack.crypto.header import HEAD_SIZE, has_passphrase
from friendpack.crypto.keys import EncryptTo, Keys, parse_recipient
from friendpack.crypto.passphrase import decrypt_with_passphrase, encrypting_with_passphrase
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.streams import Sink
from friendpack.streams.compression import CHUNK, chunks_of, stream_of


class _Copier(threading.Thread):
    """Runs one of pyrage's copy loops, and keeps the errors that pyrage swallows or disguises."""

    def __init__(self, copy: Callable[["_Copier"], None], source: IO[bytes], sink: Sink) -> None:
        super().__init__(daemon=True)
        self._copy, self._source, self._sink = copy, source, sink
        self.stream_error: Exception | None = None
        """The first error that reading the source or writing the sink raised."""
        self.pyrage_error: Exception | None = None

    def run(self) -> None:
        try:
            self._copy(self)
        except Exception as error:
            self.pyrage_error = error

    @contextmanager
    def _recording_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.stream_error = self.stream_error or error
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
    read_end, write_end = os.pipe()
    return open(read_end, "rb", CHUNK), open(write_end, "wb", CHUNK)


def encrypting(sink: Sink, encryption: EncryptTo | None) -> AbstractContextManager[Sink]:
    """What is written to the result reaches `sink` encrypted, or as it is if there is no key."""
    if encryption is None:
        return nullcontext(sink)
    if encryption.passphrase is not None:
        return encrypting_with_passphrase(sink, encryption.passphrase)
    return _encrypting_to_recipients(sink, encryption)


@contextmanager
def _encrypting_to_recipients(sink: Sink, encryption: EncryptTo) -> Iterator[Sink]:
    import pyrage

    recipients = [parse_recipient(key) for key in encryption.recipients]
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
        if failure := copier.stream_error or copier.pyrage_error:
            raise failure from None


def decrypt(stream: IO[bytes], keys: Keys) -> IO[bytes]:
    """The plaintext of an age file. Each piece is authenticated before it is given out."""
    head = stream.read(HEAD_SIZE)
    whole = stream_of(chain([head], chunks_of(stream)))
    if has_passphrase(head):
        return io.BytesIO(decrypt_with_passphrase(whole, keys.passphrase))
    return stream_of(_decrypt_with_identities(whole, keys.identities))


def plaintext_opener(path: Path, keys: Keys) -> Callable[[], IO[bytes]]:
    """Give a function that opens the file's plaintext from its start, as often as needed."""
    with path.open("rb") as file:
        if has_passphrase(file.read(HEAD_SIZE)):
            file.seek(0)
            plain = decrypt_with_passphrase(file, keys.passphrase)
            return lambda: io.BytesIO(plain)
    identities = keys.identities

    def chunks() -> Iterator[bytes]:
        with path.open("rb", CHUNK) as file:
            yield from _decrypt_with_identities(file, identities)

    return lambda: stream_of(chunks())


def _decrypt_with_identities(stream: IO[bytes], identities: list[object]) -> Iterator[bytes]:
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
    if copier.stream_error:
        raise copier.stream_error
    if copier.pyrage_error:
        raise _decryption_failure(copier.pyrage_error) from copier.pyrage_error


def encrypt_bytes(data: bytes, encryption: EncryptTo) -> bytes:
    """Make a small age file of its own. It takes recipients, and no passphrase."""
    import pyrage

    return bytes(pyrage.encrypt(data, [parse_recipient(key) for key in encryption.recipients]))


def decrypt_bytes(data: bytes, keys: Keys) -> bytes:
    import pyrage

    try:
        return bytes(pyrage.decrypt(data, keys.identities))
    except (pyrage.DecryptError, OSError) as error:
        raise _decryption_failure(error) from error


def _decryption_failure(error: Exception) -> FriendpackError:
    # pyrage has one type of error for a wrong key and for damaged data.
    if "No matching keys" not in str(error):
        return corrupt_data()
    return WrongKeyError(
        _("the key that was given does not open it"),
        _("Give the key that it was encrypted to, with --identity FILE."),
    )
