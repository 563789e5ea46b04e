"""The ledger and the doctor's diagnoses as text and JSON."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from friendpack.health.doctor.diagnosis import WHOLE_PROJECT, Check, Diagnosis
from friendpack.language import _, ngettext
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.diagnoses import advice, caption, sentence
from friendpack.report.snapshots import title
from friendpack.store.moment import Moment, MomentKind
from friendpack.system import shell
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.health.ledger.read import Ledger, Shift

_MOST_ITEMS = 8
_ITEM_WIDTH = 200
_MAY_BE_MEANT = (Check.MISSING, Check.EMPTIED, Check.SHRUNK, Check.ENCODING, Check.APPEND_ONLY)


def ledger_lines(ledger: "Ledger", *, most: int = _MOST_ITEMS) -> Iterator[str]:
    listed = [*ledger.decisions, *ledger.questions, *ledger.next_steps]
    opening = ledger.opening[:1] if listed else ledger.opening
    summary = [line for line in opening if line not in listed]
    yield from _section_lines(_("Summary:"), summary, most, bullet="")
    yield from _section_lines(_("Decisions:"), ledger.decisions, most)
    yield from _section_lines(_("Open questions:"), ledger.questions, most)
    yield from _section_lines(_("Next steps:"), ledger.next_steps, most)


def _section_lines(heading: str, items: list[str], most: int, bullet: str = "- ") -> Iterator[str]:
    if items:
        yield style.bold(heading)
    for item in items[:most]:
        yield f"  {bullet}{_clipped(item)}"
    if len(items) > most:
        yield style.dim("  " + and_more(len(items) - most))


def and_more(count: int) -> str:
    return ngettext("and {count:,} more", "and {count:,} more", count).format(count=count)


def _clipped(item: str) -> str:
    return style.clip(printable(item), _ITEM_WIDTH)


def shift_lines(shift: "Shift") -> list[str]:
    """List what came into the ledger and what went. An item that is now done has not gone."""
    came, went = shift.came, shift.went
    parts: list[tuple[str, list[str], list[str]]] = [
        (_("decision: {item}"), came.decisions, went.decisions),
        (_("question: {item}"), came.questions, went.questions),
        (_("task: {item}"), came.next_steps, went.next_steps),
        (_("done: {item}"), came.done, []),
    ]
    lines = []
    for template, added, removed in parts:
        for item in added:
            lines.append(style.good("  + " + template.format(item=_clipped(item))))
        for item in removed:
            if item not in came.done:
                lines.append(style.bad("  - " + template.format(item=_clipped(item))))
    return [style.bold(_("Ledger:")), *lines] if lines else []


def mending_command(diagnosis: Diagnosis, project: Project) -> str | None:
    """Return the command line that mends the damage, which is usually a restore."""
    if diagnosis.command:
        return shell.command_line(("friendpack", *diagnosis.command))
    if not diagnosis.last_good or diagnosis.check is Check.TORN:
        return None
    words = ["friendpack", "restore", project.store.ref_to_type(diagnosis.last_good)]
    if project.is_global:
        words.append("--global")
    if diagnosis.is_nested:
        words.append("--with-nested")
    if not diagnosis.restores:
        words.append("--context-only")
    for path in diagnosis.restores:
        words += ["--only", f"./{path}" if path.startswith("-") else path]
    return shell.command_line(words)


def diagnosis_document(diagnosis: Diagnosis, project: Project) -> dict[str, object]:
    message = sentence(diagnosis, _subject(diagnosis, project.name))
    if diagnosis.last_good:
        template = _("{problem}; the last good snapshot is {moment}")
        message = template.format(problem=message, moment=title(diagnosis.last_good))
    command = mending_command(diagnosis, project)
    return {
        "check": diagnosis.check,
        "severity": "warning" if diagnosis.is_damage else "advice",
        "path": diagnosis.path,
        "line": diagnosis.line,
        "message": message,
        "hint": _hint(advice(diagnosis, project), command),
        "last_good": diagnosis.last_good.ref if diagnosis.last_good else None,
        "command": command,
    }


def _hint(next_step: str, command: str | None) -> str:
    if next_step and command:
        return _("{advice} Or go back: {command}").format(advice=next_step, command=command)
    return command or next_step


def diagnosis_lines(diagnosis: Diagnosis, project: Project) -> Iterator[str]:
    place = _subject(diagnosis, project.name)
    if diagnosis.line:
        place += f":{diagnosis.line}"
    if diagnosis.is_damage:
        template = style.highlight(_("{place}: *warning*: {problem} [{check}]"), style.warning)
    else:
        template = _("{place}: advice: {problem} [{check}]")
    yield template.format(
        place=style.bold(printable(place)),
        problem=printable(caption(diagnosis)),
        check=diagnosis.check,
    )
    if next_step := advice(diagnosis, project):
        yield "    " + printable(next_step)
    if command := mending_command(diagnosis, project):
        if diagnosis.last_good:
            yield "    " + _last_good_line(diagnosis.last_good)
        yield "      " + command
    if diagnosis.last_good and diagnosis.check in _MAY_BE_MEANT:
        template = _('If it was meant, add "{case}" to doctor.disable in friendpack.toml.')
        yield style.dim("    " + template.format(case=diagnosis.case))


def _last_good_line(moment: Moment) -> str:
    if moment.kind is MomentKind.CHECKPOINT:
        template = _("The last good checkpoint is {moment}. To go back to it:")
    else:
        template = _("The last good snapshot is {moment}. To go back to it:")
    return template.format(moment=title(moment))


def damage_lines(damage: Sequence[Diagnosis] | Exception) -> list[str]:
    """Say what the check after saving found, or why it could not run."""
    if isinstance(damage, Exception):
        warning = _("the context was not checked: {cause}").format(cause=printable(str(damage)))
        return [style.as_warning(warning)]
    return [mention(damage)] if damage else []


def mention(diagnoses: Sequence[Diagnosis]) -> str:
    """Warn of damage in one line, for a command whose job is something else."""
    warning = _("{problem}; see `friendpack doctor`").format(problem=in_brief(diagnoses))
    return style.as_warning(warning)


def in_brief(diagnoses: Sequence[Diagnosis], project_name: str | None = None) -> str:
    """Word the first diagnosis, and count the others."""
    first, others = diagnoses[0], len(diagnoses) - 1
    problem = printable(sentence(first, _subject(first, project_name or _("the project"))))
    if not others:
        return problem
    template = ngettext("{problem} (and {count} more)", "{problem} (and {count} more)", others)
    return template.format(problem=problem, count=others)


def _subject(diagnosis: Diagnosis, project_name: str) -> str:
    return project_name if diagnosis.path == WHOLE_PROJECT else diagnosis.path


def way_back(diagnoses: Sequence[Diagnosis], project: Project) -> str:
    """Word new damage in one line, for an agent to show its user."""
    command = mending_command(diagnoses[0], project)
    if command and len(diagnoses) > 1:
        template = _("friendpack: {problem}; see `friendpack doctor`. To mend the first: {command}")
    else:
        template = _("friendpack: {problem}. To go back: {command}")
    return template.format(
        problem=in_brief(diagnoses, project.name), command=command or "friendpack doctor"
    )
