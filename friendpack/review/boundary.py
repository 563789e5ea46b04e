"""Snapshots inherit the project's boundary: decide whether one may be written to a place."""

from pathlib import Path

from friendpack.errors import RefusedError
from friendpack.finding import Report
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action, load_policy
from friendpack.policy.verdict import Destination, decide
from friendpack.project.model import Project
from friendpack.settings.read import Audience, Level


def require_may_keep(
    project: Project, level: Level, folder: Path, *, encrypted: bool
) -> Destination | None:
    """Raise if the level forbids the folder. Give the destination if writing there is a sync."""
    destination = destination_of(folder, project.settings, encrypted=encrypted)
    fenced = level is Level.ISOLATED and bool(project.settings.approved_destinations)
    if destination.local and not fenced:
        return None
    verdict = decide(Report(), load_policy(level), Audience.SYNC, destination)
    if blocks := verdict.findings(Action.BLOCK):
        where = f"is synced by {destination.synced}" if destination.synced else "is not approved"
        raise RefusedError(f"{folder} {where}, and {blocks[0].title}", blocks[0].remedy)
    return None if destination.local else destination
