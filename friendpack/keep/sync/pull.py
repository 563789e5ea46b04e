"""Bring snapshots back from a sync destination, also on a machine that has never seen them."""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic, text
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.ask import Step, Track, untracked
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.crypto.keys import Keys
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import DamagedError, EncryptedError, RefusedError
from friendpack.keep.sync.copies import ID_LENGTH, PROJECT_FOLDER, Copies
from friendpack.keep.sync.mark import read_mark
from friendpack.keep.sync.target import Exchange, Target, find_target, note_copy
from friendpack.language import _, one_of
from friendpack.project.find import is_declared, project_at, remember_level
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.settings.read import read_user, user_folder
from friendpack.store.moment import Integrity, Moment
from friendpack.store.names import numbered_names, slug
from friendpack.store.places import all_stores
from friendpack.store.snapshot import Snapshot
from friendpack.streams.hashing import Hashing

_GLOBAL_NAME = "friend-global"


@dataclass
class Pulled(Exchange):
    others: list[str] = field(default_factory=list)
    """The names of the projects there that this machine does not have."""


def pull(
    project: Project,
    destination: str | None,
    wanted: str | None,
    *,
    keys: Keys | None = None,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pulled:
    target = find_target(project, destination)
    found = projects_at(target)
    chosen = _choose(project, target, found, wanted)
    receiver = _receiver(project, chosen[1])
    pulled = pull_folder(receiver, target, chosen[0], keys=keys, dry_run=dry_run, track=track)
    known = {store.project_id()[:ID_LENGTH] for store in all_stores(read_user())}
    pulled.others = [match[1] for match in found if match is not chosen and match[2] not in known]
    return pulled


def projects_at(target: Target) -> list[re.Match[str]]:
    """Each project's folder there, with its name and the start of its id as groups."""
    found = list(filter(None, map(PROJECT_FOLDER.fullmatch, target.remote.folders())))
    if not found:
        raise RefusedError(
            _("there are no snapshots at {destination}").format(destination=target.name),
            _("Give the same destination that `friendpack sync` was given."),
        )
    return found


def receivers(target: Target, parent: Path) -> dict[Path, str]:
    """Each project's folder there, by its root here: the one it has, or a subfolder of `parent`."""
    known = {
        store.project_id()[:ID_LENGTH]: store.record().root for store in all_stores(read_user())
    }
    found: dict[Path, str] = {}
    for match in sorted(projects_at(target), key=lambda match: not known.get(match[2])):
        name = slug(match[1], 60) or "project"
        root = Path(os.path.realpath(user_folder() if name == _GLOBAL_NAME else parent / name))
        if known.get(match[2]):
            root = Path(known[match[2]])
        elif root in found or (name != _GLOBAL_NAME and not _is_free(root)):
            root = Path(os.path.realpath(parent / f"{name}-{match[2]}"))
        found[root] = match[0]
    return found


def _is_free(root: Path) -> bool:
    """A folder with files of its own may be a fresh clone, but not another project in the store."""
    return not root.is_file() and not project_at(root).store.has_moments()


def pull_folder(
    project: Project,
    target: Target,
    folder: str,
    *,
    keys: Keys | None = None,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pulled:
    store, pulled = project.store, Pulled(project, target)
    with nullcontext() if dry_run else store.syncing():
        copies = Copies(store, target, folder)
        wanted = _wanted(copies, keys)
        if dry_run:
            pulled.copied = [cards[0].name for damaged, cards in wanted]
            pulled.of_checkpoints = {
                cards[0].name for damaged, cards in wanted if cards[0].checkpoint
            }
            pulled.mended = [damaged.name for damaged, cards in wanted if damaged]
            return pulled
        with store.locked():
            ids = (card.project_id for card in copies.cards if card.project_id)
            own = store.record().id if store.has_moments() else ""
            store.update(root=str(project.root), id=own or next(ids, ""))
        with track(Step.COPYING, sum(cards[0].size for damaged, cards in wanted)) as progress:
            _fetch_all(copies, wanted, pulled, keys, progress)
        copies.remember()
        _note_arrivals(pulled, copies)
    return pulled


def _note_arrivals(pulled: Pulled, copies: Copies) -> None:
    """If any snapshot came, remember its level and its destination, and make the root."""
    project = pulled.project
    snapshots = project.store.snapshots()
    arrived = [
        snapshot
        for snapshot in snapshots
        if any(card.name in pulled.copied for card in copies.of(snapshot))
    ]
    if not arrived:
        return
    remember_level(project, arrived[0].level or project.level)
    recipients = next((snapshot.recipients for snapshot in arrived if snapshot.recipients), ())
    there: list[Moment] = [snapshot for snapshot in snapshots if copies.of(snapshot)]
    note_copy(project.store, pulled.target, there, recipients, read_mark(pulled.target))
    project.root.mkdir(exist_ok=True)


def mend(copies: Copies, damaged: Moment, card: Snapshot, progress: Progress) -> None:
    """Put a whole copy in the place of a damaged snapshot, which is renamed and kept."""
    name = damaged.name.removesuffix(ENCRYPTED_SUFFIX)
    if card.encrypted:
        name += ENCRYPTED_SUFFIX
    _fetch(copies, card, copies.store.folder / name, None, progress, damaged)


def _choose(
    project: Project, target: Target, found: list[re.Match[str]], wanted: str | None
) -> re.Match[str]:
    identity = (wanted or project.store.record().id)[:ID_LENGTH]
    name = slug(wanted or project.name, 60).casefold()
    by_id = [match for match in found if identity == match[2] or wanted == match[0]]
    matches = by_id or [match for match in found if text.nfc(match[1]).casefold() == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = _("{destination} has several projects named {name}")
    else:
        message = _("{destination} has no project named {name}")
    choices = one_of(match[0] for match in matches or found)
    raise RefusedError(
        message.format(destination=target.name, name=wanted or project.name),
        _("Choose with --project: {choices}.").format(choices=choices),
    )


def _receiver(project: Project, name: str) -> Project:
    """A restore rewrites the root, so snapshots never join a folder that is something else."""
    if name == _GLOBAL_NAME:
        return project_at(Path.home() / ".friend")
    root = project.root
    if not project.is_global and (
        is_declared(project) or slug(root.name, 60) == name or not os.listdir(root)
    ):
        return project
    return project_at((Path.home() if project.is_global else root) / (slug(name, 60) or "project"))


_Wanted = list[tuple[Moment | None, list[Snapshot]]]
"""For each moment, the damaged snapshot that it replaces, if any, and its copies there."""


def _wanted(copies: Copies, keys: Keys | None) -> _Wanted:
    left, wanted = sorted(copies.cards, key=copies.is_cut), _Wanted()
    for checkpoint in copies.store.checkpoints():
        left = [card for card in left if not checkpoint.is_copied_by(card)]
    for stored in copies.store.snapshots():
        snapshot, integrity = copies.check_own(stored, keys)
        same = list(filter(snapshot.is_copied_by, left))
        left = [card for card in left if card not in same]
        if same and integrity is Integrity.DAMAGED:
            wanted.append((stored, same))
    while left:
        same = [card for card in left if card is left[0] or left[0].is_copied_by(card)]
        left = [card for card in left if card not in same]
        wanted.append((None, same))
    return wanted


def _fetch_all(
    copies: Copies, wanted: _Wanted, pulled: Pulled, keys: Keys | None, progress: Progress
) -> None:
    store = copies.store
    taken = {name.removesuffix(ENCRYPTED_SUFFIX) for name in os.listdir(store.folder)}

    @cache
    def place(name: str) -> Path:
        names = numbered_names(name)
        free = next(free for free in names if free.removesuffix(ENCRYPTED_SUFFIX) not in taken)
        taken.add(free.removesuffix(ENCRYPTED_SUFFIX))
        return store.folder / free

    def reserve(cards: Iterable[Snapshot]) -> None:
        with store.locked():
            store.reserve_numbers(replace(card, archive=str(place(card.name))) for card in cards)

    reserve(cards[0] for damaged, cards in wanted if not damaged)
    for damaged, cards in wanted:
        for card in cards:
            with suppress(DamagedError):
                if damaged:
                    mend(copies, damaged, card, progress)
                    pulled.mended.append(damaged.name)
                else:
                    reserve([] if card is cards[0] else [card])
                    _fetch(copies, card, place(card.name), keys, progress)
                pulled.copied.append(card.name)
                if card.checkpoint:
                    pulled.of_checkpoints.add(card.name)
                break
        else:
            pulled.skipped.append(Skip(cards[0].name, Why.UNREAD, Reason.COPY_DAMAGED))


def _fetch(
    copies: Copies,
    card: Snapshot,
    path: Path,
    keys: Keys | None,
    progress: Progress,
    replaces: Moment | None = None,
) -> None:
    store = copies.store
    with ExitStack() as held, atomic.writing(path) as file:
        hashed = Hashing(file)
        with copies.reading(card.name) as chunks:
            for chunk in chunks:
                hashed.write(chunk)
                progress(len(chunk))
        file.flush()
        whole = hashed.sha256 == card.sha256
        if whole and not card.project_id:  # It had no card, so its checksum proves nothing.
            with suppress(EncryptedError):
                whole = not replace(card, archive=file.name).open(keys).damage()
        copies.note(card, whole=whole)
        if not whole:
            raise DamagedError(_("the copy there is damaged"))
        held.enter_context(store.locked())
        if replaces:
            store.set_aside(replaces, path.name)
        if card.project_id:
            replace(card, archive=str(path)).save_card()
    if signature := copies.small_file(card.name + SIGNATURE_SUFFIX):
        atomic.write(Path(f"{path}{SIGNATURE_SUFFIX}"), signature)
