"""What a disk can hold and vouch for, and the file operations that differ on Windows."""

import errno
import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from friendpack.system.mounts import MOUNT_TABLE, mount_of
from friendpack.text import nfc

WINDOWS = sys.platform == "win32"
_NO_MODES = {
    "vfat",
    "msdos",
    "exfat",
    "fuseblk",
    "ntfs",
    "cifs",
    "smb3",
    "smbfs",
    "vboxsf",
    "drvfs",
}
# These keep no time of change of their own, or do not move it for a write through a memory map.
_NO_STAMPS = {*_NO_MODES, "tmpfs", "ramfs", "9p", "webdav", "davfs"}
_JUNCTION = 0xA0000003
_AWKWARD_ON_WINDOWS = re.compile(
    r"[. ](?:\\|\Z)|\\(?:con|prn|aux|nul|com\d|lpt\d)(?:[.\\]|\Z)", re.IGNORECASE
)
_LONG_PREFIX = "\\\\?\\"
# A folder's path may have 248 characters, less than a file's 259.
_LONG = 240
_REFUSALS = {errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENAMETOOLONG, errno.EILSEQ}
_REFUSALS |= {errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EBUSY, errno.ENOENT}


class Traits(NamedTuple):
    has_stamps: bool
    """A file's time of change moves with every write, and no program can set it back."""
    has_modes: bool


_traits: dict[int, Traits] = {}


def traits(device: int, path: str) -> Traits:
    """Of the disk with this device number, on which `path` lies."""
    if device not in _traits:
        _traits[device] = Traits(False, False) if WINDOWS else _by_mount(path)
    return _traits[device]


def _by_mount(path: str) -> Traits:
    folder, name = os.path.split(path)
    mount = mount_of(Path(os.path.realpath(folder), name), MOUNT_TABLE)
    kind = mount.type if mount else ""
    return Traits(kind not in _NO_STAMPS and "fuse" not in kind, kind not in _NO_MODES)


def safe_mode(mode: int, *, is_dir: bool) -> int:
    """What to record where a disk's modes mean nothing but whether a file is read-only."""
    return 0o755 if is_dir else 0o644 if mode & stat.S_IWUSR else 0o444


def is_refusal(error: OSError) -> bool:
    """Whether the disk will not do this one thing, as opposed to being full or failing."""
    return error.errno in _REFUSALS


def openable(path: str) -> str:
    """On Windows, in the form that reaches a long path, or a name such as `note.` or `aux.c`."""
    if not WINDOWS:
        return path
    path = path.replace("/", "\\")
    usual = len(path) < _LONG and not _AWKWARD_ON_WINDOWS.search(path)
    if usual or path.startswith(_LONG_PREFIX) or not os.path.isabs(path):
        return path
    return _LONG_PREFIX + ("UNC" + path[1:] if path.startswith("\\\\") else path)


def is_link(status: os.stat_result) -> bool:
    """A symbolic link, or a Windows junction."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def read_link(path: str) -> str:
    target = os.readlink(path)
    return target.replace("\\", "/") if WINDOWS and not os.path.isabs(target) else target


def make_link(target: str, path: str, *, to_folder: bool) -> None:
    if sys.platform != "win32":
        os.symlink(target, path)
        return
    import _winapi

    try:
        os.symlink(target.replace("/", "\\"), path, to_folder)
    except OSError:
        # A junction needs no privilege, but leads only to a folder, by its full path.
        if not (os.path.isabs(target) and os.path.isdir(target)):
            raise
        _winapi.CreateJunction(target.removeprefix(_LONG_PREFIX), path)
    if not os.path.lexists(path):
        raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP), path)


def is_held(path: str) -> bool:
    """Whether another program has the file open so that it cannot be replaced or removed."""
    if sys.platform == "win32":
        import _winapi

        delete, share_all, sharing_violation = 0x10000, 7, 32
        try:
            handle = _winapi.CreateFile(path, delete, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
        except OSError as error:
            return error.winerror == sharing_violation
        _winapi.CloseHandle(handle)
    return False


def allow_removal(path: str) -> None:
    """Windows neither removes nor replaces what is read-only."""
    if WINDOWS and not is_link(status := os.lstat(path)) and not status.st_mode & stat.S_IWUSR:
        os.chmod(path, stat.S_IWRITE)


def make_private(path: Path | str) -> None:
    """On Windows, where a mode does not: for the owner, the administrators and the system."""
    if sys.platform == "win32":
        import ctypes

        rights = "D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;BA)(A;OICI;FA;;;SY)"
        descriptor, api = ctypes.c_void_p(), ctypes.windll.advapi32
        if api.ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rights, 1, ctypes.byref(descriptor), None
        ):
            api.SetFileSecurityW(str(path), 4, descriptor)  # FAT has no access lists.
            ctypes.windll.kernel32.LocalFree(descriptor)


def true_path(path: Path | str) -> Path:
    """With its links followed, and spelled as on a disk that ignores case or normalisation."""
    real = Path(os.path.realpath(path))
    found = Path(real.anchor)
    for name in real.parts[1:]:
        with suppress(OSError):
            if (found / name).exists() and name not in (names := os.listdir(found)):
                same = (other for other in names if name_key(other) == name_key(name))
                name = next(same, name)
        found /= name
    return found


def name_key(path: str) -> str:
    """Equal for the paths that macOS or Windows may take for one."""
    return nfc(path).casefold()
