"""Explain why the store cannot be written to, when an agent's sandbox is the likely cause."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from friendpack.agents.registry import is_run_by_agent
from friendpack.errors import FriendpackError, explain
from friendpack.settings.read import read_user
from friendpack.store.places import store_homes


def explain_with_store(error: OSError) -> FriendpackError:
    """As `explain`, but a store that is closed to this process is named as such."""
    # Linux's sandboxes mount the disk read-only or use Landlock, and macOS's forbids the call.
    is_closed = error.errno in (errno.EROFS, errno.EPERM)
    if not (is_closed or (error.errno == errno.EACCES and is_run_by_agent())):
        return explain(error)
    if not (home := _store_holding(error.filename)):
        return explain(error)
    return FriendpackError(
        f"the store {home} is read-only here, as it is inside an agent's sandbox",
        "Run this command in your own terminal, or let the agent run it outside its sandbox. "
        "The agent's hooks still save. With no sandbox, check how that disk is mounted.",
    )


def _store_holding(filename: object) -> Path | None:
    """The store that a path lies in, or that it is a missing parent of."""
    if not isinstance(filename, str | os.PathLike):
        return None
    path = Path(filename)
    with suppress(FriendpackError, OSError):
        for home in store_homes(read_user()):
            if path.is_relative_to(home) or (home.is_relative_to(path) and not home.exists()):
                return home
    return None
