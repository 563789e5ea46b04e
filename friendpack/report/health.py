"""The ledger and the doctor's notes as text and JSON."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from friendpack.health.doctor.diagnosis import Check
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.snapshots import title
from friendpack.system import shell
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.health.doctor.diagnosis import Diagnosis
    from friendpack.health.ledger.read import Ledger, Shift

_PARTS = {"decisions": "Decisions", "questions": "Open questions", "next_steps": "Next steps"}
_ITEM_NAMES = {
    "decisions": "decision",
    "questions": "question",
    "next_steps": "task",
    "done": "done",
}
_MOST_ITEMS, _WIDTH = 8, 200
_MAY_BE_MEANT = ("missing", "emptied", "shrunk", "encoding", "append-only")


def _item(words: str) -> str:
    return style.clip(printable(words), _WIDTH)


def ledger_lines(ledger: "Ledger", *, most: int = _MOST_ITEMS) -> Iterator[str]:
    listed = [item for part in _PARTS for item in getattr(ledger, part)]
    opening = [line for line in ledger.opening[: 1 if listed else None] if line not in listed]
    sections = {"Summary": opening} | {name: getattr(ledger, part) for part, name in _PARTS.items()}
    for name, items in sections.items():
        if items:
            yield style.bold(f"{name}:")
            yield from (f"  {'- ' * (name != 'Summary')}{_item(item)}" for item in items[:most])
        if items[most:]:
            yield style.dim(f"  and {len(items) - most:,} more")


def shift_lines(shift: "Shift") -> list[str]:
    lines = []
    for part, name in _ITEM_NAMES.items():
        went = [] if part == "done" else getattr(shift.went, part)
        lines += [style.good(f"  + {name}: {_item(one)}") for one in getattr(shift.came, part)]
        lines += [
            style.bad(f"  - {name}: {_item(one)}") for one in went if one not in shift.came.done
        ]
    return [style.bold("Ledger:"), *lines] if lines else []


def restore_command(note: "Diagnosis", project: Project) -> str | None:
    if note.command:
        return shell.command_line(("friendpack", *note.command))
    if not note.last_good or note.check is Check.TORN:
        return None
    words = ["friendpack", "restore", project.store.ref_to_type(note.last_good)]
    if project.is_global:
        words.append("--global")
    words += ["--with-nested"] * note.is_nested + ["--context-only"] * (not note.restores)
    for path in note.restores:
        words += ["--only", f"./{path}" if path.startswith("-") else path]
    return shell.command_line(words)


def note_document(note: "Diagnosis", project: Project) -> dict[str, object]:
    command = restore_command(note, project)
    since = f"; the last good snapshot is {title(note.last_good)}" if note.last_good else ""
    return {
        "check": note.check,
        "severity": "warning" if note.is_damage else "advice",
        "path": note.path,
        "line": note.line,
        "message": f"{_subject(note, project)} {note.message}{since}",
        "hint": " ".join(
            filter(None, (note.advice, command and note.advice and "Or go back:", command))
        ),
        "last_good": note.last_good and note.last_good.ref,
        "command": command,
    }


def note_lines(note: "Diagnosis", project: Project) -> Iterator[str]:
    place = _subject(note, project) + (f":{note.line}" if note.line else "")
    severity = style.warning("warning") if note.is_damage else "advice"
    yield f"{style.bold(printable(place))}: {severity}: {printable(note.message)} [{note.check}]"
    if note.advice:
        yield f"    {printable(note.advice)}"
    if command := restore_command(note, project):
        if note.last_good:
            kind = note.last_good.kind
            yield f"    The last good {kind} is {title(note.last_good)}. To go back to it:"
        yield f"      {command}"
    if note.last_good and note.check in _MAY_BE_MEANT:
        yield style.dim(
            f'    If it was meant, add "{note.case}" to doctor.disable in friendpack.toml.'
        )


def damage_lines(damage: Sequence["Diagnosis"] | Exception) -> list[str]:
    """What the check after saving found, or why it could not run."""
    if isinstance(damage, Exception):
        return [
            f"{style.warning('warning:')} the context was not checked: {printable(str(damage))}"
        ]
    return [mention(damage)] if damage else []


def mention(notes: Sequence["Diagnosis"]) -> str:
    return f"{style.warning('warning:')} {in_brief(notes)}; see `friendpack doctor`"


def in_brief(notes: Sequence["Diagnosis"]) -> str:
    """All of them in one line."""
    more = f" (and {len(notes) - 1} more)" if notes[1:] else ""
    return printable(
        f"{'the project' if notes[0].path == '.' else notes[0].path} {notes[0].message}{more}"
    )


def _subject(note: "Diagnosis", project: Project) -> str:
    return project.name if note.path == "." else note.path


def way_back(notes: Sequence["Diagnosis"], project: Project) -> str:
    """New damage in one line, for an agent to show its user."""
    more = f" (and {len(notes) - 1} more)" if notes[1:] else ""
    words = printable(f"{_subject(notes[0], project)} {notes[0].message}{more}")
    return f"friendpack: {words}. To go back: {restore_command(notes[0], project)}"
