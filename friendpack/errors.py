"""The errors that library code raises: each names its cause and gives a hint."""

import errno
import os

from friendpack.language import N_, _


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

    def __init__(self, message: str, hint: str | None = None) -> None:
        if hint is None:
            hint = _("Use another copy. `friendpack verify --all` shows which snapshots are whole.")
        super().__init__(message, hint)
        self.damage = message
        """What is wrong, without the archive's name."""


class NotAnArchiveError(DamagedError):
    """The file does not even begin as an archive. If it was ever meant to be one, it is damaged."""


class UncheckedError(FriendpackError):
    """A program that an audit depends on is missing or failed."""

    def __init__(self, message: str, hint: str, cause: str) -> None:
        super().__init__(message, hint)
        self.cause = cause
        """What went wrong, for a sentence that already says that nothing was checked."""


class UnsupportedError(FriendpackError):
    """The input may be sound, but it is encrypted, of an unknown kind, or past a limit."""


class EncryptedError(UnsupportedError):
    """No key that was given opens it."""


class LimitError(UnsupportedError):
    """It is past a limit of size or nesting."""


_HINTS = {
    errno.ENOSPC: N_("Free some space; `friendpack prune` thins out old snapshots."),
    errno.EDQUOT: N_("Free some space; `friendpack prune` thins out old snapshots."),
    errno.EACCES: N_("Check the owner and permissions of that path."),
    errno.EPERM: N_("Check the owner and permissions of that path."),
    errno.ENOENT: N_("Check the path's spelling."),
    errno.ENOTDIR: N_("Check the path's spelling."),
    errno.EROFS: N_("Choose a place that can be written to."),
}
_GENERAL_HINT = N_("Check the disk and the path, then try again.")
# Python gives the system's words in English on Linux and macOS. This puts the common ones into the
# catalogue, where `_` finds them when they are shown.
COMMON_CAUSES = (
    N_("directory not empty"),
    N_("disk quota exceeded"),
    N_("file exists"),
    N_("file name too long"),
    N_("input/output error"),
    N_("is a directory"),
    N_("no space left on device"),
    N_("no such file or directory"),
    N_("not a directory"),
    N_("operation not permitted"),
    N_("permission denied"),
    N_("read-only file system"),
)


def cause(error: OSError) -> str:
    """Return the system's words for what went wrong, without the error number or the path."""
    words = error.strerror or str(error)
    return words[:1].lower() + words[1:]


def explain(error: OSError) -> FriendpackError:
    """Give an operating system error a one-line message and a hint."""
    message = _(cause(error))
    path = error.filename2 or error.filename
    if isinstance(path, str | bytes | os.PathLike):
        message = _("{cause}: {path}").format(cause=message, path=os.fsdecode(path))
    return FriendpackError(message, _(_HINTS.get(error.errno or 0, _GENERAL_HINT)))
