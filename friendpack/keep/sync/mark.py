"""Know a destination again by a mark in it, so that a bare mount point is not taken for it."""

import hashlib
import secrets
from contextlib import suppress

from friendpack.errors import FriendpackError
from friendpack.keep.sync.copies import PROJECT_FOLDER, tag_of
from friendpack.keep.sync.target import Target
from friendpack.language import _
from friendpack.settings.read import read_user
from friendpack.store.places import all_stores
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import hash_of

MARK_NAME = ".friendpack-destination"


def read_mark(target: Target) -> str:
    """Give the digest of the mark there, or an empty string if there is none."""
    if MARK_NAME not in target.remote.files(""):
        return ""
    with target.remote.reading(MARK_NAME) as stream:
        return hash_of(chunks_of(stream)).sha256


def write_mark(target: Target, machine: str) -> str:
    """Mark the place, and give the digest of the mark that it then has."""
    content = f"friendpack knows this place by this file: {secrets.token_hex(16)}\n".encode()
    partial = f".{machine}.partial"
    try:
        with target.remote.writing(partial) as file:
            file.write(content)
        target.remote.rename(partial, MARK_NAME)
    except FileExistsError:  # Another sync has just marked it.
        return read_mark(target)
    except FriendpackError:
        # The top of some remotes holds only buckets. Those are known by their project folders.
        return ""
    return hashlib.sha256(content).hexdigest()


def require_same_place(target: Target, mark: str, *, is_in_use: bool = False) -> None:
    """Raise if any project has synced to this path, and what is there now is something else.

    With `is_in_use`, some machine is known to have synced there, though perhaps not this one.
    """
    marks, tags = set(), set()
    for store in all_stores(read_user()):
        with suppress(FriendpackError, OSError):
            for copy in store.record().copies:
                if copy.destination == target.name:
                    marks.add(copy.mark)
                    tags.add(tag_of(store))
    marks.discard("")
    if mark in marks or (not tags and (mark or not is_in_use)):
        return
    # Earlier releases left no mark, and disks that take turns at one path have one each.
    if mark or not marks:
        folders = filter(None, map(PROJECT_FOLDER.fullmatch, target.remote.folders()))
        if any(folder[2] in tags or not tags for folder in folders):
            return
    message = _("the disk is not there: {destination} is not the place that was synced to before")
    hint = _("Mount or connect it. To start afresh there, run `friendpack sync` with --new-disk.")
    raise FriendpackError(message.format(destination=target.name), hint)
