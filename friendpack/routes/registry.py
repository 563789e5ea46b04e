"""The routes that a project has, what each would carry, and how each is closed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from friendpack.context.catalogue import context_holder
from friendpack.entry import Source, failed
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.routes import git
from friendpack.routes.drafts import Drafts
from friendpack.routes.route import CannotCheckError, Carried, Shipment
from friendpack.settings.read import Route
from friendpack.sources.copied import folder_source
from friendpack.sources.git.commits import History, Outgoing
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import work_tree
from friendpack.system.programs import NotInstalledError, find_program

_OBJECTS: dict[Route, Callable[[Path], Source]] = {
    Route.STAGED: Staged,
    Route.PUSH: Outgoing,
    Route.HISTORY: History,
}


class Packager(NamedTuple):
    applies: Callable[[Path], bool]
    carried: Callable[..., Carried]
    exclude: Callable[[Drafts, Path, Sequence[str]], None]


def _packagers() -> dict[Route, Packager]:
    # A git hook should not wait for these to load.
    from friendpack.routes import cargo
    from friendpack.routes.docker import context
    from friendpack.routes.npm import package
    from friendpack.routes.python import build

    return {
        Route.NPM: Packager(package.is_package, package.carried, package.exclude),
        Route.PYTHON: Packager(build.is_package, build.carried, build.exclude),
        Route.CARGO: Packager(cargo.is_package, cargo.carried, cargo.exclude),
        Route.DOCKER: Packager(context.is_context, context.carried, context.exclude),
    }


def routes_of(root: Path) -> list[Route]:
    """List the routes by which this project's files could leave, besides the folder itself."""
    packaged = [route for route, packager in _packagers().items() if packager.applies(root)]
    return [Route.GIT, *packaged] if work_tree(root.resolve()) else packaged


def carried(
    root: Path, route: Route, *, tool: str | None = None, **options: Path | bool | None
) -> Carried:
    """Find out what `route` would take from `root`, which for Docker is the build context.

    `tool` is npm, pnpm or yarn, or docker or podman; `options` are a builder's `dockerfile`,
    `ignore_file` and `only_copied`.
    """
    root = root.resolve()
    if route is Route.FOLDER:
        return Carried(route, folder_source(root), exact=True)
    if route is Route.GIT or route in _OBJECTS:
        return _carried_by_git(root, route)
    given = {name: value for name, value in options.items() if value}
    try:
        return _packagers()[route].carried(root, tool, **given)
    except CannotCheckError as error:
        return _unchecked(root, route, error)


def _carried_by_git(root: Path, route: Route) -> Carried:
    if not find_program("git"):
        return _unchecked(root, route, NotInstalledError("git"))
    if route is Route.GIT:
        return git.carried(root)
    return Carried(route, _OBJECTS[route](root), exact=True)


def _unchecked(root: Path, route: Route, error: FriendpackError) -> Carried:
    """Stand in for a route with one unread path, so that it never counts as clean."""
    message = _("could not check {route}: {problem}").format(route=route, problem=error.message)
    skip = failed(".", FriendpackError(message, error.hint))
    return Carried(route, Shipment(root, skips=[skip]), exact=False, problem=error.message)


def exclude(drafts: Drafts, root: Path, route: Route, paths: Sequence[str]) -> None:
    """Add to `drafts` what keeps these context files off the route."""
    holders = sorted({context_holder(path) for path in paths if not path.startswith("../")})
    if holders:
        write = git.exclude if route is Route.GIT else _packagers()[route].exclude
        write(drafts, root, holders)
