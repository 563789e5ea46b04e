"""Typed records as JSON, keeping the bytes of names that are not UTF-8."""

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def dumps(value: object, *, indent: int | None = None) -> bytes:
    """UTF-8 JSON, in which a byte that is not UTF-8 becomes a `\\udcXX` escape."""
    # msgspec's own encoder and decoder refuse those escapes.
    plain = msgspec.to_builtins(value, enc_hook=str)
    separators = None if indent else (",", ":")
    text = json.dumps(plain, ensure_ascii=False, indent=indent, separators=separators)
    return text.encode("utf-8", "backslashreplace")


def loads(data: bytes, kind: type[T]) -> T:
    """Raises ValueError unless `data` is JSON of that shape. Unknown fields are ignored."""
    try:
        if b"\\ud" in data:
            return msgspec.convert(json.loads(data), kind)
        return msgspec.json.decode(data, type=kind)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error
