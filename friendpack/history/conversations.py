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
from friendpack.project.files import project_files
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


@dataclass(frozen=True)
class Conversation:
    id: str
    agent: str
    entry: Entry
    open: Callable[[], IO[bytes]]
    moment: Moment | None = None
    """The one that it is read from, if it is no longer on disk."""

    @cached_property
    def heading(self) -> tuple[datetime, str | None]:
        """When it started, and its first prompt's opening words, masked."""
        transcript, title = Transcript(self.open), None
        with suppress(FriendpackError, OSError):
            prompts = (
                t.text for t in islice(transcript, _TITLE_WITHIN) if t.speaker is Speaker.USER
            )
            title = opening_words(next(prompts, None))
        return transcript.started or datetime.fromtimestamp(
            self.entry.mtime_ns / 1e9
        ).astimezone(), title


def identity_of(path: str) -> tuple[str, str] | None:
    """The agent and the id, if the file is a conversation's main record."""
    if path == _FRIENDS_LOG:
        return FRIEND, FRIEND
    parsed = agent_path(path)
    if parsed and parsed.is_conversation and path.endswith(_TRANSCRIPT) and not _PART.search(path):
        return parsed.agent, parsed.conversation
    return None


def conversations(
    project: Project, keys: "Keys | None" = None
) -> tuple[list[Conversation], list[str]]:
    """In no order, with the reasons why some moments were not looked into."""
    items = project_files(project).items() if project.root.is_dir() else []
    files = (item for item in items if isinstance(item, Entry) and item.kind is Kind.FILE)
    found: dict[tuple[str, str], Conversation] = {}
    for entry in sorted(files, key=lambda entry: entry.size):
        if entry.size and (key := identity_of(entry.path)):
            found[key] = Conversation(key[1], key[0], entry, partial(open_file, entry.disk or ""))
    history = History(project, keys)
    timelines = history.timelines(context_only=True)
    opened = lru_cache(maxsize=4)(lambda name: moments[name].open(keys))
    moments = {moment.name: moment for moment in history.moments}
    for timeline in timelines:
        for path, runs in timeline.runs.items():
            longest = max(runs, key=lambda run: run.entry.size)
            if not (longest.entry.size and (key := identity_of(path))):
                continue
            other, moment = found.get(key), timeline.moments[longest.newest]
            if other is None or (other.moment and longest.entry.size > other.entry.size):
                opener = partial(_open_saved, opened, moment.name, path)
                found[key] = Conversation(key[1], key[0], longest.entry, opener, moment)
    unread = [error.message for timeline in timelines for moment, error in timeline.unread]
    return list(found.values()), unread


def in_archive(archive: Archive) -> list[Conversation]:
    return [
        Conversation(key[1], key[0], entry, partial(_open_saved, lambda _: archive, "", entry.path))
        for entry in archive.entries.values()
        if entry.kind is Kind.FILE and entry.size and (key := identity_of(entry.path))
    ]


def _open_saved(archive_of: Callable[[str], Archive], name: str, path: str) -> IO[bytes]:
    return stream_of(chunk for _, chunks in archive_of(name).files([path]) for chunk in chunks)


def choose(found: Sequence[Conversation], typed: str) -> Conversation:
    """By its id or any part of it. Gemini's file names hold only the first eight digits."""
    word = text.fold(typed).strip()
    matches = (
        [c for c in found if word == c.id.lower()]
        or [c for c in found if c.id.lower().startswith(word)]
        or [c for c in found if word in c.id.lower() or c.id.endswith(f"-{word[:8]}")]
    )
    if len(matches) == 1 and word:
        return matches[0]
    if matches:
        names = text.series([conversation.id for conversation in matches[:5]], "or")
        raise RefusedError(
            f"`{typed}` matches {len(matches)} conversations", f"Did you mean {names}?"
        )
    raise RefusedError(
        f"there is no conversation or file `{typed}`", "`friendpack transcript` lists them."
    )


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
        found, unread = conversations(self.project, self.keys)
        yield from (Skip(AGENTS_FOLDER, Why.UNREAD, why) for why in unread[:1])
        for conversation in found:
            if conversation.moment and conversation.agent != FRIEND:
                self._openers[conversation.entry.path] = conversation.open
                yield replace(conversation.entry, disk=None, place=conversation.moment.ref)

    def open(self, entry: Entry) -> IO[bytes]:
        return open_file(entry.disk) if entry.disk else self._openers[entry.path]()
