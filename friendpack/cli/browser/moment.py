"""What the browser shows of one snapshot."""

from dataclasses import dataclass, field

from friendpack.crypto.keys import Keys
from friendpack.entry import Kind, in_git_folder
from friendpack.errors import FriendpackError, explain
from friendpack.health.ledger.read import ledger_of
from friendpack.keep.compare.changes import difference, shift_of
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.changes import tally, worth_showing
from friendpack.report.contents import totals
from friendpack.report.health import ledger_lines, shift_lines
from friendpack.report.snapshots import tags, title
from friendpack.store.moment import Moment
from friendpack.text import printable, size


@dataclass(frozen=True)
class Details:
    ledger: list[str]
    files: dict[str, str] = field(default_factory=dict)
    """A line for each path, the context first."""
    changes: dict[str, str] = field(default_factory=dict)


def load_details(project: Project, snapshot: Moment, keys: Keys) -> Details:
    lines = [style.bold(f"{title(snapshot)} {tags(snapshot)}")]
    lines += [printable(snapshot.note)] if snapshot.note else []
    try:
        archive = snapshot.open(keys)
        entries = archive.entries.values()
        lines += [
            style.dim(totals(entries)),
            "",
            *ledger_lines(ledger_of(project, archive), most=50),
        ]
        context = context_of(project, entries)
        listed = [
            one for one in entries if one.kind is not Kind.DIR and not in_git_folder(one.path)
        ]
        files = {
            one.path: f"{printable(one.path)}  {style.dim(size(one.size))}"
            for one in sorted(listed, key=lambda one: one.path not in context)
        }
        if not project.root.is_dir():
            return Details(lines, files)
        since = difference(project, archive)
        lines += ["", style.bold("Since then: ") + (tally(since.changes) or "no changes")]
        lines += shift_lines(shift_of(project, since))[1:]
    except (FriendpackError, OSError) as error:
        return Details([*lines, "", *failure_lines(error)])
    changes = {c.path: f"{c.how:8} {printable(c.path)}" for c in worth_showing(since.changes)}
    return Details(lines, files, changes)


def failure_lines(error: FriendpackError | OSError) -> list[str]:
    explained = explain(error) if isinstance(error, OSError) else error
    return [style.bad(printable(explained.message)), printable(explained.hint)]
