"""Where a project's automatic copies go."""

from friendpack.policy.destination import destination_of, remote_name
from friendpack.policy.verdict import Destination
from friendpack.project.model import Project
from friendpack.settings.read import expand


def auto_destination(project: Project) -> Destination | None:
    if project.auto_sync is None:
        return None
    return destination_of(as_typed(project.auto_sync.to), project.settings)


def as_typed(written: str) -> str:
    """Turn a destination from the user's settings into one that holds in any current folder."""
    return written if remote_name(written) else str(expand(written))
