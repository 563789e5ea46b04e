"""Where friendpack keeps what belongs to this user on this machine, and to no project's store.

An agent's hook reads this before every shell command, so it imports nothing heavy.
"""

import os
import sys


def state_path(name: str) -> str:
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        return os.path.join(local, "friendpack", "State", name)
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(base, "friendpack", name)


def read_state(name: str) -> bytes:
    try:
        with open(state_path(name), "rb") as file:
            return file.read()
    except OSError:
        return b""


def write_state(name: str, data: bytes | None) -> None:
    """None removes it. Nothing here is worth failing for."""
    path = state_path(name)
    try:
        if data is None:
            os.unlink(path)
            return
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
    except OSError:
        return
