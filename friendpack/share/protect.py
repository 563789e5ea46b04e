"""Plan the exclusions that keep context off a project's routes, write them, and prove them."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from friendpack import atomic
from friendpack.ask import Ask, require_yes
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.catalogue import context_holder
from friendpack.entry import Skip, Why
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import CONTEXT_CATEGORIES, Finding
from friendpack.language import _, ngettext
from friendpack.policy.levels import Action
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.judge import review
from friendpack.routes.drafts import CannotEditError, Drafts, Edit, Obstacle, current_bytes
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
    obstacles: dict[Route, Obstacle]
    """Why a route's exclusion cannot be written."""

    @property
    def untrack(self) -> list[str] | None:
        """The command that takes the tracked context out of the index, and leaves the files."""
        holders = sorted(set(map(context_holder, self.tracked)))
        if not holders:
            return None
        command = ["git"]
        if Path.cwd() != self.root:
            command += ["-C", str(self.root)]
        if re.search(r"[*?\[:\\]", "".join(holders)):
            command.append("--literal-pathspecs")
        return [*command, "rm", "-r", "--cached", "--", *holders]


class RouteState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    UNCHECKED = "unchecked"
    PLANNED = "planned"
    """In a dry run: open, with nothing known to stand in the way of closing it."""


class RouteResult(NamedTuple):
    via: RouteTool
    leaving: Carried
    status: RouteState
    context: list[str]
    """What still ships."""
    unread: Skip | None = None
    """The first path that could not be read, which leaves the route unchecked."""
    hidden: Finding | None = None
    """The first context that only an audit finds, and no list of names shows."""
    obstacle: Obstacle | None = None
    is_tracked: bool = False
    """The route stays open because git tracks the context."""


class Outcome(NamedTuple):
    plan: Plan
    routes: list[RouteResult]
    written: bool

    @property
    def closed(self) -> bool:
        return all(route.status in (RouteState.CLOSED, RouteState.PLANNED) for route in self.routes)


def protect(project: Project, ask: Ask[Plan], *, dry_run: bool = False) -> Outcome:
    """Draft each route's exclusion, ask, write them, and check every route again."""
    if project.is_global:
        raise FriendpackError(_("the user-wide context has no routes"), _("Run it in a project."))
    plan = _plan(project.root)
    if dry_run or not plan.edits:
        results = [
            _result(project, plan, via, leaving, pending=bool(plan.edits))
            for via, leaving in plan.before.items()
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
            obstacles[via.route] = error.obstacle
        except CannotCheckError:
            continue
    return Plan(root, before, list(drafts.edits.values()), tracked, obstacles)


def _apply(project: Project, plan: Plan) -> Outcome:
    """Write the edits and list every route again. If that shows any harm, all is put back."""
    with ExitStack() as undo:
        for edit in plan.edits:
            if not _holds(edit.path, edit.before):
                message = _("{path} changed after the plan was made; nothing was written")
                raise FriendpackError(
                    message.format(path=edit.path), _("Run `friendpack protect` again.")
                )
            undo.callback(_put_back, edit)
            atomic.write(edit.path, edit.after, mode=0o666)
        after = _survey(plan.root, list(plan.before))
        for via in after:
            _refuse_harm(plan, via, after[via])
        undo.pop_all()
    results = [
        _result(project, plan, via, leaving, pending=False) for via, leaving in after.items()
    ]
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
    """Say how a route stands. `pending` is whether the plan's edits are still to be written."""
    result = RouteResult(via, leaving, RouteState.OPEN, leaving.context)
    if unread := _first_unread(leaving):
        return result._replace(status=RouteState.UNCHECKED, unread=unread)
    if not result.context:
        if hidden := _still_found(project, leaving):
            paths = sorted({finding.path for finding in hidden})
            return result._replace(context=paths, hidden=hidden[0])
        return result._replace(status=RouteState.CLOSED)
    if via.route in plan.obstacles:
        return result._replace(obstacle=plan.obstacles[via.route])
    if via.route is Route.GIT and plan.tracked:
        return result._replace(is_tracked=True)
    return result._replace(status=RouteState.PLANNED) if pending else result


def _first_unread(leaving: Carried) -> Skip | None:
    skips = leaving.source.skips if isinstance(leaving.source, Shipment) else []
    return next((skip for skip in skips if skip.why is Why.UNREAD), None)


def _still_found(project: Project, leaving: Carried) -> list[Finding]:
    """Audit as `guard` does, which also knows context by its content, in archives and commits."""
    sources = [leaving.source]
    if leaving.route is Route.GIT and push_remote(project.root):
        sources.append(Outgoing(project.root))
    verdict = review(project, Chain(sources), Audience.PUBLISH).verdict
    standing = verdict.findings(Action.BLOCK) + verdict.findings(Action.WARN)
    return [finding for finding in standing if finding.category in CONTEXT_CATEGORIES]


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
        lambda path, is_dir: Reason.GIT_HISTORY if path.endswith(".git") else None,
        follow_context=True,
    )
    return context_among(item.path for item in tree if (root / item.path).is_file())


def _refuse_harm(plan: Plan, via: RouteTool, after: Carried) -> None:
    """Raise if the edits broke a route, or made it ship a file that it did not ship before."""
    before = plan.before[via]
    if before.problem:
        return
    hint = _("Nothing was changed. docs/routes.md gives each route's exclusion to add by hand.")
    if after.problem:
        message = _("with the exclusions, {tool} broke: {problem}")
        raise RefusedError(message.format(tool=via.name, problem=after.problem), hint)
    edited = {edit.path for edit in plan.edits}
    added = set(after.paths) - set(before.paths)
    new = sorted(path for path in added if plan.root / path not in edited)
    if not new:
        return
    others = len(new) - 1
    if others:
        message = ngettext(
            "the exclusions would make {tool} ship {path} and {count:,} other file",
            "the exclusions would make {tool} ship {path} and {count:,} other files",
            others,
        )
    else:
        message = _("the exclusions would make {tool} ship {path}")
    raise RefusedError(message.format(tool=via.name, path=new[0], count=others), hint)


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
