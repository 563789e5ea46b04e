"""Show what `protect` would write, and how each route stands afterwards."""

import os
from collections.abc import Iterator
from pathlib import Path

from friendpack.report import style
from friendpack.share.protect import Outcome, Plan, RouteState
from friendpack.system import shell
from friendpack.system.synced_folders import Synced
from friendpack.text import count, printable

_MOST_LINES = 20
_COLOURS = {
    RouteState.CLOSED: style.good,
    RouteState.OPEN: style.bad,
    RouteState.UNCHECKED: style.warning,
}


def render_plan(plan: Plan) -> Iterator[str]:
    for edit in plan.edits:
        name = style.bold(printable(_shown(plan, edit.path)))
        yield name + (style.dim(" (new)") if edit.before is None else "")
        yield from (style.good(f"  + {printable(line)}") for line in edit.added[:_MOST_LINES])
        if len(edit.added) > _MOST_LINES:
            yield style.dim(f"  and {len(edit.added) - _MOST_LINES:,} more; --json lists them")
    if plan.edits:
        yield ""


def render_result(outcome: Outcome, synced: Synced | None) -> Iterator[str]:
    plan = outcome.plan
    files = count(len(plan.edits), "file")
    if not outcome.routes:
        yield "Nothing to do: this project has no git, npm, Python, cargo or Docker route."
    elif outcome.written:
        yield f"Wrote {files}, and checked each route again:"
    elif plan.edits:
        yield f"Would write {files}. As things stand:"
    else:
        yield "Nothing to change." if outcome.closed else "Nothing more can be written."
    names = [f"{one.tool or one.route}:" for one in outcome.routes]
    width = max(map(len, names), default=0)
    for name, one in zip(names, outcome.routes, strict=True):
        yield f"  {name:{width}}  {_COLOURS.get(one.status, str)(printable(one.summary))}"
        if one.remedy:
            yield f"  {'':{width}}  {printable(one.remedy)}"
    if plan.untrack:
        yield ""
        yield f"Git tracks {count(len(plan.tracked), 'context file')}. To untrack and keep on disk:"
        yield "  " + shell.command_line(plan.untrack)
        them = "it" if len(plan.tracked) == 1 else "them"
        yield f"History still has {them}, and so does any remote that you have pushed to."
        yield f"Take a snapshot first: checking out an older commit overwrites {them} unasked."
    if synced:
        yield ""
        probably = "" if synced.certain else "probably "
        yield printable(
            f"The context {probably}syncs too, by {synced.provider}: {synced.evidence}."
        )
        yield synced.exclusion or "It has no exclusion; move the project to keep the context here."


def document(outcome: Outcome, synced: Synced | None) -> dict[str, object]:
    plan = outcome.plan
    edits = [
        {"path": _shown(plan, edit.path), "created": edit.before is None, "added": edit.added}
        for edit in plan.edits
    ]
    return {
        "root": plan.root,
        "edits": edits,
        "written": outcome.written,
        "routes": outcome.routes,
        "tracked": plan.tracked,
        "untrack": plan.untrack,
        "synced": synced,
    }


def _shown(plan: Plan, path: Path) -> str:
    return Path(os.path.relpath(path, plan.root)).as_posix()
