"""Open any archive, friendpack's or another tool's, as a checked Source."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from friendpack.archive.damage import Damage
from friendpack.archive.frames import Frames, read_index
from friendpack.archive.manifest import Manifest, decode_manifest, with_agents_of
from friendpack.archive.pooled import ENCRYPTED_LIST_SUFFIX, FrameList, PooledFrames
from friendpack.archive.read.safe_paths import arrange
from friendpack.entry import Entry, Kind, Progress, Skip, open_file, tree_order
from friendpack.errors import DamagedError, FriendpackError, UnsupportedError
from friendpack.language import _

if TYPE_CHECKING:
    from friendpack.archive.read.unindexed import Unindexed
    from friendpack.crypto.keys import Keys

Contents = Iterator[tuple[Entry, Iterator[bytes]]]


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
    ref: str | None = None
    """What the user calls it, if it is a moment."""
    _current: Iterator[bytes] = field(default=iter(()), repr=False)

    @property
    def name(self) -> str:
        """For a sentence. The name of a moment's file would tell the user nothing."""
        return self.ref or self.path.name

    @property
    def encrypted(self) -> bool:
        return self.path.name.endswith(ENCRYPTED_LIST_SUFFIX) or _is_encrypted(self.path)

    def damage(self) -> Damage | None:
        """Check every stored byte against the archive's checksums."""
        return self._check()

    def require_whole(self) -> None:
        if damage := self.damage():
            message = _("{archive} is damaged: {reason}")
            raise DamagedError(message.format(archive=self.name, reason=damage.reason))

    def files(self, paths: Collection[str]) -> Contents:
        """Yield the bytes of these files in the archive's order, each checked by its SHA-256."""
        with _naming(self.name):
            for entry, chunks in self._contents(paths):
                yield entry, self._checked(entry, chunks)

    def read(self, path: str) -> bytes:
        return b"".join(chunk for _entry, chunks in self.files([path]) for chunk in chunks)

    def _checked(self, entry: Entry, chunks: Iterator[bytes]) -> Iterator[bytes]:
        hasher = hashlib.sha256()
        try:
            for chunk in chunks:
                hasher.update(chunk)
                yield chunk
            if hasher.hexdigest() != entry.sha256:
                raise DamagedError(_("its bytes do not match its checksum"))
        except FriendpackError as error:
            raise _named(error, self.name, entry.path) from error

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
        """Make an archive with the other's entries in place of the `replaced` ones."""
        kept = {path: entry for path, entry in self.entries.items() if path not in replaced}
        newer = {
            path: entry
            for path, entry in other.entries.items()
            if entry.kind is not Kind.DIR or path not in kept
        }
        merged = sorted((kept | newer).values(), key=lambda entry: tree_order(entry.path))
        entries, refused = arrange(merged)
        manifest = None
        if self.manifest and other.manifest:
            manifest = with_agents_of(self.manifest, other.manifest)

        def contents(paths: Collection[str]) -> Contents:
            yield from self._contents([path for path in paths if path not in newer])
            yield from other._contents([path for path in paths if path in newer])

        return Archive(
            self.path,
            manifest,
            entries,
            [*self.refused, *other.refused, *refused],
            contents,
            lambda: self.damage() or other.damage(),
            overlay=other.path,
            ref=self.ref,
        )


def _named(error: FriendpackError, name: str, inner: str | None = None) -> FriendpackError:
    """Make the same error with the archive's name in it, and that of a damaged file inside."""
    if not isinstance(error, DamagedError):
        message = _("cannot open {archive}: {reason}")
        return type(error)(message.format(archive=name, reason=error.message), error.hint)
    if inner is None:
        template = _("{archive} is damaged: {reason}")
    else:
        template = _("{archive} is damaged: {path}: {reason}")
    message = template.format(archive=name, path=inner, reason=error.message)
    named = type(error)(message, error.hint)
    named.damage = error.damage
    return named


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except FriendpackError as error:
        raise _named(error, name) from error


def open_archive(
    path: Path,
    keys: "Keys | None" = None,
    *,
    trusted: bool = False,
    progress: Progress | None = None,
    ref: str | None = None,
) -> Archive:
    """Open an archive. A damaged one opens if any of it can be read, so ask its `damage`.

    The limits on entries and size do not apply to a `trusted` archive, which is the user's own.
    """
    if not path.is_file():
        raise FriendpackError(
            _("{path} is not a file").format(path=path), _("Check the path's spelling.")
        )
    with _naming(ref or path.name):
        index = read_index(path)
        if index and (archive := _open_framed(Frames(path, index), trusted=trusted)):
            return replace(archive, ref=ref)
        from friendpack.archive.read.unindexed import open_unindexed

        unindexed = open_unindexed(
            _opener(path, keys),
            size_to_limit=None if trusted else path.stat().st_size,
            progress=progress or (lambda size: None),
            plain=None if _is_encrypted(path) else path,
        )
    return replace(_from_front(path, unindexed), ref=ref)


def open_pooled(path: Path, keys: "Keys | None" = None, *, ref: str | None = None) -> Archive:
    """Open a checkpoint by its list of frames. Without a manifest, its whole members still open."""
    with _naming(ref or path.name):
        listed = FrameList(path, keys)
        with suppress(DamagedError):
            if archive := _open_framed(PooledFrames(listed), trusted=True):
                return replace(archive, ref=ref)
        from friendpack.archive.read.unindexed import open_unindexed
        from friendpack.streams.compression import stream_of

        def opener() -> IO[bytes]:
            return stream_of(map(listed.packed, range(len(listed.names))))

        unindexed = open_unindexed(
            opener, size_to_limit=None, progress=lambda size: None, plain=None
        )
    unindexed.damage = unindexed.damage or Damage(_("its list of frames is cut short or corrupt"))
    return replace(_from_front(path, unindexed), ref=ref)


def _from_front(path: Path, unindexed: "Unindexed") -> Archive:
    damage = unindexed.damage
    return Archive(
        path,
        unindexed.manifest,
        unindexed.entries,
        unindexed.refused,
        unindexed.files,
        lambda: damage,
    )


def peek_manifest(path: Path, keys: "Keys | None", limit: int) -> Manifest | None:
    """Read a snapshot's manifest, unchecked.

    Return None for any other file, or if it lies past `limit` expanded bytes.
    """
    from friendpack.archive.read.sequential import Sequential, is_manifest
    from friendpack.archive.read.tar import BLOCK
    from friendpack.crypto.errors import WrongKeyError

    with suppress(DamagedError, UnsupportedError, WrongKeyError, OSError):
        if index := read_index(path):
            return Frames(path, index).manifest
        opener = _opener(path, keys) if keys else partial(open_file, path.resolve())
        for member in Sequential(opener).members():
            if is_manifest(member.item):
                return decode_manifest(member.open().read())
            limit -= BLOCK
            if isinstance(member.item, Entry):
                limit -= member.item.size
            if limit < 0:
                break
    return None


def _is_encrypted(path: Path) -> bool:
    from friendpack.crypto.header import is_encrypted_file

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
        from friendpack.archive.read.limits import Budget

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
        affected = tuple(
            path
            for path, span in frames.spans.items()
            if corrupt.intersection(frames.covering(span))
        )
        return Damage(_("its bytes do not match its checksums"), affected)

    return Archive(frames.path, manifest, entries, refused, contents, check, frames)
