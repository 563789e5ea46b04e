"""Read which folders the sync clients on this machine say that they sync."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from friendpack.errors import FriendpackError
from friendpack.settings.read import read_text
from friendpack.system.sync_evidence import Sign


class Claim(NamedTuple):
    provider: str
    folder: str
    sign: Sign
    said_by: str = ""
    """The variable or the file that names the folder."""


def claims(home: Path, windows_profile: Path | None) -> Iterator[Claim]:
    """Yield each folder that a client syncs. Settings that cannot be read are passed over."""
    for name in ("OneDrive", "OneDriveConsumer", "OneDriveCommercial"):
        if folder := os.environ.get(name):
            yield Claim("OneDrive", folder, Sign.VARIABLE, name)
    yield from _registry()
    for base in _settings_folders(home, windows_profile):
        for provider, name, read in _FILES:
            file = os.path.join(base, name)
            if os.path.isfile(file):
                with suppress(OSError, FriendpackError, ValueError):
                    for folder in read(Path(file)):
                        yield Claim(provider, folder, Sign.SETTINGS_FILE, file)


def _settings_folders(home: Path, windows_profile: Path | None) -> list[str]:
    usual = [".config", ".local/state", "Library/Application Support", "Library/Preferences"]
    folders = [str(home), *(os.path.join(home, name) for name in usual)]
    for profile in filter(None, (home, windows_profile)):
        folders += [os.path.join(profile, "AppData", name) for name in ("Local", "Roaming")]
    named = map(os.getenv, ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "APPDATA", "LOCALAPPDATA"))
    return [path for path in dict.fromkeys([*folders, *named]) if path and os.path.isdir(path)]


def _matches(pattern: str, file: Path) -> list[str]:
    return [match.strip() for match in re.findall(pattern, read_text(file) or "", re.MULTILINE)]


def _dropbox(file: Path) -> list[str]:
    import json

    accounts = json.loads(read_text(file) or "{}")
    if not isinstance(accounts, dict):
        return []
    paths = []
    for account in accounts.values():
        if isinstance(account, dict):
            paths += [account.get("root_path"), account.get("path")]
    return [path for path in paths if isinstance(path, str)]


def _syncthing(file: Path) -> list[str]:
    from html import unescape

    # The folder without an id is the template for new ones, and its path is the home folder.
    return list(map(unescape, _matches(r'<folder (?=[^>]*\bid="[^"])[^>]*\bpath="([^"]+)"', file)))


def _nextcloud(file: Path) -> list[str]:
    def character(match: re.Match[str]) -> str:
        return chr(int(match[1], 16))

    # Qt quotes some values, and writes what is not ASCII as \x30c7.
    paths = _matches(r"^\S*\\localPath=(.+)$", file)
    return [re.sub(r"\\x([0-9a-f]{2,4})", character, path.strip('"')) for path in paths]


def _first_line(file: Path) -> list[str]:
    return _matches(r"\A.+", file)


def _onedrive_for_linux(file: Path) -> list[str]:
    return _matches(r'^sync_dir\s*=\s*"(.+)"', file) or ["~/OneDrive"]


def _query(file: Path, statement: str) -> list[str]:
    import sqlite3

    read_only = f"{file.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(read_only, timeout=0.1, uri=True)) as database:
            return [path for (path,) in database.execute(statement) if isinstance(path, str)]
    except sqlite3.Error:
        return []


def _google_drive(file: Path) -> list[str]:
    return _query(file, "SELECT last_seen_absolute_path FROM roots")


def _seafile(file: Path) -> list[str]:
    statement = "SELECT value FROM RepoProperty WHERE key = 'worktree'"
    return [path for data in _first_line(file) for path in _query(Path(data, "repo.db"), statement)]


_FILES: list[tuple[str, str, Callable[[Path], list[str]]]] = [
    ("Dropbox", ".dropbox/info.json", _dropbox),
    ("Dropbox", "Dropbox/info.json", _dropbox),
    ("OneDrive", "onedrive/config", _onedrive_for_linux),
    ("Google Drive", "Google/DriveFS/root_preference_sqlite.db", _google_drive),
    ("Box", "Box/Box/data/shell/sync_root_folder.txt", _first_line),
    ("Box", "Box Sync/sync_root_folder.txt", _first_line),
    ("Nextcloud/ownCloud", "Nextcloud/nextcloud.cfg", _nextcloud),
    ("Nextcloud/ownCloud", "ownCloud/owncloud.cfg", _nextcloud),
    ("Syncthing", "syncthing/config.xml", _syncthing),
    ("Syncthing", "Syncthing/config.xml", _syncthing),
    ("Seafile", ".ccnet/seafile.ini", _seafile),
    ("Seafile", "ccnet/seafile.ini", _seafile),
]


def _registry() -> list[Claim]:
    """Windows lists there every folder that a client has registered for syncing."""
    registered: list[Claim] = []
    if sys.platform == "win32":
        import winreg

        path = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Explorer\SyncRootManager"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as manager:
            for index in range(winreg.QueryInfoKey(manager)[0]):
                name = winreg.EnumKey(manager, index)
                with suppress(OSError), winreg.OpenKey(manager, name + r"\UserSyncRoots") as roots:
                    for number in range(winreg.QueryInfoKey(roots)[1]):
                        folder = str(winreg.EnumValue(roots, number)[1])
                        registered.append(Claim(name.partition("!")[0], folder, Sign.REGISTRY))
    return registered
