"""The routes that a project has, and what each would carry."""

import shutil
from collections.abc import Callable
from pathlib import Path

from friendpack.entry import Skip, Source, Why
from friendpack.routes.route import CannotCheckError, Carried, Shipment, context_among
from friendpack.settings.read import Route
from friendpack.sources.copied import folder_source
from friendpack.sources.git.commits import History, Outgoing
from friendpack.sources.git.index import Addable, Staged
from friendpack.sources.git.repository import work_tree

_PACKAGERS = (Route.NPM, Route.PYTHON, Route.CARGO, Route.DOCKER)
_OBJECTS: dict[Route, Callable[[Path], Source]] = {
    Route.STAGED: Staged,
    Route.PUSH: Outgoing,
    Route.HISTORY: History,
}


def routes_of(root: Path) -> list[Route]:
    """The routes by which this project's files could leave, besides the folder itself."""
    from friendpack.routes import cargo, docker
    from friendpack.routes.npm import package
    from friendpack.routes.python import build

    has = {
        Route.GIT: work_tree(root.resolve()),
        Route.NPM: package.is_package(root),
        Route.PYTHON: build.is_package(root),
        Route.CARGO: (root / cargo.MANIFEST).is_file(),
        Route.DOCKER: docker.dockerfiles(root) or (root / ".dockerignore").is_file(),
    }
    return [route for route, evidence in has.items() if evidence]


def carried(
    root: Path, route: Route, *, tool: str | None = None, dockerfile: Path | None = None
) -> Carried:
    """What `route` would take from `root`, which for Docker is the build context.

    `tool` is npm, pnpm or yarn, or docker or podman; `dockerfile` is what `-f` names.
    """
    root = root.resolve()
    if route is Route.FOLDER:
        return Carried(route, folder_source(root), exact=True)
    try:
        if route in _PACKAGERS:
            return _packaged(root, route, tool, dockerfile)
        if not shutil.which("git"):
            raise CannotCheckError("git is not installed")
    except CannotCheckError as error:
        skip = Skip(".", Why.UNREAD, f"could not check {route}: {error}")
        return Carried(route, Shipment(root, skips=[skip]), exact=False, problem=str(error))
    return _git(root) if route is Route.GIT else Carried(route, _OBJECTS[route](root), exact=True)


def _git(root: Path) -> Carried:
    source = Addable(root)
    tracked, untracked = source.tracked(), source.untracked()
    paths = tuple(dict.fromkeys(tracked + untracked))
    context = set(context_among(paths))
    why = "no ignore rule names them" if context else ""
    if held := len(context.intersection(tracked)):
        why = (
            "git tracks them"
            if held == len(context)
            else f"git tracks {held} and would add the rest"
        )
    return Carried(Route.GIT, source, exact=True, why=why, paths=paths)


def _packaged(root: Path, route: Route, tool: str | None, dockerfile: Path | None) -> Carried:
    # A git hook should not wait for these to load.
    from friendpack.routes import cargo, docker
    from friendpack.routes.npm import package
    from friendpack.routes.python import build

    if route is Route.NPM:
        return package.carried(root, tool)
    if route is Route.DOCKER:
        return docker.carried(root, tool, dockerfile)
    return build.carried(root) if route is Route.PYTHON else cargo.carried(root)
