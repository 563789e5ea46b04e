"""Take the hooks' events into the store, and give each change to the turn that made it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.agents import events
from friendpack.agents.agent import DONE, PROMPT, TOOL
from friendpack.agents.events import Event
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Entry, Kind
from friendpack.keep.turns.claims import LONGEST_TOOL_NS, Trace, claims_on, names
from friendpack.project.model import Project
from friendpack.store.turns import Claim, Edit, HandEdits, Head, Span, Step, Turn
from friendpack.system.state import write_state

_AGE_START = b"age-encryption.org/v1\n"
_TICK_NS = 4_000_000
_MOST_RECENT = 100
_MOST_HAND_EDITS = 1000
_DAY_NS = 24 * 3600 * 10**9


class Changed(NamedTuple):
    path: str
    """Empty for all the removals together, where only digests show that there were any."""
    before: Entry | None
    after: Entry | None
    trace: Trace
    is_gits: bool = False
    """It is a branch or its log, which shows a commit and is never undone."""


def has_turns(project: Project) -> bool:
    return project.store.turns.folder.is_dir() or bool(events.waiting_events(str(project.root)))


class Recorder:
    """It lives for one checkpoint, under the store's lock."""

    def __init__(self, project: Project, newest: int) -> None:
        """`newest` is the number of the newest checkpoint."""
        self._store, self._newest = project.store.turns, newest
        self._encryption = project.encryption()
        self.head = self._store.head() or Head(last_number=max(self._store.numbers(), default=0))
        self.gone: list[str] = []
        """The real paths that tools have named and removed."""
        self._last_moment = project.store.next_number(project.store.moments()) - 1
        self._touched: dict[int, Turn] = {}
        self._taken = events.waiting_events(str(project.root))
        for event in filter(None, map(events.read_event, self._taken)):
            self._take(event)

    def record(self, before: int, changes: Sequence[Changed]) -> None:
        """Share out what changed between that checkpoint and the newest."""
        edits: dict[int, list[Edit]] = defaultdict(list)
        by_hand: dict[int, list[str]] = defaultdict(list)
        for change in changes:
            claims = claims_on(change.trace, self.head.spans)
            for number, claim in _one_for_each_turn(claims).items():
                if change.is_gits:
                    self._update(number, moved_git=True)
                else:
                    edits[number].append(Edit(change.path, change.before, change.after, claim))
            for span, _claim in claims:
                if names(span, change.trace):
                    span.claimed += (change.trace.file,)
            if not (claims or change.is_gits or _is_folder(change)):
                by_hand[self._newest_at(change.trace.time_ns)].append(change.path)
        for number, own in edits.items():
            if turn := self._turn(number):
                self._update(number, steps=(*turn.steps, self._step(before, own)))
        for number, paths in by_hand.items():
            if turn := self._turn(number):
                named = () if self._encryption else tuple(paths[:_MOST_HAND_EDITS])
                found = HandEdits(self._newest, len(paths), named)
                self._update(number, hand_edits=(*turn.hand_edits, found))

    def _newest_at(self, time_ns: int) -> int:
        """Give the number of the turn that had last begun at a time, or 0 if there is none."""
        for key, number in reversed(self.head.recent.items()):
            if int(key.partition(" ")[2]) <= time_ns + _TICK_NS:
                return number
        return 0

    def record_unknown(self, before: int) -> None:
        """Only the key could tell what changed, so any of it may be a running turn's."""
        unsure = Claim(is_sure=False)
        sealed = seal(b"[]", self._encryption) if self._encryption else b""
        for number in {span.turn for span in self.head.spans}:
            if turn := self._turn(number):
                step = Step(before, self._newest, (), sealed, unsure, unsure)
                self._update(number, steps=(*turn.steps, step))

    def commit(self, began_ns: int) -> None:
        """All that changed before `began_ns` has been recorded, so earlier tools are done with."""
        head = self.head
        head.checkpoint, head.moment, head.since_ns = self._newest, self._last_moment, began_ns
        head.spans = [
            span for span in head.spans if (span.end_ns or span.start_ns + _DAY_NS) >= began_ns
        ]
        head.recent = dict(list(head.recent.items())[-_MOST_RECENT:])
        for turn in self._touched.values():
            self._store.write(turn)
        self._store.write_head(head)
        for name in self._taken:
            write_state(name, None)

    def _take(self, event: Event) -> None:
        conversation = events.conversation_key(event.agent, event.conversation)
        own = [span for span in self.head.spans if span.conversation == conversation]
        if event.kind == TOOL:
            self._start(event, conversation)
        elif event.kind == DONE:
            self._end(event, own)
            self.gone += event.gone
        else:
            for span in own:
                _abandon(span, event.time_ns)
        if event.kind == PROMPT:
            number = self._number_of(event, conversation)
            self._note_prompt(number, event.prompt)
            if event.is_blind:
                self._start(event, conversation)

    def _note_prompt(self, number: int, prompt: bytes) -> None:
        """`recipients` may have been set or dropped since the hook wrote it down."""
        if prompt.startswith(_AGE_START):
            self._update(number, sealed_prompt=prompt)
        elif prompt and self._encryption:
            self._update(number, sealed_prompt=seal(prompt, self._encryption))
        elif prompt:
            self._update(number, prompt=prompt.decode(errors="replace"))

    def _start(self, event: Event, conversation: str) -> None:
        number = self._number_of(event, conversation)
        span = Span(
            turn=number,
            conversation=conversation,
            start_ns=event.time_ns,
            tool_id=event.tool_id,
            signature=event.signature,
            files=event.files,
            mentions=event.mentions,
            is_whole_turn=event.is_blind,
        )
        # The tools that had ended by then have no change left to claim.
        earlier = [old for old in self.head.spans if not old.end_ns or old.end_ns >= event.saved_ns]
        self.head.spans = [*earlier, span]
        if turn := self._turn(number):
            self._update(number, unended_tools=(*turn.unended_tools, span.start_ns))

    def _end(self, event: Event, own: list[Span]) -> None:
        """Some agents give their calls no id, and another hook may have changed the arguments."""
        unended = [span for span in own if span.end_ns is None or span.is_abandoned]
        candidates = [span for span in reversed(unended) if not span.is_whole_turn]
        by_id = [span for span in candidates if span.tool_id == event.tool_id != ""]
        nameless = [span for span in candidates if not span.tool_id]
        by_arguments = [span for span in nameless if span.signature == event.signature]
        by_kind = [span for span in nameless if span.files == event.files]
        span = next(iter(by_id + by_arguments + by_kind), None)
        if span and (turn := self._turn(span.turn)):
            span.end_ns, span.is_abandoned = event.time_ns, False
            others = tuple(start for start in turn.unended_tools if start != span.start_ns)
            self._update(turn.number, unended_tools=others)

    def _number_of(self, event: Event, conversation: str) -> int:
        """Give the number of an event's turn, which begins with the first event about it."""
        key = f"{conversation} {event.turn}"
        if key not in self.head.recent or not self._turn(self.head.recent[key]):
            self.head.last_number += 1
            self.head.recent[key] = self.head.last_number
            started = datetime.fromtimestamp((event.turn or event.time_ns) / 1e9).astimezone()
            turn = Turn(
                number=self.head.last_number, agent=event.agent, started=started, at=self._newest
            )
            if self._encryption:
                sealed = seal(event.conversation.encode(errors="replace"), self._encryption)
                self._touched[turn.number] = replace(turn, sealed_conversation=sealed)
            else:
                self._touched[turn.number] = replace(turn, conversation=event.conversation)
        return self.head.recent[key]

    def _step(self, before: int, edits: list[Edit]) -> Step:
        if not self._encryption:
            return Step(before, self._newest, tuple(edits))
        named = [Edit(edit.path, claim=edit.claim) for edit in edits if edit.path]
        removals = next((edit.claim for edit in edits if not edit.path), None)
        return Step(before, self._newest, (), seal(jsonio.dumps(named), self._encryption), removals)

    def _turn(self, number: int) -> Turn | None:
        return self._touched.get(number) or self._store.read(number)

    def _update(self, number: int, **fields: object) -> None:
        if turn := self._turn(number):
            self._touched[number] = replace(turn, **fields)


def seal(data: bytes, encryption: EncryptTo) -> bytes:
    from friendpack.crypto.age import encrypt_bytes

    return encrypt_bytes(data, encryption)


def _abandon(span: Span, time_ns: int) -> None:
    """Its turn has ended, or the next has begun, and no hook has told of the tool's end."""
    if span.end_ns is None and span.start_ns < time_ns:
        longest = time_ns if span.is_whole_turn else span.start_ns + LONGEST_TOOL_NS
        span.end_ns, span.is_abandoned = min(time_ns, longest), True


def _one_for_each_turn(claims: Sequence[tuple[Span, Claim]]) -> dict[int, Claim]:
    """Of a turn's tools that ran at once, one that has ended has the better claim."""
    best_last = sorted(claims, key=lambda pair: (not pair[1].open_tool, pair[1].is_sure))
    return {span.turn: claim for span, claim in best_last}


def _is_folder(change: Changed) -> bool:
    entries = [entry for entry in (change.before, change.after) if entry]
    return bool(entries) and all(entry.kind is Kind.DIR for entry in entries)
