"""What the browser shows of one moment."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import msgspec

from friendpack.crypto.keys import Keys
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Kind, in_git_folder
from friendpack.errors import FriendpackError, explain
from friendpack.health.ledger.read import ledger_of
from friendpack.health.notes import main_notes
from friendpack.history.conversations import Conversation, in_archive
from friendpack.history.difference import Difference, difference
from friendpack.history.history import History
from friendpack.keep.compare.patch import masked_patches
from friendpack.keep.compare.shift import shift_of
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.agents import conversation_lines
from friendpack.report.changes import change_line, patch_lines, tally, worth_showing
from friendpack.report.contents import totals
from friendpack.report.health import ledger_lines, shift_lines
from friendpack.report.snapshots import note_of, occasion_text, tags, title
from friendpack.share.transcript import render
from friendpack.store.moment import Moment
from friendpack.text import printable, size

_MOST_LINES = 5000


@dataclass(frozen=True)
class Details:
    ledger: list[str]
    files: dict[str, str] = field(default_factory=dict)
    """A line for each path, the context first."""
    changes: dict[str, str] = field(default_factory=dict)
    conversations: dict[str, str] = field(default_factory=dict)
    read: Callable[[str, bool], list[str]] | None = None
    """Given a path: its conversation or, with False, what changed in it since."""


def load_details(project: Project, moment: Moment, keys: Keys) -> Details:
    lines = [style.bold(f"{title(moment)} {tags(moment)}")]
    lines += [printable(note)] if (note := note_of(moment)) else []
    if moment.occasion:
        lines.append(f"{moment.occasion.agent or ''} {occasion_text(moment.occasion)}".strip())
    since = None
    try:
        archive = moment.open(keys)
        entries = archive.entries.values()
        lines += [
            style.dim(totals(entries)),
            "",
            *ledger_lines(ledger_of(project, archive), most=50),
        ]
        context = context_of(project, entries)
        listed = [e for e in entries if e.kind is not Kind.DIR and not in_git_folder(e.path)]
        files = {
            entry.path: f"{printable(entry.path)}  {style.dim(size(entry.size))}"
            for entry in sorted(listed, key=lambda entry: entry.path not in context)
        }
        held = sorted(in_archive(archive), key=lambda found: found.heading[0], reverse=True)
        if project.root.is_dir():
            since = difference(project, archive)
            lines += ["", style.bold("Since then: ") + (tally(since.changes) or "no changes")]
            lines += shift_lines(shift_of(project, since))[1:]
    except (FriendpackError, OSError) as error:
        return Details([*lines, "", *failure_lines(error)])
    by_path = {found.entry.path: found for found in held}

    def read(path: str, as_conversation: bool) -> list[str]:
        try:
            return (
                _conversation(project, by_path[path])
                if as_conversation
                else _diff(project, since, path)
            )
        except (FriendpackError, OSError) as error:
            return failure_lines(error)

    changes = {
        c.path: f"{c.how:8} {printable(c.path)}"
        for c in worth_showing(since.changes if since else [])
    }
    return Details(
        lines, files, changes, dict(zip(by_path, conversation_lines(held), strict=True)), read
    )


def _diff(project: Project, since: Difference | None, path: str) -> list[str]:
    changes = [change for change in since.changes if change.path == path] if since else []
    if not (since and changes):
        return [
            f"{printable(path)} has not changed since."
            if since
            else "The project's folder is gone."
        ]
    found = masked_patches(project, replace(since, changes=changes))
    lines = [line for patch in found for line in patch_lines(patch)]
    return _cut(lines or [change_line(changes[0])], "diff --patch")


def _conversation(project: Project, conversation: Conversation) -> list[str]:
    with closing(Scratch()) as scratch:
        file = render(project, conversation.open, scratch, own_eyes=True).open()
        lines = [line.decode().rstrip("\n") for line in islice(file, _MOST_LINES + 1)]
    return _cut(
        [style.bold(line) if line.startswith(("# ", "## ")) else line for line in lines],
        "transcript",
    )


def _cut(lines: list[str], command: str) -> list[str]:
    more = [style.dim(f"… `friendpack {command}` prints the rest.")] if lines[_MOST_LINES:] else []
    return lines[:_MOST_LINES] + more


def ledger_texts(project: Project, moments: Iterable[Moment], keys: Keys) -> dict[str, str]:
    """What the filter looks in, by the moment's name. Equal notes are read once."""
    history, found = History(project, keys), {}
    timeline = history.timeline([m for m in moments if not m.safety], context_only=True)
    newest = {path: runs[0].entry for path, runs in timeline.runs.items()}
    notes = main_notes(project, newest)
    changed_at = {0} | {
        position
        for note in notes
        for run in timeline.runs[note.path]
        for position in (run.newest, run.oldest + 1)
    }
    words = ""
    for position, moment in enumerate(timeline.moments):
        if position in changed_at:
            words = ""
            with suppress(FriendpackError, OSError):
                parts = msgspec.structs.astuple(ledger_of(project, moment.open(keys)))
                words = "\n".join(chain(*parts))
        found[moment.name] = words
    return found


def failure_lines(error: FriendpackError | OSError) -> list[str]:
    explained = explain(error) if isinstance(error, OSError) else error
    return [style.bad(printable(explained.message)), printable(explained.hint)]
