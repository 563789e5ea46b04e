"""The records of a project's turns, which lie beside its checkpoints and outlive their thinning.

Beside encrypted checkpoints, a record's names and words are encrypted too.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from friendpack import atomic, jsonio
from friendpack.archive.pooled import name_of
from friendpack.entry import Entry
from friendpack.store.cards import Cards

_HEAD = "head.json"


class Claim(Struct, frozen=True, omit_defaults=True):
    """Why a change counts as a turn's."""

    is_sure: bool = True
    """False if it may be someone else's work."""
    open_tool: int = 0
    """The start of the tool that made it, if that had not ended. If it never does, it is unsure."""
    needs_end: bool = False
    """If that tool never ends, the change is not the turn's at all."""


class Edit(Struct, frozen=True, omit_defaults=True):
    path: str
    before: Entry | None = None
    after: Entry | None = None
    """Both are None in a sealed step, whose checkpoints say what they were."""
    claim: Claim = Claim()


class Step(Struct, frozen=True, omit_defaults=True):
    """What a turn changed between two checkpoints, given by their numbers."""

    before: int
    after: int
    edits: tuple[Edit, ...] = ()
    sealed: bytes = b""
    """In place of `edits`: those of the added and modified files, encrypted.

    If a sync has encrypted it, they are all of them, with their entries.
    """
    removals: Claim | None = None
    """In a sealed step, for all that was removed. Without the key, that has no names."""
    others: Claim | None = None
    """In a sealed step, for all else, if nothing could be told of the checkpoint before."""


class HandEdits(Struct, frozen=True, omit_defaults=True):
    """Changes that no tool made, found by one checkpoint."""

    number: int
    count: int
    paths: tuple[str, ...] = ()
    """Empty beside encrypted checkpoints."""


class Turn(Struct, frozen=True, omit_defaults=True, kw_only=True):
    number: int
    agent: str
    started: datetime
    at: int
    """The number of the newest checkpoint when it began."""
    conversation: str = ""
    prompt: str = ""
    """Its opening words, with secrets masked."""
    sealed_conversation: bytes = b""
    sealed_prompt: bytes = b""
    steps: tuple[Step, ...] = ()
    unended_tools: tuple[int, ...] = ()
    moved_git: bool = False
    """It made commits, or changed the branch."""
    hand_edits: tuple[HandEdits, ...] = ()
    """Those made while this was the newest turn."""
    machine: str = ""
    """If it was pulled from a sync destination, the machine that it happened on."""
    origin: str = ""
    """If it was pulled, the digest of its record on that machine."""

    @property
    def key(self) -> str:
        """The same on every machine."""
        return name_of(f"{self.agent} {self.started.timestamp()}".encode())

    @property
    def digest(self) -> str:
        return self.origin or name_of(jsonio.dumps(self))

    @property
    def checkpoint_numbers(self) -> set[int]:
        ends = (number for step in self.steps for number in (step.before, step.after))
        return {self.at, *ends, *(edits.number for edits in self.hand_edits)}

    @property
    def is_plain(self) -> bool:
        """Whether its record has any word or name in the clear."""
        has_paths = any(step.edits for step in self.steps) or any(e.paths for e in self.hand_edits)
        return bool(self.conversation or self.prompt or has_paths)

    @property
    def id(self) -> str:
        return f"t{self.number}"

    @property
    def before(self) -> int:
        return self.steps[0].before if self.steps else self.at

    @property
    def after(self) -> int:
        return self.steps[-1].after if self.steps else self.at


class Span(Struct, kw_only=True):
    """The time in which one tool ran."""

    turn: int
    conversation: str
    """Its `conversation_key`."""
    start_ns: int
    end_ns: int | None = None
    is_abandoned: bool = False
    """No hook told of its end, so `end_ns` is only when its turn ended."""
    tool_id: str = ""
    signature: int = 0
    files: tuple[int, ...] = ()
    mentions: tuple[int, ...] = ()
    claimed: tuple[int, ...] = ()
    """Those of `files` and `mentions` in which its change has been found."""
    is_whole_turn: bool = False
    """It stands for tools that the agent's hook is too old to tell of."""


class Head(Struct, kw_only=True):
    """What the next checkpoint needs in order to tell whose each change is."""

    last_number: int = 0
    checkpoint: int = 0
    """The number of the last checkpoint whose changes were recorded."""
    moment: int = 0
    """The number of the newest moment then. A later safety snapshot shows a restore since."""
    since_ns: int = 0
    """All that changed before this time is in that checkpoint."""
    spans: list[Span] = []
    recent: dict[str, int] = {}
    """The numbers of the latest turns, by their conversation's key and their prompt's time."""


@dataclass(frozen=True)
class Turns:
    """Whoever changes them holds the store's lock."""

    folder: Path

    def numbers(self) -> list[int]:
        """Newest first."""
        try:
            stems = [name.removesuffix(".json") for name in os.listdir(self.folder)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted((int(stem) for stem in stems if stem.isdecimal()), reverse=True)

    def read(self, number: int) -> Turn | None:
        return Cards(self.folder).read(f"{number}.json", None, Turn)

    def all(self) -> list[Turn]:
        """Newest first."""
        return list(filter(None, map(self.read, self.numbers())))

    def write(self, turn: Turn) -> None:
        Cards(self.folder).write(f"{turn.number}.json", None, turn)

    def head(self) -> Head | None:
        return Cards(self.folder).read(_HEAD, None, Head)

    def write_head(self, head: Head) -> None:
        Cards(self.folder).write(_HEAD, None, head)

    def forget_before(self, checkpoint: int | None) -> None:
        """Delete the turns that ended before the oldest checkpoint, or all if none is left."""
        for number in reversed(self.numbers()):
            turn = self.read(number)
            if turn and checkpoint is not None and turn.after >= checkpoint:
                return
            (self.folder / f"{number}.json").unlink(missing_ok=True)

    def take_over(self, other: "Turns", numbers: dict[int, int]) -> None:
        """`numbers` gives the new number of each of the other's checkpoints that has got one."""
        head = self.head() or Head()
        head.last_number = max([head.last_number, *self.numbers()])
        for number in reversed(other.numbers()):
            if turn := other.read(number):
                head.last_number = max(head.last_number + 1, number)
                self.write(renumbered(turn, head.last_number, numbers))
                self.write_head(head)
            (other.folder / f"{number}.json").unlink()
        with suppress(OSError):
            atomic.discard(other.folder)


def renumbered(turn: Turn, number: int, numbers: dict[int, int]) -> Turn:
    def new(old: int) -> int:
        return numbers.get(old, old)

    return replace(
        turn,
        number=number,
        at=new(turn.at),
        steps=tuple(replace(s, before=new(s.before), after=new(s.after)) for s in turn.steps),
        hand_edits=tuple(replace(edits, number=new(edits.number)) for edits in turn.hand_edits),
    )
