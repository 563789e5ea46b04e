"""Show what `protect` would write, and how each route stands afterwards."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from friendpack.context.catalogue import context_holder
from friendpack.language import N_, _, all_of, ngettext
from friendpack.report import style
from friendpack.report.reasons import reason_text
from friendpack.report.routes import exact_way_text, route_summary, unbuilt_text
from friendpack.report.synced import evidence_text, exclusion_text, synced_document
from friendpack.routes.drafts import Addition, Hindrance, Obstacle
from friendpack.routes.route import Carried
from friendpack.share.protect import Outcome, Plan, RouteResult, RouteState
from friendpack.system import shell
from friendpack.system.sync_evidence import Synced
from friendpack.text import printable

_MOST_LINES = 20
_COLOURS = {
    RouteState.CLOSED: style.good,
    RouteState.OPEN: style.bad,
    RouteState.UNCHECKED: style.warning,
}
_HINDRANCES = {
    Hindrance.TOML_LAYOUT: N_("add {items} to `{key}` in {file} by hand."),
    Hindrance.NOT_A_LIST: N_("`{key}` in {file} is not a list of paths."),
    Hindrance.UTF_16: N_("{file} is UTF-16, which the tool cannot read; save it as UTF-8."),
    Hindrance.NOT_PLAIN: N_("{file} is not a plain file; add the exclusion by hand."),
}


def render_plan(plan: Plan) -> Iterator[str]:
    for edit in plan.edits:
        name = style.bold(printable(_shown(plan, edit.path)))
        yield name + style.dim(" " + _("(new)")) if edit.before is None else name
        for addition in edit.added[:_MOST_LINES]:
            yield style.good(f"  + {printable(_addition_text(addition))}")
        more = len(edit.added) - _MOST_LINES
        if more > 0:
            yield style.dim("  " + _("and {count:,} more; --json lists them").format(count=more))
    if plan.edits:
        yield ""


def question(plan: Plan) -> str:
    count = len(plan.edits)
    return ngettext("Write {count:,} file?", "Write {count:,} files?", count).format(count=count)


def render_result(outcome: Outcome, synced: Synced | None) -> Iterator[str]:
    yield _heading(outcome)
    yield from _route_lines(outcome.routes)
    if command := outcome.plan.untrack:
        yield ""
        yield from _tracked_lines(len(outcome.plan.tracked), command)
    if synced:
        yield ""
        yield from _synced_lines(synced)


def document(outcome: Outcome, synced: Synced | None) -> dict[str, object]:
    plan = outcome.plan
    edits = [
        {
            "path": _shown(plan, edit.path),
            "created": edit.before is None,
            "added": [_addition_text(addition) for addition in edit.added],
        }
        for edit in plan.edits
    ]
    return {
        "root": plan.root,
        "edits": edits,
        "written": outcome.written,
        "routes": [_route_document(result) for result in outcome.routes],
        "tracked": plan.tracked,
        "untrack": plan.untrack,
        "synced": synced_document(synced) if synced else None,
    }


def _route_document(result: RouteResult) -> dict[str, object]:
    return {
        "route": result.via.route,
        "tool": result.via.tool,
        "status": result.status,
        "summary": _summary(result),
        "exact": result.leaving.exact,
        "context": result.context,
        "remedy": _remedy(result),
    }


def _heading(outcome: Outcome) -> str:
    count = len(outcome.plan.edits)
    if not outcome.routes:
        return _("Nothing to do: this project has no git, npm, Python, cargo or Docker route.")
    if outcome.written:
        return ngettext(
            "Wrote {count:,} file, and checked each route again:",
            "Wrote {count:,} files, and checked each route again:",
            count,
        ).format(count=count)
    if count:
        return ngettext(
            "Would write {count:,} file. As things stand:",
            "Would write {count:,} files. As things stand:",
            count,
        ).format(count=count)
    return _("Nothing to change.") if outcome.closed else _("Nothing more can be written.")


def _route_lines(results: list[RouteResult]) -> Iterator[str]:
    labels = [f"{result.via.name}:" for result in results]
    width = max(map(len, labels), default=0)
    for label, result in zip(labels, results, strict=True):
        paint = _COLOURS.get(result.status, str)
        yield f"  {label:{width}}  {paint(printable(_summary(result)))}"
        if remedy := _remedy(result):
            yield f"  {'':{width}}  {printable(remedy)}"


def _summary(result: RouteResult) -> str:
    if result.unread and not result.leaving.problem:
        return _("could not check {path}: {reason}").format(
            path=result.unread.path, reason=reason_text(result.unread)
        )
    if finding := result.hidden:
        if finding.inner:
            template = _("ships {title} in {path} ({inner})")
        else:
            template = _("ships {title} in {path}")
        return template.format(title=_(finding.title), path=finding.path, inner=finding.inner)
    return route_summary(result.leaving)


def _remedy(result: RouteResult) -> str | None:
    if result.status is RouteState.UNCHECKED:
        return _("Mend that, and run `friendpack protect` again.")
    if result.status is RouteState.CLOSED:
        return _caveat(result.leaving)
    if result.status is RouteState.PLANNED:
        return None
    if result.hidden and result.hidden.committed:
        return _("Rewrite the commits that hold it.")
    if result.hidden:
        return _("Move it into .friend/, or exclude it by hand.")
    if result.obstacle:
        return _obstacle_text(result.obstacle)
    if result.is_tracked:
        return _("No ignore rule has any effect until git stops tracking the context.")
    holder = context_holder(result.context[0])
    return _("No exclusion holds here. Move {path}, or narrow that rule.").format(path=holder)


def _caveat(leaving: Carried) -> str | None:
    """Say what a list without context does not rule out."""
    if unbuilt := leaving.unbuilt:
        return _("In {path}, {reason}. {remedy}").format(
            path=unbuilt.path, reason=unbuilt_text(unbuilt), remedy=exact_way_text(unbuilt)
        )
    if ".git/HEAD" in leaving.paths:
        return _("It does send git's history: ignore `.git` too, unless the build needs it.")
    return None


def _obstacle_text(obstacle: Obstacle) -> str:
    return _(_HINDRANCES[obstacle.hindrance]).format(
        file=obstacle.path.name, key=obstacle.key, items=all_of(map(_quoted, obstacle.items))
    )


def _addition_text(addition: Addition) -> str:
    if addition.key is None:
        return addition.item
    template = _("{item} in `{key}` of [{table}]") if addition.table else _("{item} in `{key}`")
    return template.format(item=_quoted(addition.item), key=addition.key, table=addition.table)


def _tracked_lines(count: int, command: list[str]) -> Iterator[str]:
    yield ngettext(
        "Git tracks {count:,} context file. To untrack and keep on disk:",
        "Git tracks {count:,} context files. To untrack and keep on disk:",
        count,
    ).format(count=count)
    yield "  " + shell.command_line(command)
    yield ngettext(
        "History still has it, and so does any remote that you have pushed to.",
        "History still has them, and so does any remote that you have pushed to.",
        count,
    )
    yield ngettext(
        "Take a snapshot first: checking out an older commit overwrites it unasked.",
        "Take a snapshot first: checking out an older commit overwrites them unasked.",
        count,
    )


def _synced_lines(synced: Synced) -> Iterator[str]:
    if synced.certain:
        template = _("The context syncs too, by {provider}: {evidence}.")
    else:
        template = _("The context probably syncs too, by {provider}: {evidence}.")
    yield printable(template.format(provider=_(synced.provider), evidence=evidence_text(synced)))
    yield exclusion_text(synced) or _(
        "It has no exclusion; move the project to keep the context here."
    )


def _quoted(item: str) -> str:
    return json.dumps(item, ensure_ascii=False)


def _shown(plan: Plan, path: Path) -> str:
    return Path(os.path.relpath(path, plan.root)).as_posix()
