"""Open one moment for the browser."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

from friendpack.crypto.keys import Keys
from friendpack.crypto.scratch import Scratch
from friendpack.errors import FriendpackError
from friendpack.health.ledger.read import ledger_of
from friendpack.history.conversations import Conversation, in_archive
from friendpack.history.difference import Difference, difference
from friendpack.keep.compare.patch import masked_patches
from friendpack.keep.compare.shift import shift_of
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.report import browser as report
from friendpack.report import style
from friendpack.report.agents import conversation_lines
from friendpack.report.browser import View
from friendpack.report.changes import change_line
from friendpack.report.contents import totals
from friendpack.report.diff import patch_lines
from friendpack.report.health import ledger_lines
from friendpack.share.transcript import render
from friendpack.store.moment import Moment

_MOST_LEDGER_ITEMS = 50


@dataclass(frozen=True)
class Reader:
    """Reads a conversation of an opened moment, or what has changed in a file since."""

    project: Project
    conversations: dict[str, Conversation]
    since: Difference | None
    """None if the project's folder is gone."""

    def read(self, path: str, view: View) -> list[str]:
        try:
            if view is View.CONVERSATIONS:
                return self._transcript(self.conversations[path])
            return self._patch(path)
        except (FriendpackError, OSError) as error:
            return report.failure_lines(error)

    def _patch(self, path: str) -> list[str]:
        if self.since is None:
            return [report.folder_is_gone()]
        changes = [change for change in self.since.changes if change.path == path]
        if not changes:
            return [report.not_changed(path)]
        lines: list[str] = []
        for patch in masked_patches(self.project, replace(self.since, changes=changes)):
            lines += patch_lines(patch)
        return report.cut(lines or [change_line(changes[0])], "friendpack diff --patch")

    def _transcript(self, conversation: Conversation) -> list[str]:
        with closing(Scratch()) as scratch:
            file = render(self.project, conversation.open, scratch, own_eyes=True).open()
            # One line too many shows that there are more.
            lines = [line.decode().rstrip("\n") for line in islice(file, report.MOST_LINES + 1)]
        return report.transcript_lines(lines)


@dataclass(frozen=True)
class Details:
    ledger: list[str]
    path_lines: dict[View, dict[str, str]] = field(default_factory=dict)
    """For each view but the ledger's, a line for each path."""
    reader: Reader | None = None
    """None unless the moment was opened."""


def load_details(project: Project, moment: Moment, keys: Keys) -> Details:
    """Read what each view shows. After a failure, the ledger's view has what was read by then."""
    lines = report.heading_lines(moment)
    since = None
    try:
        archive = moment.open(keys)
        entries = archive.entries.values()
        ledger = ledger_of(project, archive)
        lines += [style.dim(totals(entries)), "", *ledger_lines(ledger, most=_MOST_LEDGER_ITEMS)]
        files = report.file_rows(entries, context_of(project, entries))
        conversations = sorted(
            in_archive(project, archive),
            key=lambda conversation: conversation.heading[0],
            reverse=True,
        )
        if project.root.is_dir():
            since = difference(project, archive)
            lines += ["", report.since_line(since.changes)]
            lines += report.shift_items(shift_of(project, since))
    except (FriendpackError, OSError) as error:
        return Details([*lines, "", *report.failure_lines(error)])
    by_path = {conversation.entry.path: conversation for conversation in conversations}
    path_lines = {
        View.FILES: files,
        View.CHANGES: report.change_rows(since.changes) if since else {},
        View.CONVERSATIONS: dict(zip(by_path, conversation_lines(conversations), strict=True)),
    }
    return Details(lines, path_lines, Reader(project, by_path, since))
