"""What hooks note about turns and tools, until the next checkpoint takes it into the store.

Each event is a small file in the user's state folder, so that a hook needs no lock. A hook writes
one around every tool that may write, so this imports nothing that takes time.
"""

import marshal
import os
import time
import zlib

from friendpack.agents.activity import PUT_BACK, state_name
from friendpack.agents.agent import DONE
from friendpack.system.state import read_state, state_path, write_state

_EVENT, _TURN = "event-", "turn-"
_MONTH_SECONDS = 30 * 24 * 3600


class Event:
    kind: str
    """PROMPT, TOOL, DONE or STOP."""
    time_ns: int
    agent: str
    conversation: str
    turn: int
    """When its turn's prompt came, which names the turn in every project. 0 if that is unknown."""
    tool_id: str = ""
    """The agent's own id for a tool call, if it has one."""
    signature: int = 0
    """A checksum of a tool's arguments."""
    files: tuple[int, ...] = ()
    """The `file_key` of each file that a tool can write. Empty if it can write any."""
    mentions: tuple[int, ...] = ()
    """The `file_key` of each path that the words of its command may name."""
    gone: tuple[str, ...] = ()
    """The real paths that a tool named, and that were absent after it."""
    saved_ns: int = 0
    """All that changed before this time was found saved before the tool started."""
    prompt: bytes = b""
    """Its opening words, masked. They are encrypted if the project's moments are."""
    is_blind: bool = False
    """The agent's hook is too old to tell of its tools."""


def write_event(root: str, event: Event) -> None:
    name = state_name(f"{_EVENT}{event.time_ns:020}-{event.kind}-{os.getpid()}", root)
    write_state(name, marshal.dumps(vars(event)))


def waiting_events(root: str) -> list[str]:
    """Name a project's events, oldest first."""
    ending = state_name("", root)
    return sorted(name for name in _names() if name.startswith(_EVENT) and name.endswith(ending))


def waiting_tool_ends(root: str) -> list[int]:
    """Give the time of each DONE event that waits."""
    parts = (name.split("-") for name in waiting_events(root))
    return [int(time_ns) for _, time_ns, kind, *_ in parts if kind == DONE]


def read_event(name: str) -> Event | None:
    event = Event()
    try:
        vars(event).update(marshal.loads(read_state(name)))
    except (EOFError, ValueError, TypeError):
        return None
    return event


def begin_turn(agent: str, conversation: str, time_ns: int) -> None:
    write_state(_TURN + conversation_key(agent, conversation), b"%d" % time_ns)


def current_turn(agent: str, conversation: str) -> int:
    noted = read_state(_TURN + conversation_key(agent, conversation))
    return int(noted) if noted.isdigit() else 0


def sweep() -> None:
    """Delete what is noted of old conversations, and events that no checkpoint ever took in."""
    for name in _names():
        try:
            is_ours = name.startswith((_EVENT, _TURN, PUT_BACK))
            if is_ours and os.stat(state_path(name)).st_mtime < time.time() - _MONTH_SECONDS:
                write_state(name, None)
        except OSError:
            continue


def conversation_key(agent: str, conversation: str) -> str:
    return f"{checksum(f'{agent} {conversation}'):016x}"


def file_key(disk: str) -> int:
    """A tool may spell a real path in another letter case or Unicode form than the disk does."""
    if not disk.isascii():
        import unicodedata

        disk = unicodedata.normalize("NFC", disk)
    return checksum(disk.removeprefix("\\\\?\\").replace("\\", "/").casefold())


def checksum(words: str) -> int:
    data = words.encode("utf-8", "surrogatepass")
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def _names() -> list[str]:
    try:
        return os.listdir(os.path.dirname(state_path("_")))
    except OSError:
        return []
