"""What still holds a value after a scrub, and why."""

from enum import StrEnum
from typing import NamedTuple

from friendpack.errors import EncryptedError


class Left(StrEnum):
    OWN_FILE = "own-file"
    OWN_FILE_IN_MOMENTS = "own-file-in-moments"
    GIT_OBJECTS = "git-objects"
    OWN_UNREAD = "own-unread"
    AGENT_SETTINGS = "agent-settings"
    OTHER_CONTEXT = "other-context"
    SEALED_FIELD = "sealed-field"
    CONTAINER = "container"
    PACK = "pack"
    NO_KEY = "no-key"
    UNREADABLE = "unreadable"
    UNWRITABLE = "unwritable"
    DATABASE_IN_USE = "database-in-use"
    COPY = "copy"

    @property
    def is_context(self) -> bool:
        own = (Left.OWN_FILE, Left.OWN_FILE_IN_MOMENTS, Left.GIT_OBJECTS, Left.OWN_UNREAD)
        return self not in (*own, Left.AGENT_SETTINGS)


class Remaining(NamedTuple):
    path: str
    reason: Left


def why_unread(error: Exception) -> Left:
    return Left.NO_KEY if isinstance(error, EncryptedError) else Left.UNREADABLE
