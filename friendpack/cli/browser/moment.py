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
from friendpack.keep.compare.changes import Difference, difference, shift_of
from friendpack.keep.compare.patch import masked_patches
from friendpack.project.conversations import Conversation, in_archive
from friendpack.project.files import context_of, saved_context
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.agents import conversation_lines
from friendpack.report.changes import change_line, patch_lines, tally, worth_showing
from friendpack.report.contents import totals
from friendpack.report.health import ledger_lines, shift_lines
from friendpack.report.snapshots import occasion_text, tags, title
from friendpack.share.transcript import render
from friendpack.store.moment import Checkpoint, Moment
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
    lines += [printable(moment.note)] if moment.note else []
    if isinstance(moment, Checkpoint):
        lines.append(f"{moment.occasion.agent or ''} {occasion_text(moment)}".strip())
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
    by_notes: dict[tuple[str | None, ...], str] = {}
    found = {}
    for moment in moments:
        with suppress(FriendpackError, OSError):
            key = tuple(e.sha256 for e in main_notes(project, saved_context(project, moment, keys)))
            if key not in by_notes:
                parts = msgspec.structs.astuple(ledger_of(project, moment.open(keys)))
                by_notes[key] = "\n".join(chain(*parts))
            found[moment.name] = by_notes[key]
    return found


def failure_lines(error: FriendpackError | OSError) -> list[str]:
    explained = explain(error) if isinstance(error, OSError) else error
    return [style.bad(printable(explained.message)), printable(explained.hint)]
