"""Read SQLite's pages directly, for what the library will not show: logs and free pages.

The layout is that of https://www.sqlite.org/fileformat.html.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from friendpack.errors import DamagedError
from friendpack.language import _

MAX_VALUE = 48 << 20

_LOG_HEADER, _FRAME_HEADER, _DATABASE_HEADER = 32, 24, 100
_TABLE_LEAF, _INDEX_LEAF = 13, 10
_LONGEST_HEADER = 16 << 10
_NUMBER_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)


class Pages:
    """The pages of a database, or every version of the pages in a log. Slots count from 0."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self._header = header = file.read(_DATABASE_HEADER).ljust(_DATABASE_HEADER, b"\0")
        self.is_log = not header.startswith(b"SQLite")
        page = _number(header, 8) if self.is_log else _number(header, 16, 2)
        self._size = 65536 if page == 1 else page
        if self._size not in [512 << power for power in range(8)]:
            raise DamagedError(_("the SQLite header is corrupt"))
        self._usable = self._size if self.is_log else self._size - header[20]
        self._first, self._gap = (_LOG_HEADER, _FRAME_HEADER) if self.is_log else (0, 0)
        self._count = max(0, size - self._first) // (self._gap + self._size)
        # The header's page count holds only if the two counters around it agree.
        has_count = not self.is_log and header[24:28] == header[92:96]
        stated = _number(header, 28) if has_count else 0
        self.is_cut = self._count < stated
        self._count = min(self._count, stated or self._count)
        self.end = self._first + self._count * (self._gap + self._size)
        self._slots: dict[int, list[int]] = {}
        """In a log, the slots that hold a version of each page."""
        self._followed: set[int] = set()
        if self.is_log:
            for slot in range(self._count):
                file.seek(self._first + slot * (self._gap + self._size))
                self._slots.setdefault(_number(file.read(4), 0), []).append(slot)

    def joined(self) -> Iterator[bytes]:
        """Every page's bytes. Overflow pages, which are mostly in order, lose their links."""
        for slot in range(self._count):
            page = self._page(slot)
            yield page[4:] if page[0] == 0 else b"\n" + page

    def records(self, *, only_free: bool) -> Iterator[list[bytes]]:
        """The texts and blobs of each row on the leaf pages, whole across overflow pages."""
        slots = self._free_slots() if only_free else range(self._count)
        for slot in slots:
            page = self._page(slot)
            start = _DATABASE_HEADER if page.startswith(b"SQLite format") else 0
            if page[start] not in (_TABLE_LEAF, _INDEX_LEAF):
                continue
            room = self._size
            for index in range(_number(page, start + 3, 2)):
                # A stale or reused page may hold anything.
                with suppress(IndexError):
                    cell = _number(page, start + 8 + 2 * index, 2)
                    local, rest = self._payload(page, cell, page[start] == _TABLE_LEAF, slot)
                    room -= len(local) + 2
                    if room < 0:
                        break
                    yield _values(b"".join([local, *rest]))

    def _page(self, slot: int) -> bytes:
        self._file.seek(self._first + slot * (self._gap + self._size) + self._gap)
        return self._file.read(self._size).ljust(self._size, b"\0")

    def _free_slots(self) -> Iterable[int]:
        trunk = _number(self._header, 32)
        trunks: set[int] = set()
        leaves: set[int] = set()
        while 0 < trunk <= self._count and trunk not in trunks:
            trunks.add(trunk)
            page = self._page(trunk - 1)
            listed = range(8, min(self._size, 8 + 4 * _number(page, 4)), 4)
            leaves.update(_number(page, at) - 1 for at in listed)
            trunk = _number(page, 0)
        return sorted(slot for slot in leaves if 0 <= slot < self._count)

    def _payload(
        self, page: bytes, at: int, has_rowid: bool, slot: int
    ) -> tuple[bytes, Iterator[bytes]]:
        """Give the part of a cell's record that is on its page, and the parts that overflow."""
        size, at = _varint(page, at)
        if has_rowid:
            _rowid, at = _varint(page, at)
        most = self._usable - 35 if has_rowid else (self._usable - 12) * 64 // 255 - 23
        least = (self._usable - 12) * 32 // 255 - 23
        local = size if size <= most else least + (size - least) % (self._usable - 4)
        if local > most:
            local = least
        left = min(size, MAX_VALUE) - local
        return page[at : at + local], self._overflow(_number(page, at + local), left, slot)

    def _overflow(self, number: int, left: int, near: int) -> Iterator[bytes]:
        while left > 0:
            slot = self._slot_of(number, near)
            if slot is None or slot in self._followed:
                return
            self._followed.add(slot)
            page = self._page(slot)
            yield page[4 : self._usable][:left]
            number, left = _number(page, 0), left - self._usable + 4

    def _slot_of(self, number: int, near: int) -> int | None:
        """Find a page. Of several versions in a log, take the one nearest to the slot `near`."""
        if not self.is_log:
            return number - 1 if 0 < number <= self._count else None
        slots = self._slots.get(number, [])
        after = bisect_left(slots, near)
        return min(
            slots[max(0, after - 1) : after + 1], key=lambda slot: abs(slot - near), default=None
        )


def _values(record: bytes) -> list[bytes]:
    body, at = _varint(record, 0)
    end, values = min(body, _LONGEST_HEADER), []
    while at < end:
        kind, at = _varint(record, at)
        if kind >= 12:  # A text or a blob.
            size = (kind - 12) // 2
            values.append(record[body : body + size])
        else:
            size = _NUMBER_SIZES[kind]
        body += size
    return values


def _number(data: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size])


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for at in range(start, start + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    return value << 8 | data[start + 8], start + 9
