"""Read the end of the latest conversation, and cut it to a size that fits a prompt.

The text is written for a model, so its own words are the same in every language.
"""

import io
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from friendpack import text
from friendpack.agents.records import Speaker
from friendpack.agents.registry import AGENTS, title_of
from friendpack.agents.transcript import Transcript
from friendpack.crypto.keys import Keys
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry
from friendpack.errors import RefusedError
from friendpack.history.conversations import Conversation, conversations
from friendpack.history.turns import TurnChanges, TurnReader, change_of, is_same
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.scan.redact import Redactor
from friendpack.settings.read import Level
from friendpack.share.markdown import draft_text
from friendpack.share.transcript import HEAD_SIZE, level_of_folder

# Sizes are in bytes of UTF-8, which follow a model's tokens more closely than characters do.
_MESSAGE_SIZE = 4_000
_CONVERSATION_SIZE = 24_000
_MOST_EXCHANGES = 10
_MOST_REPLIES = 20
_RUNNING_SECONDS = 600
_OPENINGS = {Speaker.USER: "User", Speaker.SUMMARY: "Summary of earlier turns"}


@dataclass(frozen=True)
class Exchange:
    """A prompt, or the summary that replaced earlier ones, and the last replies to it."""

    speaker: Speaker
    words: str
    replies: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_REPLIES))


@dataclass(frozen=True)
class Handover:
    conversation: Conversation
    exchanges: list[Exchange]
    """The last ones, oldest first."""
    exchange_count: int
    turns: list[TurnChanges]
    """Oldest first, without those that were undone."""
    unread: list[str]
    """Why some moments were not searched for conversations."""

    @property
    def agent(self) -> str:
        return title_of(self.conversation.agent)

    def levels(self) -> list[Level]:
        """The levels that it is under, besides its project's."""
        moments = [self.conversation.moment, *(turn.after for turn in self.turns)]
        levels = [level_of_folder(self._head()), *(moment.level for moment in moments if moment)]
        return [level for level in levels if level]

    def teach(self, redactor: Redactor) -> None:
        """A reply may repeat a secret that only an earlier tool's output gives away."""
        pieces = draft_text(Transcript(self.conversation.open))
        with closing(Scratch()) as scratch:
            draft = scratch.add(piece.encode(errors="replace") for piece in pieces)
            redactor.learn(partial(scratch.open, draft), "", personal=True)
        redactor.learn(partial(io.BytesIO, self._head()), "", personal=True)

    def dialogue(self, redact: Callable[[str], str]) -> str:
        """Each message is redacted before it is cut, since half a secret matches no rule."""
        sections: list[str] = []
        room = _CONVERSATION_SIZE
        for exchange in reversed(self.exchanges):
            section = _quoted(_OPENINGS[exchange.speaker], redact(exchange.words))
            if exchange.replies:
                section += "\n\n" + _quoted(self.agent, redact("\n\n".join(exchange.replies)))
            room -= len(section.encode())
            if room < 0:
                break
            sections.insert(0, section)
        if left_out := self.exchange_count - len(sections):
            sections.insert(0, f"Earlier prompts left out: {left_out}.")
        return "\n\n".join(sections)

    def changed_files(self) -> str:
        """List what its turns changed, taken together."""
        ends: dict[str, tuple[Entry | None, Entry | None]] = {}
        for turn in self.turns:
            for change in turn.changes:
                before = ends[change.path][0] if change.path in ends else change.before
                ends[change.path] = before, change.after
        lines = []
        for path, (before, after) in sorted(ends.items()):
            change = change_of(path, before, after)
            if not change.is_folder and not is_same(before, after):
                lines.append(f"- {change.how}: {text.printable(path)}")
        if any(turn.is_locked for turn in self.turns):
            lines.append("Some turns are encrypted, so this list may be incomplete.")
        return "\n".join(lines)

    def _head(self) -> bytes:
        with self.conversation.open() as file:
            return file.read(HEAD_SIZE)


def read_handover(project: Project, keys: Keys | None) -> Handover:
    """Take the conversation that was last written to, of those that have a prompt."""
    available, unread = conversations(project, keys)
    for conversation in _in_order_of_choice(available):
        exchanges, count = _last_exchanges(conversation)
        if exchanges:
            turns = list(_turns_of(conversation, project, keys))[::-1]
            return Handover(conversation, exchanges, count, turns, unread)
    raise RefusedError(
        _("{project} has no conversation to hand over").format(project=project.name),
        unread[0] if unread else _("`friendpack brief --with-agents` prints the notes alone."),
    )


def shortened(words: str, size: int, *, prefix: str = "") -> str:
    """Keep about `size` bytes, half from each end. `prefix` starts each line that this adds."""
    data = words.encode()
    if len(data) <= size:
        return words
    half = size // 2
    start = data[:half].decode(errors="ignore")
    end = data[len(data) - half :].decode(errors="ignore")
    left_out = len(words) - len(start) - len(end)
    return f"{start}\n{prefix}[{left_out:,} characters left out]\n{prefix}{end}"


def _quoted(speaker: str, words: str) -> str:
    """Quote each line, so that nothing that was said can pass for a heading of the brief."""
    quote = "\n".join(f"> {line}".rstrip() for line in words.split("\n"))
    return f"## {speaker}\n\n{shortened(quote, _MESSAGE_SIZE, prefix='> ')}"


def _in_order_of_choice(available: list[Conversation]) -> list[Conversation]:
    """The newest first, but an agent that runs this command has no use for its own."""
    ordered = sorted(available, key=lambda each: each.entry.mtime_ns, reverse=True)
    if own := next(filter(_may_be_callers, ordered), None):
        ordered.remove(own)
        ordered.append(own)
    return ordered


def _may_be_callers(conversation: Conversation) -> bool:
    agent = AGENTS.get(conversation.agent)
    if not agent or not any(os.environ.get(name) for name in agent.command_variables):
        return False
    return time.time() - conversation.entry.mtime_ns / 1e9 < _RUNNING_SECONDS


def _last_exchanges(conversation: Conversation) -> tuple[list[Exchange], int]:
    """Give the last exchanges, and how many there are in all."""
    exchanges: deque[Exchange] = deque(maxlen=_MOST_EXCHANGES)
    count = 0
    for message in Transcript(conversation.open):
        words = message.text.replace("\0", "\\0")
        if message.speaker in _OPENINGS:
            exchanges.append(Exchange(message.speaker, words))
            count += 1
        elif message.speaker is Speaker.ASSISTANT and exchanges:
            exchanges[-1].replies.append(words)
    return list(exchanges), count


def _turns_of(
    conversation: Conversation, project: Project, keys: Keys | None
) -> Iterator[TurnChanges]:
    """Yield its turns, newest first, and its agent's encrypted ones, which may be its too."""
    for turn in TurnReader(project, keys).newest_first():
        if turn.turn.agent != conversation.agent or turn.is_undone:
            continue
        if turn.is_locked or (turn.conversation and _has_id(conversation, turn.conversation)):
            yield turn


def _has_id(conversation: Conversation, id: str) -> bool:
    # Gemini's file names hold only the first eight digits.
    return conversation.id == id or conversation.id.endswith(f"-{id[:8]}")
