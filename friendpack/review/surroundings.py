"""The ways by which a project could leave besides the one audited: its routes, and sync clients."""

from pathlib import Path

from msgspec import Struct

from friendpack.errors import FriendpackError
from friendpack.review.judge import Review
from friendpack.routes.registry import carried, routes_of
from friendpack.routes.route import Carried
from friendpack.settings.read import Route
from friendpack.system.sync_evidence import Synced
from friendpack.system.synced_folders import synced_place

_COMMITS = (Route.STAGED, Route.PUSH, Route.HISTORY)


class RouteRow(Struct, frozen=True):
    carried: Carried
    audited: bool
    """The verdict is about this route's files."""


class FailedRoute(Struct, frozen=True):
    """A route that could not be listed. The verdict does not rest on it, so it stops nothing."""

    route: Route
    error: FriendpackError


class Surroundings(Struct, frozen=True):
    routes: tuple[RouteRow | FailedRoute, ...] = ()
    synced: dict[str, Synced] = {}
    """The keys say what is synced: `project` or `store`."""


def surroundings(review: Review, via: Route | None) -> Surroundings:
    """List the audited routes. For a whole project that `via` does not narrow, list them all."""
    project = review.project
    rows: dict[Route, RouteRow | FailedRoute] = {
        audited.route: RouteRow(audited, audited=True)
        for audited in review.routes
        if audited.route not in _COMMITS
    }
    is_whole_project = review.base == project.root and not project.is_global
    if is_whole_project and via in (None, Route.FOLDER):
        for route in routes_of(project.root):
            if route not in rows:
                rows[route] = _unaudited(project.root, route)
    places = {"project": synced_place(project.root), "store": synced_place(project.store.folder)}
    synced = {what: place for what, place in places.items() if place}
    return Surroundings(tuple(rows.values()), synced)


def _unaudited(root: Path, route: Route) -> RouteRow | FailedRoute:
    try:
        return RouteRow(carried(root, route), audited=False)
    except FriendpackError as error:
        return FailedRoute(route, error)
