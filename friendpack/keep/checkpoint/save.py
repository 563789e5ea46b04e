"""Save one checkpoint. This is all that an agent waits for, and all that holds the store's lock."""

import dataclasses
import hashlib
import math
import os
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.agents.problems import PARTIAL, STOPPED, ProblemKind, set_problems
from friendpack.archive.manifest import Cause, Header, Loss, Occasion, Scope, Tally, complete
from friendpack.archive.pooled import (
    encode_list,
    name_of,
    read_list,
)
from friendpack.ask import Ask, Step, Track, untracked
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Entry, Why
from friendpack.errors import FriendpackError
from friendpack.health.doctor.figures import ContextFigures, figures_of
from friendpack.keep.checkpoint.look import write_look
from friendpack.keep.checkpoint.new_look import look_for
from friendpack.keep.checkpoint.plan import plan_checkpoint
from friendpack.keep.checkpoint.reading import Reader, Reading, head_starts_on
from friendpack.keep.checkpoint.remains import with_remains_noted
from friendpack.keep.checkpoint.reusable import (
    Reusable,
    read_reusable,
    sound_parts,
    write_reusable,
)
from friendpack.keep.checkpoint.work_trees import join_repository
from friendpack.keep.snapshot.admit import admit_as_sync
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.save import header_for, top_folder_of
from friendpack.keep.turns.recorder import has_turns
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.gate import Warnings
from friendpack.store.checkpoint import Checkpoint, checkpoint_from_header
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.labels import opening_words
from friendpack.store.list_names import list_name
from friendpack.store.moment import Moment
from friendpack.system.state import digest_secret


@dataclass(frozen=True, kw_only=True)
class CheckpointRequest:
    occasion: Occasion = field(default_factory=Occasion)
    deadline: float | None = None
    """When the agent stops waiting. A later checkpoint cannot claim to come before its tool."""
    is_between_tools: bool = False
    rotten: Collection[str] = ()
    """The names of frames that must be made again."""


@dataclass(frozen=True)
class Saved:
    reading: Reading
    checkpoint: Checkpoint
    """The one that holds the files: the last one, if nothing had changed."""
    is_new: bool = False
    previous: Moment | None = None
    """The moment before a new one."""
    context: dict[str, Entry] = field(default_factory=dict)
    """As it was saved. Empty if the checkpoint is encrypted."""
    previous_context: dict[str, Entry] | None = None
    """None if it is not known without opening `previous`."""
    has_worse_notes: bool = False
    """All that can be told of an encrypted checkpoint's context."""
    is_indexed: bool = False
    lacks_turns: bool = False
    """Its changes could not be given to their turns."""


def save_checkpoint(
    project: Project, ask: Ask[Warnings], request: CheckpointRequest, track: Track = untracked
) -> Saved:
    """Save the project unless nothing has changed.

    The caller holds the store's lock, so that a later number never holds an earlier state.
    """

    def admitted_plan() -> SnapshotPlan:
        plan = plan_checkpoint(project)
        admit_as_sync(plan, ask, dry_run=False)
        return plan

    began_ns = time.time_ns()
    pool, encryption = project.store.pool, project.encryption()
    secret = digest_secret() if encryption else b""
    reusable = read_reusable(pool, _terms(project, encryption, secret))
    is_hurried = request.is_between_tools
    with head_starts_on(project, reusable, is_between_tools=is_hurried) as head_starts:
        plan = admitted_plan()
        sound, is_all_sound = sound_parts(pool, reusable, request.rotten)
        total = sum(entry.size for entry in plan.entries)
        with track(Step.SAVING, total) as progress, pool.staging(encryption) as staging:
            if not reusable.sections:
                sound |= join_repository(plan, staging)
            reader = Reader(staging, reusable, sound, secret, progress, head_starts, is_hurried)
            reading = reader.read(plan, began_ns, admitted_plan)
            saved = _Saving(reading, staging, reusable).run(request, is_all_sound=is_all_sound)
    saved = _with_turns_recorded(saved, reusable, began_ns)
    look = look_for(reading, saved.checkpoint)
    write_look(look)
    began = min(began_ns / 1e9, request.deadline or math.inf)
    _note_gaps(project, saved, began, is_large=look.is_large)
    return saved


def _with_turns_recorded(saved: Saved, earlier: Reusable, began_ns: int) -> Saved:
    """This comes before the new look, which lets the next tool start and move the disk's times."""
    if not has_turns(saved.reading.plan.project):
        return saved
    from friendpack.keep.checkpoint.turns import record_turns

    try:
        older = record_turns(saved.reading, saved.checkpoint, earlier, began_ns)
    except (FriendpackError, OSError):
        return dataclasses.replace(saved, lacks_turns=True)  # The files themselves are safe.
    is_indexed = bool(older and saved.previous and older.name == saved.previous.name)
    return dataclasses.replace(saved, is_indexed=is_indexed)


def _terms(project: Project, encryption: EncryptTo | None, secret: bytes) -> str:
    recipients = encryption.recipients if encryption else None
    terms = jsonio.dumps([top_folder_of(project), recipients])
    return hashlib.sha256(secret + terms).hexdigest()


