"""Which folder each conversation was held in, remembered so that thousands cost little."""

import errno
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from friendpack import atomic, jsonio
from friendpack.agents.layout import Place, comparable
from friendpack.agents.records import Record, parse_record
from friendpack.bundled import cache_folder
from friendpack.entry import open_file
from friendpack.errors import DamagedError
from friendpack.streams.compression import Codec, chunks_of, decompress

_LINE, _HEAD = 16 << 20, 64 << 20


class Origin(NamedTuple):
    folder: str
    is_final: bool = True
    """False if a later record may still name another, so that it must not be remembered."""


@dataclass
class Attribution:
    """The conversations in one folder, by whose they are."""

    own: dict[str, str] = field(default_factory=dict)
    """The project's, each with the subfolder that it was held in."""
    other_folders: set[str] = field(default_factory=set)
    """The working folders of the others."""
    unplaced: list[str] = field(default_factory=list)
    """Those that name no working folder, or not in a way that is understood."""
    unreadable: dict[str, OSError] = field(default_factory=dict)
    """Those that cannot be read, unless they are known to be another project's."""


def attribute(
    place: Place, home: str, names: Iterable[str], read: Callable[[str], Origin | None]
) -> Attribution:
    """Sort the conversations below `home`. The project's own are read again each time."""
    cached = cache_file(home)
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = jsonio.loads(cached.read_bytes(), dict[str, str])
    real, roots = cache(_real), [place.root, *place.former]
    starts = tuple(comparable(root).lower() for root in roots)
    result, folders = Attribution(), {}
    for name in names:
        if name in known and not known[name].startswith(starts):
            folders[name] = known[name]
            result.other_folders.add(known[name])
            continue
        try:
            origin = read(os.path.join(home, name))
        except OSError as error:
            if error.errno not in (errno.EISDIR, errno.EINVAL):  # It is no regular file.
                result.unreadable[name] = error
            continue
        if origin is None:
            result.unplaced.append(name)
            continue
        folder = comparable(real(origin.folder)).lower()
        if origin.is_final:
            folders[name] = folder
        if (sub := place.sub_of(real(origin.folder), roots)) is not None:
            result.own[name] = sub
        else:
            result.other_folders.add(folder)
    if folders != known and result.other_folders:
        with suppress(OSError):
            cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(cached, jsonio.dumps(folders))
    return result


def cache_file(key: str) -> Path:
    """A file for what has been learned of conversations. `forget` deletes them all."""
    return _cache() / f"{zlib.crc32(os.fsencode(key)):08x}.json"


def forget() -> None:
    """After a restore, a name may stand for a conversation in another folder than before."""
    atomic.discard(_cache())


def first_in(disk: str, find: Callable[[Record], object]) -> str | None:
    """What `find` gives for the first record of a transcript for which it gives any text."""
    with suppress(FileNotFoundError, DamagedError), open_file(os.path.realpath(disk)) as stored:
        file = decompress(stored, Codec.ZSTD) if disk.endswith(".zst") else stored
        remaining = _HEAD
        while remaining > 0 and (line := file.readline(_LINE)):
            remaining -= len(line)
            if b'"cwd"' in line and isinstance(found := find(parse_record(line) or {}), str):
                return found
    return None


def mentions(disk: str, folder: str) -> bool:
    """Whether a file of an unknown form names the folder, plainly or as JSON writes it."""
    spellings = {folder, folder.replace("\\", "/"), folder.replace("\\", "\\\\")}
    forms = [os.fsencode(spelling) for spelling in spellings]
    overlap, tail = max(map(len, forms)), b""
    with suppress(FileNotFoundError), open_file(os.path.realpath(disk)) as file:
        for chunk in chunks_of(file):
            data = tail + chunk
            if any(form in data for form in forms):
                return True
            tail = data[-overlap:]
    return False


def _real(folder: str) -> str:
    return os.path.realpath(folder) if os.path.isabs(folder) and "\0" not in folder else folder


def _cache() -> Path:
    return cache_folder() / "conversations"
