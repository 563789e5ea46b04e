"""Stage a restore's files on the file systems on which they will be renamed into place."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from friendpack import atomic
from friendpack.entry import Kind, Progress, ancestors, tree_order
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.write_files import NEW_FOLDER_MODE, Refusals, write_files
from friendpack.system.disks import openable


@contextmanager
def staged(
    plan: RestorePlan, refusals: Refusals, progress: Progress | None
) -> Iterator[dict[str, str]]:
    """Write each file and link under a temporary name, and yield those names by path.

    A rename cannot cross file systems, so each one in the project gets a staging folder.
    """
    root = str(plan.project.root)
    paths = [
        change.path for change in plan.changes if change.after and change.after.kind is not Kind.DIR
    ]
    # A host is the existing folder in which a file system's staging folder is made.
    host_by_device = {os.stat(root).st_dev: root}
    host_by_parent = {}
    path_by_parent = {_parent(path): path for path in paths}
    for parent in sorted(path_by_parent, key=tree_order):
        folder = _nearest_existing_folder(plan, path_by_parent[parent])
        host_by_parent[parent] = host_by_device.setdefault(os.stat(folder).st_dev, folder)
    plan.project.store.update(root=root, staging=tuple(host_by_device.values()))
    with ExitStack() as stack:
        staging_by_host = {}
        for host in set(host_by_parent.values()):
            staging_by_host[host] = stack.enter_context(atomic.temporary(host))
        for staging in staging_by_host.values():
            staging.mkdir(NEW_FOLDER_MODE)
        places = {}
        for number, path in enumerate(paths):
            staging = staging_by_host[host_by_parent[_parent(path)]]
            places[path] = openable(f"{staging}/{number}")
        write_files(plan.archive, places, list(staging_by_host), refusals, progress)
        yield places


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _nearest_existing_folder(plan: RestorePlan, path: str) -> str:
    """Find the folder on disk that tells which file system `path` will be on."""
    disk = plan.files.disk
    if plan.in_home(path):
        return str(next(folder for folder in Path(disk(path)).parents if folder.is_dir()))
    parent = _parent(path)
    if plan.is_existing_folder(parent):
        return disk(parent)
    folder = disk(next(filter(plan.is_existing_folder, ancestors(parent)), ""))
    other_root = plan.files.root_of(parent)
    if other_root.name and folder == str(plan.project.root):
        return os.path.dirname(other_root.place)  # That root has to be made again.
    return folder
