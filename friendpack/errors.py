"""The errors that library code raises: each names its cause and gives a hint."""

import errno
import os


class FriendpackError(Exception):
    """The work could not be done."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


class RefusedError(FriendpackError):
    """The work ran and its answer is no: blocked, declined or no match."""


class DamagedError(RefusedError):
    """An archive's bytes are not the ones that were written."""

    def __init__(
        self,
        message: str,
        hint: str = "Use another copy. `friendpack verify --all` shows which snapshots are whole.",
    ) -> None:
        super().__init__(message, hint)
        self.damage = message
        """What is wrong, without the archive's name."""


class NotAnArchiveError(DamagedError):
    """It does not even begin as one: it is damaged if it was ever meant to be one."""


class UnsupportedError(FriendpackError):
    """The input may be sound, but it is encrypted, of an unknown kind, or past a limit."""


class EncryptedError(UnsupportedError):
    """No key that was given opens it."""


class LimitError(UnsupportedError):
    """It is past a limit of size or nesting."""


_HINTS = {
    errno.ENOSPC: "Free some space; `friendpack prune` thins out old snapshots.",
    errno.EDQUOT: "Free some space; `friendpack prune` thins out old snapshots.",
    errno.EACCES: "Check the owner and permissions of that path.",
    errno.EPERM: "Check the owner and permissions of that path.",
    errno.ENOENT: "Check the path's spelling.",
    errno.ENOTDIR: "Check the path's spelling.",
    errno.EROFS: "Choose a place that can be written to.",
}


def cause(error: OSError) -> str:
    """The system's words for what went wrong, without the error number or the path."""
    words = error.strerror or str(error)
    return words[:1].lower() + words[1:]


def explain(error: OSError) -> FriendpackError:
    """Give an operating system error a one-line message and a hint."""
    path = error.filename2 or error.filename
    place = f": {os.fsdecode(path)}" if isinstance(path, str | bytes | os.PathLike) else ""
    hint = _HINTS.get(error.errno or 0, "Check the disk and the path, then try again.")
    return FriendpackError(cause(error) + place, hint)
