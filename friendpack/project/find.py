"""Find the project that a path belongs to, with its settings and its level."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import ancestors
from friendpack.errors import FriendpackError
from friendpack.project.model import Project
from friendpack.project.moved import reattach
from friendpack.project.owner import Owners, is_git_root, main_tree, upwards
from friendpack.settings.read import (
    FILE_NAME,
    Level,
    Table,
    combine,
    read_root,
    settings_file,
    strictest,
    user_folder,
    user_tables,
)
from friendpack.store.places import store_for
from friendpack.store.store import Store

_USER_FILE = "~/.friend/friendpack.toml"


def find_project(start: Path | str = ".", *, user_wide: bool = False) -> Project:
    """The project that holds `start`, or the user-wide context in `~/.friend/`."""
    folder = Path(start).resolve(strict=True)
    if not folder.is_dir():
        folder = folder.parent
    owners, shared = Owners(), user_folder().resolve()
    if user_wide or folder == Path.home().resolve() or folder.is_relative_to(shared):
        return replace(project_at(shared, owners), start=folder)
    root, former = owners.root_of(folder), None
    if not store_for(root, combine(*user_tables(owners.user, root))).has_moments():
        # A busy or read-only store must not stop an audit; the next command tries again.
        with suppress(OSError, FriendpackError):
            former = reattach(upwards(folder), owners.user)
    if former:
        root = (owners := Owners()).root_of(folder)
    return replace(project_at(root, owners), start=folder, moved_from=former)


def find_project_to_mend(start: Path) -> Project:
    """The project, without the root's settings if those are broken. Its level is remembered."""
    try:
        return find_project(start)
    except FriendpackError:
        owners = Owners()
        return replace(_load(owners.root_of(start), owners.user, None, {}), start=start)


def project_at(root: Path, owners: Owners | None = None) -> Project:
    """The project whose root is this very folder, which need not exist."""
    root, owners = Path(os.path.realpath(root)), owners or Owners()
    if root == user_folder().resolve():
        return replace(_load(root, owners.user, None, {}), is_global=True)
    above = owners.above(root.parent) if root.parent != root else None
    parent = project_at(above, owners) if above else None
    main = main_tree(root)
    is_usable = main and not main.is_relative_to(root) and not main_tree(main)
    original = project_at(main, owners) if main and is_usable else None
    return _load(root, owners.user, parent, read_root(settings_file(root)), original)


def nested_roots(project: Project, paths: Iterable[str]) -> list[str]:
    """The folders of the projects inside this one that hold any of these paths, outermost first."""
    return [] if project.is_global else Owners().below(project.root, paths)


def nested_folders(project: Project, paths: Collection[str]) -> dict[str, str]:
    """For each path that is, or by its `.friend/` was, in a nested project: its folder."""
    roots = set(nested_roots(project, paths))
    found = {}
    for path in paths:
        folder, marker, _ = path.partition(f"/{CONTEXT_FOLDER}/")
        if inner := folder if marker else next((up for up in ancestors(path) if up in roots), None):
            found[path] = inner
    return found


def nested_projects(project: Project, paths: Iterable[str]) -> dict[str, Project]:
    return {folder: project_at(project.root / folder) for folder in nested_roots(project, paths)}


def level_with_nested(project: Project, paths: Iterable[str]) -> Level:
    """The level of an archive that holds these paths."""
    nested = nested_projects(project, paths).values()
    return strictest(project.level, *(inner.level for inner in nested))


def is_declared(project: Project) -> bool:
    """False for a folder that is a project only for want of a better root."""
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
    # What the user's file says under another of its paths holds until it is written anew.
    for other in [*map(Path, store.record().former_roots), *([main.root] if main else [])]:
        own = own or user_tables(user, other)[1]
    merged = combine(general, own, declared)
    remembered = _remembered(store)

    candidates = []
    if "level" in declared:
        candidates = [(Level(declared["level"]), FILE_NAME)]
        if remembered != declared["level"]:
            _remember(store, root, Level(declared["level"]))
    elif "level" in own:
        candidates = [(Level(own["level"]), _USER_FILE)]
    else:
        if remembered:
            candidates.append((remembered, f"remembered by the store; no {FILE_NAME} declares it"))
        if parent:
            candidates.append((parent.level, f"inherited from {parent.name}"))
        elif "level" in general:
            candidates.append((Level(general["level"]), _USER_FILE))
    if main:
        candidates.append((main.level, f"that of its main tree, {main.name}"))
    level = strictest(*(level for level, _ in candidates)) if candidates else Level.PRIVATE
    origin = next((origin for one, origin in candidates if one is level), "the default")
    return Project(root, level, origin, merged, store, parent)


def _remembered(store: Store) -> Level | None:
    """If the record is lost, a strict level is still known from the newest snapshot."""
    record = store.record()
    if record.root or record.level or not store.has_moments():
        return record.level
    level = next((one.level for one in store.moments() if one.level), None)
    if level not in (Level.CONFIDENTIAL, Level.ISOLATED):
        return None
    with suppress(OSError, FriendpackError), store.locked(wait=1):
        store.update(level=level)
    return level


def _remember(store: Store, root: Path, level: Level) -> None:
    # A busy or read-only store must not stop an audit; the next command tries again.
    with suppress(OSError, FriendpackError), store.locked(wait=1):
        store.update(root=str(root), level=level)


def agents_project(folder: Path) -> Project | None:
    """None for the home folder, what lies above it, and a folder that is no project."""
    if not folder.is_dir():
        return None
    project = find_project(folder)
    is_above = (
        Path.home().resolve().is_relative_to(project.root) or project.root == project.root.parent
    )
    return None if project.is_global or is_above or not is_declared(project) else project
