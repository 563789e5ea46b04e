"""Compound files: Office's old formats, which are scanned as bytes, and its encrypted ones."""

from friendpack.errors import UnsupportedError
from friendpack.scan.containers.content import Content, Part, Parts, Role
from friendpack.streams.compression import CHUNK

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def parts(content: Content) -> Parts:
    file = content.file()
    yield Part(Role.TEXT, "", content.chunks())
    file.seek(0)
    # A stream's name starts a 128-byte record, so no read of whole records splits it.
    while chunk := file.read(CHUNK):
        if _ENCRYPTED in chunk:
            raise UnsupportedError("an Office file encrypted with a password", "")
