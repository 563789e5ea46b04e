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
TICK_NS, COARSE_TICK_NS = 20_000_000, 2_000_000_000
"""How far a file's time may lag behind the clock: on most disks, and on FAT."""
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
_REFUSALS = {
    errno.EPERM,
    errno.EACCES,
    errno.EINVAL,
    errno.ENAMETOOLONG,
    errno.EILSEQ,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOSYS,
    errno.EBUSY,
    errno.ENOENT,
}


class Traits(NamedTuple):
    has_stamps: bool
    """A file's time of change moves with every write, and no program can set it back."""
    has_modes: bool


_traits: dict[int, Traits] = {}


def traits(device: int, path: str) -> Traits:
    """Say what the disk with this device number can vouch for. `path` is any path on it."""
    if device not in _traits:
        _traits[device] = Traits(has_stamps=False, has_modes=False) if WINDOWS else _by_mount(path)
    return _traits[device]


def _by_mount(path: str) -> Traits:
    folder, name = os.path.split(path)
    mount = mount_of(Path(os.path.realpath(folder), name), MOUNT_TABLE)
    kind = mount.type if mount else ""
    has_stamps = kind not in _NO_STAMPS and "fuse" not in kind
    return Traits(has_stamps, has_modes=kind not in _NO_MODES)


def tick_ns(changed: int) -> int:
    """How far apart two writes must be to get different times: FAT counts in whole seconds."""
    return TICK_NS if changed % 10**9 else COARSE_TICK_NS


def safe_mode(mode: int, *, is_dir: bool) -> int:
    """Choose the mode to record where a disk's modes tell only whether a file is read-only."""
    if is_dir:
        return 0o755
    return 0o644 if mode & stat.S_IWUSR else 0o444


def is_refusal(error: OSError) -> bool:
    """Tell whether the disk will not do this one thing, as opposed to being full or failing."""
    return error.errno in _REFUSALS


def openable(path: str) -> str:
    """Spell a path so that Windows opens it even if it is long, or is `note.` or `aux.c`."""
    if not WINDOWS:
        return path
    path = path.replace("/", "\\")
    is_usual = len(path) < _LONG and not _AWKWARD_ON_WINDOWS.search(path)
    if is_usual or path.startswith(_LONG_PREFIX) or not os.path.isabs(path):
        return path
    if path.startswith("\\\\"):  # It is on a network share.
        return _LONG_PREFIX + "UNC" + path[1:]
    return _LONG_PREFIX + path


def is_link(status: os.stat_result) -> bool:
    """Tell whether it is a symbolic link or a Windows junction."""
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
    """Make a file writable on Windows, which neither removes nor replaces what is read-only."""
    if not WINDOWS:
        return
    status = os.lstat(path)
    if not is_link(status) and not status.st_mode & stat.S_IWUSR:
        os.chmod(path, stat.S_IWRITE)


def make_private(path: Path | str) -> None:
    """Keep a path to its owner, the administrators and the system on Windows. A mode does not."""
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
    """Follow a path's links, and spell it as it is on a disk that ignores case or normalisation."""
    real = Path(os.path.realpath(path))
    spelled = Path(real.anchor)
    for name in real.parts[1:]:
        spelled /= _as_listed(spelled, name)
    return spelled


def _as_listed(folder: Path, name: str) -> str:
    """Return the spelling under which the folder lists the file that `name` opens."""
    with suppress(OSError):
        listed = os.listdir(folder) if (folder / name).exists() else []
        if name not in listed:
            for spelling in listed:
                if name_key(spelling) == name_key(name):
                    return spelling
    return name


def name_key(path: str) -> str:
    """Give a key that is equal for the paths that macOS or Windows may take for the same."""
    return nfc(path).casefold()
