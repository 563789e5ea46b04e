"""A project's status as text and JSON."""

from collections.abc import Iterator

from friendpack.keep.compare.changes import Difference
from friendpack.keep.status import Status
from friendpack.report import style
from friendpack.report.changes import change_documents, tally
from friendpack.report.health import ledger_lines
from friendpack.report.snapshots import ago, snapshot_document, title
from friendpack.report.wording import synced_lines
from friendpack.text import count, printable, size

_MOST_FILES = 8


def status_document(status: Status) -> dict[str, object]:
    project, since = status.project, status.since
    return {
        "root": project.root,
        "level": project.level,
        "level_origin": project.level_origin,
        "parent": project.parent and project.parent.root,
        "nested": [{"path": path, "level": one.level} for path, one in status.nested.items()],
        "context": [
            {"path": e.path, "category": kind, "size": e.size} for e, kind in status.context
        ],
        "ledger": status.ledger,
        "last_snapshot": status.last and snapshot_document(status.last),
        "changes": change_documents(since.changes, since.context)
        if isinstance(since, Difference)
        else None,
        "store": {
            "path": project.store.folder,
            "snapshots": len(status.snapshots),
            "size": _size(status),
        },
        "copies": [
            {"destination": one.destination, "synced": one.synced, "newest": one.newest}
            for one in status.record.copies
        ],
        "synced": status.synced,
        "interrupted_restore": status.record.pending is not None,
    }


def status_lines(status: Status) -> Iterator[str]:
    project = status.project
    stored = f"{count(len(status.snapshots), 'snapshot')}, {size(_size(status))}"
    facts = {
        "Root": [style.place(project.root)],
        "Level": [f"{project.level} ({printable(project.level_origin)})"],
        "Parent": [style.place(project.parent.root)] if project.parent else [],
        "Nested": [f"{printable(path)} ({one.level})" for path, one in status.nested.items()],
        "Context": _context(status),
        "Snapshot": [_last(status), *([printable(status.adoption)] if status.adoption else [])],
        "Changes": _changes(status),
        "Store": [f"{style.place(project.store.folder)} ({stored})"],
        "Copy": _copy(status),
    }
    for name, lines in facts.items():
        for index, line in enumerate(lines):
            yield style.bold(("" if index else f"{name}:").ljust(10)) + line
    yield from synced_lines(status.synced)
    if ledger := list(ledger_lines(status.ledger, most=5)):
        yield from ["", *ledger]


def _size(status: Status) -> int:
    return sum(snapshot.size for snapshot in status.snapshots)


def _context(status: Status) -> list[str]:
    rows = [[printable(entry.path), kind, size(entry.size)] for entry, kind in status.context]
    more = [f"and {len(rows) - _MOST_FILES:,} more"] if rows[_MOST_FILES:] else []
    return [*style.table(rows[:_MOST_FILES], right=(2,)), *more] or ["none"]


def _last(status: Status) -> str:
    if status.last:
        return f"{title(status.last)}, {ago(status.last.created)}"
    return "none; `friendpack snapshot` takes the first"


def _changes(status: Status) -> list[str]:
    if not status.compared or not isinstance(status.since, Difference):
        return [printable(f"not known: {status.since}")] if status.since else []
    changes, context = status.since.changes, status.since.context
    own = sum(change.path in context and not change.is_folder for change in changes)
    in_context = f" ({own:,} in the context)" if own else ""
    return [f"{tally(changes) or 'none'} since {status.compared.ref}{in_context}"]


def _copy(status: Status) -> list[str]:
    if not status.record.copies:
        return ["none off this machine; see `friendpack sync`"] if status.snapshots else []
    copy = max(status.record.copies, key=lambda one: one.newest)
    return [f"the newest at {style.place(copy.destination)} was taken {ago(copy.newest)}"]
