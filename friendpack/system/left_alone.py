"""The folders that hold no work of the user's own, and so never become projects by themselves.

A hook asks before every tool that may write, so this imports nothing that takes time.
"""

import os
import sys

# Nothing below these is a user's own work.
_SYSTEM_TREES = """/bin /boot /dev /etc /lib /lib32 /lib64 /nix /proc /sbin /snap /sys /usr/bin
    /usr/include /usr/lib /usr/libexec /usr/sbin /usr/share /usr/local/bin /usr/local/lib
    /usr/local/share /var/cache /var/db /var/lib /var/log /var/spool /opt/homebrew /Applications
    /Library /System/Library /private/etc /private/var/db /private/var/log"""
# These hold users' folders, and are not one themselves.
_SYSTEM_FOLDERS = """/home /media /mnt /opt /run /srv /tmp /usr /usr/local /usr/src /var /var/tmp
    /System /Users /Volumes /private /private/tmp /private/var /private/var/tmp"""
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA")
_SYNCED_IN_LIBRARY = ("Mobile Documents", "CloudStorage")


def is_left_alone(folder: str) -> bool:
    """Whether a folder that nothing marks as a project is not to become one. It is a real path."""
    home = os.path.realpath(os.path.expanduser("~"))
    temporary = [os.path.realpath(path) for path in map(os.getenv, ("TMPDIR", "TEMP")) if path]
    if _is_within(home, folder) or folder in temporary or os.path.dirname(folder) == folder:
        return True
    if _is_within(folder, home):
        first, second, *_ = [*folder[len(home) + 1 :].split(os.sep), ""]
        if first == "Library" and sys.platform == "darwin":
            return second not in _SYNCED_IN_LIBRARY
        if first == "AppData" and sys.platform == "win32":
            return not any(_is_within(folder, place) for place in temporary)
        return first.startswith(".")
    trees = [*_SYSTEM_TREES.split(), *filter(None, map(os.getenv, _WINDOWS_TREES))]
    return folder in _SYSTEM_FOLDERS.split() or any(_is_within(folder, tree) for tree in trees)


def _is_within(disk: str, folder: str) -> bool:
    return os.path.normcase(disk + os.sep).startswith(os.path.normcase(os.path.join(folder, "")))
