"""Bring moments and turns back from a sync destination, also to a new machine."""

import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from friendpack import text
from friendpack.archive.manifest import Scope
from friendpack.ask import Step, Track, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Skip, Why
from friendpack.errors import RefusedError
from friendpack.keep.scrub.arrivals import expect_arrivals, scrub_arrivals
from friendpack.keep.sync.bundles.compare import CopiesOf
from friendpack.keep.sync.bundles.incoming import bring_in, plan_incoming
from friendpack.keep.sync.bundles.mend import find_damage, mend_checkpoints
from friendpack.keep.sync.bundles.there import Bundles, bundles_at
from friendpack.keep.sync.copies import ID_LENGTH, PROJECT_FOLDER, Copies
from friendpack.keep.sync.mark import read_mark, require_same_place
from friendpack.keep.sync.snapshots_in import fetch_snapshots, wanted_snapshots
from friendpack.keep.sync.target import Exchange, Target, find_target, note_copy
from friendpack.language import _, one_of
from friendpack.project.find import is_declared, project_at, remember_level
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.settings.read import read_user, user_folder
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.names import slug
from friendpack.store.places import all_stores
from friendpack.store.store import Store

_GLOBAL_NAME = "friend-global"


@dataclass
class Pulled(Exchange):
    others: list[str] = field(default_factory=list)
    """The names of the projects there that this machine does not have."""
    namesakes: list[str] = field(default_factory=list)
    """The folders of those that have this project's name, as a second clone has."""
    newer: Moment | None = None
    """Another machine's newest moment, if the files here do not go on from it yet."""
    scrubbed: list[Moment] = field(default_factory=list)
    """Those that came with a value that was scrubbed here, and no longer have it."""
    unsearched: list[Moment] = field(default_factory=list)
    """Those that could not be searched for such a value."""
    lacks_key: bool = False
    """Some that came are encrypted to a recipient, and this machine has no key."""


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
    others = [match for match in found if match is not chosen and match[2] not in known]
    pulled.others = [match[1] for match in others if match[1] != chosen[1]]
    pulled.namesakes = [match[0] for match in others if match[1] == chosen[1]]
    return pulled


def projects_at(target: Target) -> list[re.Match[str]]:
    """Each project's folder there, with its name and the start of its id as groups."""
    found = list(filter(None, map(PROJECT_FOLDER.fullmatch, target.remote.folders())))
    if not found:
        require_same_place(target, read_mark(target))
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
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(store.syncing())
            with store.locked():
                store.update(root=str(project.root))
        copies = Copies(store, target, folder)
        bundles = stack.enter_context(bundles_at(copies))
        if not dry_run:
            stack.callback(copies.remember)
        held = store.checkpoints_and_remnants()
        mended = mend_checkpoints(bundles, find_damage(bundles, held), keys, dry_run=dry_run)
        pulled.mended = [checkpoint.name for checkpoint in mended]
        incoming = plan_incoming(bundles, held)
        pulled.skipped = [Skip(name, Why.UNREAD, Reason.COPY_DAMAGED) for name in incoming.damaged]
        pulled.skipped += [
            Skip(name, Why.UNREAD, Reason.COPY_MISSING) for name in bundles.missing()
        ]
        pulled.turns = len(incoming.turns)
        wanted = wanted_snapshots(copies, keys, incoming.lists)
        if dry_run:
            for damaged, cards in wanted:
                pulled.add(cards[0])
                pulled.mended += [damaged.name] if damaged else []
            for sent in incoming.checkpoints:
                pulled.add(sent.card)
            return pulled
        last_number = _prepare_store(bundles)
        searched = set() if expect_arrivals(store) else {each.cache_key for each in store.moments()}
        with track(Step.COPYING, None) as progress:
            fetch_snapshots(copies, wanted, pulled, keys, progress)
            for checkpoint in bring_in(bundles, incoming, last_number, progress):
                pulled.add(checkpoint)
        _note_arrivals(pulled, bundles)
        new = [moment for moment in store.moments() if moment.cache_key not in searched]
        keys = keys or Keys()
        pulled.scrubbed, pulled.unsearched = scrub_arrivals(project, new, keys)
        pulled.lacks_key = any(moment.recipients for moment in new) and not keys.has_identity
    pulled.newer = _newer_elsewhere(project.store)
    return pulled


def _prepare_store(bundles: Bundles) -> int:
    """Give a new store the project's id. Returns the highest number that it has given out."""
    copies = bundles.copies
    store = copies.store
    cards = [*copies.cards, *(sent.card for sent in bundles.checkpoints(also_damaged=True))]
    with store.locked():
        ids = (card.project_id for card in cards if card.project_id)
        own = store.record().id if store.has_moments() else ""
        store.update(id=own or next(ids, ""))
        return store.next_number(store.moments()) - 1


def _note_arrivals(pulled: Pulled, bundles: Bundles) -> None:
    """If any moment came, remember its level and its destination, and make the root."""
    project, copies, in_bundles = pulled.project, bundles.copies, CopiesOf(bundles)
    copied = set(pulled.copied)
    there: list[Moment] = []
    arrived: list[Moment] = []
    for moment in project.store.moments():
        if isinstance(moment, Checkpoint):
            names = [moment.name] if in_bundles.is_covered(moment) or moment.name in copied else []
        else:
            names = [card.name for card in copies.of(moment)]
        if names:
            there.append(moment)
        if not copied.isdisjoint(names):
            arrived.append(moment)
    if not arrived:
        return
    remember_level(project, arrived[0].level or project.level)
    recipients = next((moment.recipients for moment in arrived if moment.recipients), ())
    note_copy(project.store, pulled.target, there, recipients, read_mark(pulled.target))
    project.root.mkdir(exist_ok=True)


def _newer_elsewhere(store: Store) -> Moment | None:
    own, agreed = {"", *store.machines()}, store.record().agreed
    whole = (moment for moment in store.moments() if moment.scope is Scope.PROJECT)
    newest = next((moment for moment in whole if moment.machine not in own), None)
    return None if newest and agreed and newest.created <= agreed else newest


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
        _("Take them all with --all, or choose with --project: {choices}.").format(choices=choices),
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
