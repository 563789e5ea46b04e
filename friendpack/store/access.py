"""Explain why the store cannot be written to, when an agent's sandbox is the likely cause."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from friendpack.agents.registry import is_run_by_agent
from friendpack.errors import FriendpackError, explain
from friendpack.language import _
from friendpack.settings.read import read_user
from friendpack.store.places import store_homes


def explain_with_store(error: OSError) -> FriendpackError:
    """Explain an error as `explain` does, but name a store that is closed to this process."""
    # Linux's sandboxes mount the disk read-only or use Landlock, and macOS's forbids the call.
    is_closed = error.errno in (errno.EROFS, errno.EPERM)
    if not (is_closed or (error.errno == errno.EACCES and is_run_by_agent())):
        return explain(error)
    home = _store_holding(error.filename)
    if not home:
        return explain(error)
    message = _("the store {store} is read-only here, as it is inside an agent's sandbox")
    hint = _(
        "Run this command in your own terminal, or let the agent run it outside its sandbox. "
        "The agent's hooks still save. With no sandbox, check how that disk is mounted."
    )
    return FriendpackError(message.format(store=home), hint)


def _store_holding(filename: object) -> Path | None:
    """Find the store that a path lies in, or that it is a missing parent of."""
    if not isinstance(filename, str | os.PathLike):
        return None
    path = Path(filename)
    with suppress(FriendpackError, OSError):
        for home in store_homes(read_user()):
            if path.is_relative_to(home) or (home.is_relative_to(path) and not home.exists()):
                return home
    return None
