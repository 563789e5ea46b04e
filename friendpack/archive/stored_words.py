"""The English that release 1.0 stored where ids are stored now. This table never changes."""

from friendpack.reason import Reason

REASONS = {
    "regenerable": Reason.REGENERABLE,
    "matches .friendpackignore or --exclude": Reason.IGNORED,
    "part of a SQLite database that was saved as a consistent copy": Reason.FOLDED,
    "a FIFO, socket or device": Reason.SPECIAL,
    "online-only placeholder; download the file first": Reason.ONLINE_ONLY,
    "this system cannot open a file of that name": Reason.UNOPENABLE_NAME,
    "kept changing while it was read": Reason.KEPT_CHANGING,
    "removed while it was read": Reason.VANISHED,
    "the setting agent_context is off": Reason.AGENT_CONTEXT_OFF,
    "the name .friendpack-agents is reserved; rename it": Reason.RESERVED_NAME,
    "a link in the home folder, which is not followed": Reason.HOME_LINK,
}
LOSSES = {
    "before a mass deletion": "files",
    "the context got worse after it": "notes",
    "last copy of a conversation": "conversation",
}
SAFETY_NOTE_START = "Before restoring "
