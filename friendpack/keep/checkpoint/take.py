"""The `checkpoint` verb."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from friendpack import jsonio, text
from friendpack.archive.manifest import Header, Loss, Occasion, Scope, Tally, complete
from friendpack.archive.pooled import (
    ENCRYPTED_LIST_SUFFIX,
    LIST_SUFFIX,
    encode_list,
    name_of,
    read_list,
)
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.pooled import PoolWriter, Section
from friendpack.ask import Ask, Step, Track, untracked
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import FriendpackError, LimitError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_in
from friendpack.health.doctor.figures import ContextFigures, figures_of, got_worse
from friendpack.health.doctor.past import load_past, past_in
from friendpack.history.history import History
from friendpack.history.marks import Marker
from friendpack.history.timeline import Timeline
from friendpack.keep.checkpoint.reusable import (
    Reusable,
    digest_secret,
    read_reusable,
    sound_parts,
    write_reusable,
)
from friendpack.keep.checkpoint.thin import thin_if_due
from friendpack.keep.snapshot.plan import SnapshotPlan, SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import header_for, top_folder_of
from friendpack.keep.snapshot.take import admit_as_sync
from friendpack.language import _
from friendpack.project.files import logs_among
from friendpack.project.model import Project
from friendpack.review.gate import Warnings
from friendpack.sources.live_sqlite import Consistent
from friendpack.store.checkpoint import Checkpoint, checkpoint_from_header
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.labels import opening_words
from friendpack.store.store import LOCK_WAIT_SECONDS


class TooLargeError(LimitError):
    """The project is past `checkpoint_limit_mb`."""


@dataclass(frozen=True)
class Checkpointed:
    plan: SnapshotPlan
    checkpoint: Checkpoint | None = None
    """The one that holds the files: the last one, if nothing had changed. None in a dry run."""
    saved: bool = False
    skipped: Sequence[Skip] = ()
    damage: Sequence[Diagnosis] = ()
    """What has happened to the context since the moment before."""

    @property
    def unread(self) -> list[Skip]:
        return [skip for skip in self.skipped if skip.why is Why.UNREAD]


def take_checkpoint(
    project: Project,
    ask: Ask[Warnings],
    occasion: Occasion | None = None,
    *,
    wait: float = LOCK_WAIT_SECONDS,
    dry_run: bool = False,
    track: Track = untracked,
    on_saved: Callable[[Checkpointed], None] | None = None,
) -> Checkpointed:
    """Save the project unless nothing has changed. `on_saved` is told before any thinning."""
    if dry_run:
        return Checkpointed(
            plan := _plan(project), skipped=[i for i in plan.items if isinstance(i, Skip)]
        )
    store = project.store
    # The files are listed under the lock, so that a later number never holds an earlier state.
    with store.locked(wait=wait):
        plan = _plan(project)
        admit_as_sync(plan, ask, dry_run=False)
        total = sum(entry.size for entry in plan.entries)
        with track(Step.SAVING, total) as progress, store.pool.staging(plan.encryption) as staging:
            result, reusable = _Saving(plan, staging, progress).run(occasion or Occasion())
        if on_saved:
            on_saved(result)
        # The checkpoint is safe by now, and the next one tries again.
        with suppress(OSError, FriendpackError):
            if result.saved:
                thin_if_due(project, reusable)
    return result


def _plan(project: Project) -> SnapshotPlan:
    limit = project.settings.checkpoint_limit_mb * 10**6
    plan = plan_snapshot(project, SnapshotRequest())
    if (total := sum(entry.size for entry in plan.entries)) > limit:
        message = _("{name} has {size}, past the limit of {limit} for checkpoints")
        raise TooLargeError(
            message.format(name=project.name, size=text.size(total), limit=text.size(limit)),
            _("Name its large folders in .friendpackignore, or raise checkpoint_limit_mb."),
        )
    return plan


class _Saving:
    """One checkpoint. New frames wait in `staging`, and stay there if nothing has changed."""

    def __init__(self, plan: SnapshotPlan, staging: Staging, progress: Progress) -> None:
        self.plan, self.staging = plan, staging
        self.store, self.pool = plan.project.store, plan.project.store.pool
        self.history = self.store.moments()
        secret = digest_secret() if plan.encryption else b""
        top, recipients = (
            top_folder_of(plan.project),
            plan.encryption and plan.encryption.recipients,
        )
        terms = hashlib.sha256(secret + jsonio.dumps([top, recipients])).hexdigest()
        self.reusable = read_reusable(self.pool, terms)
        last = next(iter(self.store.checkpoints()), None)
        self.last = last if last and last.name == self.reusable.checkpoint else None
        sound, self.all_sound = sound_parts(self.pool, self.reusable)
        self.context = {
            e.path for e in plan.entries if e.path in plan.context and e.kind is Kind.FILE
        }
        self.marker = Marker(secret, logs_among(plan.project, self.context), plan.files.disk)
        source = Consistent(plan.items, None if plan.encryption else self.store.folder)
        self.batch = Batch(source, top, None, self.reusable.context, progress)
        wanted = () if plan.encryption else self.context
        self.writer = PoolWriter(
            self.batch,
            put=staging.put,
            known=self.reusable.sections,
            sound=sound,
            secret=secret,
            mark=self.marker.mark,
            context=self.context,
            wanted=wanted,
        )

    def run(self, occasion: Occasion) -> tuple[Checkpointed, Reusable]:
        plan, skipped = self.plan, self.batch.skipped
        sections = self.writer.sections()
        compared = self.marker.compare(self.reusable.sections, sections)
        context = self._context()
        if self.last and not compared and self._still_stands(self.last):
            known = self.reusable
            if not self.staging.sizes and sections != known.sections:
                # Its files have settled since, and need not be read again.
                write_reusable(self.pool, replace(known, sections=sections, context=context))
            return Checkpointed(plan, self.last, skipped=skipped), known
        tally, loss = compared or (Tally(), None)
        damage, figures = self._check(context)
        worse = figures and self.reusable.figures and figures.worse_than(self.reusable.figures)
        occasion = replace(
            occasion,
            prompt=opening_words(occasion.prompt),
            changes=tally if self.last else None,
            files=sum(section.files for section in sections),
            bytes=sum(section.size for section in sections),
            loss=loss or (Loss.NOTES if damage or worse else None),
        )
        checkpoint = self._save(
            sections, replace(header_for(plan, self.history), occasion=occasion)
        )
        self._index(checkpoint)
        reusable = replace(
            self.reusable,
            checkpoint=checkpoint.name,
            sections=sections,
            others=self.writer.others,
            context=context,
            figures=figures,
            size=self.reusable.size + checkpoint.size,
        )
        write_reusable(self.pool, reusable)
        if worse and self.last:
            damage = [got_worse(self.last)]
        return Checkpointed(plan, checkpoint, True, skipped, damage), reusable

    def _index(self, checkpoint: Checkpoint) -> None:
        """Now, while it is one step, so that no later command has thousands to make up for."""
        previous = next((moment for moment in self.history if not moment.safety), None)
        if previous and not (previous.encrypted or checkpoint.encrypted):
            with suppress(FriendpackError, OSError):
                History(self.plan.project).compare(previous, checkpoint)

    def _context(self) -> dict[str, Entry]:
        if self.plan.encryption:
            return {}
        read = {entry.path: entry for entry in self.batch.entries if entry.path in self.context}
        known = self.reusable.context | read
        wanted = self.context - {skip.path for skip in self.batch.skipped}
        return {path: known[path] for path in sorted(wanted)}

    def _still_stands(self, last: Checkpoint) -> bool:
        """Whether the last checkpoint is whole, and no snapshot since holds something else."""
        if not self.all_sound or last.level is not self.plan.level:
            return False
        names = read_list(last.path)
        head = set(names) - {part.name for part in self.reusable.parts}
        if name_of(last.path.read_bytes()) != last.listed or FrameChecker(
            self.pool.frames
        ).damaged_among(list(head)):
            return False
        newest = next(m for m in self.history if m.scope is Scope.PROJECT)
        return newest.name == last.name or bool(self.plan.already_held_by())

    def _check(self, context: dict[str, Entry]) -> tuple[list[Diagnosis], ContextFigures | None]:
        """Only against the moment before, so that it costs the same with any number of them."""
        plan, project = self.plan, self.plan.project
        on_disk = {entry.path: entry for entry in plan.entries if entry.path in self.context}
        with suppress(FriendpackError, OSError):
            if plan.encryption:
                return [], figures_of(project, on_disk, ())
            before = [moment for moment in self.history if not moment.safety][:1]
            if self.last and before[0].name == self.last.name:
                if context == self.reusable.context:
                    return [], None
                past = past_in(project, Timeline.of_one(self.last, self.reusable.context.values()))
            else:
                past = load_past(project, moments=before)
            if past.timeline.moments:
                now = {path: replace(e, disk=on_disk[path].disk) for path, e in context.items()}
                found = damage_in(project, [*plan.items, *self.batch.skipped], now, past)
                return [note for note in found if note.last_good], None
        return [], None

    def _save(self, sections: list[Section], header: Header) -> Checkpoint:
        names = self.writer.finish(sections, header)
        suffix = ENCRYPTED_LIST_SUFFIX if self.plan.encryption else LIST_SUFFIX
        path = self.pool.folder / f"{header.number}-{header.created:%Y%m%d-%H%M%S}{suffix}"
        added = self.staging.added_size(names, self.pool.frames)
        card = checkpoint_from_header(path, names, complete(header, [], self.batch.skipped))
        card = replace(card, size=added + len(encode_list(names)))
        self.pool.add(card, names, self.staging, self.last)
        return card
