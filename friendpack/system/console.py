"""Whether a stream is a terminal, and whether that shows colour."""

import os
import sys
from typing import TextIO

_VIRTUAL_TERMINAL = 4


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    # Windows calls NUL a terminal too.
    return sys.platform != "win32" or _is_console(stream)


def shows_colour(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # A plain Windows console has to be told to.
    return sys.platform != "win32" or _is_console(stream, turn_on=_VIRTUAL_TERMINAL)


def _is_console(stream: TextIO, turn_on: int = 0) -> bool:
    """Tell whether the stream is a Windows console that accepts the mode `turn_on`."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        mode = ctypes.c_ulong()
        api = ctypes.windll.kernel32
        if api.GetConsoleMode(handle, ctypes.byref(mode)):
            return not turn_on or bool(api.SetConsoleMode(handle, mode.value | turn_on))
    return False
