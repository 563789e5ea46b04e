"""Install and run the checks in git's hooks."""

from enum import StrEnum

KEPT = ".before-friendpack"
"""The suffix of the hook that was there first, which friendpack's goes on running."""
YES_VARIABLE = "FRIENDPACK_YES"
"""Set to 1, it answers a hook's question, as --yes does for a command."""


class Hook(StrEnum):
    PRE_COMMIT = "pre-commit"
    PRE_PUSH = "pre-push"
