"""Which folder each conversation was held in, remembered so that thousands cost little."""

import errno
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from friendpack import atomic, jsonio
from friendpack.agents.layout import Place, comparable, real_folder
from friendpack.agents.records import Record, parse_record
from friendpack.bundled import cache_folder
from friendpack.entry import open_file
from friendpack.errors import DamagedError
from friendpack.streams.compression import Codec, chunks_of, decompress

T = TypeVar("T")

_LONGEST_LINE = 16 << 20
_HEAD = 64 << 20
"""How far into a transcript its working folder is looked for."""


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
    known = read_cache(cached, dict[str, str]) or {}
    real = cache(real_folder)
    # A former root may be a link to the new one.
    roots = [place.root, *place.former, real(place.root)]
    starts = tuple(comparable(root).lower() for root in roots)
    result = Attribution()
    folders = {}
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
        sub = place.sub_of(real(origin.folder), roots)
        if sub is not None:
            result.own[name] = sub
        else:
            result.other_folders.add(folder)
    if folders != known and result.other_folders:
        write_cache(cached, folders)
    return result


def folders_named(
    home: str, names: Iterable[str], read: Callable[[str], Origin | None]
) -> Iterator[str]:
    """Yield the working folder of each conversation below `home` that can be read."""
    for name in names:
        try:
            origin = read(os.path.join(home, name))
        except OSError:
            continue
        if origin:
            yield origin.folder


def cache_file(key: str) -> Path:
    """Name a file for what has been learned of conversations. `forget` deletes them all."""
    return _cache() / f"{zlib.crc32(os.fsencode(key)):08x}.json"


def read_cache(path: Path, shape: type[T]) -> T | None:
    try:
        return jsonio.loads(path.read_bytes(), shape)
    except (OSError, ValueError):
        return None


def write_cache(path: Path, learned: object) -> None:
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(path, jsonio.dumps(learned))


def forget() -> None:
    """Delete the caches. After a restore, a name may stand for a conversation in another folder."""
    atomic.discard(_cache())


def first_in(disk: str, find: Callable[[Record], object]) -> str | None:
    """Return the first working folder that `find` picks out of a transcript's records."""
    with suppress(FileNotFoundError, DamagedError), open_file(os.path.realpath(disk)) as stored:
        file = decompress(stored, Codec.ZSTD) if disk.endswith(".zst") else stored
        remaining = _HEAD
        while remaining > 0 and (line := file.readline(_LONGEST_LINE)):
            remaining -= len(line)
            if b'"cwd"' in line:
                folder = find(parse_record(line) or {})
                if isinstance(folder, str):
                    return folder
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


def _cache() -> Path:
    return cache_folder() / "conversations"
