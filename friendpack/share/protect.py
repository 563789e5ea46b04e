"""Plan the exclusions that keep context off a project's routes, write them, and prove them."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from friendpack import atomic, text
from friendpack.ask import Ask, require_yes
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.catalogue import context_holder
from friendpack.entry import Why
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import CONTEXT_CATEGORIES, Finding
from friendpack.policy.levels import Action
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.reason_words import reason_text
from friendpack.review.judge import review
from friendpack.routes.drafts import CannotEditError, Drafts, Edit, current_bytes
from friendpack.routes.npm import yarn
from friendpack.routes.registry import carried, exclude, routes_of
from friendpack.routes.route import CannotCheckError, Carried, Shipment, context_among
from friendpack.settings.read import Audience, Route
from friendpack.sources.combined import Chain
from friendpack.sources.git.commits import Outgoing, push_remote
from friendpack.sources.git.index import Addable
from friendpack.sources.tree import Tree

_ANY_CONTEXT = f"{CONTEXT_FOLDER}/ai-interaction.log"


class RouteTool(NamedTuple):
    """A route, by one of the tools that take it."""

    route: Route
    tool: str | None = None

    @property
    def name(self) -> str:
        return self.tool or self.route


@dataclass(frozen=True)
class Plan:
    root: Path
    before: dict[RouteTool, Carried]
    edits: list[Edit]
    tracked: list[str]
    """Context that git tracks, on which no ignore rule has any effect."""
    obstacles: dict[Route, str]
    """Why a route's exclusion cannot be written."""

    @property
    def untrack(self) -> list[str] | None:
        """The command that takes the tracked context out of the index, and leaves the files."""
        holders = sorted(set(map(context_holder, self.tracked)))
        elsewhere = [] if Path.cwd() == self.root else ["-C", str(self.root)]
        literal = ["--literal-pathspecs"] if re.search(r"[*?\[:\\]", "".join(holders)) else []
        command = ["git", *elsewhere, *literal, "rm", "-r", "--cached", "--", *holders]
        return command if holders else None


class RouteState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    UNCHECKED = "unchecked"
    PLANNED = "planned"
    """In a dry run: open, with nothing known to stand in the way of closing it."""


class RouteResult(Struct, frozen=True):
    route: Route
    tool: str | None
    status: RouteState
    summary: str
    exact: bool
    context: list[str]
    """What still ships."""
    remedy: str | None


class Outcome(NamedTuple):
    plan: Plan
    routes: list[RouteResult]
    written: bool

    @property
    def closed(self) -> bool:
        return all(one.status in (RouteState.CLOSED, RouteState.PLANNED) for one in self.routes)


def protect(project: Project, ask: Ask[Plan], *, dry_run: bool = False) -> Outcome:
    """Draft each route's exclusion, ask, write them, and check every route again."""
    if project.is_global:
        raise FriendpackError("the user-wide context has no routes", "Run it in a project.")
    plan = _plan(project.root)
    if dry_run or not plan.edits:
        results = [
            _result(project, plan, *pair, pending=bool(plan.edits)) for pair in plan.before.items()
        ]
        return Outcome(plan, results, written=False)
    require_yes(ask, plan)
    return _apply(project, plan)


def _plan(root: Path) -> Plan:
    before = _survey(root, list(_route_tools(root)))
    git = before.get(RouteTool(Route.GIT))
    tracked = []
    if git and not git.problem:
        tracked = sorted(set(git.context) & set(Addable(root).tracked()))
    drafts, obstacles = Drafts(), {}
    for via, leaving in before.items():
        try:
            exclude(drafts, root, via.route, _to_exclude(root, leaving))
        except CannotEditError as error:
            obstacles[via.route] = str(error)
        except CannotCheckError:
            continue
    return Plan(root, before, list(drafts.edits.values()), tracked, obstacles)


def _apply(project: Project, plan: Plan) -> Outcome:
    """Write the edits and list every route again. If that shows any harm, all is put back."""
    with ExitStack() as undo:
        for edit in plan.edits:
            if not _holds(edit.path, edit.before):
                message = f"{edit.path} changed after the plan was made; nothing was written"
                raise FriendpackError(message, "Run `friendpack protect` again.")
            undo.callback(_put_back, edit)
            atomic.write(edit.path, edit.after, mode=0o666)
        after = _survey(plan.root, list(plan.before))
        for via in after:
            _refuse_harm(plan, via, after[via])
        undo.pop_all()
    results = [_result(project, plan, *pair, pending=False) for pair in after.items()]
    return Outcome(plan, results, written=True)


