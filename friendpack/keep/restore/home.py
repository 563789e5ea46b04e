"""Plan what a restore writes to the home folder.

Memory rewinds like any file. A conversation is only ever brought back, in the form in which its
agent can go on with it in today's folder.
"""

import dataclasses
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from friendpack.agents.layout import Layout
from friendpack.archive.read.open import Archive, Contents
from friendpack.change import Change, How, compare, digest, same_contents
from friendpack.context.agent_paths import AgentPath, agent_path, is_conversation
from friendpack.entry import Entry, Kind, Skip, Why, open_file, tree_order
from friendpack.history.comparison import Comparison
from friendpack.history.selection import Selection
from friendpack.project.home import HomeRoot, id_here
from friendpack.reason import Reason
from friendpack.store.record import path_digest
from friendpack.streams.compression import Codec, chunks_of, decompress, stream_of
from friendpack.streams.hashing import hash_of

_Rewrite = Callable[[Iterator[bytes]], Iterator[bytes]]


class Homebound(NamedTuple):
    archive: Archive
    """With each conversation that comes back as it will be written."""
    changes: list[Change]
    left_alone: list[Skip]


@dataclass
class _Planner:
    both: Comparison
    archive: Archive
    home: HomeRoot
    entries: dict[str, Entry] = field(default_factory=dict)
    sources: dict[str, tuple[str | None, _Rewrite]] = field(default_factory=dict)
    """For each of those entries, the archive's file that it is made of, if any, and how."""

    def conversation(self, path: str, parsed: AgentPath) -> Change | None:
        layout, target = self.home.layouts[parsed.profile], self.target(path, parsed)
        old, saved = self.on_disk(target), self.archive.entries[path]
        if old and (old.size > saved.size or same_contents(old, saved)):
            return None
        rewrite = partial(_rewritten, layout, parsed, self.home.allowed(target) or parsed)
        hashed = hash_of(rewrite(self.chunks(path)))
        if old and not (
            hashed.sha256 != digest(old) and _is_start(old, rewrite(self.chunks(path)))
        ):
            return None
        # An agent's retention goes by the time of the file.
        new = replace(
            saved, path=target, size=hashed.size, sha256=hashed.sha256, mtime_ns=time.time_ns()
        )
        self.entries[target], self.sources[target] = replace(new, twin=None), (path, rewrite)
        return Change(target, How.MODIFIED if old else How.ADDED, old, self.entries[target])

    def target(self, path: str, parsed: AgentPath) -> str:
        """An id that is taken by the conversation's copy for another folder gives way to
        a new one.
        """
        layout, now = self.home.layouts[parsed.profile], self.both.now
        if not layout.one_for_all or path in now:
            return path
        manifest, project = self.archive.manifest, self.both.files.project
        plain = (
            path.removesuffix(".zst")
            if manifest and manifest.roots[:1] != (str(project.root),)
            else path
        )
        moved = plain.replace(parsed.conversation, id_here(parsed.conversation, project))
        place = self.home.disk(path).rpartition(parsed.conversation)
        is_taken = os.path.lexists(self.home.disk(path)) or os.path.isdir(place[0] + place[1])
        is_own = any(parsed.conversation in other for other in self._own)
        return moved if moved in now or (is_taken and not is_own) else plain

    @cached_property
    def _own(self) -> list[str]:
        return list(filter(is_conversation, self.both.now))

    def companion(self, path: str, data: bytes) -> Change:
        sha256 = hash_of([data]).sha256
        self.entries[path] = Entry(path, size=len(data), sha256=sha256, mtime_ns=time.time_ns())
        self.sources[path] = None, lambda chunks: iter([data])
        return Change(path, How.ADDED, None, self.entries[path])

    def on_disk(self, path: str) -> Entry | None:
        return next((e for e in self.both.files.listing([path]) if isinstance(e, Entry)), None)

    def chunks(self, path: str | None) -> Iterator[bytes]:
        return (
            chunk for _, chunks in self.archive.files([path] if path else []) for chunk in chunks
        )

    def contents(self, paths: Collection[str]) -> Contents:
        yield from self.archive.files([path for path in paths if path not in self.sources])
        for path in filter(self.sources.__contains__, paths):
            source, rewrite = self.sources[path]
            yield self.entries[path], rewrite(self.chunks(source))


