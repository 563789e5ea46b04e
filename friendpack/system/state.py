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
    """Return what is kept under a name. It is empty if nothing is, or if it cannot be read."""
    try:
        with open(state_path(name), "rb") as file:
            return file.read()
    except OSError:
        return b""


def write_state(name: str, data: bytes | None) -> None:
    """Replace what is kept under a name, or remove it if `data` is None.

    A reader gets all of the old bytes or all of the new. Nothing here is worth failing for.
    """
    path = state_path(name)
    if data is None:
        _remove(path)
        return
    temporary = state_path(f".new-{os.urandom(6).hex()}-{name}")
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(temporary, "xb", opener=_open_private) as file:
            file.write(data)
        os.replace(temporary, path)
    except OSError:
        _remove(temporary)


def digest_secret() -> bytes:
    """It lies outside the store, so that the digests beside encrypted frames tell nothing."""
    if not (secret := read_state("digest-key")):
        write_state("digest-key", secret := os.urandom(32))
    return secret


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return
