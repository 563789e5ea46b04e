"""What `git add .` would take, and the lines of .gitignore that keep context out of it."""

from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.drafts import Drafts, globs, ignore_lines, literal
from friendpack.routes.route import Carried, context_among
from friendpack.settings.read import Route
from friendpack.sources.git.index import Addable
from friendpack.sources.git.repository import Repository


def carried(root: Path) -> Carried:
    source = Addable(root)
    tracked, untracked = source.tracked(), source.untracked()
    paths = tuple(dict.fromkeys(tracked + untracked))
    why = _explanation(set(context_among(paths)), tracked)
    return Carried(Route.GIT, source, exact=True, why=why, paths=paths)


def _explanation(context: set[str], tracked: Sequence[str]) -> Explanation | None:
    if not context:
        return None
    tracked_context = context.intersection(tracked)
    if not tracked_context:
        return Explanation(Cause.GIT_NOT_IGNORED)
    if tracked_context == context:
        return Explanation(Cause.GIT_TRACKED)
    return Explanation(Cause.GIT_PARTLY_TRACKED, tracked=len(tracked_context))


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    above = _gitignore_above(root)
    if above and above.is_relative_to(Repository.around(root).top):
        prefix = literal(root.relative_to(above.parent).as_posix())
        drafts.add_lines(above, [f"/{prefix}/{pattern}" for pattern in globs(holders)])
    else:
        drafts.add_lines(root / ".gitignore", ignore_lines(holders))


def _gitignore_above(root: Path) -> Path | None:
    """Find the .gitignore that hatchling would stop reading if the root got one of its own."""
    from friendpack.routes.python import build, hatchling

    file = hatchling.nearest_gitignore(root)
    if file is None or file.parent == root or not (root / build.MANIFEST).is_file():
        return None
    return file if b"hatchling" in (root / build.MANIFEST).read_bytes() else None
