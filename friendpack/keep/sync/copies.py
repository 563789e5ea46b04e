"""One project's folder at a destination: its files, and the snapshots among them."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.errors import FriendpackError
from friendpack.keep.sync.remotes import Listed, listed
from friendpack.keep.sync.target import Target
from friendpack.language import _
from friendpack.store.bundle import BUNDLE_NAME, ENCRYPTED_BUNDLE_SUFFIX
from friendpack.store.known_copies import KnownCopy, read_known, write_known
from friendpack.store.moment import Integrity, Moment
from friendpack.store.names import ARCHIVE_NAME, damaged_names, numbered_names
from friendpack.store.snapshot import Snapshot, snapshot_from_name
from friendpack.store.store import Store
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import Hashing, hash_of

CARD_SUFFIX = ".json"
ID_LENGTH = 12
MAX_CARD = 1 << 20
PROJECT_FOLDER = re.compile(rf"([^/\\]*)-([0-9a-f]{{{ID_LENGTH}}})")


def tag_of(store: Store) -> str:
    """How the name of the project's folder at a destination ends."""
    return (store.project_id() or store.folder.name[-ID_LENGTH:])[:ID_LENGTH]


def only_encrypted(files: Iterable[str]) -> bool:
    copies = [name for name in files if ARCHIVE_NAME.fullmatch(name) or BUNDLE_NAME.fullmatch(name)]
    suffixes = (ENCRYPTED_SUFFIX, ENCRYPTED_BUNDLE_SUFFIX)
    return bool(copies) and all(name.endswith(suffixes) for name in copies)


