"""What hooks leave for each other and for `status`: when they ran, what failed, what to say.

It lies outside the store, which may be the very thing that is full or locked.
"""

import os
import zlib

from friendpack.system.state import read_state, state_path, write_state


def note_run(agent: str) -> None:
    write_state(f"ran-{agent}", b"ran")


def last_run(agent: str) -> float | None:
    try:
        return os.stat(state_path(f"ran-{agent}")).st_mtime
    except OSError:
        return None


def leave(kind: str, folder: str, words: str | None) -> None:
    """Keep one text of a kind for a folder. None takes it away."""
    write_state(
        _name(kind, folder), None if words is None else words.encode(errors="backslashreplace")
    )


def left(kind: str, folder: str) -> str:
    return read_state(_name(kind, folder)).decode(errors="replace")


def forget(folder: str) -> None:
    ending, place = _name("", folder), os.path.dirname(state_path("_"))
    for name in os.listdir(place) if os.path.isdir(place) else ():
        if name.endswith(ending):
            write_state(name, None)


def _name(kind: str, folder: str) -> str:
    data = os.fsencode(os.path.realpath(folder))
    return f"{kind}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


FAILURE, MESSAGE, PROMPT, NOTES = "failure", "message", "prompt", "notes"