def _to_exclude(root: Path, leaving: Carried) -> list[str]:
    if leaving.problem:
        # Where the tool cannot be asked, any context may be leaving.
        return _all_context(root)
    paths, folder = leaving.context, root / CONTEXT_FOLDER
    if leaving.route is Route.GIT:
        paths = sorted(set(paths) - set(Addable(root).tracked_though_ignored()))
        if CONTEXT_FOLDER in leaving.paths:
            # A link, whose target tells where the context is kept.
            paths.append(_ANY_CONTEXT)
    if folder.is_dir() and not any(folder.iterdir()):
        # No list shows whether what will be written there would ship.
        paths.append(_ANY_CONTEXT)
    return paths


def _result(
    project: Project, plan: Plan, via: RouteTool, leaving: Carried, *, pending: bool
) -> RouteResult:
    skips = leaving.source.skips if isinstance(leaving.source, Shipment) else []
    unread = next((skip for skip in skips if skip.why is Why.UNREAD), None)
    context, summary = leaving.context, leaving.summary
    status, remedy = RouteState.OPEN, None
    if unread:
        status, remedy = RouteState.UNCHECKED, "Mend that, and run `friendpack protect` again."
        if not leaving.problem:
            summary = f"could not check {unread.path}: {reason_text(unread)}"
    elif not context and (hidden := _still_found(project, leaving)):
        context = sorted({finding.path for finding in hidden})
        summary = f"ships {hidden[0].title} in {hidden[0].path}" + f" ({hidden[0].inner})" * bool(
            hidden[0].inner
        )
        remedy = (
            "Rewrite the commits that hold it."
            if hidden[0].committed
            else "Move it into .friend/, or exclude it by hand."
        )
    elif not context:
        status, remedy = RouteState.CLOSED, _caveat(leaving)
    elif via.route in plan.obstacles:
        remedy = f"{plan.obstacles[via.route]}."
    elif via.route is Route.GIT and plan.tracked:
        remedy = "No ignore rule has any effect until git stops tracking the context."
    elif pending:
        status = RouteState.PLANNED
    else:
        remedy = f"No exclusion holds here. Move {context_holder(context[0])}, or narrow that rule."
    return RouteResult(via.route, via.tool, status, summary, leaving.exact, context, remedy)


def _still_found(project: Project, leaving: Carried) -> list[Finding]:
    """The audit that `guard` makes also knows context by its content, in archives and in
    commits.
    """
    sources = [leaving.source]
    if leaving.route is Route.GIT and push_remote(project.root):
        sources.append(Outgoing(project.root))
    verdict = review(project, Chain(sources), Audience.PUBLISH).verdict
    standing = verdict.findings(Action.BLOCK) + verdict.findings(Action.WARN)
    return [finding for finding in standing if finding.category in CONTEXT_CATEGORIES]


def _caveat(leaving: Carried) -> str | None:
    """What a list without context does not rule out."""
    if unbuilt := leaving.unbuilt:
        return f"In {unbuilt.path}, {unbuilt.reason}. {unbuilt.remedy}"
    if ".git/HEAD" in leaving.paths:
        return "It does send git's history: ignore `.git` too, unless the build needs it."
    return None


def _route_tools(root: Path) -> Iterator[RouteTool]:
    for route in routes_of(root):
        yield RouteTool(route)
        if route is Route.NPM:
            yield from (RouteTool(route, tool) for tool in yarn.tools_of(root))


def _survey(root: Path, vias: list[RouteTool]) -> dict[RouteTool, Carried]:
    return {via: carried(root, via.route, tool=via.tool) for via in vias}


def _all_context(root: Path) -> list[str]:
    tree = Tree(
        root,
        lambda path, _: Reason.GIT_HISTORY if path.endswith(".git") else None,
        follow_context=True,
    )
    return context_among(found.path for found in tree if (root / found.path).is_file())


def _refuse_harm(plan: Plan, via: RouteTool, after: Carried) -> None:
    before = plan.before[via]
    edited = {edit.path for edit in plan.edits}
    new = sorted(one for one in {*after.paths} - {*before.paths} if plan.root / one not in edited)
    hint = "Nothing was changed. docs/routes.md gives each route's exclusion to add by hand."
    if before.problem:
        return
    if after.problem:
        raise RefusedError(f"with the exclusions, {via.name} broke: {after.problem}", hint)
    if new:
        others = f" and {text.count(len(new) - 1, 'other file')}" if len(new) > 1 else ""
        raise RefusedError(f"the exclusions would make {via.name} ship {new[0]}{others}", hint)


def _holds(path: Path, data: bytes | None) -> bool:
    with suppress(CannotEditError):
        return current_bytes(path) == data
    return False


def _put_back(edit: Edit) -> None:
    if not _holds(edit.path, edit.after):
        return
    if edit.before is None:
        edit.path.unlink()
    else:
        atomic.write(edit.path, edit.before)
