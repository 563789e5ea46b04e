"""Choose what a restore takes its files from, and say what is wrong with that moment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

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
from friendpack.store.labels import LATEST
from friendpack.store.moment import Moment
from friendpack.text import nfc


@dataclass(frozen=True)
class Origin:
    """Where the files come from."""

    moment: Moment | Path
    archive: Archive
    newer_context: Moment | None = None
    """A sound snapshot of the context alone that `latest` passed over. See `archive.overlay`."""
    damage: Sequence[Diagnosis] = ()
    """What the doctor says of the context that the moment holds."""


def open_origin(
    project: Project,
    ref: str | Moment | None,
    options: Selection,
    keys: Keys,
    track: Track,
    *,
    into_empty: bool,
) -> Origin:
    """Into an empty folder, no REF means the newest files with the newest context."""
    needs = Scope.CONTEXT if options.context else Scope.PROJECT
    if isinstance(ref, Moment):
        found: Moment | Path = ref
    elif ref is None and into_empty and (newest := _newest_checkpoint(project, keys)):
        found = newest
    else:
        found = resolve(project, ref, keys, needs=needs, paths=options.only)
    with track(Step.CHECKING, None) as progress:
        archive = open_ref(found, keys, progress)
    if isinstance(found, Path) or found.safety or options.context is False:
        return Origin(found, archive)
    if (
        ref in (None, LATEST)
        and not options.only
        and (newer := _newer_context(project, found, keys))
    ):
        if not into_empty:
            return Origin(found, archive, newer[0])
        return Origin(found, with_context_of(project, archive, newer[1]), newer[0])
    damage = damage_of(project, found, archive, keys)
    wanted = [form for typed in options.only for form in spellings(project, typed)] or [""]
    damage = [note for note in damage if any(within(nfc(note.path), path) for path in wanted)]
    return Origin(found, archive, damage=damage)


def with_context_of(project: Project, full: Archive, context: Archive) -> Archive:
    left_out = [skip.path for skip in context.manifest.skipped] if context.manifest else []
    edition = context.manifest.catalogue if context.manifest else 1
    covered = context_of(project, full.entries.values(), edition)
    if not (context.manifest and context.manifest.agents):
        covered = {path for path in covered if not is_in_home(path)}
    replaced = {
        path
        for path in context_files(project, full.entries.values())
        if not any(within(path, skipped) for skipped in left_out)
        and (path in context.entries or (path in covered and not is_conversation(path)))
    }
    return full.overlaid(context, replaced)


def _newer_context(project: Project, found: Moment, keys: Keys) -> tuple[Moment, Archive] | None:
    for moment in takewhile(lambda other: other.name != found.name, project.store.moments()):
        if moment.scope is Scope.CONTEXT:
            with suppress(FriendpackError):
                archive = moment.open(keys.silent())
                if not (archive.damage() or damage_of(project, moment, archive, keys)):
                    return moment, archive
    return None


def _newest_checkpoint(project: Project, keys: Keys) -> Moment | None:
    """If one is newer than every full snapshot, and is not of the folder after it was emptied."""
    for moment in project.store.checkpoints_since_snapshot():
        if not all(within(path, AGENTS_FOLDER) for path in moment.open(keys).entries):
            return moment
    return None
