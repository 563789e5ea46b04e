"""Find the projects that agents have worked in, from the agents' own records."""

import os
from contextlib import suppress
from pathlib import Path

from friendpack.agents.layout import Place, layout_of
from friendpack.agents.profiles import current_profile
from friendpack.agents.registry import AGENTS
from friendpack.errors import FriendpackError
from friendpack.project.owner import Owners, is_git_root
from friendpack.settings.read import combine, user_folder, user_tables
from friendpack.store.places import all_stores, store_for
from friendpack.system.left_alone import is_left_alone


def agents_projects() -> list[Path]:
    """List the roots that still exist, and that a hook would save if an agent worked there now."""
    owners = Owners()
    roots = set()
    former = _former_roots(owners)
    for folder in _working_folders():
        if any(folder.is_relative_to(root) for root in former):
            continue
        with suppress(OSError):
            roots.add(owners.root_of(folder))
    return sorted(root for root in roots if _would_be_saved(root, owners))


def unsaved_projects() -> list[Path]:
    """List those of `agents_projects` of which the store has no moment."""
    user = Owners().user
    return [
        root
        for root in agents_projects()
        if not store_for(root, combine(*user_tables(user, root))).has_moments()
    ]


def _former_roots(owners: Owners) -> set[str]:
    """A restored conversation still names the folder that it was held in, as on an old disk."""
    named: set[str] = set()
    current = set()
    for store in all_stores(owners.user):
        with suppress(FriendpackError, OSError):
            record = store.record()
            named.update(record.agent_roots)
            current.add(record.root)
    return {os.path.realpath(root) for root in named - current}


def _is_a_home_folder(root: Path) -> bool:
    """Another one, as on an old disk, would be taken for a project by its `.friend/`."""
    return any((root / name).is_dir() for name in (".claude/projects", ".codex/sessions", ".ssh"))


def _working_folders() -> set[Path]:
    home = Place(os.path.realpath(Path.home()))
    named: set[str] = set()
    for agent in AGENTS.values():
        with suppress(OSError):
            named.update(layout_of(home, current_profile(agent)).working_folders())
    existing = (folder for folder in named if os.path.isabs(folder) and os.path.isdir(folder))
    return {Path(os.path.realpath(folder)) for folder in existing}


def _would_be_saved(root: Path, owners: Owners) -> bool:
    holds_home = Path.home().resolve().is_relative_to(root)
    if holds_home or root == root.parent or root.is_relative_to(user_folder().resolve()):
        return False
    if _is_a_home_folder(root):
        return False
    return is_git_root(root) or owners.is_root(root) or not is_left_alone(str(root))