def _note_gaps(project: Project, saved: Saved, began: float, *, is_large: bool) -> None:
    """Mend the problems that this checkpoint has ended, and note where it falls short."""
    unread = [skip for skip in saved.reading.skipped if skip.why is Why.UNREAD]
    too_large = [skip.path for skip in unread if skip.reason is Reason.TOO_LARGE]
    others = [skip.path for skip in unread if skip.reason is not Reason.TOO_LARGE]
    found = {}
    if too_large:
        found[ProblemKind.TOO_LARGE] = too_large
    if others:
        found[ProblemKind.UNREAD] = others
    if saved.lacks_turns:
        found[ProblemKind.NO_TURNS] = []
    if is_large:
        found[ProblemKind.MANY_FILES] = []
    set_problems(str(project.root), found, mending=(*STOPPED, *PARTIAL), as_of=began)


class _Saving:
    """Makes a checkpoint of what was read. If nothing has changed, its staged frames go."""

    def __init__(self, reading: Reading, staging: Staging, reusable: Reusable) -> None:
        self.reading, self.staging, self.reusable = reading, staging, reusable
        self.plan = reading.plan
        store = self.plan.project.store
        self.pool = store.pool
        self.moments = store.moments()
        last = next(iter(store.own_checkpoints()), None)
        self.last = last if last and last.name == reusable.checkpoint else None

    def run(self, request: CheckpointRequest, *, is_all_sound: bool) -> Saved:
        reading, reusable, sections = self.reading, self.reusable, self.reading.sections
        compared = reading.marker.compare(reusable.sections, sections)
        context = self._context()
        if self.last and is_all_sound and not compared and self._still_stands(self.last):
            if not self.staging.sizes and sections != reusable.sections:
                # Its files have settled since, and need not be read again.
                write_reusable(self.pool, replace(reusable, sections=sections, context=context))
            return Saved(reading, self.last)

        tally, loss = compared or (Tally(), None)
        figures = self._figures()
        is_worse = bool(figures and reusable.figures and figures.worse_than(reusable.figures))
        occasion = replace(
            _occasion_now(self.reading.plan.project, request),
            changes=tally if self.last else None,
            files=sum(section.files for section in sections),
            bytes=sum(section.size for section in sections),
            loss=loss or (Loss.NOTES if is_worse else None),
        )
        header = replace(header_for(self.plan, self.moments), occasion=occasion, lean=True)
        header = replace(header, checkpoint_id=os.urandom(8).hex())
        checkpoint = self._add(header)
        others = reading.writer.others
        write_reusable(
            self.pool,
            Reusable(
                terms=reusable.terms,
                checkpoint=checkpoint.name,
                sections=sections,
                others=others,
                context=context,
                figures=figures,
            ),
        )
        own = (moment for moment in self.moments if not (moment.safety or moment.machine))
        previous = next(own, None)
        is_after_last = previous and self.last and previous.name == self.last.name
        previous_context = reusable.context if is_after_last else None
        return Saved(reading, checkpoint, True, previous, context, previous_context, is_worse)

    def _context(self) -> dict[str, Entry]:
        if self.plan.encryption:
            return {}
        listed = self.reading.context
        read = {entry.path: entry for entry in self.reading.entries_read if entry.path in listed}
        known = self.reusable.context | read
        wanted = listed.keys() - {skip.path for skip in self.reading.skipped}
        return {path: known[path] for path in sorted(wanted)}

    def _figures(self) -> ContextFigures | None:
        if self.plan.encryption:
            with suppress(FriendpackError, OSError):
                return figures_of(self.plan.project, self.reading.context, ())
        return None

    def _still_stands(self, last: Checkpoint) -> bool:
        """Whether the last checkpoint is whole, and no snapshot since holds something else."""
        if last.level is not self.plan.level or name_of(last.path.read_bytes()) != last.listed:
            return False
        unchecked = set(read_list(last.path)) - {part.name for part in self.reusable.parts}
        if FrameChecker(self.pool.frames).damaged_among(list(unchecked)):
            return False
        own = (moment for moment in self.moments if not moment.machine)
        newest = next(moment for moment in own if moment.scope is Scope.PROJECT)
        return newest.name == last.name or bool(self.plan.already_held_by())

    def _add(self, header: Header) -> Checkpoint:
        names = self.reading.writer.finish(self.reading.sections, header)
        name = list_name(header.number or 0, header.created, encrypted=bool(self.plan.encryption))
        path = self.pool.folder / name
        added = self.staging.added_size(names, self.pool.frames)
        card = checkpoint_from_header(path, names, complete(header, [], self.reading.skipped))
        card = replace(card, size=added + len(encode_list(names)))
        previous = with_remains_noted(self.last, self.reusable, self.reading)
        self.pool.add(card, names, self.staging, previous)
        return card


def _occasion_now(project: Project, request: CheckpointRequest) -> Occasion:
    occasion = request.occasion
    if request.deadline and time.time() > request.deadline:
        return Occasion(cause=Cause.LATE, agent=occasion.agent)
    masker = Masker(project, despite_bad_rules=True)
    return replace(occasion, prompt=opening_words(occasion.prompt, masker.mask_quickly))
