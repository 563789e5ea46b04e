"""A project's conversations: those that agents still keep, and those that only the store has."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from friendpack import text
from friendpack.agents.records import Speaker
from friendpack.agents.transcript import Transcript
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.context.agent_paths import agent_path, is_in_home
from friendpack.entry import Entry, Kind, Skip, Why, open_file
from friendpack.errors import FriendpackError, RefusedError
from friendpack.history.history import History
from friendpack.language import _, ngettext, one_of
from friendpack.project.files import project_files
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.store.labels import opening_words
from friendpack.store.moment import Moment
from friendpack.streams.compression import stream_of

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

FRIEND = "friend"
_FRIENDS_LOG = f"{CONTEXT_FOLDER}/ai-interaction.log"
_PART = re.compile(r"/(?:subagents|tool-results)/")
_TRANSCRIPT = (".jsonl", ".jsonl.zst", ".json", ".txt")
_TITLE_WITHIN = 200
_MOST_SUGGESTED = 5


@dataclass(frozen=True)
class Conversation:
    id: str
    agent: str
    entry: Entry
    open: Callable[[], IO[bytes]]
    masker: Masker
    moment: Moment | None = None
    """The one that it is read from, if it is no longer on disk."""

    @cached_property
    def heading(self) -> tuple[datetime, str | None]:
        """When it started, and its first prompt's opening words, masked."""
        transcript = Transcript(self.open)
        title = None
        with suppress(FriendpackError, OSError):
            for message in islice(transcript, _TITLE_WITHIN):
                if message.speaker is Speaker.USER:
                    title = opening_words(message.text, self.masker.mask)
                    break
        if transcript.started:
            return transcript.started, title
        return datetime.fromtimestamp(self.entry.mtime_ns / 1e9).astimezone(), title


def identity_of(path: str) -> tuple[str, str] | None:
    """Return the agent and the id, if the file is a conversation's main record."""
    if path == _FRIENDS_LOG:
        return FRIEND, FRIEND
    parsed = agent_path(path)
    if parsed and parsed.is_conversation and path.endswith(_TRANSCRIPT) and not _PART.search(path):
        return parsed.agent, parsed.conversation
    return None


def conversations(
    project: Project, keys: "Keys | None" = None
) -> tuple[list[Conversation], list[str]]:
    """Return the conversations in no order, and the reasons why some moments were not read.

    One that is on disk is read from there. Any other is read from its longest saved copy.
    """
    masker = Masker(project)
    by_identity = _on_disk(project, masker)
    history = History(project, keys)
    timelines = history.timelines(context_only=True)
    moments = {moment.name: moment for moment in history.moments}
    open_moment = lru_cache(maxsize=4)(lambda name: moments[name].open(keys))
    for timeline in timelines:
        for path, runs in timeline.runs.items():
            longest = max(runs, key=lambda run: run.entry.size)
            identity = identity_of(path) if longest.entry.size else None
            if not identity:
                continue
            known = by_identity.get(identity)
            if known is None or (known.moment and longest.entry.size > known.entry.size):
                agent, id = identity
                moment = timeline.moments[longest.newest]
                opener = partial(_open_in_moment, open_moment, moment.name, path)
                by_identity[identity] = Conversation(
                    id, agent, longest.entry, opener, masker, moment
                )
    unread = [error.message for timeline in timelines for moment, error in timeline.unread]
    return list(by_identity.values()), unread


def _on_disk(project: Project, masker: Masker) -> dict[tuple[str, str], Conversation]:
    """If several files are records of one conversation, the largest wins."""
    items = project_files(project).items() if project.root.is_dir() else []
    files = [item for item in items if isinstance(item, Entry) and item.kind is Kind.FILE]
    by_identity = {}
    for entry in sorted(files, key=lambda entry: entry.size):
        identity = identity_of(entry.path)
        if identity and entry.size:
            agent, id = identity
            opener = partial(open_file, entry.disk or "")
            by_identity[identity] = Conversation(id, agent, entry, opener, masker)
    return by_identity


def in_archive(project: Project, archive: Archive) -> list[Conversation]:
    masker = Masker(project)
    held = []
    for entry in archive.entries.values():
        identity = identity_of(entry.path)
        if identity and entry.kind is Kind.FILE and entry.size:
            agent, id = identity
            opener = partial(_open_in_archive, archive, entry.path)
            held.append(Conversation(id, agent, entry, opener, masker))
    return held


def _open_in_moment(open_moment: Callable[[str], Archive], name: str, path: str) -> IO[bytes]:
    return _open_in_archive(open_moment(name), path)


def _open_in_archive(archive: Archive, path: str) -> IO[bytes]:
    return stream_of(chunk for entry, chunks in archive.files([path]) for chunk in chunks)


def choose(candidates: Sequence[Conversation], typed: str) -> Conversation:
    """Pick the one conversation that has this id, or an id of which it is a part."""
    word = text.fold(typed).strip()
    matches = _best_matches(candidates, word)
    if len(matches) == 1 and word:
        return matches[0]
    if not matches:
        message = _("there is no conversation or file `{typed}`").format(typed=typed)
        raise RefusedError(message, _("`friendpack transcript` lists them."))
    # An empty word is refused even if there is only one conversation.
    message = ngettext(
        "`{typed}` matches {count} conversation",
        "`{typed}` matches {count} conversations",
        len(matches),
    )
    ids = one_of(conversation.id for conversation in matches[:_MOST_SUGGESTED])
    hint = _("Did you mean {ids}?").format(ids=ids)
    raise RefusedError(message.format(typed=typed, count=len(matches)), hint)


def _best_matches(candidates: Sequence[Conversation], word: str) -> list[Conversation]:
    """A whole id beats the start of one, and that beats any other part."""
    whole, start, part = [], [], []
    for conversation in candidates:
        id = conversation.id.lower()
        if id == word:
            whole.append(conversation)
        elif id.startswith(word):
            start.append(conversation)
        # Gemini's file names hold only the first eight digits.
        elif word in id or conversation.id.endswith(f"-{word[:8]}"):
            part.append(conversation)
    return whole or start or part


@dataclass
class AgentContext:
    """A Source: what agents keep about a project, and the conversations that they have deleted."""

    project: Project
    keys: "Keys | None" = None
    _openers: dict[str, Callable[[], IO[bytes]]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Entry | Skip]:
        files = project_files(self.project)
        if not files.home:
            yield Skip(AGENTS_FOLDER, Why.UNREAD, Reason.AGENT_CONTEXT_OFF)
            return
        yield from (item for item in files.home.walk(files.excluded) if is_in_home(item.path))
        all_conversations, unread = conversations(self.project, self.keys)
        if unread:
            yield Skip(AGENTS_FOLDER, Why.UNREAD, unread[0])
        for conversation in all_conversations:
            if conversation.moment and conversation.agent != FRIEND:
                self._openers[conversation.entry.path] = conversation.open
                yield replace(conversation.entry, disk=None, place=conversation.moment.ref)

    def open(self, entry: Entry) -> IO[bytes]:
        return open_file(entry.disk) if entry.disk else self._openers[entry.path]()
