"""What a git index file stages, apart from the file times that `git status` refreshes in it."""

import hashlib

from friendpack.entry import Entry, Kind, in_git_folder, open_file

MAX_INDEX = 256 << 20

_HEADER, _STAT, _MODE = 12, 40, slice(24, 28)
_EXTENDED_FLAG = 0x40


def is_index(entry: Entry) -> bool:
    named = entry.path.endswith("/index") and in_git_folder(entry.path)
    return named and entry.kind is Kind.FILE and entry.size <= MAX_INDEX


def staged_on_disk(entry: Entry) -> str | None:
    try:
        with open_file(entry.disk or "") as file:
            return staged(file.read(MAX_INDEX))
    except OSError:
        return None


def staged(data: bytes) -> str | None:
    """Digest each entry's mode, object, flags and name. Return None unless it is a whole index."""
    version = int.from_bytes(data[4:8])
    id_length = _id_length(data)
    if data[:4] != b"DIRC" or version not in (2, 3, 4) or id_length is None:
        return None
    hasher = hashlib.sha256(data[:_HEADER])
    entry_count = int.from_bytes(data[8:12])
    start = _HEADER
    try:
        for _ in range(entry_count):
            end = _end_of_entry(data, start, version, id_length)
            hasher.update(data[start:end][_MODE] + data[start + _STAT : end])
            start = end
    except (IndexError, ValueError):
        return None
    # A split index keeps most of its entries elsewhere, and this extension says which count.
    return None if data[start : start + 4] == b"link" else hasher.hexdigest()


def _id_length(data: bytes) -> int | None:
    """Tell the length of an object id by the checksum that ends the index, if that is right."""
    for length, algorithm in ((20, "sha1"), (32, "sha256")):
        if data[-length:] == hashlib.new(algorithm, data[:-length]).digest():
            return length
    return None


def _end_of_entry(data: bytes, start: int, version: int, id_length: int) -> int:
    flags_at = start + _STAT + id_length
    name_at = flags_at + (4 if data[flags_at] & _EXTENDED_FLAG else 2)
    if version == 4:  # The name follows a varint, and has no padding.
        while data[name_at] & 0x80:
            name_at += 1
        return data.index(0, name_at + 1) + 1
    # One to eight zeros pad the entry to a multiple of eight bytes.
    length = data.index(0, name_at) - start
    return start + length + 8 - length % 8
