"""Copy to a destination the snapshots that it lacks, checking each copy before it counts."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import DamagedError, FriendpackError
from friendpack.finding import Report
from friendpack.keep.refs import no_snapshots
from friendpack.keep.sync.remotes import Folder, Rclone, Remote
from friendpack.policy.destination import destination_of, remote_name
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination
from friendpack.project.model import Project
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.review.judge import Review, judge, review
from friendpack.settings.read import Audience, Level, expand, strictest
from friendpack.sources.copied import is_git_object
from friendpack.store.moment import Snapshot
from friendpack.store.names import ARCHIVE_NAME, slug
from friendpack.store.record import Copy
from friendpack.streams import Sink
from friendpack.streams.compression import chunks_of, stream_of

CARD_SUFFIX = ".json"
ID_LENGTH = 12


@dataclass(frozen=True)
class Target:
    typed: str
    remote: Remote
    name: str


@dataclass(frozen=True)
class SyncPlan:
    project: Project
    target: Target
    folder: str
    there: dict[str, int]
    lock: EncryptTo | None
    missing: list[Snapshot]
    """The newest first, since that is the copy that matters most."""
    present: list[Snapshot]
    skipped: list[Skip]

    @property
    def in_the_clear(self) -> list[Snapshot]:
        return [] if self.lock else [one for one in self.missing if not one.encrypted]

    @property
    def breaks_habit(self) -> bool:
        """Plain copies are about to join a destination that has had only encrypted ones."""
        archives = list(filter(ARCHIVE_NAME.fullmatch, self.there))
        encrypted = archives and all(name.endswith(ENCRYPTED_SUFFIX) for name in archives)
        return bool(encrypted and self.in_the_clear)

    @property
    def level(self) -> Level:
        levels = (one.level for one in self.missing if one.level)
        return strictest(self.project.level, *levels)

    @property
    def destination(self) -> Destination:
        encrypted = not self.in_the_clear
        return destination_of(self.target.typed, self.project.settings, encrypted=encrypted)


class Pushed(NamedTuple):
    plan: SyncPlan
    copied: list[str]
    admission: Admission


def sync(
    project: Project,
    destination: str | None,
    ask: Ask[Warnings | SyncPlan],
    *,
    lock: EncryptTo | None = None,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pushed:
    """The plan is asked about when plain copies would join encrypted ones."""
    target = find_target(project, destination)
    plan = plan_sync(project, target, project.encryption(lock) or earlier_lock(project, target))
    admission = Admission()
    if plan.missing:
        admission = admit(_review(plan, track), "sync", ask, dry_run=dry_run)
    if dry_run:
        return Pushed(plan, [snapshot.name for snapshot in plan.missing], admission)
    if plan.breaks_habit:
        require_yes(ask, plan)
    with track(Step.COPYING, sum(snapshot.size for snapshot in plan.missing)) as progress:
        return Pushed(plan, apply_sync(plan, progress), admission)


def _review(plan: SyncPlan, track: Track) -> Review:
    project, destination = plan.project, plan.destination
    found = judge(project, Report(), Audience.SYNC, destination, level=plan.level)
    if not plan.in_the_clear or found.verdict.action is Action.BLOCK:
        return found
    with track(Step.READING, None) as progress:
        source = Versions(plan.in_the_clear)
        return review(
            project, source, Audience.SYNC, destination, level=plan.level, progress=progress
        )


def find_target(project: Project, typed: str | None) -> Target:
    """The given destination, else the `sync_to` setting, else the one last synced to."""
    if not typed and (chosen := project.settings.sync_to):
        typed = chosen if remote_name(chosen) else str(expand(chosen))
    if not typed:
        last = project.store.record().copies[:1]
        if not last or not last[0].repeatable:
            hint = (
                "Give a folder or an rclone remote, or set `sync_to` in ~/.friend/friendpack.toml."
            )
            raise FriendpackError("sync needs a destination", hint)
        typed = last[0].destination
    name = destination_of(typed, project.settings).name
    if remote_name(typed):
        return Target(typed, Rclone(typed, name), name)
    base = Path(name)
    if not (base.is_dir() or (base.parent.is_dir() and not base.exists())):
        raise FriendpackError(f"{base} is not a folder", "Check that its disk is mounted.")
    return Target(name, Folder(base), name)


def earlier_lock(project: Project, target: Target) -> EncryptTo | None:
    """A destination that got encrypted copies keeps getting them."""
    copies = project.store.record().copies
    return next(
        (EncryptTo(c.recipients) for c in copies if c.destination == target.name and c.recipients),
        None,
    )


def plan_sync(project: Project, target: Target, lock: EncryptTo | None) -> SyncPlan:
    snapshots = project.store.snapshots()
    if not snapshots:
        raise no_snapshots(project)
    if isinstance(target.remote, Folder):
        for what, place in (("project", project.root), ("store", project.store.folder.parent)):
            if target.remote.base.is_relative_to(place):
                hint = "A copy is of use only somewhere else."
                raise FriendpackError(f"{target.name} is inside the {what}", hint)
    tag = (project.store.project_id() or project.store.folder.name[-ID_LENGTH:])[:ID_LENGTH]
    folders = (one for one in target.remote.folders() if one.endswith(f"-{tag}"))
    folder = next(folders, f"{slug(project.name, 60)}-{tag}")
    there = target.remote.sizes(folder)
    missing, present, skipped = [], [], []
    for one in snapshots:
        if there.get(one.name, one.size) != one.size:
            skipped.append(Skip(one.name, Why.UNREAD, "another file has its name there"))
        elif one.name in there or one.name + ENCRYPTED_SUFFIX in there:
            present.append(one)
        elif damage := _damage(one):
            skipped.append(Skip(one.name, Why.UNREAD, damage))
        else:
            missing.append(one)
    return SyncPlan(project, target, folder, there, lock, missing, present, skipped)


def _damage(snapshot: Snapshot) -> str | None:
    try:
        if not snapshot.encrypted:
            snapshot.open().require_whole()
    except DamagedError:
        return "damaged; see `friendpack verify`"
    return None


@dataclass
class Versions:
    """Every distinct file of some snapshots, as a Source."""

    snapshots: list[Snapshot]
    _chunks: Iterator[bytes] = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        seen: set[tuple[str, str | None]] = set()
        for snapshot in self.snapshots:
            archive = snapshot.open()
            files = [one for one in archive.entries.values() if one.kind is Kind.FILE]
            readable = [one for one in files if not is_git_object(one.path)]
            new = [one.path for one in readable if (one.path, one.sha256) not in seen]
            # What a log held earlier is still in it.
            seen.update((one.path, digest) for one in files for digest in (one.sha256, one.extends))
            for entry, chunks in archive.files(new):
                self._chunks = chunks
                yield replace(entry, place=f"snapshot {snapshot.ref}")

    def open(self, entry: Entry) -> IO[bytes]:
        return stream_of(self._chunks)


class _Tally:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.hasher = hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.hasher.update(data)
        self._sink.write(data)


def apply_sync(plan: SyncPlan, progress: Progress | None = None) -> list[str]:
    """Give the names of the new copies."""
    copied = []
    for snapshot in plan.missing:
        lock = None if snapshot.encrypted else plan.lock
        name = snapshot.name + (ENCRYPTED_SUFFIX if lock else "")
        with snapshot.export() as file:
            digest, size = _put(plan, name, chunks_of(file), lock, progress)
        _put_companions(plan, snapshot, name, digest, size)
        copied.append(name)
        if len(copied) == 1:
            _note_copy(plan, [snapshot, *plan.present])
    # An interrupted run may have left a copy without its card.
    for snapshot in plan.present:
        name = snapshot.name + ("" if snapshot.name in plan.there else ENCRYPTED_SUFFIX)
        if name + CARD_SUFFIX not in plan.there:
            digest, size = read_back(plan.target.remote, f"{plan.folder}/{name}")
            with snapshot.export() as file:
                if name == snapshot.name and digest != _digest(file)[0]:
                    plan.skipped.append(Skip(name, Why.UNREAD, "another file has its name there"))
                    continue
            _put_companions(plan, snapshot, name, digest, size)
    if plan.present and not copied:
        _note_copy(plan, plan.present)
    return copied


def read_back(remote: Remote, path: str) -> tuple[str, int]:
    with remote.reading(path) as stream:
        return _digest(stream)


def _digest(stream: IO[bytes]) -> tuple[str, int]:
    hasher, size = hashlib.sha256(), 0
    for chunk in chunks_of(stream):
        hasher.update(chunk)
        size += len(chunk)
    return hasher.hexdigest(), size


def _put(
    plan: SyncPlan,
    name: str,
    chunks: Iterator[bytes],
    lock: EncryptTo | None = None,
    progress: Progress | None = None,
) -> tuple[str, int]:
    remote, partial = plan.target.remote, f"{plan.folder}/.{name}.partial"
    with remote.writing(partial) as file:
        tally = _Tally(file)
        with encrypting(tally, lock) as sink:
            for chunk in chunks:
                sink.write(chunk)
                if progress:
                    progress(len(chunk))
    digest, size = read_back(remote, partial)
    if digest != tally.hasher.hexdigest():
        message = f"the copy of {name} at {plan.target.name} reads back differently"
        raise FriendpackError(message, "It does not count. Check that disk, then sync again.")
    remote.rename(partial, f"{plan.folder}/{name}")
    return digest, size


def _put_companions(plan: SyncPlan, snapshot: Snapshot, name: str, digest: str, size: int) -> None:
    """The card goes last: with it there, the copy is complete."""
    signature = snapshot.signature
    if name == snapshot.name and signature.exists() and signature.name not in plan.there:
        _put(plan, signature.name, iter([signature.read_bytes()]))
    card = replace(snapshot, archive=name, size=size, sha256=digest, states={})
    if name != snapshot.name:
        card = replace(card, note=None, recipients=plan.lock.recipients if plan.lock else ())
    if name + CARD_SUFFIX not in plan.there:
        _put(plan, name + CARD_SUFFIX, iter([jsonio.dumps(card)]))


def _note_copy(plan: SyncPlan, there: list[Snapshot]) -> None:
    note_copy(plan.project, plan.target, there, plan.lock.recipients if plan.lock else ())


def note_copy(
    project: Project, target: Target, there: list[Snapshot], recipients: tuple[str, ...]
) -> None:
    newest = max(one.created for one in [one for one in there if not one.safety] or there)
    repeatable = target.typed.rstrip("/") == target.name
    copy = Copy(target.name, datetime.now().astimezone(), newest, recipients, repeatable)
    with suppress(OSError), project.store.locked():
        others = (one for one in project.store.record().copies if one.destination != target.name)
        project.store.update(copies=(copy, *others))