def plan_home(both: Comparison, archive: Archive, options: Selection, free: set[str]) -> Homebound:
    """`free` is the paths in the home folder that were chosen, and that nothing fences off."""
    if not (home := both.files.home):
        return Homebound(archive, [], [])
    planner, then = _Planner(both, archive, home), archive.entries
    now = {
        path: entry for path, entry in both.now.items() if path in free and entry.kind is Kind.FILE
    }
    files = {
        path for path in free if path in now or (path in then and then[path].kind is not Kind.DIR)
    }
    known = {
        path: parsed
        for path in files
        if (parsed := home.allowed(path)) and (path not in then or then[path].kind is Kind.FILE)
    }
    skips = [Skip(path, Why.UNREAD, Reason.NOT_AN_AGENTS_FILE) for path in files - known.keys()]
    differing = compare(
        {p: now[p] for p in known.keys() & now}, {p: then[p] for p in known.keys() & then}
    )
    is_undo = bool(archive.manifest and archive.manifest.safety)
    grown = _grown_since_restore(both, differing) if is_undo else set()
    changes = []
    for change in differing:
        path, parsed = change.path, known[change.path]
        if (options.missing and change.how is not How.ADDED) or (
            options.keep_new and change.how is How.REMOVED
        ):
            continue
        if (
            change.how is How.ADDED
            and not parsed.is_conversation
            and (old := planner.on_disk(path))
        ):
            change = Change(path, How.MODIFIED, old, change.after)
        if parsed.is_conversation and is_undo:
            if parsed.conversation in grown:
                skips.append(Skip(path, Why.EXCLUDED, Reason.GONE_ON))
            else:
                changes.append(change)
        elif parsed.is_conversation:
            changes += filter(None, [planner.conversation(path, parsed)] if change.after else [])
        elif parsed.is_plan and change.how is How.REMOVED and not is_undo:
            continue  # Its conversation stays, and goes on naming it.
        elif change.how is How.ADDED or both.named or not (kept := _if_kept(home, parsed, is_undo)):
            changes.append(change)
        elif change.how is not How.TIME:
            skips.append(kept)
    for profile, sub in {
        known[p][:2] for p in known.keys() & then if not is_undo and changes and not home.user_wide
    }:
        for inner, data in home.layouts[profile].companions(sub).items():
            if not planner.on_disk(path := str(AgentPath(profile, sub, inner))):
                changes.append(planner.companion(path, data))
    if planner.entries:
        archive = dataclasses.replace(
            archive, entries=then | planner.entries, _contents=planner.contents
        )
    return Homebound(archive, sorted(changes, key=lambda change: tree_order(change.path)), skips)


def _if_kept(home: HomeRoot, path: AgentPath, is_undo: bool) -> Skip | None:
    """Why a file in the home folder may be another's, and so is not replaced unasked."""
    if home.layouts[path.profile].profile.is_guessed and not is_undo:
        return Skip(str(path), Why.EXCLUDED, Reason.OTHER_PROFILE)
    if not path.is_plan and (other := home.shared.get(path.profile)):
        return Skip(str(path), Why.EXCLUDED, Reason.SHARED_MEMORY, other)
    return None


def brought_by(changes: Iterable[Change]) -> dict[str, str]:
    return {
        path_digest(c.path): c.after.sha256 or ""
        for c in changes
        if c.after and is_conversation(c.path)
    }


def _grown_since_restore(both: Comparison, changes: list[Change]) -> set[str]:
    brought = both.files.project.store.record().brought
    return {
        parsed.conversation
        for change in changes
        if change.before and (parsed := agent_path(change.path)) and parsed.is_conversation
        if digest(change.before) != brought.get(path_digest(change.path))
    }


def _rewritten(
    layout: Layout, old: AgentPath, new: AgentPath, chunks: Iterator[bytes]
) -> Iterator[bytes]:
    if new.inner.endswith(".zst"):
        return chunks
    stream = stream_of(chunks)
    lines: Iterator[bytes] = iter(
        decompress(stream, Codec.ZSTD) if old.inner.endswith(".zst") else stream
    )
    if new.conversation != old.conversation:
        lines = (
            line.replace(old.conversation.encode(), new.conversation.encode()) for line in lines
        )
    return chunks_of(stream_of(layout.rewrite(new.inner, lines) or lines))


def _is_start(old: Entry, chunks: Iterator[bytes]) -> bool:
    """Whether the file on disk has nothing that these bytes lack. A crash may have zeroed parts."""
    with open_file(old.disk or "") as file:
        for chunk in chunks:
            held = file.read(len(chunk))
            if not chunk.startswith(held) and any(
                a and a != b for a, b in zip(held, chunk, strict=False)
            ):
                return False
        return not file.read(1)
