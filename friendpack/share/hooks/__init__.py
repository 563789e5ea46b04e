"""Install and run the checks in git's hooks."""

from enum import StrEnum


class Hook(StrEnum):
    PRE_COMMIT = "pre-commit"
    PRE_PUSH = "pre-push"
