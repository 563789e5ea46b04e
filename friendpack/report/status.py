"""A project's status as text and JSON."""

import os
from collections.abc import Iterator
from datetime import timedelta

from friendpack.agents import activity
from friendpack.agents.install import HookState
from friendpack.agents.registry import AGENTS
from friendpack.context.agent_paths import is_in_home
from friendpack.health.doctor.diagnosis import Check
from friendpack.history.difference import Difference
from friendpack.keep.status import Status
from friendpack.project.stored import adoption_hint
from friendpack.report import style
from friendpack.report.agents import agent_lines
from friendpack.report.changes import change_documents, tally
from friendpack.report.health import in_brief, ledger_lines, note_document, restore_command
from friendpack.report.snapshots import (
    ago,
    checkpoint_document,
    occasion_text,
    snapshot_document,
    title,
)
from friendpack.report.wording import synced_lines
from friendpack.store.amount import amount
from friendpack.system import shell
from friendpack.text import printable, size

_MOST_FILES = 6
_PRESSING = (Check.NO_SNAPSHOT, Check.NO_COPY)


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
            "size": sum(snapshot.size for snapshot in status.snapshots),
            "checkpoints": len(status.checkpoints),
            "disk": status.size,
        },
        "copies": [
            {"destination": one.destination, "synced": one.synced, "newest": one.newest}
            for one in status.record.copies
        ],
        "last_checkpoint": checkpoint_document(status.checkpoints[0])
        if status.checkpoints
        else None,
        "damage": [note_document(note, project) for note in status.notes if note.is_damage],
        "hooks": [
            {
                "agent": hook.agent.name,
                "state": _hook_state(hook),
                "outdated": hook.is_outdated,
                "last_run": hook.last_run,
            }
            for hook in status.hooks
        ],
        "git_hooks": dict(status.git_hooks),
        "next_step": _next_step(status),
        "synced": status.synced,
        "interrupted_restore": status.record.pending is not None,
    }


def status_lines(status: Status) -> Iterator[str]:
    project = status.project
    stored = f"{amount([*status.snapshots, *status.checkpoints])}, {size(status.size)}"
    facts = {
        "Root": [
            style.place(project.root) + ("" if project.root.is_dir() else " (moved or deleted)")
        ],
        "Level": [f"{project.level} ({printable(project.level_origin)})"],
        "Parent": [style.place(project.parent.root)] if project.parent else [],
        "Nested": [f"{printable(path)} ({one.level})" for path, one in status.nested.items()],
        "Context": _context(status),
        "Damage": _damage(status),
        "Checkpoint": _checkpoint(status),
        "Snapshot": [
            f"{title(status.last)}, {ago(status.last.created)}" if status.last else "none"
        ],
        "Changes": _changes(status),
        "Hooks": _hooks(status),
        "Store": [f"{style.place(project.store.folder)} ({stored})"],
        "Copy": _copy(status),
        "Next": [printable(step)] if (step := _next_step(status)) else [],
    }
    for name, lines in facts.items():
        for index, line in enumerate(lines):
            yield style.bold(("" if index else f"{name}:").ljust(12)) + line
    yield from synced_lines(status.synced)
    if ledger := list(ledger_lines(status.ledger, most=5)):
        yield from ["", *ledger]


def _context(status: Status) -> list[str]:
    own = [(entry, kind) for entry, kind in status.context if not is_in_home(entry.path)]
    rows = [[printable(entry.path), kind, size(entry.size)] for entry, kind in own]
    more = [f"and {len(rows) - _MOST_FILES:,} more"] if rows[_MOST_FILES:] else []
    agents = agent_lines(status.files, (entry for entry, _ in status.context), lead="")
    return [*style.table(rows[:_MOST_FILES], right=(2,)), *more, *agents] or ["none"]


def _damage(status: Status) -> list[str]:
    notes = [note for note in status.notes if note.is_damage and note.check is not Check.HOOK]
    return (
        [style.warning(in_brief(notes))] if notes else ["none found"] * status.project.root.is_dir()
    )


def _checkpoint(status: Status) -> list[str]:
    lines = [
        f"{c.shown_ref}, {ago(c.created)}, {occasion_text(c.occasion)}"
        for c in status.checkpoints[:1]
    ] or ["none"]
    failure = activity.left(activity.FAILURE, str(status.project.root)).partition(". ")[0]
    return lines + [style.warning(f"the last hook took none: {printable(failure)}")] * bool(failure)


def _hook_state(hook: HookState) -> str:
    return "gone" if hook.is_gone else "active" if hook.last_run else "installed"


def _hooks(status: Status) -> list[str]:
    lines, idle = [], []
    for hook in status.hooks:
        title = hook.agent.title
        if hook.elsewhere:
            title += f" ({style.place(hook.elsewhere)})"
        if hook.is_gone:
            lines.append(f"{title}: {style.warning('gone')}")
        elif hook.is_outdated:
            lines.append(f"{title}: {style.warning('out of date')}")
        elif hook.last_run:
            lines.append(f"{title}: active, last ran {ago(hook.last_run)}")
        else:
            idle.append(title)
    lines += [f"{', '.join(idle)}: installed, but not run yet"] * bool(idle)
    git = [
        name if is_live else style.warning(f"{name} is gone")
        for name, is_live in status.git_hooks.items()
    ]
    return lines + [f"git: {', '.join(git)}"] * bool(git) or ["none"]


def _changes(status: Status) -> list[str]:
    if not status.compared or not isinstance(status.since, Difference):
        return [printable(f"not known: {status.since}")] if status.since else []
    changes, context = status.since.changes, status.since.context
    own = sum(change.path in context and not change.is_folder for change in changes)
    in_context = f" ({own:,} in the context)" if own else ""
    return [f"{tally(changes) or 'none'} since {status.compared.shown_ref}{in_context}"]


def _copy(status: Status) -> list[str]:
    if not status.record.copies:
        return ["none off this machine"] if status.snapshots or status.checkpoints else []
    copy = max(status.record.copies, key=lambda one: one.newest)
    return [f"the newest at {style.place(copy.destination)} was taken {ago(copy.newest)}"]


def _next_step(status: Status) -> str | None:
    """The most pressing one alone."""
    project, moments = status.project, [*status.snapshots, *status.checkpoints]
    if not project.root.is_dir():
        return f"`friendpack -C {shell.argument(str(project.root))} restore` brings it back."
    if note := next((note for note in status.notes if note.is_damage), None):
        return (
            f"`{command}`"
            if (command := restore_command(note, project))
            else note.advice or "`friendpack doctor`"
        )
    if status.adoption:
        return adoption_hint(status.adoption)
    if outdated := [hook.agent.name for hook in status.hooks if hook.is_outdated]:
        flags = " ".join(f"--agent {name}" for name in outdated)
        return f"`friendpack hooks install {flags}` renews what is out of date."
    if not moments:
        return "`friendpack snapshot` takes the first."
    if not (status.hooks or project.is_global) and any(
        os.path.isdir(agent.settings_folder(os.environ)) for agent in AGENTS.values()
    ):
        return "`friendpack hooks install --agent all` takes a checkpoint at every turn."
    if note := next((note for note in status.notes if note.check in _PRESSING), None):
        return note.advice
    copied = max((copy.newest for copy in status.record.copies), default=None)
    if copied and max(moment.created for moment in moments) - copied > timedelta(days=7):
        return "`friendpack sync` brings the copy up to date."
    return None
