"""Skip what a system cannot do, with the reason."""

import ctypes
import os
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
HAS_BYTE_NAMES = sys.platform not in ("win32", "darwin")

needs_byte_names = pytest.mark.skipif(
    not HAS_BYTE_NAMES, reason="Windows and APFS refuse a name that is not valid text"
)


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows {reason}")


def not_under_wine(reason):
    return pytest.mark.skipif(WINE, reason=f"Wine {reason}")


def only_on(platform, reason):
    return pytest.mark.skipif(sys.platform != platform, reason=reason)


def need_unix(call):
    """Skip the rest of a test where `os` lacks this call."""
    if not hasattr(os, call):
        pytest.skip(f"Windows has no {call}")


def byte_names(*names):
    """File names that are no valid text, where a disk can hold them."""
    return [os.fsdecode(name) for name in names] if HAS_BYTE_NAMES else []
