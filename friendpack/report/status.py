"""A project's status as text and JSON."""

from collections.abc import Iterator
from pathlib import Path

from friendpack.agents.agent import APPROVED_HOOK
from friendpack.agents.install import HookState
from friendpack.context.agent_paths import is_in_home
from friendpack.errors import FriendpackError
from friendpack.finding import Category
from friendpack.health.doctor.diagnosis import Check, Symptom
from friendpack.history.difference import Difference
from friendpack.keep.status import AgentsHooks, NextStep, Status, next_step
from friendpack.language import N_, _, comma_list, ngettext, with_aside
from friendpack.project.auto_destination import auto_destination
from friendpack.project.model import Project
from friendpack.project.stored import adoption_hint
from friendpack.report import style
from friendpack.report.agents import agent_phrases
from friendpack.report.changes import change_documents, tally
from friendpack.report.diagnoses import advice, agent_in_profile
from friendpack.report.health import (
    and_more,
    diagnosis_document,
    in_brief,
    ledger_lines,
    mending_command,
)
from friendpack.report.level import level_origin
from friendpack.report.problems import problem_text
from friendpack.report.snapshots import (
    ago,
    checkpoint_document,
    occasion_text,
    snapshot_document,
    title,
)
from friendpack.report.synced import synced_document
from friendpack.report.wording import synced_lines
from friendpack.settings.read import Level
from friendpack.store.amount import amount
from friendpack.system import shell
from friendpack.text import printable, size

_CATEGORIES: dict[str, str] = {
    Category.LOG: N_("log"),
    Category.MEMORY: N_("memory"),
    Category.STATE: N_("state"),
    Category.SUMMARY: N_("summary"),
}
_MOST_FILES = 6
_MOST_DAMAGE = 5
_MOST_UNSAVED = 3
_MOST_LEDGER_ITEMS = 5


def status_document(status: Status) -> dict[str, object]:
    project = status.project
    changes = None
    if isinstance(status.since, Difference):
        changes = change_documents(status.since.changes, status.since.context)
    last_checkpoint = checkpoint_document(status.checkpoints[0]) if status.checkpoints else None
    automatic = auto_destination(project)
    return {
        "root": project.root,
        "level": project.level,
        "level_origin": level_origin(project),
        "parent": project.parent.root if project.parent else None,
        "nested": [{"path": path, "level": nested.level} for path, nested in status.nested.items()],
        "context": [
            {"path": entry.path, "category": category, "size": entry.size}
            for entry, category in status.context
        ],
        "ledger": status.ledger,
        "last_snapshot": snapshot_document(status.last) if status.last else None,
        "changes": changes,
        "store": {
            "path": project.store.folder,
            "snapshots": len(status.snapshots),
            "size": sum(snapshot.size for snapshot in status.snapshots),
            "checkpoints": len(status.checkpoints),
            "disk": status.size,
        },
        "copies": [
            {"destination": copy.destination, "synced": copy.synced, "newest": copy.newest}
            for copy in status.record.copies
        ],
        "auto_sync": automatic.name if automatic else None,
        "last_checkpoint": last_checkpoint,
        "damage": [diagnosis_document(diagnosis, project) for diagnosis in status.damage],
        "problems": [diagnosis_document(diagnosis, project) for diagnosis in status.problems],
        "hooks": [hook_document(hook) for hook in status.hooks.installed],
        "missing_hooks": [agent.name for agent in status.hooks.missing],
        "unsaved_projects": status.unsaved,
        "git_hooks": dict(status.git_hooks),
        "next_step": _next_step(status),
        "synced": {what: synced_document(place) for what, place in status.synced.items()},
        "interrupted_restore": status.record.pending is not None,
    }


def hook_document(hook: HookState) -> dict[str, object]:
    if hook.is_gone:
        state = "gone"
    elif hook.last_run:
        state = "active"
    else:
        state = "installed"
    return {
        "agent": hook.agent.name,
        "state": state,
        "outdated": hook.is_outdated,
        "last_run": hook.last_run,
    }


