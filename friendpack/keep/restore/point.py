"""Choose the moment that a restore goes back to, and find what is wrong with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from friendpack.agents.problems import STOPPED, Problem, ProblemKind, problems_of
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.ask import Step, Track
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import is_conversation, is_in_home
from friendpack.crypto.keys import Keys
from friendpack.entry import within
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_of
from friendpack.history.refs import open_ref, resolve
from friendpack.history.selection import Selection
from friendpack.project.files import context_files, context_of, spellings
from friendpack.project.model import Project
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.labels import LATEST
from friendpack.store.moment import Moment
from friendpack.text import nfc


@dataclass(frozen=True)
class RestorePoint:
    """The moment or archive that a restore takes its files from."""

    moment: Moment | Path
    archive: Archive
    newer_context: Moment | None = None
    """A sound snapshot of the context alone that `latest` passed over. See `archive.overlay`."""
    damage: Sequence[Diagnosis] = ()
    """What the doctor says of the context that the moment holds."""
    problems: Sequence[Problem] = ()
    """Why it may be older, or hold less, than its user expects of the latest moment."""
    newer_checkpoints: Sequence[Moment] = ()
    """Those that were passed over because no moment was named, newest first."""


def open_restore_point(
    project: Project,
    ref: str | Moment | None,
    selection: Selection,
    keys: Keys,
    track: Track,
    *,
    into_empty: bool,
) -> RestorePoint:
    """Open the moment that `ref` names, or the newest one if it names none.

    A later snapshot may hold only the context. An empty folder then gets its context from that
    one. For a folder with files, that snapshot is only noted.
    """
    moment = _choose_moment(project, ref, selection, keys, into_empty=into_empty)
    with track(Step.CHECKING, None) as progress:
        archive = open_ref(moment, keys, progress)
    if isinstance(moment, Path) or moment.safety or moment.is_remnant:
        return RestorePoint(moment, archive)
    point = RestorePoint(
        moment,
        archive,
        problems=_problems_that_matter(project, ref, moment),
        newer_checkpoints=_newer_checkpoints(project, moment) if ref is None else (),
    )
    if selection.context is False:
        return point
    wants_all_of_latest = ref in (None, LATEST) and not selection.only
    if wants_all_of_latest and (newer := _newer_context(project, moment, keys)):
        newer_moment, newer_archive = newer
        if into_empty:
            archive = with_context_of(project, archive, newer_archive)
        return replace(point, archive=archive, newer_context=newer_moment)
    damage = _in_selection(project, damage_of(project, moment, archive, keys), selection)
    return replace(point, damage=damage)


def _newer_checkpoints(project: Project, chosen: Moment) -> list[Moment]:
    """A checkpoint is chosen only if no later one has anything to bring back."""
    if isinstance(chosen, Checkpoint):
        return []
    newer = takewhile(lambda moment: moment.name != chosen.name, project.store.moments())
    return [moment for moment in newer if isinstance(moment, Checkpoint) and not moment.is_remnant]


def _problems_that_matter(
    project: Project, ref: str | Moment | None, moment: Moment
) -> list[Problem]:
    """Whoever names an older moment by its number or label expects no later one."""
    kinds = (*STOPPED, ProblemKind.TOO_LARGE)
    problems = [problem for problem in problems_of(str(project.root)) if problem.kind in kinds]
    if not problems:
        return []
    is_relative = ref in (None, LATEST) or (isinstance(ref, str) and ref.startswith("@-"))
    return problems if is_relative or moment.name == project.store.moments()[0].name else []


def _choose_moment(
    project: Project,
    ref: str | Moment | None,
    selection: Selection,
    keys: Keys,
    *,
    into_empty: bool,
) -> Moment | Path:
    if isinstance(ref, Moment):
        return ref
    if ref is None and into_empty and (checkpoint := _newest_checkpoint(project, keys)):
        return checkpoint
    needs = Scope.CONTEXT if selection.context else Scope.PROJECT
    return resolve(project, ref, keys, needs=needs, paths=selection.only)


def _newest_checkpoint(project: Project, keys: Keys) -> Moment | None:
    """Find the newest checkpoint since the last full snapshot that is not of an emptied folder."""
    for moment in project.store.checkpoints_since_snapshot():
        if any(not within(path, AGENTS_FOLDER) for path in moment.open(keys).entries):
            return moment
    return None


def _newer_context(project: Project, chosen: Moment, keys: Keys) -> tuple[Moment, Archive] | None:
    """Find the newest sound snapshot of the context alone that was taken after `chosen`."""
    for moment in project.store.moments():
        if moment.name == chosen.name:
            break
        if moment.scope is Scope.CONTEXT:
            with suppress(FriendpackError):
                archive = moment.open(keys.silent())
                if not archive.damage() and not damage_of(project, moment, archive, keys):
                    return moment, archive
    return None


def _in_selection(
    project: Project, damage: Sequence[Diagnosis], selection: Selection
) -> list[Diagnosis]:
    named = [spelling for typed in selection.only for spelling in spellings(project, typed)]
    if not named:
        return list(damage)
    return [
        diagnosis
        for diagnosis in damage
        if any(within(nfc(diagnosis.path), path) for path in named)
    ]


def with_context_of(project: Project, full: Archive, context: Archive) -> Archive:
    """Lay a snapshot of the context over a full one.

    A context file that the later snapshot lacks counts as deleted, unless it is a conversation or
    that snapshot did not look for it.
    """
    manifest = context.manifest
    left_out = [skip.path for skip in manifest.skipped] if manifest else []
    edition = manifest.catalogue if manifest else 1
    looked_for = context_of(project, full.entries.values(), edition)
    if not manifest or not manifest.agents:
        looked_for = {path for path in looked_for if not is_in_home(path)}
    replaced = set()
    for path in context_files(project, full.entries.values()):
        if any(within(path, skipped) for skipped in left_out):
            continue
        if path in context.entries or (path in looked_for and not is_conversation(path)):
            replaced.add(path)
    return full.overlaid(context, replaced)
