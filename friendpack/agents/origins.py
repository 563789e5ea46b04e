"""Which folder each conversation was held in, remembered so that thousands cost little."""

import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from friendpack import atomic, jsonio
from friendpack.agents.layout import Place, comparable
from friendpack.agents.records import Record, parse_record
from friendpack.bundled import cache_folder
from friendpack.entry import open_file
from friendpack.errors import DamagedError
from friendpack.streams.compression import Codec, decompress

_LINE, _HEAD = 16 << 20, 64 << 20


def owned(
    place: Place, home: str, names: Iterable[str], read: Callable[[str], str | None]
) -> tuple[dict[str, str], set[str]]:
    """Of the conversations below `home`: the project's with their subfolders, and the others'
    folders.

    `read` gives a conversation's working folder. The project's own are asked each time.
    """
    cards = _cache() / f"{zlib.crc32(os.fsencode(home)):08x}"
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = jsonio.loads(cards.read_bytes(), dict[str, str])
    real, roots = cache(_real), [place.root, *place.former]
    leads = tuple(comparable(root).lower() for root in roots)
    folders, own = {}, {}
    for name in names:
        folder = known.get(name)
        if folder is None or folder.startswith(leads):
            if not (written := read(os.path.join(home, name))):
                continue
            folder = comparable(real(written)).lower()
            if (sub := place.sub_of(real(written), roots)) is not None:
                own[name] = sub
        folders[name] = folder
    if folders != known and len(folders) > len(own):
        with suppress(OSError):
            cards.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(cards, jsonio.dumps(folders))
    return own, {folder for name, folder in folders.items() if name not in own}


def forget() -> None:
    """After a restore, a name may stand for a conversation in another folder than before."""
    atomic.discard(_cache())


def first_in(disk: str, find: Callable[[Record], object]) -> str | None:
    """What `find` gives for the first record of a transcript for which it gives any text."""
    with suppress(FileNotFoundError, DamagedError), open_file(os.path.realpath(disk)) as stored:
        file, left = decompress(stored, Codec.ZSTD) if disk.endswith(".zst") else stored, _HEAD
        while left > 0 and (line := file.readline(_LINE)):
            left -= len(line)
            if b'"cwd"' in line and isinstance(found := find(parse_record(line) or {}), str):
                return found
    return None


def _real(folder: str) -> str:
    return os.path.realpath(folder) if os.path.isabs(folder) and "\0" not in folder else folder


def _cache() -> Path:
    return cache_folder() / "conversations"
