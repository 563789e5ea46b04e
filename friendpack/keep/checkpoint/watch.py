"""Wait for changes to a project's files."""

import os
from collections.abc import Iterator
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.project.files import project_files
from friendpack.project.model import Project

_QUIET_MS, _LONGEST_MS = 1000, 15_000


def changes_of(project: Project) -> Iterator[None]:
    """Yields once at the start, and then whenever changes have come and died down."""
    from watchfiles import watch

    files = project_files(project)

    def matters(change: object, disk: str) -> bool:
        path = files.path_of(Path(disk).parent)
        if path is None:
            return False
        path = f"{path}/{os.path.basename(disk)}".lstrip("/")
        return not any(
            files.excluded(part, part != path) or part.endswith(("node_modules", "__pycache__"))
            for part in (path, *ancestors(path))
        )

    places = {root.place for root in files.roots if os.path.isdir(root.place)}
    yield
    started = False
    # The first time-out tells that the watch is in place, and what came before it is caught then.
    for changed in watch(
        *places,
        watch_filter=matters,
        step=_QUIET_MS,
        debounce=_LONGEST_MS,
        rust_timeout=_QUIET_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        if changed or not started:
            started = True
            yield
