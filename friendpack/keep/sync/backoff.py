"""How long the hooks leave a project's automatic copying alone after it has failed."""

import time
from contextlib import suppress

from msgspec import Struct

from friendpack import jsonio
from friendpack.agents.activity import state_name
from friendpack.system.state import read_state, write_state

_FIRST_SECONDS = 60
_LONGEST_SECONDS = 3600


class _Pause(Struct):
    began: float = 0
    seconds: int = 0


def is_paused(root: str) -> bool:
    """A clock that was set back to before the failure ends the pause."""
    pause = _read(root)
    return 0 <= time.time() - pause.began < pause.seconds


def pause_longer(root: str) -> None:
    seconds = min(max(2 * _read(root).seconds, _FIRST_SECONDS), _LONGEST_SECONDS)
    write_state(state_name("pause", root), jsonio.dumps(_Pause(time.time(), seconds)))


def end_pause(root: str) -> None:
    write_state(state_name("pause", root), None)


def _read(root: str) -> _Pause:
    with suppress(ValueError):
        return jsonio.loads(read_state(state_name("pause", root)), _Pause)
    return _Pause()
