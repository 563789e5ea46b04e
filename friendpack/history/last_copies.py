"""Which versions of files would exist nowhere else if some moments were deleted."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from friendpack.entry import Entry, Kind, in_git_folder, open_file
from friendpack.errors import DamagedError
from friendpack.history.history import History
from friendpack.history.timeline import Run, Timeline
from friendpack.project.files import project_files
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.streams.compression import Slice
from friendpack.streams.hashing import hash_of


class LastCopies(NamedTuple):
    paths: list[str]
    """The files of which a version would be in no moment that stays, and not on disk."""
    unread: list[Moment]
    """Those of the going moments that could not be opened, so that this is not known of them."""


def last_copies(history: History, going: Collection[str]) -> LastCopies:
    """`going` has the names of the moments that would be deleted."""
    timelines = history.timelines(context_only=False)
    unread = [moment for line in timelines for moment, _ in line.unread if moment.name in going]
    versions: dict[str | None, Entry] = {}
    for timeline in timelines:
        positions = [at for at, moment in enumerate(timeline.moments) if moment.name in going]
        for run in _file_runs(timeline):
            if any(map(run.covers, positions)):
                versions[run.entry.sha256] = run.entry
    # Other versions of a growing log are the start of its longest.
    for entry in list(versions.values()):
        versions.pop(entry.extends or "", None)
    _drop_those_on_disk(history.project, versions)
    is_whole: dict[str, bool] = {}

    def keeps_it(moment: Moment) -> bool:
        if moment.name not in going and moment.name not in is_whole:
            is_whole[moment.name] = moment.check(history.keys).is_whole
        return is_whole.get(moment.name, False)

    for timeline in timelines:
        for run in _file_runs(timeline):
            held = versions.keys() & {run.entry.sha256, run.entry.extends}
            if held and any(map(keeps_it, timeline.moments[run.newest : run.oldest + 1])):
                for digest in held:
                    del versions[digest]
    return LastCopies(sorted({_shown_as(entry.path) for entry in versions.values()}), unread)


def _shown_as(path: str) -> str:
    """Git's own files mean nothing one by one, so they are named by their `.git/`."""
    above, git_folder, _inner = f"/{path}".partition("/.git/")
    return (above + git_folder)[1:]


def _file_runs(timeline: Timeline) -> list[Run]:
    return [
        run
        for runs in timeline.runs.values()
        for run in runs
        if run.entry.kind is Kind.FILE and run.entry.size
    ]


def _drop_those_on_disk(project: Project, versions: dict[str | None, Entry]) -> None:
    """Those that a working file still is, or starts with.

    Git rewrites its index and refs all the time, and the history is in the objects that stay.
    """
    files = project_files(project)
    for digest, entry in list(versions.items()):
        if in_git_folder(entry.path) and os.path.isfile(files.disk(entry.path)):
            del versions[digest]
            continue
        with suppress(OSError, DamagedError), open_file(files.disk(entry.path)) as file:
            is_long_enough = file.seek(0, os.SEEK_END) >= entry.size
            if is_long_enough and hash_of(Slice(file, 0, entry.size)).sha256 == digest:
                del versions[digest]
