"""Mask the secrets in files' names and in errors, wherever they are printed."""

import re
from collections.abc import Iterable

from friendpack.errors import FriendpackError
from friendpack.project.masker import Masker

# Checksums, fingerprints and times are passed over, so that most commands never load the rules.
_MAY_BE_SECRET = re.compile(
    # Twelve letters and digits that are not hexadecimal, with a digit or in mixed case.
    r"(?<![A-Za-z0-9])(?=[0-9a-f]*[g-zA-Z])(?=[A-Za-z]*\d|[a-z]*[A-Z]+[a-z]+[A-Z])[A-Za-z0-9]{12}"
    # Hexadecimal after a prefix, a value with a telling name, or a user in a URL.
    r"|[_=-][0-9a-f]{24}|(?i:pass\w*|secret|token|key)[=:]\S{6}|://[^\s/]*@"
)
_WORTH_MASKING = r"[A-Za-z0-9]{16}|://"

# In each of these, the first group is what may be a file's name.
_WORD_AFTER_COLOUR = r"(?:\x1b\[[0-9;]*m)*([^\s\x1b]+)"
_JSON_VALUE = r'"((?:[^"\\]|\\.)*)",?$'

_JSON_KEYS_OF_NAMES = ('"path"', '"target"')


def masked_lines(lines: list[str], masker: Masker) -> list[str]:
    """Mask the secrets in lines of text, in which any word may be a file's name."""
    return _with_masked_names(lines, _WORD_AFTER_COLOUR, masker)


def masked_json(document: str, masker: Masker) -> str:
    """Mask the secrets in the paths and link targets of JSON that has one field on each line."""
    lines = document.split("\n")
    indexes = [
        index for index, line in enumerate(lines) if line.lstrip().startswith(_JSON_KEYS_OF_NAMES)
    ]
    masked = _with_masked_names([lines[index] for index in indexes], _JSON_VALUE, masker)
    for index, line in zip(indexes, masked, strict=True):
        lines[index] = line
    return "\n".join(lines)


def masked_name(name: str, masker: Masker) -> str:
    return masker.names({name}).get(name, name) if _MAY_BE_SECRET.search(name) else name


def masked_error(error: FriendpackError, masker: Masker) -> FriendpackError:
    """An error quotes what was typed, and a key may have been typed in the wrong place."""
    return FriendpackError(
        _masked_sentence(error.message, masker), _masked_sentence(error.hint, masker)
    )


def _masked_sentence(sentence: str, masker: Masker) -> str:
    if not re.search(_WORTH_MASKING, sentence):
        return sentence
    return masker.names({sentence}).get(sentence, sentence)


def _with_masked_names(lines: list[str], name_pattern: str, masker: Masker) -> list[str]:
    doubtful_names = _doubtful_names(lines, name_pattern)
    if not doubtful_names:
        return lines
    masked_forms = masker.names(doubtful_names)
    if not masked_forms:
        return lines

    def mask_name(match: re.Match[str]) -> str:
        name = match[1]
        return match[0].replace(name, masked_forms.get(name, name))

    return [re.sub(name_pattern, mask_name, line) for line in lines]


def _doubtful_names(lines: Iterable[str], name_pattern: str) -> set[str]:
    names: set[str] = set()
    for line in set(lines):
        if _MAY_BE_SECRET.search(line):
            names.update(filter(_MAY_BE_SECRET.search, re.findall(name_pattern, line)))
    return names