def status_lines(status: Status) -> Iterator[str]:
    project = status.project
    step = _next_step(status)
    rows = [
        (_("Root:"), _root(status)),
        (_("Level:"), [with_aside(project.level, printable(level_origin(project)))]),
        (_("Parent:"), [style.place(project.parent.root)] if project.parent else []),
        (_("Nested:"), _nested(status)),
        (_("Context:"), _context(status)),
        (_("Damage:"), _damage(status)),
        (_("Checkpoint:"), _checkpoint(status)),
        (_("Snapshot:"), _snapshot(status)),
        (_("Changes:"), _changes(status)),
        (_("Hooks:"), _hooks(status)),
        (_("Store:"), _store(status)),
        (
            _("Copy:"),
            [*_copy(status), *_auto_sync(project), *_problem_lines(status, Symptom.NOT_COPIED)],
        ),
        (_("Not saved:"), _unsaved(status)),
        (_("Next:"), [printable(step)] if step else []),
    ]
    for label, lines in rows:
        yield from labelled(label, lines)
    yield from synced_lines(status.synced)
    if ledger := list(ledger_lines(status.ledger, most=_MOST_LEDGER_ITEMS)):
        yield ""
        yield from ledger


def labelled(label: str, lines: list[str]) -> Iterator[str]:
    """Put the label before the first line, and align the others with it."""
    width = style.width(_("Checkpoint:")) + 1  # That is the longest label in either language.
    for line in lines:
        padding = " " * max(1, width - style.width(label))
        yield style.bold(label + padding) + line
        label = ""


def _root(status: Status) -> list[str]:
    place = style.place(status.project.root)
    if status.project.root.is_dir():
        return [place]
    return [_("{place} (moved or deleted)").format(place=place)]


def _nested(status: Status) -> list[str]:
    return [with_aside(printable(path), nested.level) for path, nested in status.nested.items()]


def _context(status: Status) -> list[str]:
    rows = [
        [printable(entry.path), _(_CATEGORIES.get(category, category)), size(entry.size)]
        for entry, category in status.context
        if not is_in_home(entry.path)
    ]
    lines = style.table(rows[:_MOST_FILES], right=(2,))
    if len(rows) > _MOST_FILES:
        lines.append(and_more(len(rows) - _MOST_FILES))
    lines += agent_phrases(status.files, [entry for entry, category in status.context])
    return lines or [_("none")]


def _damage(status: Status) -> list[str]:
    """The hooks and the copies have rows of their own."""
    own_rows = (Check.HOOK, Check.NO_COPY)
    damage = [diagnosis for diagnosis in status.damage if diagnosis.check not in own_rows]
    if damage:
        lines = [style.warning(in_brief([diagnosis])) for diagnosis in damage[:_MOST_DAMAGE]]
        if len(damage) > _MOST_DAMAGE:
            template = _("and {count:,} more; `friendpack doctor` lists them all")
            lines.append(template.format(count=len(damage) - _MOST_DAMAGE))
        return lines
    return [_("none found")] if status.project.root.is_dir() else []


def _checkpoint(status: Status) -> list[str]:
    lines = [_("none")]
    if status.checkpoints:
        newest = status.checkpoints[0]
        facts = [newest.shown_ref, ago(newest.created), occasion_text(newest.occasion)]
        lines = [comma_list(facts)]
    return [*lines, *_problem_lines(status, Symptom.NOT_SAVED)]


def _problem_lines(status: Status, symptom: Symptom) -> Iterator[str]:
    for diagnosis in status.problems:
        if diagnosis.symptom is symptom and diagnosis.evidence.problem:
            yield style.warning(printable(problem_text(diagnosis.evidence.problem)))


def _snapshot(status: Status) -> list[str]:
    if not status.last:
        return [_("none")]
    return [comma_list([title(status.last), ago(status.last.created)])]


def _changes(status: Status) -> list[str]:
    if isinstance(status.since, FriendpackError):
        return [_("not known: {cause}").format(cause=printable(status.since.message))]
    if status.compared is None or status.since is None:
        return []
    changes, context = status.since.changes, status.since.context
    count = len([change for change in changes if change.path in context and not change.is_folder])
    summary = tally(changes)
    if not summary:
        template = _("none since {ref}")
    elif count:
        template = ngettext(
            "{changes} since {ref} ({count:,} in the context)",
            "{changes} since {ref} ({count:,} in the context)",
            count,
        )
    else:
        template = _("{changes} since {ref}")
    return [template.format(changes=summary, ref=status.compared.shown_ref, count=count)]


