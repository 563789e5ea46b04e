"""A framed tar.zst whose frames are files in a pool, and the list that names them in order.

The tar's members come first. The manifest's frames follow, each with a skippable frame that says
how some of the members' frames are laid out, and the last says how many of those there are.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.frames import Frame, Frames, Index, skippable, unpack_frame
from friendpack.archive.manifest import Manifest, decode_manifest
from friendpack.entry import Entry, Kind
from friendpack.errors import DamagedError
from friendpack.language import _

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

T = TypeVar("T")

POOL = "pool"
LIST_SUFFIX, ENCRYPTED_LIST_SUFFIX = ".txt", ".age.txt"
FRAME_NAME = re.compile(r"[0-9a-f]{24}")
_LINE = re.compile(rf"^{POOL}/({FRAME_NAME.pattern})\r?$", re.MULTILINE)

Layout = list[tuple[int, tuple[int, ...]]]
"""For each of some frames, its `Frame.raw` and its `Frame.members`."""


class Ending(Struct, frozen=True):
    """What the last frame says."""

    frames: int
    """How many frames the manifest has before this one."""
    listed: str
    """The digest of the list without this frame's line."""
    start: int
    """Where the manifest's text starts in its first frame."""


def name_of(stored: bytes) -> str:
    return hashlib.sha256(stored).hexdigest()[:24]


def encode_list(names: Iterable[str]) -> bytes:
    return "".join(f"{POOL}/{name}\n" for name in names).encode()


def read_list(path: Path) -> list[str]:
    return decode_list(path.read_bytes())


def decode_list(data: bytes) -> list[str]:
    """A line that names no frame is passed over here, and noticed by the list's digest."""
    return _LINE.findall(data.decode("ascii", "replace"))


def read_frame(pool: Path, name: str) -> bytes:
    try:
        stored = (pool / name).read_bytes()
    except FileNotFoundError as error:
        raise DamagedError(_("frame {name} is missing").format(name=name)) from error
    if name_of(stored) != name:
        raise DamagedError(_("frame {name} does not match its checksum").format(name=name))
    return stored


def note_frame(note: Layout | Ending) -> bytes:
    """Goes after a zstd frame. It ends with its length, so that it is found from the end."""
    data = jsonio.dumps(note)
    return skippable(data + len(data).to_bytes(4, "little"))


def _note(packed: bytes, shape: type[T]) -> T:
    try:
        return jsonio.loads(packed[-4 - int.from_bytes(packed[-4:], "little") : -4], shape)
    except ValueError as error:
        raise DamagedError(_("its list of frames is cut short or corrupt")) from error


def layout_in(piece: bytes) -> Layout:
    """Read the note of one of the manifest's frames, still compressed."""
    return _note(piece, Layout)


def with_list_digest(last_frame: bytes, listed: str) -> bytes:
    """A list's last frame, for the same frames under other names."""
    ending = _note(last_frame, Ending)
    return last_frame.removesuffix(note_frame(ending)) + note_frame(replace(ending, listed=listed))


class FrameList:
    """Every frame is checked against its name as it is read."""

    def __init__(self, path: Path, keys: "Keys | None") -> None:
        self.path, self.names, self._keys = path, read_list(path), keys
        self.encrypted = path.name.endswith(ENCRYPTED_LIST_SUFFIX)

    def packed(self, number: int) -> bytes:
        stored = read_frame(self.path.parent / POOL, self.names[number])
        if not self.encrypted:
            return stored
        from friendpack.crypto.age import decrypt_bytes
        from friendpack.crypto.keys import Keys

        return decrypt_bytes(stored, self._keys or Keys())

    @cached_property
    def ending(self) -> Ending:
        ending = _note(self.packed(-1) if self.names else b"", Ending)
        if ending.listed != name_of(encode_list(self.names[:-1])):
            raise DamagedError(_("its list of frames is cut short or corrupt"))
        return ending

    def header(self) -> Manifest:
        """The manifest without its entries, from two small frames."""
        head = unpack_frame(self.packed(-1 - self.ending.frames))
        return decode_manifest(head[self.ending.start :] + b"]}")

    def entry_frames(self) -> range:
        """The numbers of the manifest's frames that hold entries. Commas lie between them."""
        return range(len(self.names) - self.ending.frames, len(self.names) - 1, 2)

    def entries_in(self, number: int) -> list[Entry]:
        try:
            return jsonio.loads(b"[%s]" % unpack_frame(self.packed(number)), list[Entry])
        except ValueError as error:
            raise DamagedError(_("its manifest cannot be read")) from error


class PlacedFile(NamedTuple):
    entry: Entry
    offset: int
    """Of its bytes in the tar."""
    known: int
    """How many of its first bytes are in frames that are not new."""


class PooledFrames(Frames):
    def __init__(self, listed: FrameList) -> None:
        self._listed = listed
        self._closing = [listed.packed(number) for number in range(-1 - listed.ending.frames, 0)]
        self._layouts = list(map(layout_in, self._closing[:-1]))
        frames = (Frame(0, raw, "", members) for each in self._layouts for raw, members in each)
        super().__init__(listed.path, Index(tuple(frames), (0, 0)))

    @cached_property
    def manifest(self) -> Manifest:
        data = b"".join(map(unpack_frame, self._closing))
        return decode_manifest(data[self._listed.ending.start :].rstrip(b"\0"))

    def packed(self, number: int) -> bytes:
        return self._listed.packed(number)

    def files_in(self, new: Set[str]) -> Iterator[PlacedFile]:
        """The files that have a header or bytes in these frames. Little of the manifest is read."""
        names, first = self._listed.names, 0
        for piece, layout in enumerate(self._layouts, len(names) - len(self._closing)):
            numbers = range(first, first + len(layout))
            first = numbers.stop
            offsets = [
                self.start_of(number) + offset
                for number in numbers
                for offset in self.index.frames[number].members
            ]
            if not offsets or new.isdisjoint(names[numbers.start : numbers.stop]):
                continue
            for entry, offset in zip(self._listed.entries_in(piece), offsets, strict=True):
                with_header = self.covering((offset - 1, entry.size + 1))
                if entry.kind is Kind.FILE and any(names[at] in new for at in with_header):
                    fresh = (at for at in self.covering((offset, entry.size)) if names[at] in new)
                    start = next(map(self.start_of, fresh), offset + entry.size)
                    yield PlacedFile(entry, offset, max(start - offset, 0))
