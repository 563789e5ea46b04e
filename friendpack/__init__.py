"""Keep a project with its AI context, and share it without leaking that context."""

from typing import TYPE_CHECKING

from friendpack.errors import FriendpackError

if TYPE_CHECKING:
    from friendpack.api import audit, restore, snapshot
    from friendpack.project.find import find_project

__all__ = ["FriendpackError", "audit", "find_project", "restore", "snapshot"]


def __getattr__(name: str) -> object:
    # Loaded on first use, since every command imports this package and few need all of it.
    if name not in __all__:
        raise AttributeError(f"module 'friendpack' has no attribute {name!r}")
    from friendpack import api

    return getattr(api, name)
