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
    """A digest of each entry's mode, object, flags and name. None unless it is a whole index."""
    version = int.from_bytes(data[4:8])
    lengths = [
        length
        for length, name in ((20, "sha1"), (32, "sha256"))
        if data[-length:] == hashlib.new(name, data[:-length]).digest()
    ]
    if data[:4] != b"DIRC" or version not in (2, 3, 4) or not lengths:
        return None
    hasher, start = hashlib.sha256(data[:_HEADER]), _HEADER
    try:
        for _ in range(int.from_bytes(data[8:12])):
            flags = start + _STAT + lengths[0]
            name = flags + (4 if data[flags] & _EXTENDED_FLAG else 2)
            if version == 4:  # The name follows a varint, and has no padding.
                while data[name] & 0x80:
                    name += 1
                end = data.index(0, name + 1) + 1
            else:
                end = start + (data.index(0, name) - start + 8) // 8 * 8
            hasher.update(data[start:end][_MODE] + data[start + _STAT : end])
            start = end
    except (IndexError, ValueError):
        return None
    # A split index keeps most of its entries elsewhere, and this extension says which count.
    return None if data[start : start + 4] == b"link" else hasher.hexdigest()
