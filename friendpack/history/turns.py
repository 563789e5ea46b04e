"""What each turn changed, read from its record."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from friendpack import jsonio, text
from friendpack.agents.events import waiting_tool_ends
from friendpack.archive.manifest import Scope
from friendpack.change import Change, How, compare
from friendpack.entry import Entry, tree_order
from friendpack.errors import EncryptedError, FriendpackError, RefusedError
from friendpack.history.history import History
from friendpack.history.sorts import is_undoable
from friendpack.language import _
from friendpack.project.files import logs_among
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.turns import Edit, Step, Turn

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

_PATIENCE_SECONDS = 5


class Run(NamedTuple):
    """A turn's changes to one path, between which no one else changed it."""

    before: Entry | None
    after: Entry | None
    first: int
    """The number of the checkpoint that had `before`."""
    last: int
    """The number of the checkpoint that had `after`."""
    is_sure: bool
    is_mixed: bool = False
    """Its own checkpoints are gone, and those around them hold someone else's work too."""


@dataclass(frozen=True)
class TurnChanges:
    turn: Turn
    conversation: str | None
    prompt: str | None
    before: Moment | None
    after: Moment | None
    """Each is None if it has been thinned out."""
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """By path in tree order, and oldest first."""
    is_locked: bool = False
    """It is encrypted, and there is no key to say what it changed."""
    is_undone: bool = False

    @cached_property
    def changes(self) -> list[Change]:
        ends = ((path, runs[0].before, runs[-1].after) for path, runs in self.runs.items())
        return [change_of(path, before, after) for path, before, after in ends]

    @property
    def unsure(self) -> list[str]:
        files = (change.path for change in self.changes if not change.is_folder)
        return [path for path in files if not all(run.is_sure for run in self.runs[path])]

    @property
    def changed_files(self) -> bool:
        return bool(self.runs) or (self.is_locked and bool(self.turn.steps))


def change_of(path: str, before: Entry | None, after: Entry | None) -> Change:
    found = compare({path: before} if before else {}, {path: after} if after else {})
    return Change(path, found[0].how if found else How.MODIFIED, before, after)


def is_same(one: Entry | None, other: Entry | None) -> bool:
    """Whether two versions of a path differ in no more than their times."""
    if one is None or other is None:
        return one is other
    return all(change.how is How.TIME for change in compare({"": one}, {"": other}))


def _extend(runs: list[Run], run: Run) -> None:
    """Add a path's next change, joined to the last if nothing came between them."""
    if runs and (runs[-1].first, runs[-1].last) == (run.first, run.last):
        return  # Two steps have been read from the same pair of moments.
    if runs and is_same(runs[-1].after, run.before):
        start = runs.pop()
        is_sure, is_mixed = start.is_sure and run.is_sure, start.is_mixed or run.is_mixed
        run = Run(start.before, run.after, start.first, run.last, is_sure, is_mixed)
    if not is_same(run.before, run.after):
        runs.append(run)


def turn_number(word: str) -> int | None:
    match = re.fullmatch(r"t([0-9]{1,9})", text.fold(word).strip())
    return int(match[1]) if match else None


def find_turn(project: Project, word: str) -> Turn:
    number = turn_number(word)
    turn = None if number is None else project.store.turns.read(number)
    if turn is None:
        message = _("there is no turn `{word}`").format(word=word)
        raise RefusedError(message, _("`friendpack list` shows the turns, such as t12."))
    return turn


