"""The ways by which a project could leave besides the one audited: its routes, and sync clients."""

from pathlib import Path

from msgspec import Struct

from friendpack.errors import FriendpackError
from friendpack.review.judge import Review
from friendpack.routes.registry import carried, routes_of
from friendpack.routes.route import Carried
from friendpack.settings.read import Route
from friendpack.system.synced_folders import Synced, synced_place

_COMMITS = (Route.STAGED, Route.PUSH, Route.HISTORY)


class RouteRow(Struct, frozen=True):
    route: Route
    summary: str
    audited: bool = False
    """The verdict is about this route's files."""
    exact: bool = False
    context: tuple[str, ...] = ()
    exact_way: str | None = None
    unbuilt: str | None = None
    """What would run after the audit, and might add files."""


class Surroundings(Struct, frozen=True):
    routes: tuple[RouteRow, ...] = ()
    synced: dict[str, Synced] = {}
    """By what is synced: `project` or `store`."""


def surroundings(review: Review, *, all_routes: bool) -> Surroundings:
    """The audited routes and, with `all_routes`, each other one that the project has."""
    project = review.project
    audited = (found for found in review.routes if found.route not in _COMMITS)
    rows = {found.route: _row(found, audited=True) for found in audited}
    if all_routes and not project.is_global:
        for route in routes_of(project.root):
            rows[route] = rows.get(route) or _looked_at(project.root, route)
    places = {"project": synced_place(project.root), "store": synced_place(project.store.folder)}
    return Surroundings(tuple(rows.values()), {what: at for what, at in places.items() if at})


def _looked_at(root: Path, route: Route) -> RouteRow:
    """The verdict does not rest on this route, so its failure is only a row of the table."""
    try:
        return _row(carried(root, route), audited=False)
    except FriendpackError as error:
        cause = error.message.removeprefix("could not check, because ")
        return RouteRow(route, f"could not check: {cause}")


def _row(found: Carried, *, audited: bool) -> RouteRow:
    unbuilt = found.unbuilt and f"{found.unbuilt.reason}. {found.unbuilt.remedy}"
    context = tuple(found.context)
    return RouteRow(
        found.route, found.summary, audited, found.exact, context, found.exact_way, unbuilt
    )
