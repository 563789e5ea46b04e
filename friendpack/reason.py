"""The reasons for leaving a path out that code acts on."""

from enum import StrEnum


class Reason(StrEnum):
    """Each value is the wording that users see. Test for one with `is`, never by its words."""

    REGENERABLE = "regenerable"
    IGNORED = "matches .friendpackignore or --exclude"
    OWN_FILE = "friendpack's own file"
    FOLDED = "part of a SQLite database that was saved as a consistent copy"
    GIT_OBJECTS = "git's objects"
    GIT_HISTORY = "git's history"
    GIT_IGNORED = "ignored by git"
    CONTEXT = "context"
    CREDENTIALS = "credentials"
    OUTSIDE_LINK = "a link to something that is not in the pack"
    HOLDS_CONTEXT = "holds context"
    UNREDACTABLE = "cannot be redacted safely"
    UNSCANNED = "cannot be read, and so not redacted"
    ZIP_PASSWORD = "encrypted with a zip password"
    LARGE_PAGE = "the page is past the limit of 8 MiB"
    SECRET_NAME = "a secret in its name"
