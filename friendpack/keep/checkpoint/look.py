"""Tell from the files' metadata whether the last checkpoint still holds them.

A hook does this before every tool that may write, so it imports nothing that takes time. What it
compares with lies in the user's state folder, and knows each path only by a checksum.
"""

import marshal
import os
import zlib

from friendpack.agents.activity import state_name
from friendpack.system.state import read_state, state_path, write_state

Stamp = tuple[int, int, int, int]
"""A file's size, its times of modification and of change, and its inode."""

LINK_SIZE = -1
"""In place of a link's size. Only its time is compared."""
MOST_FILES = 100_000
"""Past this many files, a look takes seconds on many disks."""

_LOOK, _ROOT = "look", "root"
_WITHOUT_REFERENCES = 2
"""The version of marshal's format that is quickest for many small values."""


class Look:
    """The project's files as they were when its last checkpoint was taken."""

    root: str
    taken: float
    places: dict[str, str]
    """The folder on disk that each prefix of the project's paths stands for."""
    stamps: dict[int, Stamp]
    """By `key_of` each file's path."""
    digests: dict[int, str]
    """The SHA-256 of each file that had changed too lately for its stamp to vouch for it."""
    left_out: set[int]
    """The keys of what checkpoints do not hold, or a look ignores, with everything below it."""
    in_home: dict[int, Stamp]
    """Agents' memory and plans, by the key of their real paths."""
    rests_on: dict[str, Stamp | None]
    """The checkpoint's list and the user's settings. The look is void if they have changed."""
    has_stamps: bool
    """False on a disk where a program can change a file and leave its metadata as it was."""

    @property
    def is_large(self) -> bool:
        return len(self.stamps) > MOST_FILES

    def holds_all(self) -> bool:
        """Whether no file has come, gone or changed."""
        try:
            counts = [self._count_held(place, prefix) for prefix, place in self.places.items()]
        except (OSError, _ChangedError):
            return False
        return sum(counts) == len(self.stamps)

    def holds(self, disk: str) -> bool:
        """Whether nothing is gained by a checkpoint before this file is overwritten.

        `disk` is a real path. The file may be absent, or of a kind that no checkpoint takes.
        """
        path = self.path_of(disk)
        key = key_of(disk if path is None else path)
        stamp = (self.in_home if path is None else self.stamps).get(key)
        if stamp is None:
            return not os.path.isfile(disk) or (path is not None and self._is_left_out(path))
        try:
            return self._is_unchanged(disk, key, stamp)
        except OSError:
            return False

    def path_of(self, disk: str) -> str | None:
        """Turn a real path into the project's path for it."""
        for prefix, place in self.places.items():
            if is_within(disk, place):
                return prefix + disk[len(place) + 1 :].replace(os.sep, "/")
        return None

    def _is_left_out(self, path: str) -> bool:
        while path and key_of(path) not in self.left_out:
            path = path.rpartition("/")[0]
        return bool(path)

    def _count_held(self, folder: str, prefix: str) -> int:
        """Count the files below a folder. Raises _ChangedError at the first that is not held."""
        count = 0
        with os.scandir(folder) as listing:
            children = list(listing)
        for child in children:
            path = prefix + child.name
            key = key_of(path)
            stamp = self.stamps.get(key)
            if stamp and self._is_unchanged(child.path, key, stamp):
                count += 1
            elif stamp:
                raise _ChangedError
            elif key in self.left_out:
                continue
            elif child.is_dir(follow_symlinks=False):
                count += self._count_held(child.path, path + "/")
            else:
                raise _ChangedError
        return count

    def _is_unchanged(self, disk: str, key: int, stamp: Stamp) -> bool:
        status = os.lstat(disk)
        size, modified, changed, inode = stamp
        if status.st_mtime_ns != modified:
            return False
        if size == LINK_SIZE:
            return True
        if status.st_size != size or status.st_ino != inode:
            return False
        if changed and status.st_ctime_ns != changed:
            return False
        return key not in self.digests or self.digests[key] == _digest_of(disk)


class _ChangedError(Exception):
    pass


def read_look(folder: str) -> Look | None:
    """Read the look of the project that a folder was last found to be in, if it still stands."""
    look = Look()
    try:
        vars(look).update(marshal.loads(read_state(state_name(_LOOK, root_of(folder)))))
        stands = all(stamp_of(path) == stamp for path, stamp in look.rests_on.items())
    except (EOFError, ValueError, TypeError, AttributeError):
        return None
    return look if stands else None


def write_look(look: Look) -> None:
    write_state(state_name(_LOOK, look.root), marshal.dumps(vars(look), _WITHOUT_REFERENCES))


def note_root(folder: str, root: str) -> None:
    """Remember which project a folder is in, which a hook has no time to work out."""
    is_root = os.path.realpath(folder) == root
    write_state(state_name(_ROOT, folder), None if is_root else os.fsencode(root))


def root_of(folder: str) -> str:
    return os.fsdecode(read_state(state_name(_ROOT, folder))) or folder


def has_look(folder: str) -> bool:
    return os.path.exists(state_path(state_name(_LOOK, folder)))


def key_of(path: str) -> int:
    data = path.encode("utf-8", "surrogatepass")
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def stamp_of(disk: str) -> Stamp | None:
    try:
        status = os.stat(disk)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, 0, status.st_ino


def is_within(disk: str, folder: str) -> bool:
    return os.path.normcase(disk + os.sep).startswith(os.path.normcase(os.path.join(folder, "")))


def _digest_of(disk: str) -> str:
    import hashlib

    with open(disk, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
