"""Read a project into frames, again if it changed meanwhile, sharing those of the last time."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from friendpack.archive.write import head_start
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.head_start import HeadStart
from friendpack.archive.write.pooled import Part, PoolWriter, Section
from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Kind, Progress, Skip
from friendpack.history.marks import Marker
from friendpack.keep.checkpoint.missed import missed_by
from friendpack.keep.checkpoint.reusable import Reusable
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.save import top_folder_of
from friendpack.project.files import logs_among, project_files
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.sources.live_sqlite import Consistent
from friendpack.store.frames import Staging

_ATTEMPTS = 3
_DATABASE_PATIENCE_SECONDS = 0.3
_LONG_CONVERSATION = 32 * 10**6


@dataclass(frozen=True)
class Reading:
    """One pass over the project. Its new frames wait in the staging folder."""

    plan: SnapshotPlan
    writer: PoolWriter
    marker: Marker
    sections: list[Section]
    context: dict[str, Entry]
    """The context's files as they were listed."""

    @property
    def skipped(self) -> list[Skip]:
        return self.writer.batch.skipped

    @property
    def entries_read(self) -> list[Entry]:
        """As they were saved. The other entries are as the last checkpoint has them."""
        return self.writer.batch.entries


@dataclass
class Reader:
    staging: Staging
    reusable: Reusable
    sound: dict[str, Part]
    """The frames that need not be made again, by key."""
    secret: bytes
    progress: Progress
    head_starts: dict[str, HeadStart]
    is_between_tools: bool
    """Then a long conversation stays as it was last saved, since hashing it takes long."""

    def read(
        self, plan: SnapshotPlan, began_ns: int, plan_again: Callable[[], SnapshotPlan]
    ) -> Reading:
        """If no attempt finds the project at rest, the last one names what it missed."""
        known = self.reusable.sections
        for attempts_left in reversed(range(_ATTEMPTS)):
            reading = self._read_once(plan, known)
            missed = missed_by(plan, reading.skipped, began_ns)
            has_vanished = any(skip.reason is Reason.VANISHED for skip in reading.skipped)
            if not (attempts_left and (missed or has_vanished)):
                break
            known = [*known, *reading.sections]
            self.sound |= {part.key: part for section in reading.sections for part in section.all}
            plan = plan_again()
        reading.skipped.extend(missed)
        return reading

    def _read_once(self, plan: SnapshotPlan, known: list[Section]) -> Reading:
        project = plan.project
        context = {
            entry.path: entry
            for entry in plan.entries
            if entry.path in plan.context and entry.kind is Kind.FILE
        }
        marker = Marker(self.secret, logs_among(project, context), plan.files.disk)
        scratch = None if plan.encryption else project.store.folder
        source = Consistent(plan.items, scratch, patience=_DATABASE_PATIENCE_SECONDS)
        batch = Batch(source, top_folder_of(project), None, self.reusable.context, self.progress)
        batch.head_starts = self.head_starts
        writer = PoolWriter(
            batch,
            put=self.staging.put,
            known=known,
            sound=self.sound,
            secret=self.secret,
            mark=marker.mark,
            context=context,
            wanted=() if plan.encryption else context,
            apart=set(filter(is_conversation, context)),
            as_before=self._long_conversations(context, marker) if self.is_between_tools else {},
        )
        return Reading(plan, writer, marker, writer.sections(), context)

    def _long_conversations(self, context: dict[str, Entry], marker: Marker) -> dict[str, Section]:
        """Find the section in which the last checkpoint holds each long conversation."""
        sections = {}
        for path, entry in context.items():
            if _is_long_conversation(entry):
                key = marker.key(entry)
                for section in self.reusable.sections:
                    is_alone = section.files == 1 and section.size > _LONG_CONVERSATION
                    if is_alone and section.marks.startswith(key):
                        sections[path] = section
        return sections


def head_starts_on(
    project: Project, reusable: Reusable, *, is_between_tools: bool
) -> AbstractContextManager[dict[str, HeadStart]]:
    """Begin to hash the logs that were long when they were last saved."""
    paths = [
        entry.path
        for entry in head_start.long_among(reusable.context.values())
        if not (is_between_tools and _is_long_conversation(entry))
    ]
    if not paths:
        return nullcontext({})
    return head_start.on_each(project_files(project).listing(paths), reusable.context)


def _is_long_conversation(entry: Entry) -> bool:
    return entry.size > _LONG_CONVERSATION and is_conversation(entry.path)
