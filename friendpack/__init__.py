"""Keep a project with its AI context, and share it without leaking that context."""

# An agent's hook imports this package before every shell command, and cannot wait for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from friendpack.api import audit, restore, snapshot
    from friendpack.errors import FriendpackError
    from friendpack.project.find import find_project

__all__ = ["FriendpackError", "audit", "find_project", "restore", "snapshot"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'friendpack' has no attribute {name!r}")
    from friendpack import api, errors

    return getattr(errors if name == "FriendpackError" else api, name)
