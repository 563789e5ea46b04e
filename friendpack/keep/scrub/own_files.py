"""Find a value in the project's own files and in git's objects, which a scrub never changes."""

import os
from collections.abc import Iterator
from pathlib import Path

from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.history.secrets.versions import Versions, version_on_disk
from friendpack.keep.scrub.editor import Editor
from friendpack.keep.scrub.remaining import Left, Remaining
from friendpack.sources.git.objects import EveryObject, repository_of, worked_in
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.streams.blocks import blocks_of


def in_own_files(versions: Versions, editor: Editor) -> Iterator[Remaining]:
    for path in versions.unlisted:
        if not versions.is_context(path):
            yield Remaining(path, Left.OWN_UNREAD)
    for entry in versions.files_on_disk():
        if versions.is_context(entry.path) or repository_of(entry.path):
            continue
        if left := _left_in(entry, versions, editor):
            yield Remaining(entry.path, left)


def _left_in(entry: Entry, versions: Versions, editor: Editor) -> Left | None:
    try:
        return editor.left_in_own(version_on_disk(entry), versions)
    except FileNotFoundError:
        return None
    except (OSError, FriendpackError):
        return Left.OWN_UNREAD


def in_git(versions: Versions, editor: Editor) -> Iterator[Remaining]:
    """Look in the repository that the project lies in, and in each that lies in the project."""
    root = versions.project.root
    inside = {repository_of(entry.path) for entry in versions.files_on_disk()} - {".git"}
    for name in sorted(filter(None, inside)):
        yield from _in_objects(root / name, worked_in(name), editor)
    top = work_tree(root)
    if top is None:
        return
    place = "" if top == root else Path(os.path.relpath(top, root)).as_posix()
    try:
        folder = Repository(top).own_file("")
    except (FriendpackError, OSError):
        yield Remaining(_below(place, ".git"), Left.OWN_UNREAD)
        return
    yield from _in_objects(folder, place, editor)


def _in_objects(folder: Path, place: str, editor: Editor) -> Iterator[Remaining]:
    """`place` is the repository's work tree, as seen from the project."""
    objects = EveryObject(folder)
    try:
        for item in objects:
            if isinstance(item, Skip) and item.why is Why.UNREAD:
                yield Remaining(_below(place, ".git"), Left.OWN_UNREAD)
            elif isinstance(item, Entry) and item.kind is Kind.FILE:
                with objects.open(item) as stream:
                    if editor.is_in(blocks_of(stream)):
                        yield Remaining(_below(place, item.path), Left.GIT_OBJECTS)
    except (FriendpackError, OSError):
        yield Remaining(_below(place, ".git"), Left.OWN_UNREAD)


def _below(place: str, path: str) -> str:
    return f"{place}/{path}" if place else path
