"""Typed records as JSON, keeping the bytes of names that are not UTF-8."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def dumps(value: object, *, indent: int | None = None) -> bytes:
    """Encode as UTF-8 JSON, in which a byte that is not UTF-8 becomes a `\\udcXX` escape."""
    try:
        data = msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        # msgspec's encoder and decoder are several times faster, but refuse those escapes.
        import json

        plain = msgspec.to_builtins(value, enc_hook=str)
        separators = None if indent else (",", ":")
        text = json.dumps(plain, ensure_ascii=False, indent=indent, separators=separators)
        return text.encode("utf-8", "backslashreplace")
    return msgspec.json.format(data, indent=indent) if indent else data


def loads(data: bytes, kind: type[T]) -> T:
    """Decode JSON of that shape, or raise ValueError. Unknown fields are ignored."""
    try:
        # Only the standard decoder takes a lone surrogate. The search for one byte is the quicker.
        if b"\\" in data and b"\\ud" in data:
            import json

            return msgspec.convert(json.loads(data), kind)
        return msgspec.json.decode(data, type=kind)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error
