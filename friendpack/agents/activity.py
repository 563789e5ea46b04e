"""What hooks keep for each other and for `status`: when they ran, and what to tell the user.

It lies outside the store, which may be the very thing that is full or locked.
"""

import os
import zlib

from friendpack.system.state import read_state, state_path, write_state

PROMPT = "prompt"
"""The note that has the opening words of the prompt that began the turn."""
NOTE_SIZES = "notes"
"""The note that has the size and the place of each memory and summary file."""
HAS_WAITED = "waited"
"""The note that is there once a tool of this turn has waited for a checkpoint."""
WAS_LATE = "late"
"""The note that is there if the last wait for a checkpoint ran out."""
IS_BROKEN = "broken"
"""The note that is there once the user knows that friendpack cannot even load."""
PUT_BACK = "put-back-"
"""With a conversation's key, the note of the files that were restored since its last prompt."""
WAS_TOLD = "told"
"""The note that is there once the user knows how the hook treats this plain folder."""
IS_STOPPED = "stopped-"
"""With an agent's name, the note that is there if its last prompt was not to reach the model."""

_MESSAGES = "message"


def note_run(agent: str) -> None:
    try:
        os.utime(state_path(f"ran-{agent}"))
    except OSError:
        write_state(f"ran-{agent}", b"ran")


def last_run(agent: str) -> float | None:
    try:
        return os.stat(state_path(f"ran-{agent}")).st_mtime
    except OSError:
        return None


def write_note(kind: str, folder: str, words: str | None) -> None:
    """Keep one text of a kind for a folder. None takes it away."""
    data = None if words is None else words.encode(errors="backslashreplace")
    write_state(state_name(kind, folder), data)


def read_note(kind: str, folder: str) -> str:
    return read_state(state_name(kind, folder)).decode(errors="replace")


def can_keep_notes() -> bool:
    """False on a full disk, where a problem can only be told at once."""
    write_state("probe", b"probe")
    is_kept = bool(read_state("probe"))
    write_state("probe", None)
    return is_kept


def post_message(folder: str, message: str) -> bool:
    """Leave a line for the next hook in this folder to show. Returns False if the disk refuses."""
    path = state_path(state_name(_MESSAGES, folder))
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(path, "ab") as file:
            file.write(message.encode(errors="backslashreplace") + b"\n")
    except OSError:
        return False
    return True


def take_messages(folder: str) -> list[str]:
    """Of several hooks that ask at once, one gets them."""
    name = state_name(_MESSAGES, folder)
    taken = f"taken-{os.getpid()}-{name}"
    try:
        os.replace(state_path(name), state_path(taken))
    except OSError:
        return []
    lines = read_state(taken).decode(errors="replace").splitlines()
    write_state(taken, None)
    return lines


def forget(folder: str) -> None:
    """Delete all that is kept here about a folder."""
    ending, place = state_name("", folder), os.path.dirname(state_path("_"))
    for name in os.listdir(place) if os.path.isdir(place) else ():
        if name.endswith(ending):
            write_state(name, None)


def state_name(kind: str, folder: str) -> str:
    data = os.fsencode(os.path.normcase(os.path.realpath(folder)))
    return f"{kind}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
