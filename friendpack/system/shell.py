"""Write a command so that a user can paste it into sh or PowerShell."""

import re
import shlex
from collections.abc import Iterable

from friendpack.system.disks import WINDOWS
from friendpack.text import printable

# PowerShell takes a leading @ for a variable, a comma for a list, and splits -a.b in two.
_NEEDS_NO_QUOTES = r"[\w./+][\w./+:=@-]*|-[\w-]*"
# PowerShell also ends a string at a typographic quote.
_SINGLE_QUOTES = "['‘’‚‛]"
_SPECIAL_IN_DOUBLE_QUOTES = r'["“”„$`!]|\\(?:\\|$)'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(argument, words))


def argument(word: str) -> str:
    """Quote a word so that both shells pass it on unchanged.

    A few words have no spelling that suits both. They get that of this system's usual shell.
    """
    if re.fullmatch(_NEEDS_NO_QUOTES, word):
        return word
    if printable(word) != word:
        return _escaped_for_powershell(word) if WINDOWS else _escaped_for_sh(word)
    if not re.search(_SINGLE_QUOTES, word):
        return f"'{word}'"
    if not re.search(_SPECIAL_IN_DOUBLE_QUOTES, word):
        return f'"{word}"'
    return powershell_string(word) if WINDOWS else shlex.quote(word)


def powershell_string(word: str) -> str:
    """Write a literal string for PowerShell, in which a quote is written twice."""
    return "'" + re.sub(_SINGLE_QUOTES, r"\g<0>\g<0>", word) + "'"


def _escaped_for_sh(word: str) -> str:
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def _escaped_for_powershell(word: str) -> str:
    parts = []
    for character in word:
        if printable(character) != character or character in '"“”„$`':
            parts.append(f"$([char]{ord(character)})")
        else:
            parts.append(character)
    return '"' + "".join(parts) + '"'
