"""A file's bytes as blocks that are read only when asked for, and patches of equal length."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple

BLOCK = 1 << 20
MARGIN = 64 << 10
"""How much of its neighbours a window has."""


class Block(NamedTuple):
    key: Hashable
    """Equal keys mean equal bytes. None says nothing."""
    size: int
    load: Callable[[], bytes]


class Window(NamedTuple):
    """A block within its surroundings."""

    data: bytes
    start: int
    end: int


class Patch(NamedTuple):
    offset: int
    """Within its block."""
    data: bytes


_NOTHING = Block((), 0, bytes)


def blocks_of(stream: IO[bytes]) -> Iterator[Block]:
    while data := stream.read(BLOCK):
        while len(data) < BLOCK and (more := stream.read(BLOCK - len(data))):
            data += more
        yield Block(None, len(data), partial(bytes, data))


def windows(blocks: Iterable[Block]) -> Iterator[tuple[Hashable, Callable[[], Window]]]:
    """Yield for each block a key that covers its neighbours too, and a way to read its window."""
    rest = iter(blocks)
    before, block = _NOTHING, next(rest, None)
    while block:
        following = next(rest, None)
        after = following or _NOTHING
        key = None if block.key is None else (before.key, block.key, after.key)
        yield key, partial(_window, before, block, after)
        before, block = block, following


def _window(before: Block, block: Block, after: Block) -> Window:
    lead, tail = before.load()[-MARGIN:], after.load()[:MARGIN]
    return Window(b"".join((lead, block.load(), tail)), len(lead), len(lead) + block.size)


def patched(data: bytes, patches: Sequence[Patch]) -> bytes:
    if not patches:
        return data
    edited = bytearray(data)
    for offset, new in patches:
        edited[offset : offset + len(new)] = new
    return bytes(edited)


def merged(patches: Sequence[Patch]) -> list[Patch]:
    """Give patches in rising order that do not overlap, and have the same effect."""
    spans: list[list[int]] = []
    for offset, data in sorted(patches):
        if spans and offset < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], offset + len(data))
        else:
            spans.append([offset, offset + len(data)])
    new = patched(bytes(spans[-1][1]), patches) if spans else b""
    return [Patch(start, new[start:end]) for start, end in spans]
