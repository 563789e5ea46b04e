"""Bring snapshots back from a sync destination, also on a machine that has never seen them."""

import hashlib
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic, jsonio, text
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.ask import Step, Track, untracked
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import DamagedError, RefusedError
from friendpack.keep.sync.push import CARD_SUFFIX, ID_LENGTH, Target, find_target, note_copy
from friendpack.project.find import is_declared, project_at, remember_level
from friendpack.project.model import Project
from friendpack.store.moment import Snapshot, snapshot_from_name
from friendpack.store.names import ARCHIVE_NAME, slug
from friendpack.streams.compression import chunks_of

_FOLDER = re.compile(rf"([^/\\]*)-([0-9a-f]{{{ID_LENGTH}}})")
_GLOBAL_NAME = "friend-global"
_MAX_CARD = 1 << 20


@dataclass(frozen=True)
class PullPlan:
    project: Project
    """Whose store the snapshots go to. Its root may not exist yet."""
    target: Target
    folder: str
    there: dict[str, int]
    missing: list[str]


def pull(
    project: Project,
    destination: str | None,
    wanted: str | None,
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> tuple[PullPlan, list[str], list[Skip]]:
    """Give the plan, the names of the snapshots that arrived, and those that were damaged."""
    plan = plan_pull(project, find_target(project, destination), wanted)
    if dry_run:
        return plan, plan.missing, []
    with track(Step.COPYING, sum(plan.there[name] for name in plan.missing)) as progress:
        return plan, *apply_pull(plan, progress)


def plan_pull(project: Project, target: Target, wanted: str | None) -> PullPlan:
    folder, name = _choose(project, target, wanted)
    project = _receiver(project, name)
    there = target.remote.sizes(folder)
    here = {snapshot.name.removesuffix(ENCRYPTED_SUFFIX) for snapshot in project.store.snapshots()}
    names = [one for one in there if ARCHIVE_NAME.fullmatch(one) and os.path.basename(one) == one]
    missing = [one for one in names if one.removesuffix(ENCRYPTED_SUFFIX) not in here]
    return PullPlan(project, target, folder, there, sorted(missing, reverse=True))


def _choose(project: Project, target: Target, wanted: str | None) -> tuple[str, str]:
    found = [match for one in target.remote.folders() if (match := _FOLDER.fullmatch(one))]
    if not found:
        hint = "Give the same destination that `friendpack sync` was given."
        raise RefusedError(f"there are no snapshots at {target.name}", hint)
    identity = (wanted or project.store.record().id)[:ID_LENGTH]
    name = slug(wanted or project.name, 60).casefold()
    by_id = [one for one in found if identity == one[2] or wanted == one[0]]
    matches = by_id or [one for one in found if text.nfc(one[1]).casefold() == name]
    if len(matches) == 1:
        return matches[0][0], matches[0][1]
    how_many = "several projects" if matches else "no project"
    choices = text.series([one[0] for one in matches or found], "or")
    message = f"{target.name} has {how_many} named {wanted or project.name}"
    raise RefusedError(message, f"Choose with --project: {choices}.")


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


def apply_pull(plan: PullPlan, progress: Progress | None = None) -> tuple[list[str], list[Skip]]:
    project, store = plan.project, plan.project.store
    pulled, skipped = [], []
    with store.locked():
        cards = [_card(plan, name) for name in plan.missing]
        ids = (one.project_id for one in cards if one.project_id)
        own = store.record().id if store.has_moments() else ""
        store.update(root=str(project.root), id=own or next(ids, ""))
        store.reserve_numbers(cards)
        for card in cards:
            try:
                _fetch(plan, card, progress)
                pulled.append(card)
            except DamagedError as error:
                skipped.append(Skip(card.name, Why.UNREAD, error.message))
        if pulled:
            newest = max(pulled, key=lambda one: one.created)
            remember_level(project, newest.level or project.level)
            recipients = next((one.recipients for one in pulled if one.recipients), ())
            note_copy(project, plan.target, pulled, recipients)
            project.root.mkdir(exist_ok=True)
    return [one.name for one in pulled], skipped


def _card(plan: PullPlan, name: str) -> Snapshot:
    path = plan.project.store.folder / name
    if plan.there.get(name + CARD_SUFFIX, _MAX_CARD) < _MAX_CARD:
        with plan.target.remote.reading(f"{plan.folder}/{name}{CARD_SUFFIX}") as stream:
            data = stream.read()
        with suppress(ValueError):
            return replace(jsonio.loads(data, Snapshot), archive=str(path))
    return snapshot_from_name(path, plan.there[name], time.time())


def _fetch(plan: PullPlan, card: Snapshot, progress: Progress | None) -> None:
    remote, hasher = plan.target.remote, hashlib.sha256()
    with atomic.writing(card.path) as file:
        with remote.reading(f"{plan.folder}/{card.name}") as stream:
            for chunk in chunks_of(stream):
                hasher.update(chunk)
                file.write(chunk)
                if progress:
                    progress(len(chunk))
        file.flush()
        if card.sha256:
            whole = card.sha256 == hasher.hexdigest()
            plan.project.store.save_facts(replace(card, sha256=None))
        else:
            whole = card.encrypted or not replace(card, archive=file.name).open().damage()
        if not whole:
            raise DamagedError("the copy there is damaged")
    if (signature := card.name + SIGNATURE_SUFFIX) in plan.there:
        with remote.reading(f"{plan.folder}/{signature}") as stream:
            atomic.write(card.signature, stream.read(_MAX_CARD))
