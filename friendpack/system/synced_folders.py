"""Tell whether a path lies in a folder that is synced or shared, and by what evidence."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from friendpack.system import mounts, sync_clients
from friendpack.system.disks import true_path
from friendpack.system.mounts import MOUNT_TABLE
from friendpack.text import nfc


class Synced(Struct, frozen=True):
    provider: str
    evidence: str
    certain: bool
    """False where only a folder's name, or a marker that may be left over, says so."""
    exclusion: str | None
    """How to keep `.friend` from syncing, if the provider has a way."""
    root: str
    """The folder that is synced or mounted."""


_EXCLUSIONS = {
    "Dropbox": "Mark .friend as ignored (`attr -s com.dropbox.ignored -V 1 .friend` on Linux), or "
    "list it in rules.dropboxignore at the top of Dropbox, which holds only for new files.",
    "iCloud Drive": "Rename .friend to .friend.nosync, and make .friend a link to that.",
    "Nextcloud/ownCloud": "Add `.friend` to the client's list of ignored files.",
    "Syncthing": "Put `.friend` on the first line of .stignore at the top of the synced folder, "
    "on each device.",
    "Resilio Sync": "Add `.friend` to .sync/IgnoreList, on each peer.",
    "MEGA": "Exclude .friend in the .megaignore at the top of the synced folder.",
    "Seafile": "Add `.friend/` to seafile-ignore.txt at the top of the library.",
}

# What a client leaves at the top of the folder that it syncs, and whether that is proof.
_MARKERS = [
    ("Syncthing", ".stfolder", True),
    ("Dropbox", ".dropbox.cache", False),
    ("Resilio Sync", ".sync/IgnoreList", False),
    ("MEGA", ".megaignore", False),
    ("MEGA", ".debris", False),
]
_JOURNAL = re.compile(r"\._?sync_[0-9a-f]+\.db|\.csync_journal\.db")

_CLOUD_STORAGE = {"GoogleDrive": "Google Drive", "Nextcloud": "Nextcloud/ownCloud"}
_NAMES = {
    "OneDrive": r"OneDrive( - .+|-Personal)?",
    "Dropbox": r"Dropbox( \(.+\))?|.+ Dropbox",
    "iCloud Drive": r"iCloud ?Drive",
    "Google Drive": r"Google ?Drive|Google ドライブ|My Drive|マイドライブ",
    "Box": r"Box( Sync)?",
    "Nextcloud/ownCloud": r"Nextcloud|ownCloud",
}


def synced_place(path: Path, *, mount_table: Path = MOUNT_TABLE) -> Synced | None:
    """The best evidence that `path`, which need not exist yet, is copied off this machine."""
    path = true_path(path)
    found = list(_evidence(path, mounts.mount_of(path, mount_table)))
    return max(found, key=lambda synced: synced.certain, default=None)


def _evidence(path: Path, mount: mounts.Mount | None) -> Iterator[Synced]:
    home = true_path(Path.home())
    profile = mounts.windows_profile(path, mount)
    yield from _by_location(path, home)
    for claim in sync_clients.claims(home, profile):
        root = mounts.local_path(claim.folder, mount)
        if _holds(root, path, ignore_case=profile is not None):
            yield _synced(claim.provider, f"{claim.said_by} names {root}", True, root)
    for folder in (path, *path.parents):
        yield from _by_marker(folder, home)
        if folder.parent in (home, profile) or (mount and folder.parent == mount.windows_top):
            yield from _by_name(folder)
    if mount and (remote := mount.remote):
        evidence = f"{mount.point} is mounted as {mount.type}"
        yield _synced(remote.name, evidence, remote.certain, mount.point)


def _synced(provider: str, evidence: str, certain: bool, root: Path) -> Synced:
    return Synced(provider, evidence, certain, _EXCLUSIONS.get(provider), str(root))


def _holds(root: Path, path: Path, *, ignore_case: bool) -> bool:
    outer, inner = nfc(str(true_path(root))), nfc(str(path))
    if ignore_case:
        outer, inner = outer.lower(), inner.lower()
    return root.is_absolute() and Path(inner).is_relative_to(outer)


def _by_location(path: Path, home: Path) -> Iterator[Synced]:
    """The places where macOS keeps what is synced."""
    storage, icloud = home / "Library/CloudStorage", home / "Library/Mobile Documents"
    if storage in path.parents:
        name = path.relative_to(storage).parts[0].partition("-")[0]
        evidence = "it is in ~/Library/CloudStorage"
        root = storage / path.relative_to(storage).parts[0]
        yield _synced(_CLOUD_STORAGE.get(name, name), evidence, True, root)
    if path.is_relative_to(icloud) and not _nosync(path):
        yield _synced("iCloud Drive", "it is in ~/Library/Mobile Documents", True, icloud)
    for name in ("Desktop", "Documents"):
        twin = icloud / "com~apple~CloudDocs" / name
        if path.is_relative_to(home / name) and os.path.lexists(twin) and not _nosync(path):
            yield _synced("iCloud Drive", f"iCloud Drive has a {name} folder", False, home / name)


def _nosync(path: Path) -> bool:
    return any(part.endswith(".nosync") for part in path.parts)


def _by_marker(folder: Path, home: Path) -> Iterator[Synced]:
    for provider, name, certain in _MARKERS:
        if os.path.lexists(folder / name):
            yield _synced(provider, f"{folder} has {name}", certain, folder)
    # In a home folder, `.dropbox` holds the client's settings.
    is_home = folder == home or os.path.lexists(folder / ".dropbox/info.json")
    if os.path.lexists(folder / ".dropbox") and not is_home:
        yield _synced("Dropbox", f"{folder} has .dropbox", False, folder)
    try:
        journal = next(filter(_JOURNAL.fullmatch, os.listdir(folder)), None)
    except OSError:
        return
    if journal:
        yield _synced("Nextcloud/ownCloud", f"{folder} has {journal}", True, folder)


def _by_name(folder: Path) -> Iterator[Synced]:
    for provider, pattern in _NAMES.items():
        if re.fullmatch(pattern, folder.name):
            yield _synced(provider, f"it is in a folder named {folder.name}", False, folder)
