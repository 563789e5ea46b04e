"""One file's bytes as a container reader wants them, and the parts that the reader gives back."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import chain
from typing import IO, TYPE_CHECKING, NamedTuple

from friendpack.entry import Entry, Kind, Skip
from friendpack.errors import LimitError
from friendpack.language import _
from friendpack.streams.compression import chunks_of

if TYPE_CHECKING:
    from friendpack.crypto.scratch import Scratch

IN_MEMORY = 4 << 20
END = 66 << 10
"""How much of a large file's start and end is at hand: a zip's last record lies within that."""

_MAX_MARGINS = 32 << 20


class PartKind(Enum):
    MEMBER = auto()
    """A file with a name of its own."""
    PAYLOAD = auto()
    """The same file, decompressed or decrypted."""
    INSIDE = auto()
    """Bytes with no name, which may be another container."""
    TEXT = auto()
    """Text to be scanned as it is."""
    EVIDENCE = auto()
    """Bytes that may show the whole container to be context. They are not scanned."""
    RESIDUE = auto()
    """Bytes that may repeat other parts. Only the secrets that are new in them are reported."""


class Part(NamedTuple):
    kind: PartKind
    place: str
    """A member's path, or a label such as `page 3`. Empty for the container's own bytes.

    A label is never translated: it goes into JSON, and some enter fingerprints.
    """
    chunks: Iterable[bytes]
    """To be read before the next part is taken."""
    size: int = 0
    """Where known in advance, so that a part past the limit need not be started."""
    locate: Callable[[int], str] | None = None
    """For text with no lines of its own, the place of an offset in it."""


class Effort(NamedTuple):
    """Work that a reader is about to do, counted as the bytes that take as long to scan."""

    amount: int


Parts = Iterator[Part | Entry | Skip | Effort]
"""An Entry is a member that holds no bytes; a Skip is one that cannot be read."""


class Content:
    """A small file is held in memory. A large one is a file on disk, or can be read only once."""

    def __init__(
        self,
        head: bytes,
        file: IO[bytes] | None = None,
        rest: Iterator[bytes] | None = None,
        disk: str | None = None,
    ) -> None:
        self.head, self.disk = head, disk
        self._file, self._rest = file, rest
        self._scratch: Scratch | None = None
        self.whole = file is None and rest is None
        """`head` is all of it."""
        self.taken = len(head)
        """How far it has been read."""
        self.tail = head[-END:] if self.whole else b""
        """Its last bytes. For one that can be read only once, not before that is done."""
        if file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - END))
            self.tail = file.read(END)

    @classmethod
    def of_file(cls, file: IO[bytes], disk: str | None, size: int) -> "Content":
        wanted = size + 1 if size <= IN_MEMORY else END
        head = file.read(wanted)
        if len(head) < wanted:
            return cls(head, disk=disk)
        return cls(head + file.read(max(0, END - wanted)), file, disk=disk)

    @classmethod
    def of_chunks(cls, chunks: Iterable[bytes]) -> "Content":
        rest, held, size = iter(chunks), [], 0
        for chunk in rest:
            held.append(chunk)
            size += len(chunk)
            if size > IN_MEMORY:
                return cls(b"".join(held), rest=rest)
        return cls(b"".join(held))

    @property
    def repeatable(self) -> bool:
        return self._rest is None

    def chunks(self) -> Iterator[bytes]:
        if self._file:
            self._file.seek(0)
        if self.whole:
            yield self.head
            return
        chunks = chunks_of(self._file) if self._file else chain([self.head], self._rest or ())
        position, tail = 0, b""
        for chunk in chunks:
            position += len(chunk)
            self.taken = max(self.taken, position)
            tail = chunk[-END:] if len(chunk) >= END else (tail + chunk)[-END:]
            yield chunk
        self.tail = tail

    def file(self) -> IO[bytes]:
        """Open it for random access. If that needs a temporary file, it holds no plaintext."""
        if self.whole:
            return io.BytesIO(self.head)
        if self._file is None:
            from friendpack.crypto.scratch import Scratch

            scratch = self._scratch = Scratch()
            self._file, self._rest = scratch.open(scratch.add(self.chunks())), None
        self.taken = self._file.seek(0, os.SEEK_END)
        self._file.seek(0)
        return self._file

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()


class Margins:
    """Collects what a reader passes over: headers, comments and padding."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._held = bytearray()

    def add(self, data: bytes) -> None:
        self._held += re.sub(rb"\0\0+", b"\n", data)
        if len(self._held) > _MAX_MARGINS:
            template = _("its {headers} run past the limit of {size} MiB")
            raise LimitError(template.format(headers=self._place, size=_MAX_MARGINS >> 20), "")

    def parts(self, at_least: int = 1) -> Parts:
        if len(self._held) >= at_least:
            held, self._held = self._held, bytearray()
            yield Part(PartKind.RESIDUE, self._place, [bytes(held)])


def member_part(item: Entry | Skip, open: Callable[[], IO[bytes]], size: int = 0) -> Parts:
    if isinstance(item, Entry) and item.kind is Kind.FILE:
        yield Part(PartKind.MEMBER, item.path, chunks_of(open()), size)
    else:
        yield item
