"""Whether a stream is a terminal, and whether that shows colour."""

import os
import sys
from typing import TextIO

_VIRTUAL_TERMINAL = 4


def is_terminal(stream: TextIO | None) -> bool:
    """Windows calls NUL a terminal too."""
    if stream is None or not stream.isatty():
        return False
    return sys.platform != "win32" or _console_mode(stream, 0)


def shows_colour(stream: TextIO) -> bool:
    """A plain Windows console has to be told to."""
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return sys.platform != "win32" or _console_mode(stream, _VIRTUAL_TERMINAL)


def _console_mode(stream: TextIO, adding: int) -> bool:
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        api = ctypes.windll.kernel32
        if api.GetConsoleMode(handle, ctypes.byref(mode)):
            return not adding or bool(api.SetConsoleMode(handle, mode.value | adding))
    return False
