"""The verb behind `setup --remove`: take friendpack off this machine, and keep what it saved."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from friendpack import atomic
from friendpack.agents.install import SettingsEdit, apply_edits, plan_removal_everywhere
from friendpack.ask import Ask, require_yes
from friendpack.bundled import cache_folder
from friendpack.errors import FriendpackError, explain
from friendpack.project.agents_projects import agents_projects
from friendpack.project.stored import stored_projects
from friendpack.settings.auto_sync import set_for_all
from friendpack.settings.read import auto_syncs, combine, read_user, user_folder, user_tables
from friendpack.share.hooks import install as git_hooks
from friendpack.share.hooks.install import HookChange
from friendpack.share.own_key import key_file
from friendpack.sources.git.repository import work_tree
from friendpack.store.places import store_homes
from friendpack.system.state import state_path

# Neither can be made again. By the first, the store and its copies know this machine's
# checkpoints. The second says which of Cursor's conversations belong to which project.
_LASTING_STATE = ("digest-key", "cursor-")


@dataclass
class Removal:
    """The plan, which carrying it out fills in."""

    edits: list[SettingsEdit]
    stops_auto_sync: bool
    stores: list[Path]
    key: Path | None
    user_folder: Path | None
    leftovers: list[Path] = field(default_factory=list)
    """The files and folders of the cache and the state that go."""
    lasting_state: Path | None = None
    """The state folder, if something in it stays."""
    git_hooks: dict[Path, list[HookChange]] = field(default_factory=dict)
    """By repository."""
    errors: dict[Path, FriendpackError] = field(default_factory=dict)
    """The repositories whose hooks may still be there."""

    @property
    def has_changes(self) -> bool:
        return bool(self.edits or self.git_hooks or self.stops_auto_sync or self.leftovers)


def uninstall(start: Path, ask: Ask[Removal], *, dry_run: bool = False) -> Removal:
    """The state goes last: it says where the hooks are, should this have to be run again."""
    removal = _plan(start)
    if dry_run:
        return removal
    if removal.has_changes:
        require_yes(ask, removal)
    apply_edits(removal.edits, remove=True)
    for repository in list(removal.git_hooks):
        try:
            git_hooks.remove(repository)
        except (FriendpackError, OSError) as error:
            del removal.git_hooks[repository]
            removal.errors[repository] = explain(error) if isinstance(error, OSError) else error
    if removal.stops_auto_sync:
        set_for_all(None)
    clear_leftovers()
    for repository in removal.errors:
        git_hooks.note_repository(repository)
    return removal


def clear_leftovers(*, only_cache: bool = False) -> None:
    folders = [cache_folder()] if only_cache else [cache_folder(), _state_folder()]
    for folder in folders:
        for path in _leftovers_in(folder):
            atomic.discard(path)
        with suppress(OSError):
            folder.rmdir()


def _plan(start: Path) -> Removal:
    user = read_user()
    key = _key()
    removal = Removal(
        edits=plan_removal_everywhere(),
        stops_auto_sync=any(not setting.off for setting in auto_syncs(user).values()),
        stores=sorted(home for home in store_homes(user) if home.is_dir()),
        key=key if key.exists() else None,
        user_folder=user_folder() if user_folder().is_dir() else None,
    )
    planned: set[Path] = set()
    for repository in _repositories(start):
        try:
            changes = git_hooks.remove(repository, dry_run=True)
        except (FriendpackError, OSError) as error:
            if repository in git_hooks.noted_repositories():
                removal.errors[repository] = explain(error) if isinstance(error, OSError) else error
            continue
        # Linked work trees share their hooks.
        if changes := [hook for hook in changes if hook.changed and hook.path not in planned]:
            removal.git_hooks[repository] = changes
            planned.update(hook.path for hook in changes)
    removal.leftovers = _leftovers_in(cache_folder()) + _leftovers_in(_state_folder())
    if any(path.name.startswith(_LASTING_STATE) for path in _listed(_state_folder())):
        removal.lasting_state = _state_folder()
    return removal


def _repositories(start: Path) -> list[Path]:
    stored = [project.root for project in stored_projects() if project.root]
    folders = [start.resolve(), *git_hooks.noted_repositories(), *stored, *agents_projects()]
    tops = (work_tree(folder) for folder in folders if os.path.isdir(folder))
    return sorted({top for top in tops if top})


def _leftovers_in(folder: Path) -> list[Path]:
    """Variables and settings can put the store or the key in these very folders."""
    homes = store_homes(read_user())
    precious = [*homes, _key().resolve(), user_folder().resolve()]
    real_folder = folder.resolve()
    leftovers = []
    for path in _listed(folder):
        may_be_a_project = real_folder in homes and path.is_dir()
        holds_precious = any(place.is_relative_to(real_folder / path.name) for place in precious)
        if not (may_be_a_project or holds_precious or path.name.startswith(_LASTING_STATE)):
            leftovers.append(path)
    return leftovers


def _listed(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []


def _key() -> Path:
    return key_file(combine(*user_tables(read_user(), user_folder())))


def _state_folder() -> Path:
    return Path(state_path("_")).parent
