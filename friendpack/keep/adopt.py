"""Find the stored project that `init --adopt` names."""

import os
from pathlib import Path

from friendpack.errors import RefusedError
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.project.stored import Stored, stored_projects
from friendpack.store.places import store_for
from friendpack.store.store import Store


def find_stored(project: Project, old: Path) -> Stored:
    """By its former root, or by its folder in the store."""
    for place in spellings_of(old):
        stores = (Store(place), store_for(place, project.settings))
        for stored in stored_projects():
            if (stored.root == place or stored.store in stores) and stored.store != project.store:
                return stored
    message = _("the store has no snapshots of another project at {path}").format(path=place)
    raise RefusedError(message, _("`friendpack list --all` shows every project in the store."))


def spellings_of(old: Path) -> list[Path]:
    """A move may have left a link in the path, so follow ever more of its links, and last all."""
    typed = Path(os.path.abspath(old.expanduser()))
    starts = [*reversed(typed.parents), typed]
    places = [Path(os.path.realpath(start), typed.relative_to(start)) for start in starts]
    return list(dict.fromkeys(places))
