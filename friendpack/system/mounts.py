"""Find the mount that a path is on, and tell whether it is on another machine."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from friendpack.language import N_

NETWORK_DRIVE = "network-drive"
"""The type of a mount that Windows calls remote."""

_NETWORK = {
    *["nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "ceph", "glusterfs", "lustre"],
    *["davfs", "webdav", "sshfs", "rclone", "s3fs", "gcsfuse", "gvfsd-fuse", "curlftpfs"],
    NETWORK_DRIVE,
}
_CLIENTS = {"onedriver": "OneDrive", "google-drive-ocamlfuse": "Google Drive"}
_VIRTUAL_MACHINE = {"vboxsf", "vmhgfs-fuse", "prl_fs"}
_DRIVE_REMOTE = 4
MOUNT_TABLE = Path("/proc/self/mountinfo")


class NetworkMount(NamedTuple):
    name: str
    """What stands for its provider, in JSON too."""
    certain: bool


class Mount(NamedTuple):
    point: Path
    type: str
    windows: str | None = None
    """Under WSL, the Windows path that is mounted here."""

    @property
    def windows_top(self) -> Path | None:
        return self.point if self.windows else None

    @property
    def remote(self) -> NetworkMount | None:
        kind = self.type.removeprefix("fuse.")
        if kind in _CLIENTS:
            return NetworkMount(_CLIENTS[kind], certain=True)
        if kind in _NETWORK or (self.windows or "").startswith(("\\\\", "//", "UNC\\")):
            return NetworkMount(N_("a network mount"), certain=True)
        if kind in _VIRTUAL_MACHINE:
            return NetworkMount(N_("a virtual machine's share"), certain=False)
        return None


def mount_of(path: Path, table: Path) -> Mount | None:
    """Find the innermost mount that holds `path`. Of two at one point, the later one counts."""
    holding = [mount for mount in _mounts(path, table) if path.is_relative_to(mount.point)]
    return max(reversed(holding), key=lambda mount: len(mount.point.parts), default=None)


def windows_profile(path: Path, mount: Mount | None) -> Path | None:
    """Under WSL, find the Windows home folder that `path` is in."""
    if mount is None or mount.windows is None:
        return None
    for folder in (path, *path.parents):
        if folder.is_relative_to(mount.point):
            parts = PureWindowsPath(mount.windows + "\\", folder.relative_to(mount.point)).parts
            if len(parts) == 3 and parts[1].lower() == "users":
                return folder
    return None


def local_path(written: str, mount: Mount | None) -> Path:
    """Read a path from a sync client's settings. Under WSL, map a Windows one to the mount."""
    if mount and mount.windows:
        top = PureWindowsPath(mount.windows + "\\")
        if PureWindowsPath(written).is_relative_to(top):
            return mount.point.joinpath(*PureWindowsPath(written).relative_to(top).parts)
    return Path(os.path.expanduser(written))


def _mounts(path: Path, table: Path) -> Iterator[Mount]:
    if sys.platform == "win32":
        import ctypes

        if ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE:
            yield Mount(Path(path.anchor), NETWORK_DRIVE)
    elif sys.platform == "darwin" and not table.exists():
        import subprocess

        listed = os.fsdecode(subprocess.run(["/sbin/mount"], capture_output=True).stdout)
        for point, kind in re.findall(r"^.+? on (/.*) \((\w+)", listed, re.MULTILINE):
            yield Mount(Path(point), kind)
    elif os.access(table, os.R_OK):
        yield from filter(None, map(_parse, os.fsdecode(table.read_bytes()).split("\n")))


def _parse(line: str) -> Mount | None:
    """Read a line of mountinfo, as proc(5) gives it."""
    before, _, after = line.partition(" - ")
    own, general = before.split(" "), after.split(" ", 2)
    if len(own) < 5 or len(general) < 3:
        return None
    kind, source, options = map(_unescape, general)
    windows = None
    if kind == "drvfs" or "aname=drvfs" in options:
        named = re.search(r"path=([^;,]+)", options)
        windows = (named[1] if named else source).rstrip("\\")
    return Mount(Path(_unescape(own[4])), kind, windows)


def _unescape(field: str) -> str:
    return re.sub(r"\\(040|011|012|134)", lambda match: chr(int(match[1], 8)), field)
