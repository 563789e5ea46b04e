"""`status --all` as text and JSON."""

from collections.abc import Iterator

from friendpack.keep.overview import Overview, ProjectRow
from friendpack.language import _
from friendpack.project.masker import Masker
from friendpack.report import style
from friendpack.report.health import diagnosis_document, in_brief
from friendpack.report.snapshots import ago
from friendpack.report.status import agents_hook_lines, hook_document, labelled, setup_step
from friendpack.text import printable, size


def overview_document(overview: Overview) -> dict[str, object]:
    return {
        "projects": [_row_document(row) for row in overview.rows],
        "unsaved_projects": overview.unsaved,
        "hooks": [hook_document(hook) for hook in overview.hooks.installed],
        "missing_hooks": [agent.name for agent in overview.hooks.missing],
        "next_step": _next_step(overview),
    }


def _row_document(row: ProjectRow) -> dict[str, object]:
    problems = []
    for diagnosis in row.problems:
        document = diagnosis_document(diagnosis, row.project)
        words = {name: _masked(row, str(document[name])) for name in ("message", "hint")}
        problems.append({"check": diagnosis.check, **words})
    return {
        "name": row.project.name,
        "root": row.project.root,
        "last_save": row.last_save,
        "last_copy": row.last_copy,
        "disk": row.size,
        "problems": problems,
        "gone": row.is_gone,
        "interrupted_restore": row.is_restoring,
        "error": row.error and _masked(row, row.error),
    }


def overview_lines(overview: Overview) -> Iterator[str]:
    yield from _table(overview.rows) if overview.rows else [_("No project has been saved yet.")]
    yield ""
    yield from labelled(_("Hooks:"), list(agents_hook_lines(overview.hooks)) or [_("none")])
    yield from labelled(_("Not saved:"), [style.place(root) for root in overview.unsaved])
    if step := _next_step(overview):
        yield from labelled(_("Next:"), [step])


def _table(rows: list[ProjectRow]) -> list[str]:
    cells = [[_("Project"), _("Last save"), _("Last copy"), _("Disk"), _("Problems")]]
    for row in rows:
        last_copy = ago(row.last_copy) if row.last_copy else _("never")
        problem = _problem(row) or _("none")
        place = style.place(row.project.root)
        cells.append([place, ago(row.last_save), last_copy, size(row.size), problem])
    heading, *lines = style.table(cells, right=(3,))
    painted = [
        style.warning(line) if _problem(row) else line
        for row, line in zip(rows, lines, strict=True)
    ]
    return [style.bold(heading), *painted]


def _problem(row: ProjectRow) -> str | None:
    if row.is_gone:
        return _("moved or deleted")
    if row.is_restoring:
        return _("a restore was interrupted")
    if row.error:
        return _("not checked: {cause}").format(cause=printable(_masked(row, row.error)))
    return _masked(row, in_brief(row.problems)) if row.problems else None


def _masked(row: ProjectRow, words: str) -> str:
    """Each project has its own private terms, so the terminal cannot mask the whole table."""
    return Masker(row.project, despite_bad_rules=True).mask_again(words)


def _next_step(overview: Overview) -> str | None:
    if any(_problem(row) for row in overview.rows if not row.is_gone):
        return _("`friendpack -C PROJECT status` says how to mend a project's problems.")
    if step := setup_step(overview.hooks, overview.unsaved):
        return step
    if not overview.rows:
        return _("`friendpack snapshot` in a project takes the first.")
    if any(row.last_copy is None for row in overview.rows):
        return _("`friendpack sync DEST --all` copies them to another disk or a remote.")
    return None
