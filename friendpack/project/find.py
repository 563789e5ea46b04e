"""Find the project that a path belongs to, with its settings and its level."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Skip, ancestors
from friendpack.errors import FriendpackError
from friendpack.project.model import LevelOrigin, LevelSource, Project
from friendpack.project.moved import reattach
from friendpack.project.owner import Owners, is_git_root, main_tree, upwards
from friendpack.settings.read import (
    Level,
    Table,
    auto_sync_for,
    combine,
    read_root,
    settings_file,
    strictest,
    user_folder,
    user_tables,
)
from friendpack.store.places import store_for
from friendpack.store.store import Store


def find_project(start: Path | str = ".", *, user_wide: bool = False) -> Project:
    """Find the project that holds `start`, or the user-wide context in `~/.friend/`."""
    folder = Path(start).resolve(strict=True)
    if not folder.is_dir():
        folder = folder.parent
    owners = Owners()
    global_root = user_folder().resolve()
    if user_wide or folder == Path.home().resolve() or folder.is_relative_to(global_root):
        return replace(project_at(global_root, owners), start=folder)
    root = owners.root_of(folder)
    former = None
    if not store_for(root, combine(*user_tables(owners.user, root))).has_moments():
        # A busy or read-only store must not stop an audit; the next command tries again.
        with suppress(OSError, FriendpackError):
            former = reattach(upwards(folder), owners.user)
    if former:
        owners = Owners()  # The first one has listed the store as it was before the move.
        root = owners.root_of(folder)
    return replace(project_at(root, owners), start=folder, moved_from=former)


def find_project_to_mend(start: Path) -> Project:
    """Find the project even if its settings are broken. The store remembers its level."""
    try:
        return find_project(start)
    except FriendpackError:
        owners = Owners()
        return replace(_load(owners.root_of(start), owners.user, None, {}), start=start)


def project_at(root: Path, owners: Owners | None = None) -> Project:
    """Load the project whose root is this very folder, which need not exist."""
    root = Path(os.path.realpath(root))
    owners = owners or Owners()
    if root == user_folder().resolve():
        return replace(_load(root, owners.user, None, {}), is_global=True)
    above = owners.above(root.parent) if root.parent != root else None
    parent = project_at(above, owners) if above else None
    main_root = main_tree(root)
    main = None
    if main_root and not main_root.is_relative_to(root) and not main_tree(main_root):
        main = project_at(main_root, owners)
    return _load(root, owners.user, parent, read_root(settings_file(root)), main)


def nested_roots(project: Project, paths: Iterable[str]) -> list[str]:
    """Find the nested projects that hold any of these paths, the outermost folder first."""
    return [] if project.is_global else Owners().below(project.root, paths)


def nested_folders(project: Project, paths: Collection[str]) -> dict[str, str]:
    """Give the folder of the nested project that each path is in, or by its `.friend/` was in."""
    roots = set(nested_roots(project, paths))
    folder_of = {}
    for path in paths:
        folder, marker, _ = path.partition(f"/{CONTEXT_FOLDER}/")
        if not marker:
            folder = next((ancestor for ancestor in ancestors(path) if ancestor in roots), "")
        if folder:
            folder_of[path] = folder
    return folder_of


def nested_projects(project: Project, paths: Iterable[str]) -> dict[str, Project]:
    return {folder: project_at(project.root / folder) for folder in nested_roots(project, paths)}


def level_with_nested(project: Project, paths: Iterable[str]) -> Level:
    """Return the level of an archive that holds these paths."""
    nested = nested_projects(project, paths).values()
    return strictest(project.level, *(inner.level for inner in nested))


def level_of_listing(project: Project, items: Sequence[Entry | Skip]) -> Level:
    """Do as `level_with_nested` does, and sooner, for all that a walk of the project has found."""
    roots = [] if project.is_global else Owners().below_listed(project.root, items)
    return strictest(project.level, *(project_at(project.root / root).level for root in roots))


def is_declared(project: Project) -> bool:
    """A folder that is a project only for want of a better root is not declared."""
    return is_git_root(project.root) or Owners().is_root(project.root)


def remember_level(project: Project, level: Level) -> None:
    """Have the store hold a level for a project, if it is stricter than the one it has."""
    if strictest(level, project.level) is not project.level:
        _remember(project.store, project.root, level)


def _load(
    root: Path, user: Table, parent: Project | None, declared: Table, main: Project | None = None
) -> Project:
    """`main` is the project that this one is a linked work tree of."""
    general, own = user_tables(user, root)
    store = store_for(root, combine(general, own))
    other_roots = [Path(former) for former in store.record().former_roots]
    if main:
        other_roots.append(main.root)
    # What the user's file says under another of its paths holds until it is written anew.
    for other_root in other_roots:
        own = own or user_tables(user, other_root)[1]
    settings = combine(general, own, declared)
    remembered = _remembered(store)

    claims: list[tuple[Level, LevelOrigin]] = []
    if "level" in declared:
        claims.append((Level(declared["level"]), LevelOrigin(LevelSource.PROJECT_FILE)))
        if remembered != declared["level"]:
            _remember(store, root, Level(declared["level"]))
    elif "level" in own:
        claims.append((Level(own["level"]), LevelOrigin(LevelSource.USER_FILE)))
    else:
        if remembered:
            claims.append((remembered, LevelOrigin(LevelSource.STORE)))
        if parent:
            claims.append((parent.level, LevelOrigin(LevelSource.PARENT, parent.name)))
        elif "level" in general:
            claims.append((Level(general["level"]), LevelOrigin(LevelSource.USER_FILE)))
    if main:
        claims.append((main.level, LevelOrigin(LevelSource.MAIN_TREE, main.name)))
    level, origin = _strictest_claim(claims)
    auto_sync = auto_sync_for(user, [root, *other_roots])
    return Project(root, level, origin, settings, store, parent, auto_sync=auto_sync)


def _strictest_claim(claims: list[tuple[Level, LevelOrigin]]) -> tuple[Level, LevelOrigin]:
    """Among equal levels the first wins."""
    if not claims:
        return Level.PRIVATE, LevelOrigin(LevelSource.DEFAULT)
    levels = [level for level, _ in claims]
    return claims[levels.index(strictest(*levels))]


def _remembered(store: Store) -> Level | None:
    """If the record is lost, a strict level is still known from the newest snapshot."""
    record = store.record()
    if record.root or record.level or not store.has_moments():
        return record.level
    level = next((moment.level for moment in store.moments() if moment.level), None)
    if level not in (Level.CONFIDENTIAL, Level.ISOLATED):
        return None
    with suppress(OSError, FriendpackError), store.locked(wait=1):
        store.update(level=level)
    return level


def _remember(store: Store, root: Path, level: Level) -> None:
    # A busy or read-only store must not stop an audit; the next command tries again.
    with suppress(OSError, FriendpackError), store.locked(wait=1):
        store.update(root=str(root), level=level)


def declared_project(folder: Path) -> Project | None:
    """Find the project that a folder is in, if it has git, a marker or moments.

    There is none for the home folder and what lies above it.
    """
    if not folder.is_dir():
        return None
    project = find_project(folder)
    holds_home = Path.home().resolve().is_relative_to(project.root)
    is_top_of_disk = project.root == project.root.parent
    if project.is_global or holds_home or is_top_of_disk or not is_declared(project):
        return None
    return project