class Copies:
    """A copy is known by the card beside it, and its name means nothing."""

    def __init__(self, store: Store, target: Target, folder: str) -> None:
        self.store, self.target, self.folder = store, target, folder
        self._remote, self.known = target.remote, read_known(store, target.name)
        self.machine = store.machine()
        self.sent = 0
        """The bytes that have been uploaded."""
        self.files: dict[str, Listed] = {}
        self.refresh()

    @property
    def cards(self) -> list[Snapshot]:
        """Each has the name of its archive there."""
        return [copy.card for copy in self.known.there.values()]

    def refresh(self) -> None:
        self.files, known = self._remote.files(self.folder), self.known.there
        self.known.there = {}
        for name in sorted(filter(ARCHIVE_NAME.fullmatch, self.files), reverse=True):
            if os.path.basename(name) == name:
                stamp, copy = self._stamp(name), known.get(name)
                if not copy or copy.stamp != stamp:
                    copy = KnownCopy(stamp, self._card(name))
                self.known.there[name] = copy

    def remember(self) -> None:
        write_known(self.store, self.target.name, self.known)

    def of(self, moment: Moment) -> list[Snapshot]:
        return [card for card in self.cards if moment.is_copied_by(card)]

    def is_cut(self, card: Snapshot) -> bool:
        return self.files[card.name].size != card.size

    def is_whole(self, card: Snapshot) -> bool:
        copy = self.known.there[card.name]
        if copy.whole is None:
            copy.whole = not self.is_cut(card) and self._hash(card.name).sha256 == card.sha256
        return copy.whole

    def note(self, card: Snapshot, *, whole: bool) -> None:
        self.known.there[card.name].whole = whole

    def check_own(self, snapshot: Snapshot, keys: Keys | None) -> tuple[Snapshot, Integrity]:
        """Check one of the store's snapshots. Unless it is damaged, it gets its checksum."""
        stamp = listed(snapshot.path).stamp
        if snapshot.sha256 and self.known.here.get(snapshot.name) == stamp:
            return snapshot, Integrity.WHOLE
        checked, integrity = snapshot.check(keys)
        snapshot = cast(Snapshot, checked)
        if integrity is Integrity.WHOLE:
            if not snapshot.encrypted:
                sha256 = snapshot.checksum()
                snapshot.note_checksum(sha256)
                snapshot = replace(snapshot, sha256=sha256)
            self.known.here[snapshot.name] = stamp
        elif integrity is Integrity.UNCHECKED:
            sha256 = snapshot.checksum()
            if any(card.sha256 == sha256 for card in self.cards) or not self.of(snapshot):
                snapshot = replace(snapshot, sha256=sha256)
        return snapshot, integrity

    @contextmanager
    def reading(self, name: str) -> Iterator[Iterator[bytes]]:
        with self._remote.reading(self._path(name)) as stream:
            yield chunks_of(stream)

    def small_file(self, name: str) -> bytes | None:
        if name not in self.files or self.files[name].size > MAX_CARD:
            return None
        with self.reading(name) as chunks:
            return b"".join(chunks)

    def upload(self, chunks: Iterable[bytes], encryption: EncryptTo | None = None) -> Hashing:
        """Write to this machine's temporary name, and read it back. `settle` gives it its name."""
        with self._remote.writing(self._path(self._partial)) as file:
            sent = Hashing(file)
            with encrypting(sent, encryption) as sink:
                for chunk in chunks:
                    sink.write(chunk)
        self.sent += sent.size
        if self._hash(self._partial).sha256 != sent.sha256:
            message = _("a copy at {destination} reads back differently")
            raise FriendpackError(
                message.format(destination=self.target.name),
                _("It does not count. Check that disk, then sync again."),
            )
        return sent

    def settle(self, names: Iterable[str]) -> str:
        """Give the upload the first of these names that is free."""
        return self._rename(self._partial, names)

    def settle_unique(self, name: str) -> None:
        """Give the upload a name that nobody else can choose."""
        self._remote.rename_to_unique(self._path(self._partial), self._path(name))

    def delete(self, names: Sequence[str]) -> None:
        if names:
            self._remote.delete(self.folder, names)

    def complete(self, card: Snapshot, signature: bytes | None) -> bool:
        """Put the card beside its archive, and say whether the two are there as they were sent."""
        for suffix, data in ((SIGNATURE_SUFFIX, signature), (CARD_SUFFIX, jsonio.dumps(card))):
            if data and card.name + suffix not in self.files:
                self.upload([data])
                with suppress(FileExistsError):
                    self.settle([card.name + suffix])
        self.refresh()
        copy = self.known.there.get(card.name)
        if copy and copy.card.sha256 == card.sha256 and not self.is_cut(card):
            copy.whole = True
        return bool(copy and copy.whole and copy.card.sha256 == card.sha256)

    def set_aside(self, card: Snapshot) -> None:
        """Rename a damaged copy and what lies beside it."""
        for name in (card.name, card.name + SIGNATURE_SUFFIX, card.name + CARD_SUFFIX):
            if name in self.files:
                self._rename(name, damaged_names(name))
        self.refresh()

    def free_names(self, name: str) -> Iterator[str]:
        """A name is taken if a plain copy, an encrypted one or a card has it."""
        ends = ("", CARD_SUFFIX, ENCRYPTED_SUFFIX, ENCRYPTED_SUFFIX + CARD_SUFFIX)
        for free in numbered_names(name):
            if not any(free.removesuffix(ENCRYPTED_SUFFIX) + end in self.files for end in ends):
                yield free

    @property
    def _partial(self) -> str:
        return f".{self.machine}.partial"

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _rename(self, source: str, names: Iterable[str]) -> str:
        for name in names:
            with suppress(FileExistsError):
                self._remote.rename(self._path(source), self._path(name))
                return name
        raise FileExistsError(source)

    def _stamp(self, name: str) -> str:
        archive_and_card = (self.files.get(name + suffix) for suffix in ("", CARD_SUFFIX))
        return " ".join(file.stamp for file in archive_and_card if file)

    def _hash(self, name: str) -> Hashing:
        with self.reading(name) as chunks:
            return hash_of(chunks)

    def _card(self, name: str) -> Snapshot:
        """Without one, a copy is known only by the checksum of the bytes that it has now."""
        with suppress(ValueError):
            card = jsonio.loads(self.small_file(name + CARD_SUFFIX) or b"", Snapshot)
            if card.sha256:
                return replace(card, archive=name)
        hashed = self._hash(name)
        card = snapshot_from_name(Path(name), hashed.size, time.time())
        return replace(card, sha256=hashed.sha256)
