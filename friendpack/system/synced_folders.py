"""Tell whether a path lies in a folder that is synced or shared, and by what evidence."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from friendpack.system import mounts, sync_clients
from friendpack.system.disks import true_path
from friendpack.system.mounts import MOUNT_TABLE
from friendpack.system.sync_evidence import Sign, Synced
from friendpack.text import nfc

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
    """Find the best evidence that `path`, which need not exist yet, is copied off this machine."""
    path = true_path(path)
    candidates = _evidence(path, mounts.mount_of(path, mount_table))
    return max(candidates, key=lambda evidence: evidence.certain, default=None)


def _evidence(path: Path, mount: mounts.Mount | None) -> Iterator[Synced]:
    home = true_path(Path.home())
    profile = mounts.windows_profile(path, mount)
    yield from _by_location(path, home)
    for claim in sync_clients.claims(home, profile):
        root = mounts.local_path(claim.folder, mount)
        if _holds(root, path, ignore_case=profile is not None):
            yield Synced(claim.provider, root, claim.sign, claim.said_by, certain=True)
    for folder in (path, *path.parents):
        yield from _by_marker(folder, home)
        if folder.parent in (home, profile) or (mount and folder.parent == mount.windows_top):
            yield from _by_name(folder)
    if mount and (remote := mount.remote):
        sign = Sign.NETWORK_DRIVE if mount.type == mounts.NETWORK_DRIVE else Sign.MOUNT
        yield Synced(remote.name, mount.point, sign, mount.type, remote.certain)


def _holds(root: Path, path: Path, *, ignore_case: bool) -> bool:
    outer, inner = nfc(str(true_path(root))), nfc(str(path))
    if ignore_case:
        outer, inner = outer.lower(), inner.lower()
    return root.is_absolute() and Path(inner).is_relative_to(outer)


def _by_location(path: Path, home: Path) -> Iterator[Synced]:
    """Look in the places where macOS keeps what is synced."""
    storage, icloud = home / "Library/CloudStorage", home / "Library/Mobile Documents"
    if storage in path.parents:
        root = storage / path.relative_to(storage).parts[0]
        client = root.name.partition("-")[0]
        provider = _CLOUD_STORAGE.get(client, client)
        yield Synced(provider, root, Sign.LOCATION, "~/Library/CloudStorage", certain=True)
    if any(part.endswith(".nosync") for part in path.parts):
        return
    if path.is_relative_to(icloud):
        shown = "~/Library/Mobile Documents"
        yield Synced("iCloud Drive", icloud, Sign.LOCATION, shown, certain=True)
    for name in ("Desktop", "Documents"):
        twin = icloud / "com~apple~CloudDocs" / name
        if path.is_relative_to(home / name) and os.path.lexists(twin):
            yield Synced("iCloud Drive", home / name, Sign.ICLOUD_TWIN, name, certain=False)


def _by_marker(folder: Path, home: Path) -> Iterator[Synced]:
    for provider, name, certain in _MARKERS:
        if os.path.lexists(folder / name):
            yield Synced(provider, folder, Sign.MARKER, name, certain)
    # In a home folder, `.dropbox` holds the client's settings.
    is_home = folder == home or os.path.lexists(folder / ".dropbox/info.json")
    if os.path.lexists(folder / ".dropbox") and not is_home:
        yield Synced("Dropbox", folder, Sign.MARKER, ".dropbox", certain=False)
    try:
        journal = next(filter(_JOURNAL.fullmatch, os.listdir(folder)), None)
    except OSError:
        return
    if journal:
        yield Synced("Nextcloud/ownCloud", folder, Sign.MARKER, journal, certain=True)


def _by_name(folder: Path) -> Iterator[Synced]:
    for provider, pattern in _NAMES.items():
        if re.fullmatch(pattern, folder.name):
            yield Synced(provider, folder, Sign.FOLDER_NAME, folder.name, certain=False)
