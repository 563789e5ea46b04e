"""Give the messages of a branch ids of their own, since a database takes each id only once.

An id is a prefix, 12 hexadecimal digits of its time, by which opencode sorts, and 14 random ones
in base 62.
"""

import re
import string

BRANCH_DIGITS = slice(-8, None)

_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_CONVERSATION = re.compile(r"(ses_[0-9a-f]{12}[0-9A-Za-z]{6})[0-9A-Za-z]{8}")
_MESSAGE_OR_PART = re.compile(
    rb'("(?:msg|prt)_[0-9a-f]{12}[0-9A-Za-z]{6})([0-9A-Za-z]{8})((?:[_-][\w-]*)?")'
)


def family_of(conversation: str) -> str | None:
    match = _CONVERSATION.fullmatch(conversation)
    return match[1] if match else None


def with_message_ids(line: bytes, old_id: str, new_id: str) -> bytes:
    """Shift the last digits of each id by as much as those of the conversation's id have shifted.

    So a message has the same id in one branch, whichever other branches it has passed through.
    """
    shifts = [
        _DIGITS.index(new) - _DIGITS.index(old)
        for old, new in zip(old_id[BRANCH_DIGITS], new_id[BRANCH_DIGITS], strict=True)
    ]

    def shifted(match: re.Match[bytes]) -> bytes:
        start, digits, end = match.groups()
        moved = (
            _DIGITS[(_DIGITS.index(digit) + shift) % len(_DIGITS)]
            for digit, shift in zip(digits.decode(), shifts, strict=True)
        )
        return start + "".join(moved).encode() + end

    return _MESSAGE_OR_PART.sub(shifted, line)
