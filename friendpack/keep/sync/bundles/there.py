"""The bundles in one project's folder at a destination: what they hold, and reading from them."""

import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from friendpack import atomic
from friendpack.archive.pooled import decode_list, encode_list, name_of
from friendpack.errors import FriendpackError
from friendpack.keep.sync.copies import Copies
from friendpack.language import _
from friendpack.store.bundle import (
    BUNDLE_NAME,
    BundleIndex,
    Contents,
    Place,
    SentCheckpoint,
    SentTurn,
    read_bundle,
)
from friendpack.store.known_copies import KnownBundle

_ATTEMPTS = 3
_MOST_PARTS_HELD = 4096


class Bundles:
    """No bundle counts until this machine has read all of it, whoever wrote it."""

    def __init__(self, copies: Copies, cleanup: ExitStack) -> None:
        self.copies, self._known, self._cleanup = copies, copies.known, cleanup
        self._scratch: Path | None = None
        self._opened: dict[str, tuple[Path, dict[str, Place]]] = {}
        self.all: dict[str, Contents] = {}
        """By name, the oldest first."""
        self.replaced: set[str] = set()
        self.counting: dict[str, BundleIndex] = {}
        """The indexes of those that are whole and not replaced."""
        self.members: set[str] = set()
        """The digests of what those hold."""
        self._holders: dict[str, str] = {}
        self._lines = lru_cache(_MOST_PARTS_HELD)(self._read_lines)
        self._take_stock()
        self._follow_listing()

    def refresh(self) -> None:
        self.copies.refresh()
        self._follow_listing()

    def note_written(self, name: str, contents: Contents) -> None:
        """It was read back before it got its name."""
        self.copies.refresh()
        if name in self.copies.files:
            self._known.bundles[name] = KnownBundle(self.copies.files[name].stamp, contents)
        self._follow_listing()

    @property
    def next_serial(self) -> int:
        return max(map(_serial_of, self.all), default=0) + 1

    @property
    def verified(self) -> set[str]:
        """The digests of the lists that are known to have all their frames there."""
        return self._known.verified

    def checkpoints(self, *, also_damaged: bool = False) -> list[SentCheckpoint]:
        """The oldest first."""
        return [sent for index in self._indexes(also_damaged) for sent in index.checkpoints]

    def turns(self, *, also_damaged: bool = False) -> dict[str, SentTurn]:
        """The latest record of each, by its key."""
        turns = (sent for index in self._indexes(also_damaged) for sent in index.turns)
        return {sent.key: sent for sent in turns if sent.member in self._holders}

    def unmended(self) -> list[str]:
        """The damaged ones that their sender has not made up for."""
        mended = {name for index in self.counting.values() for name in index.mends}
        damaged = (name for name, contents in self.all.items() if not contents.is_whole)
        return [name for name in damaged if name not in mended | self.replaced]

    def missing(self) -> list[str]:
        """Those that have vanished since a later one was written, each by its serial."""
        known = max((index.last_gap for index in self.counting.values()), default=0)
        return [f"{serial:06}-*.bundle" for serial in self._gaps() if serial > known]

    def last_gap(self, replacing: Iterable[str]) -> int:
        return max([0, *self._gaps(), *map(_serial_of, (*self.replaced, *replacing))])

    def _gaps(self) -> list[int]:
        serials = set(map(_serial_of, self.all))
        return sorted(serial - 1 for serial in serials if serial > 1 and serial - 1 not in serials)

    def can_read(self, digest: str) -> bool:
        """Even a bundle that does not count will do."""
        return digest in self._holders

    def prepare(self, digests: Iterable[str]) -> None:
        """Fetch the bundles that hold these members, all at once."""
        self._fetch({self._holders[digest] for digest in digests if digest in self._holders})

    def read(self, digest: str) -> bytes:
        self.prepare([digest])
        data = b""
        with suppress(KeyError, FileNotFoundError):
            path, places = self._opened[self._holders[digest]]
            with path.open("rb") as file:
                file.seek(places[digest].offset)
                data = file.read(places[digest].size)
        if name_of(data) != digest:
            raise self.changed()
        return data

    def prepare_lists(self, checkpoints: Collection[SentCheckpoint]) -> None:
        self.prepare(sent.member for sent in checkpoints)
        self.prepare(part for sent in checkpoints for part in self._lines(sent.member))

    def frames_of(self, sent: SentCheckpoint) -> list[str] | None:
        """None if its list cannot be had."""
        names = [name for part in self._lines(sent.member) for name in self._lines(part)]
        return names if name_of(encode_list(names)) == sent.card.listed else None

    def members_of(self, sent: SentCheckpoint) -> list[str]:
        """All that it needs, as far as that can still be read."""
        parts = self._lines(sent.member)
        return [sent.member, *parts, *(name for part in parts for name in self._lines(part))]

    def _read_lines(self, digest: str) -> list[str]:
        return decode_list(self.read(digest)) if self.can_read(digest) else []

    def changed(self) -> FriendpackError:
        message = _("the bundles at {destination} changed while they were read")
        return FriendpackError(
            message.format(destination=self.copies.target.name), _("Sync again: it resumes.")
        )

    def _indexes(self, also_damaged: bool) -> Iterable[BundleIndex]:
        if not also_damaged:
            return self.counting.values()
        names = sorted([*self.counting, *self.unmended()], key=_order_of)
        return filter(None, (self.all[name].index for name in names))

    def _follow_listing(self) -> None:
        """If a bundle goes while it is read, another machine has put one in its place."""
        for _attempt in range(_ATTEMPTS):
            try:
                self._read_new()
            except FileNotFoundError:
                self.copies.refresh()
            else:
                self._take_stock()
                return
        raise self.changed()

    def _read_new(self) -> None:
        files, known = self.copies.files, self._known.bundles
        for name in list(known):
            if name not in files or files[name].stamp != known[name].stamp:
                del known[name]
                self._opened.pop(name, None)
        self._open([name for name in filter(BUNDLE_NAME.fullmatch, files) if name not in known])

    def _fetch(self, names: Collection[str]) -> None:
        """What is found takes the place of what was known, since a bundle may rot unnoticed."""
        unopened = [name for name in names if name not in self._opened]
        try:
            self._open(unopened)
        except FileNotFoundError as error:
            raise self.changed() from error
        if not all(self._known.bundles[name].contents.is_whole for name in unopened):
            self._take_stock()

    def _open(self, names: Sequence[str]) -> None:
        if not names:
            return
        copies = self.copies
        folder = copies.target.remote.fetched(copies.folder, names, self._scratch_folder)
        for name in names:
            contents, places = read_bundle(folder / name)
            self._opened[name] = folder / name, places
            self._known.bundles[name] = KnownBundle(copies.files[name].stamp, contents)

    def _take_stock(self) -> None:
        known = self._known.bundles
        self.all = {name: known[name].contents for name in sorted(known, key=_order_of)}
        whole = {
            name: each.index for name, each in self.all.items() if each.is_whole and each.index
        }
        self.replaced = self.all.keys() & {
            name for each in whole.values() for name in each.replaces
        }
        counting = {name: index for name, index in whole.items() if name not in self.replaced}
        if not counting.keys() >= self.counting.keys():
            self._known.verified.clear()
        self.counting = counting
        self._lines.cache_clear()
        self.members = {digest for name in counting for digest in self.all[name].members}
        best_last = sorted(self.all, key=counting.__contains__)
        self._holders = {digest: name for name in best_last for digest in self.all[name].members}

    def _scratch_folder(self) -> Path:
        if self._scratch is None:
            store = self.copies.store.folder
            parent = store if store.is_dir() else Path(tempfile.gettempdir())
            self._scratch = self._cleanup.enter_context(atomic.temporary(parent))
            self._scratch.mkdir(mode=0o700)
        return self._scratch


@contextmanager
def bundles_at(copies: Copies) -> Iterator[Bundles]:
    """What was fetched from a remote is kept until the end."""
    with ExitStack() as cleanup:
        yield Bundles(copies, cleanup)


def sender_of(name: str) -> str:
    return name.split("-")[1]


def _serial_of(name: str) -> int:
    return int(name.partition("-")[0])


def _order_of(name: str) -> tuple[int, str]:
    return _serial_of(name), name
