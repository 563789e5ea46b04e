"""Open any archive, friendpack's or another tool's, as a checked Source."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from friendpack.archive.frames import Frames, read_index
from friendpack.archive.manifest import Manifest, decode_manifest, with_agents_of
from friendpack.archive.pooled import ENCRYPTED_LIST_SUFFIX, FrameList, PooledFrames
from friendpack.archive.read.safe_paths import arrange
from friendpack.entry import Entry, Kind, Progress, Skip, open_file, tree_order
from friendpack.errors import DamagedError, FriendpackError, UnsupportedError

if TYPE_CHECKING:
    from friendpack.archive.read.unindexed import Unindexed
    from friendpack.crypto.keys import Keys

Contents = Iterator[tuple[Entry, Iterator[bytes]]]


class Damage(NamedTuple):
    reason: str
    paths: tuple[str, ...] = ()
    """The files known to be affected."""


@dataclass
class Archive:
    path: Path
    manifest: Manifest | None
    """None for an archive made by hand or by another tool."""
    entries: dict[str, Entry]
    """By path from the root, each folder before its contents, each file with its SHA-256."""
    refused: list[Skip]
    """Members that cannot be restored."""
    _contents: Callable[[Collection[str]], Contents]
    _check: Callable[[], Damage | None]
    frames: Frames | None = None
    overlay: Path | None = None
    """Another archive, which some of the entries come from."""
    _current: Iterator[bytes] = field(default=iter(()), repr=False)

    @property
    def encrypted(self) -> bool:
        return self.path.name.endswith(ENCRYPTED_LIST_SUFFIX) or _is_encrypted(self.path)

    def damage(self) -> Damage | None:
        """Check every stored byte against the archive's checksums."""
        return self._check()

    def require_whole(self) -> None:
        if damage := self.damage():
            raise DamagedError(f"{self.path.name} is damaged: {damage.reason}")

    def files(self, paths: Collection[str]) -> Contents:
        """The bytes of these files, in the archive's order, each checked against its SHA-256."""
        with _naming(self.path):
            for entry, chunks in self._contents(paths):
                yield entry, self._checked(entry, chunks)

    def read(self, path: str) -> bytes:
        return b"".join(chunk for _, chunks in self.files([path]) for chunk in chunks)

    def _checked(self, entry: Entry, chunks: Iterator[bytes]) -> Iterator[bytes]:
        hasher = hashlib.sha256()
        try:
            for chunk in chunks:
                hasher.update(chunk)
                yield chunk
            if hasher.hexdigest() != entry.sha256:
                raise DamagedError("its bytes do not match its checksum")
        except FriendpackError as error:
            raise _named(error, self.path, f"{entry.path}: ") from error

    def __iter__(self) -> Iterator[Entry | Skip]:
        self.require_whole()
        yield from self.refused
        yield from (entry for entry in self.entries.values() if entry.kind is not Kind.FILE)
        files = {path for path, entry in self.entries.items() if entry.kind is Kind.FILE}
        for entry, chunks in self.files(files):
            self._current = chunks
            yield entry

    def open(self, entry: Entry) -> IO[bytes]:
        from friendpack.streams.compression import stream_of

        return stream_of(self._current)

    def overlaid(self, other: "Archive", replaced: Collection[str]) -> "Archive":
        """With the other's entries in place of the `replaced` ones."""
        kept = {path: entry for path, entry in self.entries.items() if path not in replaced}
        newer = {p: e for p, e in other.entries.items() if e.kind is not Kind.DIR or p not in kept}
        entries, refused = arrange(
            sorted((kept | newer).values(), key=lambda e: tree_order(e.path))
        )

        def contents(paths: Collection[str]) -> Contents:
            yield from self._contents([path for path in paths if path not in newer])
            yield from other._contents([path for path in paths if path in newer])

        return Archive(
            self.path,
            self.manifest and other.manifest and with_agents_of(self.manifest, other.manifest),
            entries,
            [*self.refused, *other.refused, *refused],
            contents,
            lambda: self.damage() or other.damage(),
            overlay=other.path,
        )


