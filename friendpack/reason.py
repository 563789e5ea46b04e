"""Why a path was left out. The words for each reason are in report/reasons.py."""

from enum import StrEnum


class Reason(StrEnum):
    """Each value is an id that manifests store, and so never changes."""

    # Left out on purpose, by a snapshot, an audit or a pack.
    REGENERABLE = "regenerable"
    IGNORED = "ignored"
    OWN_FILE = "own-file"
    FOLDED = "folded"
    LOCK_FILE = "lock-file"
    SPECIAL = "special"
    GIT_OBJECTS = "git-objects"
    GIT_HISTORY = "git-history"
    GIT_IGNORED = "git-ignored"
    SUBMODULE = "submodule"
    COMMAND_EXCLUDES = "command-excludes"
    CONTEXT = "context"
    CREDENTIALS = "credentials"
    OUTSIDE_LINK = "outside-link"
    HOLDS_CONTEXT = "holds-context"
    UNREDACTABLE = "unredactable"
    UNSCANNED = "unscanned"
    SECRET_NAME = "secret-name"

    # Not read.
    ONLINE_ONLY = "online-only"
    UNOPENABLE_NAME = "unopenable-name"
    KEPT_CHANGING = "kept-changing"
    VANISHED = "vanished"
    CAME_MEANWHILE = "came-meanwhile"
    TOO_LARGE = "too-large"
    NOT_REGULAR = "not-regular"
    LARGE_NOTE = "large-note"
    NOT_TEXT = "not-text"
    NOT_IN_CLONE = "not-in-clone"
    NOT_IN_CLONE_AT = "not-in-clone-at"
    LFS_ABSENT = "lfs-absent"
    LFS_ABSENT_AT = "lfs-absent-at"
    SHALLOW = "shallow"
    LISTED_BUT_ABSENT = "listed-but-absent"

    # In an archive or a document.
    UNSAFE_NAME = "unsafe-name"
    THROUGH_LINK = "through-link"
    DANGLING_HARDLINK = "dangling-hardlink"
    ZIP_PASSWORD = "zip-password"
    ZIP_METHOD = "zip-method"
    ZIP_UNLISTED = "zip-unlisted"
    LARGE_PAGE = "large-page"
    NO_PAGE_TEXT = "no-page-text"

    # Of agents' files.
    AGENT_CONTEXT_OFF = "agent-context-off"
    RESERVED_NAME = "reserved-name"
    HOME_LINK = "home-link"
    UNKNOWN_FORM = "unknown-form"
    AMBIGUOUS = "ambiguous"

    # Left alone by a restore.
    GIT_STAYS = "git-stays"
    GIT_CHANGED = "git-changed"
    NESTED = "nested"
    HOLDS_LEVEL = "holds-level"
    IS_SNAPSHOT = "is-snapshot"
    FOREIGN_LINK = "foreign-link"
    NOT_AN_AGENTS_FILE = "not-an-agents-file"
    GONE_ON = "gone-on"
    SHARED_MEMORY = "shared-memory"
    OTHER_PROFILE = "other-profile"
    UNREADABLE = "unreadable"
    HELD_OPEN = "held-open"
    FOLDER_IN_USE = "folder-in-use"
    NO_LONGER_A_FOLDER = "no-longer-a-folder"
    NAME_CLASH = "name-clash"
    NAME_REFUSED = "name-refused"
    LINK_REFUSED = "link-refused"
    MODE_REFUSED = "mode-refused"
    TIME_REFUSED = "time-refused"
    TIME_OUT_OF_RANGE = "time-out-of-range"

    # Passed over by a sync.
    DAMAGED = "damaged"
    COPY_DAMAGED = "copy-damaged"
    NEEDS_KEY = "needs-key"
