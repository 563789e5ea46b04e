"""The `checkpoint` verb."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic, jsonio, text
from friendpack.archive.manifest import Header, Occasion, Scope, Tally, complete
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
from friendpack.crypto.age import encrypt_bytes
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import FriendpackError, LimitError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_in
from friendpack.health.doctor.past import load_past
from friendpack.health.doctor.vitals import Vitals, got_worse, vitals_of
from friendpack.keep.checkpoint.basis import (
    Basis,
    digest_secret,
    read_basis,
    sound_parts,
    write_basis,
)
from friendpack.keep.checkpoint.marks import Loss, Marker
from friendpack.keep.checkpoint.thin import thin_if_due
from friendpack.keep.snapshot.plan import SnapshotPlan, SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import header_for, top_folder_of
from friendpack.keep.snapshot.take import admit_as_sync
from friendpack.keep.snapshot.unchanged import unchanged_since
from friendpack.project.files import logs_among
from friendpack.project.model import Project
from friendpack.review.gate import Warnings
from friendpack.sources.live_sqlite import Consistent
from friendpack.store.labels import opening_words
from friendpack.store.moment import Checkpoint, checkpoint_from_header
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
        store.pool.folder.mkdir(mode=0o700, exist_ok=True)
        total = sum(entry.size for entry in plan.entries)
        with track(Step.SAVING, total) as progress, atomic.temporary(store.pool.folder) as staging:
            staging.mkdir(mode=0o700)
            done, basis = _Saving(plan, staging, progress).run(occasion or Occasion())
        if on_saved:
            on_saved(done)
        # The checkpoint is safe by now, and the next one tries again.
        with suppress(OSError, FriendpackError):
            if done.saved:
                thin_if_due(project, basis)
    return done


def _plan(project: Project) -> SnapshotPlan:
    limit = project.settings.checkpoint_limit_mb * 10**6
    plan = plan_snapshot(project, SnapshotRequest())
    if (total := sum(entry.size for entry in plan.entries)) > limit:
        raise TooLargeError(
            f"{project.name} has {text.size(total)}, past the limit of {text.size(limit)} "
            f"for checkpoints",
            "Name its large folders in .friendpackignore, or raise checkpoint_limit_mb.",
        )
    return plan


class _Saving:
    """One checkpoint. New frames wait in `staging`, and stay there if nothing has changed."""

    def __init__(self, plan: SnapshotPlan, staging: Path, progress: Progress) -> None:
        self.plan, self.staging = plan, staging
        self.store, self.pool = plan.project.store, plan.project.store.pool
        self.staged: dict[str, int] = {}
        self.history = self.store.moments()
        secret = digest_secret() if plan.lock else b""
        top, recipients = top_folder_of(plan.project), plan.lock and plan.lock.recipients
        terms = hashlib.sha256(secret + jsonio.dumps([top, recipients])).hexdigest()
        self.basis = read_basis(self.pool, terms)
        last = next((moment for moment in self.history if isinstance(moment, Checkpoint)), None)
        self.last = last if last and last.name == self.basis.checkpoint else None
        sound, self.all_sound = sound_parts(self.pool, self.basis)
        self.context = {
            e.path for e in plan.entries if e.path in plan.context and e.kind is Kind.FILE
        }
        self.marker = Marker(secret, logs_among(plan.project, self.context), plan.files.disk)
        source = Consistent(plan.items, None if plan.lock else self.store.folder)
        self.batch = Batch(source, top, None, self.basis.context, progress)
        wanted = () if plan.lock else self.context
        self.writer = PoolWriter(
            self.batch,
            self.basis.sections,
            sound,
            secret,
            self._put,
            self.marker,
            self.context,
            wanted,
        )

    def run(self, occasion: Occasion) -> tuple[Checkpointed, Basis]:
        plan, skipped = self.plan, self.batch.skipped
        sections = self.writer.sections()
        compared = self.marker.compare(self.basis.sections, sections)
        context = self._context()
        if self.last and not compared and self._still_stands(self.last):
            known = self.basis
            if not self.staged and sections != known.sections:
                # Its files have settled since, and need not be read again.
                write_basis(self.pool, replace(known, sections=sections, context=context))
            return Checkpointed(plan, self.last, skipped=skipped), known
        tally, loss = compared or (Tally(), None)
        damage, vitals = self._check(context)
        worse = vitals and self.basis.vitals and vitals.worse_than(self.basis.vitals)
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
        if not plan.lock:
            self.pool.contexts.append(checkpoint.name, context, *self._base())
        basis = replace(
            self.basis,
            checkpoint=checkpoint.name,
            sections=sections,
            others=self.writer.others,
            context=context,
            vitals=vitals,
            size=self.basis.size + checkpoint.size,
        )
        write_basis(self.pool, basis)
        if worse and self.last:
            damage = [got_worse(self.last)]
        return Checkpointed(plan, checkpoint, True, skipped, damage), basis

    def _base(self) -> tuple[str, dict[str, Entry]]:
        return (self.last.name, self.basis.context) if self.last else ("", {})

    def _put(self, packed: bytes) -> tuple[str, int]:
        if self.plan.lock:
            packed = encrypt_bytes(packed, self.plan.lock)
        name = name_of(packed)
        self.staged[name] = len(packed)
        private = partial(os.open, mode=0o600)
        with suppress(FileExistsError), open(self.staging / name, "xb", opener=private) as file:
            file.write(packed)
        return name, len(packed)

    def _context(self) -> dict[str, Entry]:
        if self.plan.lock:
            return {}
        read = {entry.path: entry for entry in self.batch.entries if entry.path in self.context}
        known = self.basis.context | read
        wanted = self.context - {skip.path for skip in self.batch.skipped}
        return {path: known[path] for path in sorted(wanted)}

    def _still_stands(self, last: Checkpoint) -> bool:
        """Whether the last checkpoint is whole, and no snapshot since holds something else."""
        if not self.all_sound or last.level is not self.plan.level:
            return False
        names = read_list(last.path)
        head = set(names) - {part.name for part in self.basis.parts}
        if name_of(last.path.read_bytes()) != last.listed or any(map(self.pool.is_damaged, head)):
            return False
        newest = next(m for m in self.history if m.scope is Scope.PROJECT)
        return newest.name == last.name or bool(unchanged_since(self.plan))

    def _check(self, context: dict[str, Entry]) -> tuple[list[Diagnosis], Vitals | None]:
        """Only against the moment before, so that it costs the same with any number of them."""
        plan, project = self.plan, self.plan.project
        on_disk = {entry.path: entry for entry in plan.entries if entry.path in self.context}
        with suppress(FriendpackError, OSError):
            if plan.lock:
                return [], vitals_of(project, on_disk, ())
            before = [moment for moment in self.history if not moment.safety][:1]
            past = load_past(project, moments=before, known=dict([self._base()]))
            if past.listings and past.listings[0][1] != context:
                now = {path: replace(e, disk=on_disk[path].disk) for path, e in context.items()}
                found = damage_in(project, [*plan.items, *self.batch.skipped], now, past)
                return [note for note in found if note.last_good], None
        return [], None

    def _save(self, sections: list[Section], header: Header) -> Checkpoint:
        names = self.writer.finish(sections, header)
        suffix = ENCRYPTED_LIST_SUFFIX if self.plan.lock else LIST_SUFFIX
        path = self.pool.folder / f"{header.number}-{header.created:%Y%m%d-%H%M%S}{suffix}"
        staged = self.staged.keys() & set(names)
        added = sum(self.staged[name] for name in staged if not (self.pool.frames / name).exists())
        card = checkpoint_from_header(path, names, complete(header, [], self.batch.skipped))
        card = replace(card, size=added + len(encode_list(names)))
        self.pool.add(card, names, [self.staging / name for name in staged], self.last)
        return card
