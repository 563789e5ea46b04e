"""Decide under which id a saved conversation belongs on disk, and how its lines read there."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from friendpack.agents.branches import Standing, standing_of
from friendpack.agents.layout import ForkPoint
from friendpack.archive.read.open import Archive
from friendpack.change import same_contents
from friendpack.context.agent_paths import AgentPath
from friendpack.entry import Entry
from friendpack.errors import DamagedError
from friendpack.history.comparison import Comparison
from friendpack.keep.restore.copies import (
    COMPRESSED,
    CopiesOnDisk,
    conversation_files,
    lines_of,
    lines_on_disk,
    starts_with,
)
from friendpack.project.home import HomeRoot, id_here

Conversation = tuple[str, str, str]
"""Its profile, subfolder and id."""


@dataclass
class Placement:
    """A fork's lines name its parent's id, so ids and lines are worked out together."""

    comparison: Comparison
    archive: Archive
    home: HomeRoot
    _ids: dict[Conversation, str | None] = field(default_factory=dict)
    _branched: set[Conversation] = field(default_factory=set)
    _taken: set[Conversation] = field(default_factory=set)
    """The places on disk that have been given to a saved conversation of another id."""
    _following: set[Conversation] = field(default_factory=set)
    """The parents of forks that are being read, so that a circle of them ends."""
    _standings: dict[tuple[AgentPath, str], Standing] = field(default_factory=dict)

    @cached_property
    def copies(self) -> CopiesOnDisk:
        return CopiesOnDisk(self.comparison, self.home)

    @cached_property
    def _saved(self) -> dict[Conversation, list[AgentPath]]:
        saved: dict[Conversation, list[AgentPath]] = {}
        for file in conversation_files(self.home, self.archive.entries.values()):
            saved.setdefault(conversation_of(file), []).append(file)
        return saved

    def files_of(self, conversation: Conversation) -> list[AgentPath]:
        """List the saved files, the main one first. Of two copies of one, take the longer."""
        files: dict[AgentPath, AgentPath] = {}
        for file in self._saved[conversation]:
            key = self.copies.key(file)
            files[key] = max(files[key], file, key=self._plain_size) if key in files else file
        return sorted(
            files.values(), key=lambda file: (file.inner.count("/"), not self._is_log(file))
        )

    def _plain_size(self, file: AgentPath) -> int:
        return sum(map(len, self.saved_lines(file)))

    def _is_log(self, file: AgentPath) -> bool:
        return self.home.layouts[file.profile].is_log(file.inner)

    def id_for(self, conversation: Conversation) -> str | None:
        """Return the id under which it belongs on disk, or None if it cannot come back."""
        if conversation not in self._ids:
            # A fork in a circle of forks asks again while its id is being chosen.
            usual_id = self._usual_id(self.files_of(conversation)[0])
            self._ids[conversation] = usual_id
            chosen_id = self._choose_id(conversation, usual_id)
            self._ids[conversation] = chosen_id
            if chosen_id and chosen_id != usual_id:
                self._branched.add(conversation)
                self._taken.add((*conversation[:2], chosen_id))
        return self._ids[conversation]

    def is_branched(self, conversation: Conversation) -> bool:
        return self.id_for(conversation) is not None and conversation in self._branched

    def _choose_id(self, conversation: Conversation, usual_id: str) -> str | None:
        """Prefer a branch that is on disk, so that machines which take turns make no more.

        Each of two machines has the other's side under a new id, and its own under the first.
        """
        logs = self._logs_of(conversation)
        if not logs:
            return usual_id
        main = logs[0]
        usual_id_fits = not self._has_diverged(logs, usual_id)
        if usual_id_fits and self.copies.has(renamed(main, usual_id)):
            return usual_id
        on_disk = self._branches_on_disk(main)
        for other in on_disk:
            if all(self.standing(log, other) is Standing.WHOLE for log in logs):
                return other
        for other in on_disk:
            if self._can_take(logs, other):
                return other
        return usual_id if usual_id_fits else self._new_id(logs)

    def _branches_on_disk(self, main: AgentPath) -> list[str]:
        family = self.home.layouts[main.profile].family_of(main.conversation)
        ids = self._families.get(family, set()) if family else set()
        others = sorted(ids - {main.conversation})
        return [other for other in others if self.copies.has(renamed(main, other))]

    @cached_property
    def _families(self) -> dict[str, set[str]]:
        """The ids of the conversations on disk, by what they share with their branches."""
        families: dict[str, set[str]] = {}
        for file in conversation_files(self.home, self.comparison.now.values()):
            if family := self.home.layouts[file.profile].family_of(file.conversation):
                families.setdefault(family, set()).add(file.conversation)
        return families

    def _new_id(self, logs: list[AgentPath]) -> str | None:
        main = logs[0]
        layout = self.home.layouts[main.profile]
        if layout.family_of(main.conversation) is None:
            return None
        digests = [self.archive.entries[str(log)].sha256 for log in logs]
        seeds = (f"{digests} {attempt}".encode() for attempt in itertools.count())
        ids = (
            layout.branch_id(main.conversation, hashlib.sha256(seed).hexdigest()) for seed in seeds
        )
        return next(new_id for new_id in ids if self._can_take(logs, new_id))

    def _can_take(self, logs: list[AgentPath], new_id: str) -> bool:
        """Two saved branches may both continue one file. That of its own id comes first."""
        owner = (logs[0].profile, logs[0].sub, new_id)
        if owner in self._taken or self._has_diverged(logs, new_id):
            return False
        return owner not in self._saved or self._has_diverged(self._logs_of(owner), new_id)

    def _logs_of(self, conversation: Conversation) -> list[AgentPath]:
        return [file for file in self.files_of(conversation) if self._is_log(file)]

    def _usual_id(self, file: AgentPath) -> str:
        """Some agents keep the conversations of all folders in one place.

        There, a conversation gets a new id if its own is taken by its copy for another folder.
        """
        old_id = file.conversation
        if not self.home.layouts[file.profile].one_for_all or self.copies.has_conversation(file):
            return old_id
        new_id = id_here(old_id, self.comparison.files.project)
        place = self.home.disk(str(file)).removesuffix(COMPRESSED)
        before_id, matched_id, _rest = place.rpartition(old_id)
        is_taken = os.path.lexists(place) or os.path.lexists(place + COMPRESSED)
        is_taken = is_taken or os.path.isdir(before_id + matched_id)
        return new_id if is_taken or self.copies.has(renamed(file, new_id)) else old_id

    def _has_diverged(self, logs: list[AgentPath], new_id: str) -> bool:
        return any(self.standing(log, new_id) is Standing.DIVERGED for log in logs)

    def standing(self, file: AgentPath, new_id: str) -> Standing:
        if (file, new_id) not in self._standings:
            existing = self.copies.find(renamed(file, new_id))
            try:
                standing = self._compare(existing, file, new_id) if existing else Standing.BEHIND
            except (DamagedError, PermissionError):
                # Nothing replaces a copy that cannot be read, and the saved one is still wanted.
                standing = Standing.DIVERGED
            self._standings[file, new_id] = standing
        return self._standings[file, new_id]

    def _compare(self, existing: Entry, file: AgentPath, new_id: str) -> Standing:
        saved = self.archive.entries[str(file)]
        if same_contents(existing, saved) or starts_with(existing, saved):
            return Standing.WHOLE
        by_bytes = standing_of(lines_on_disk(existing), self.rewritten(file, new_id))
        if by_bytes is not Standing.DIVERGED or not self._is_log(file):
            return by_bytes
        layout = self.home.layouts[file.profile]
        by_records = standing_of(
            layout.records(file.inner, lines_on_disk(existing)),
            layout.records(file.inner, self.rewritten(file, new_id)),
        )
        if by_records is Standing.BEHIND and not layout.can_complete(existing.disk or ""):
            return Standing.DIVERGED
        return by_records

    def rewritten(self, file: AgentPath, new_id: str) -> Iterator[bytes]:
        """Return a saved file's lines, with its new id and today's folder."""
        layout = self.home.layouts[file.profile]
        lines = self.saved_lines(file)
        if new_id != file.conversation:
            lines = (layout.with_id(line, file.conversation, new_id) for line in lines)
        lines = layout.with_fork_point(lines, partial(self._fork_point_here, file))
        return layout.rewrite(file.inner, lines) or lines

    def _fork_point_here(self, fork: AgentPath, point: ForkPoint) -> ForkPoint:
        """Find the same line's end in the parent, as the parent will be on disk."""
        conversation = (fork.profile, fork.sub, point.parent)
        if conversation not in self._saved or conversation in self._following:
            return point
        self._following.add(conversation)
        try:
            parent = self.files_of(conversation)[0]
            new_id = self.id_for(conversation) or point.parent
            ends = itertools.accumulate(map(len, self.saved_lines(parent)))
            count = sum(1 for _end in itertools.takewhile(lambda end: end <= point.offset, ends))
            existing = self.copies.find(renamed(parent, new_id))
            if existing and self.standing(parent, new_id) is Standing.WHOLE:
                lines = lines_on_disk(existing)
            else:
                lines = self.rewritten(parent, new_id)
            return ForkPoint(new_id, sum(map(len, itertools.islice(lines, count))))
        finally:
            self._following.remove(conversation)

    def saved_lines(self, file: AgentPath) -> Iterator[bytes]:
        return lines_of(file.inner, self.read_saved(file))

    def read_saved(self, file: AgentPath) -> Iterator[bytes]:
        return (chunk for _entry, chunks in self.archive.files([str(file)]) for chunk in chunks)


def conversation_of(file: AgentPath) -> Conversation:
    return file.profile, file.sub, file.conversation


def renamed(file: AgentPath, new_id: str) -> AgentPath:
    return file._replace(inner=file.inner.replace(file.conversation, new_id))
