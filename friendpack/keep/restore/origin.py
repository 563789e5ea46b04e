"""Choose what a restore takes its files from, and say what is wrong with that moment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.ask import Step, Track
from friendpack.crypto.keys import Keys
from friendpack.entry import within
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_of
from friendpack.keep.compare.selection import RestoreOptions
from friendpack.keep.refs import open_ref, resolve
from friendpack.project.files import context_files, spellings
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
    options: RestoreOptions,
    keys: Keys,
    track: Track,
    *,
    into_empty: bool,
) -> Origin:
    """Into an empty folder, no REF means the newest files with the newest context."""
    needs = Scope.CONTEXT if options.context else Scope.PROJECT
    found = (
        ref if isinstance(ref, Moment) else resolve(project, ref, needs=needs, paths=options.only)
    )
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
    replaced = {
        path
        for path in context_files(project, full.entries.values())
        if not any(within(path, skipped) for skipped in left_out)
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