class TurnReader:
    """It lives for one command."""

    def __init__(self, project: Project, keys: "Keys | None" = None) -> None:
        self.project, self.keys = project, keys
        _await_recording(project)
        self.history = History(project, keys)

    def newest_first(self) -> Iterator[TurnChanges]:
        turns = self.project.store.turns
        return map(self.read, filter(None, map(turns.read, turns.numbers())))

    def named(self, word: str | None) -> TurnChanges | None:
        """Read the turn that a REF names. A label of the same name wins."""
        if word is None or turn_number(word) is None:
            return None
        labels = (text.fold(moment.label or "") for moment in self.history.moments)
        if text.fold(word).strip() in labels:
            return None
        return self.read(find_turn(self.project, word), needs_key=True)

    def read(self, turn: Turn, *, needs_key: bool = False) -> TurnChanges:
        before, after = (self.whole_moments.get(number) for number in (turn.before, turn.after))
        try:
            conversation = self._words(turn.conversation, turn.sealed_conversation)
            prompt = self._words(turn.prompt, turn.sealed_prompt)
            runs, is_undone = self._runs(turn), turn.id in self._undone
            return TurnChanges(turn, conversation, prompt, before, after, runs, is_undone=is_undone)
        except FriendpackError:
            if needs_key:
                raise
            return TurnChanges(turn, None, None, before, after, is_locked=True)

    @cached_property
    def whole_moments(self) -> dict[int, Moment]:
        """By number, the newest first."""
        moments = self.history.moments
        return {m.number: m for m in moments if m.number and m.scope is Scope.PROJECT}

    @cached_property
    def _undone(self) -> set[str]:
        """A safety snapshot names the turn that was undone, or the snapshot that was restored."""
        is_undone: dict[str, bool] = {}
        turn_of_safety: dict[str, str] = {}
        for moment in reversed(self.history.moments):
            # Another machine's turns have other numbers there.
            restored = "" if moment.machine else moment.before_restoring or ""
            if turn_number(restored) is not None:
                turn_of_safety[moment.name], is_undone[restored] = restored, True
            elif turn_id := turn_of_safety.get(restored):
                turn_of_safety[moment.name], is_undone[turn_id] = turn_id, not is_undone[turn_id]
        return {turn_id for turn_id, stays_undone in is_undone.items() if stays_undone}

    def _runs(self, turn: Turn) -> dict[str, list[Run]]:
        runs: dict[str, list[Run]] = {}
        for step in turn.steps:
            named = jsonio.loads(self._open(step.sealed), list[Edit]) if step.sealed else []
            edits = step.edits or [edit for edit in named if edit.before or edit.after]
            is_sealed = bool(step.sealed or step.others) and not edits
            bounds = self._bounds(turn, step) if is_sealed else (step.before, step.after)
            if bounds is None:
                continue
            is_mixed = bounds != (step.before, step.after) and self._has_others(turn, *bounds)
            for edit in self._unsealed_edits(step, named, *bounds) if is_sealed else edits:
                is_unended = edit.claim.open_tool in turn.unended_tools
                if not (is_unended and edit.claim.needs_end):
                    is_sure = edit.claim.is_sure and not (is_unended or is_mixed)
                    run = Run(edit.before, edit.after, *bounds, is_sure, is_mixed)
                    _extend(runs.setdefault(edit.path, []), run)
        return {path: runs[path] for path in sorted(runs, key=tree_order) if runs[path]}

    def _bounds(self, turn: Turn, step: Step) -> tuple[int, int] | None:
        """The numbers of the nearest whole moments around a step: its own, while they last."""
        numbers = self._numbers_by_machine.get(turn.machine, [])
        older = next((number for number in numbers if number <= step.before), None)
        newer = next((number for number in reversed(numbers) if number >= step.after), None)
        return None if older is None or newer is None else (older, newer)

    @cached_property
    def _numbers_by_machine(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, moment in self.whole_moments.items():
            numbers.setdefault(moment.machine, []).append(number)
        return numbers

    def _has_others(self, turn: Turn, older: int, newer: int) -> bool:
        """Whether anyone else changed a file, or a restore did, between two moments."""
        numbers = [moment.number or 0 for moment in self.history.moments if moment.safety]
        for other in self._records:
            numbers += [edits.number for edits in other.hand_edits]
            numbers += [step.after for step in other.steps if other.number != turn.number]
        return any(older < number <= newer for number in numbers)

    @cached_property
    def _records(self) -> list[Turn]:
        return self.project.store.turns.all()

    def _unsealed_edits(
        self, step: Step, named: list[Edit], older: int, newer: int
    ) -> Iterator[Edit]:
        claims = {edit.path: edit.claim for edit in named}
        deltas = self.history.deltas(self.whole_moments[older], self.whole_moments[newer])
        logs = logs_among(self.project, (delta.path for delta in deltas))
        for delta in deltas:
            claim = claims.get(delta.path) or (step.others if delta.after else step.removals)
            if claim and delta.is_certain and is_undoable(delta.before, delta.after, logs):
                yield Edit(delta.path, delta.before, delta.after, claim)

    def _words(self, plain: str, sealed: bytes) -> str | None:
        return (self._open(sealed).decode(errors="replace") if sealed else plain) or None

    def _open(self, sealed: bytes) -> bytes:
        from friendpack.crypto.age import decrypt_bytes

        if self.keys is None:
            raise EncryptedError(_("the turn is encrypted"), _("Give the key with --identity."))
        return decrypt_bytes(sealed, self.keys)


def _await_recording(project: Project) -> None:
    """If a tool has only just ended, give its checkpoint in the background a moment to finish."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        ends_ns = waiting_tool_ends(str(project.root))
        # A checkpoint that began before a tool ended takes in the event, but not yet the changes.
        if head := project.store.turns.head():
            ends_ns += [span.end_ns for span in head.spans if span.end_ns and not span.is_abandoned]
        if not any(0 <= time.time() - end_ns / 1e9 < _PATIENCE_SECONDS for end_ns in ends_ns):
            return
        time.sleep(0.05)
