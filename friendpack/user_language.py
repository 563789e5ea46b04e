"""Tell whether the user reads Japanese, by gettext's variables or else the system's setting."""

import os
import sys

_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_JAPANESE_ON_WINDOWS = 0x11


def reads_japanese() -> bool:
    """LANGUAGE may list several. The first that friendpack has decides."""
    chosen = next(filter(None, map(os.environ.get, _VARIABLES)), None)
    for name in chosen.split(":") if chosen else _of_the_system():
        language = name.lower().replace("-", "_").partition(".")[0].partition("_")[0]
        if language in ("ja", "japanese", "en", "c", "posix"):
            return language.startswith("ja")
    return False


def _of_the_system() -> list[str]:
    if sys.platform == "win32":
        import ctypes

        primary = ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF
        return ["ja"] if primary == _JAPANESE_ON_WINDOWS else []
    if sys.platform == "darwin":
        return preferred_on_macos()
    return []


def preferred_on_macos() -> list[str]:
    import plistlib

    try:
        with open(
            os.path.expanduser("~/Library/Preferences/.GlobalPreferences.plist"), "rb"
        ) as file:
            return [str(name) for name in plistlib.load(file).get("AppleLanguages", ())]
    except (OSError, ValueError):
        return []
