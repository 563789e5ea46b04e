"""Find the project that a path belongs to, with its settings and its level."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.project.model import (
    CONTEXT_FOLDER,
    Project,
    find_root,
    has_marker,
    is_user_wide,
    marked_root,
)
from friendpack.settings import read
from friendpack.settings.read import FILE_NAME, Level, Table, strictest
from friendpack.store.record import archive_names, locked, read_record, store_folder, update_record

_USER_FILE = "~/.friend/friendpack.toml"


def find_project(start: Path | str = ".", *, user_wide: bool = False) -> Project:
    """The project that holds `start`, or the user-wide context in `~/.friend/`."""
    folder = Path(start).resolve(strict=True)
    if not folder.is_dir():
        folder = folder.parent
    user = read.read_user()
    if user_wide or is_user_wide(folder):
        return _load(read.user_folder().resolve(), user, None, {}, is_global=True)
    return _with_parents(find_root(folder, partial(_in_store, user)), user)


def find_project_to_mend() -> Project:
    """The project, without the root's settings if those are broken. Its level is remembered."""
    try:
        return find_project()
    except FriendpackError:
        user = read.read_user()
        return _load(find_root(Path.cwd(), partial(_in_store, user)), user, None, {})


def project_at(root: Path) -> Project:
    """The project whose root is this very folder, which need not exist."""
    root = Path(os.path.realpath(root))
    if root == read.user_folder().resolve():
        return find_project(Path.home(), user_wide=True)
    return _with_parents(root, read.read_user())


def is_root(folder: Path) -> bool:
    return has_marker(folder) or _in_store(read.read_user(), folder)


def remember_level(project: Project, level: Level) -> None:
    """Have the store hold a level for a project, if it is stricter than the one it has."""
    if strictest(level, project.level) is not project.level:
        _remember(project.store, project.root, level)


def nested_projects(project: Project, paths: Iterable[str]) -> dict[str, Project]:
    """The projects inside this one, by their path in it, that the given paths are markers of."""
    if project.is_global:
        return {}
    found: dict[str, Project] = {}
    marker = f"/{CONTEXT_FOLDER}/"
    folders = {
        path.partition(marker)[0] if marker in path else path.rpartition("/")[0]
        for path in paths
        if marker in path or path.endswith((marker[:-1], f"/{FILE_NAME}"))
    }
    for folder in sorted(folders):
        if not {CONTEXT_FOLDER, ".git"} & set(folder.split("/")):
            found[folder] = project_at(project.root / folder)
    return found


def _in_store(user: Table, root: Path) -> bool:
    store = store_folder(root, read.combine(*read.user_tables(user, root)))
    return bool(archive_names(store)) or read_record(store).level is not None


def _with_parents(root: Path, user: Table) -> Project:
    above = marked_root(root.parent, partial(_in_store, user)) if root.parent != root else None
    parent = _with_parents(above, user) if above else None
    return _load(root, user, parent, read.read_root(root / FILE_NAME))


def _load(
    root: Path, user: Table, parent: Project | None, declared: Table, *, is_global: bool = False
) -> Project:
    general, own = read.user_tables(user, root)
    merged = read.combine(general, own, declared)
    store = store_folder(root, merged)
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
    level = strictest(*(level for level, _ in candidates)) if candidates else Level.PRIVATE
    origin = next((origin for one, origin in candidates if one is level), "the default")
    return Project(root, level, origin, merged, store, parent, is_global)


def _remembered(store: Path) -> Level | None:
    """If the record is lost, a strict level is still known from the newest snapshot."""
    record = read_record(store)
    if record.root or record.level or not archive_names(store):
        return record.level
    from friendpack.store.snapshots import snapshots

    level = next((one.level for one in snapshots(store) if one.level), None)
    if level not in (Level.CONFIDENTIAL, Level.ISOLATED):
        return None
    with suppress(OSError, FriendpackError), locked(store, wait=1):
        update_record(store, level=level)
    return level


def _remember(store: Path, root: Path, level: Level) -> None:
    # A busy or read-only store must not stop an audit; the next command tries again.
    with suppress(OSError, FriendpackError), locked(store, wait=1):
        update_record(store, root=str(root), level=level)
