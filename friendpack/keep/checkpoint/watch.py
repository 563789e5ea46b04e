"""The `checkpoint --watch` verb: save whenever a project's files have changed."""

import os
from collections.abc import Iterator
from pathlib import Path

from friendpack.archive.manifest import Occasion
from friendpack.ask import Ask
from friendpack.entry import ancestors
from friendpack.errors import FriendpackError, explain
from friendpack.keep.checkpoint.take import Checkpointed, take_checkpoint
from friendpack.project.files import project_files
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.review.gate import Warnings

_QUIET_MS, _LONGEST_MS = 1000, 15_000


def watch(project: Project, ask: Ask[Warnings]) -> Iterator[Checkpointed | FriendpackError]:
    """Yields each checkpoint that is saved, and each failure. A failure of the first is raised."""
    for number, _ in enumerate(_changes_of(project)):
        try:
            result = take_checkpoint(project_at(project.root), ask, Occasion(cause="watch"))
        except (FriendpackError, OSError) as error:
            if number == 0:
                raise
            yield explain(error) if isinstance(error, OSError) else error
        else:
            if result.saved:
                yield result


def _changes_of(project: Project) -> Iterator[None]:
    """Yields once at the start, and then whenever changes have come and died down."""
    import watchfiles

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
    for changed in watchfiles.watch(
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