def _hooks(status: Status) -> list[str]:
    return [*agents_hook_lines(status.hooks), *_git_hooks(status)] or [_("none")]


def agents_hook_lines(hooks: AgentsHooks) -> Iterator[str]:
    """Name only the agents that are on this machine."""
    if hooks.installed and not hooks.in_use:
        yield _("installed, but not run yet")
    not_run = []
    for hook in hooks.in_use:
        agent = hook.agent.title
        if hook.elsewhere:
            agent = agent_in_profile(agent, style.place(hook.elsewhere))
        if hook.is_gone:
            yield style.highlight(_("{agent}: *gone*"), style.warning).format(agent=agent)
        elif hook.is_outdated:
            yield style.highlight(_("{agent}: *out of date*"), style.warning).format(agent=agent)
        elif hook.last_run:
            yield _("{agent}: active, last ran {ago}").format(agent=agent, ago=ago(hook.last_run))
        elif hook.agent.needs == APPROVED_HOOK:
            template = _("{agent}: *not run yet*; start it and approve the hook in /hooks")
            yield style.highlight(template, style.warning).format(agent=agent)
        else:
            not_run.append(agent)
    if not_run:
        yield _("{agents}: installed, but not run yet").format(agents=comma_list(not_run))
    if hooks.missing:
        titles = comma_list(agent.title for agent in hooks.missing)
        yield style.highlight(_("{agents}: *no hook*"), style.warning).format(agents=titles)


def _git_hooks(status: Status) -> Iterator[str]:
    states = []
    for name, is_live in status.git_hooks.items():
        states.append(name if is_live else style.warning(with_aside(name, _("gone"))))
    if states:
        yield f"git: {comma_list(states)}"


def _store(status: Status) -> list[str]:
    contents = comma_list([amount(status.moments), size(status.size)])
    return [with_aside(style.place(status.project.store.folder), contents)]


def _copy(status: Status) -> list[str]:
    if not status.record.copies:
        return [_("none off this machine")] if status.moments else []
    copy = max(status.record.copies, key=lambda copy: copy.newest)
    template = _("the newest at {place} was taken {ago}")
    return [template.format(place=style.place(copy.destination), ago=ago(copy.newest))]


def _auto_sync(project: Project) -> list[str]:
    destination = auto_destination(project)
    if destination is None:
        return []
    if project.level is Level.ISOLATED and not (destination.approved and destination.local):
        template = _("not automatic: an isolated project may not go to {place}")
    else:
        template = _("automatic, to {place} after each turn")
    return [template.format(place=style.place(destination.name))]


def _unsaved(status: Status) -> list[str]:
    lines = [style.place(root) for root in status.unsaved[:_MOST_UNSAVED]]
    if len(status.unsaved) > _MOST_UNSAVED:
        template = _("and {count:,} more; `friendpack status --all` lists them all")
        lines.append(template.format(count=len(status.unsaved) - _MOST_UNSAVED))
    return lines


def setup_step(hooks: AgentsHooks, unsaved: list[Path]) -> str | None:
    """Say what `setup` would do here, if anything."""
    if hooks.need_mending:
        return _("`friendpack setup` mends the hooks.")
    if hooks.missing:
        return _("`friendpack setup` installs the hooks, which take a checkpoint at every turn.")
    if unsaved:
        return _("`friendpack setup` saves the other projects that agents have worked in.")
    return None


def _next_step(status: Status) -> str | None:
    project = status.project
    match next_step(status):
        case NextStep.RESTORE:
            root = shell.argument(str(project.root))
            return _("`friendpack -C {root} restore` brings it back.").format(root=root)
        case NextStep.MEND_DAMAGE:
            if command := mending_command(status.damage[0], project):
                return f"`{command}`"
            return advice(status.damage[0], project) or "`friendpack doctor`"
        case NextStep.ADOPT if status.adoption:
            return adoption_hint(status.adoption)
        case NextStep.SET_UP:
            return setup_step(status.hooks, status.unsaved)
        case NextStep.FIRST_SNAPSHOT:
            return _("`friendpack snapshot` takes the first.")
        case NextStep.FOLLOW_ADVICE:
            return advice(status.pressing_advice[0], project)
    return None