def _named(error: FriendpackError, path: Path, inner: str = "") -> FriendpackError:
    """The same error, with the archive's name in its message."""
    if isinstance(error, DamagedError):
        named = type(error)(f"{path.name} is damaged: {inner}{error}", error.hint)
        named.damage = error.damage
        return named
    return type(error)(f"cannot open {path.name}: {error}", error.hint)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FriendpackError as error:
        raise _named(error, path) from error


def open_archive(
    path: Path,
    keys: "Keys | None" = None,
    *,
    trusted: bool = False,
    progress: Progress | None = None,
) -> Archive:
    """A damaged archive opens if any of it can be read: ask `damage` before relying on all of it.

    The limits on entries and size do not apply to a `trusted` archive, which is the user's own.
    """
    if not path.is_file():
        raise FriendpackError(f"{path} is not a file", "Check the path's spelling.")
    with _naming(path):
        index = read_index(path)
        if index and (archive := _open_framed(Frames(path, index), trusted=trusted)):
            return archive
        from friendpack.archive.read.unindexed import open_unindexed

        found = open_unindexed(
            _opener(path, keys),
            None if trusted else path.stat().st_size,
            progress or (lambda done: None),
            None if _is_encrypted(path) else path,
        )
    return _from_front(path, found)


def open_pooled(path: Path, keys: "Keys | None" = None) -> Archive:
    """A checkpoint, by its list of frames. Without its manifest, the whole members still open."""
    with _naming(path):
        listed = FrameList(path, keys)
        with suppress(DamagedError):
            if archive := _open_framed(PooledFrames(listed), trusted=True):
                return archive
        from friendpack.archive.read.unindexed import open_unindexed
        from friendpack.streams.compression import stream_of

        def opener() -> IO[bytes]:
            return stream_of(map(listed.packed, range(len(listed.names))))

        found = open_unindexed(opener, None, lambda done: None, None)
    found.damage = found.damage or ("its list of frames is cut short or corrupt", ())
    return _from_front(path, found)


def _from_front(path: Path, found: "Unindexed") -> Archive:
    damage = Damage(*found.damage) if found.damage else None
    return Archive(path, found.manifest, found.entries, found.refused, found.files, lambda: damage)


def peek_manifest(path: Path, keys: "Keys | None", limit: int) -> Manifest | None:
    """A snapshot's manifest, unchecked. None for any other file, or past `limit` expanded bytes."""
    from friendpack.archive.read.tar import BLOCK
    from friendpack.archive.read.unindexed import Sequential, is_manifest
    from friendpack.crypto.age import WrongKeyError

    with suppress(DamagedError, UnsupportedError, WrongKeyError, OSError):
        if index := read_index(path):
            return Frames(path, index).manifest
        opener = _opener(path, keys) if keys else partial(open_file, path.resolve())
        for item, contents, _ in Sequential(opener).members():
            if is_manifest(item):
                return decode_manifest(contents().read())
            if (limit := limit - (item.size if isinstance(item, Entry) else 0) - BLOCK) < 0:
                break
    return None


def _is_encrypted(path: Path) -> bool:
    from friendpack.crypto.age import is_encrypted_file

    return is_encrypted_file(path)


def _opener(path: Path, keys: "Keys | None") -> Callable[[], IO[bytes]]:
    from friendpack.crypto.age import plaintext_opener
    from friendpack.crypto.keys import Keys

    if _is_encrypted(path):
        return plaintext_opener(path, keys or Keys())
    return lambda: path.open("rb")


def _open_framed(frames: Frames, *, trusted: bool) -> Archive | None:
    try:
        manifest = frames.manifest
    except DamagedError:
        return None
    if not trusted:
        from friendpack.archive.read.unindexed import Budget

        budget = Budget(frames.path.stat().st_size)
        for entry in manifest.entries:
            budget.charge(entry)
    entries, refused = arrange(manifest.entries)

    def contents(paths: Collection[str]) -> Contents:
        ordered = sorted(paths, key=frames.spans.__getitem__)
        pieces = frames.read([frames.spans[path] for path in ordered])
        return zip((entries[path] for path in ordered), pieces, strict=True)

    def check() -> Damage | None:
        if not (corrupt := frames.corrupt()):
            return None
        hit = [p for p, span in frames.spans.items() if corrupt.intersection(frames.covering(span))]
        return Damage("its bytes do not match its checksums", tuple(hit))

    return Archive(frames.path, manifest, entries, refused, contents, check, frames)
