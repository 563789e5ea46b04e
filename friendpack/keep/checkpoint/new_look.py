"""Make what the next look compares with, from the files that a checkpoint has just listed."""

import os
import time

from friendpack.archive.write.live_files import SETTLED_NS
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import COPY, is_conversation, is_in_home
from friendpack.entry import Kind, Skip
from friendpack.keep.checkpoint.look import LINK_SIZE, Look, key_of, stamp_of
from friendpack.keep.checkpoint.reading import Reading
from friendpack.reason import Reason
from friendpack.settings.read import settings_file, user_folder
from friendpack.store.checkpoint import Checkpoint


def look_for(reading: Reading, checkpoint: Checkpoint) -> Look:
    """Conversations are left out: an agent writes to its own before every tool."""
    files = reading.plan.files
    look = Look()
    look.root = str(files.project.root)
    look.taken = time.time()
    look.places = {
        f"{root.name}/" if root.name else "": root.place
        for root in reversed(files.roots)
        if root.name != AGENTS_FOLDER and os.path.isdir(root.place)
    }
    other_roots = [root.name for root in files.roots if root.name and root.name != COPY]
    look.left_out = set(map(key_of, [*files.own_paths, *other_roots]))
    look.left_out.update(
        key_of(skip.path) for skip in [*reading.plan.skipped, *_folded_shm(reading)]
    )
    look.stamps, look.in_home = {}, {}
    # Looking a member up on its enum is slow, and this loop sees every file.
    folder, link = Kind.DIR, Kind.LINK
    for entry in reading.plan.entries:
        if entry.kind is folder:
            continue
        if entry.path.startswith(AGENTS_FOLDER) and is_in_home(entry.path):
            if entry.disk and not is_conversation(entry.path):
                look.in_home[key_of(os.path.realpath(entry.disk))] = entry.stamp
        elif (key := key_of(entry.path)) not in look.left_out:
            is_link = entry.kind is link
            look.stamps[key] = (LINK_SIZE, entry.mtime_ns, 0, 0) if is_link else entry.stamp
    look.has_stamps = all(stamp[2] or stamp[0] == LINK_SIZE for stamp in look.stamps.values())
    for key in (key_of(skip.path) for skip in _folded(reading)):
        if stamp := look.stamps.get(key):
            # To open a database sets the owner of its log again, which moves the time of change.
            look.stamps[key] = (stamp[0], stamp[1], 0, stamp[3])
    look.digests = _digests(reading, has_stamps=look.has_stamps)
    resting_on = (checkpoint.archive, str(settings_file(user_folder())))
    look.rests_on = {path: stamp_of(path) for path in resting_on}
    return look


def _folded_shm(reading: Reading) -> list[Skip]:
    """SQLite's `-shm` file holds no data, and changes when the database is merely read."""
    return [skip for skip in _folded(reading) if skip.path.endswith("-shm")]


def _folded(reading: Reading) -> list[Skip]:
    return [skip for skip in reading.skipped if skip.reason is Reason.FOLDED]


def _digests(reading: Reading, *, has_stamps: bool) -> dict[int, str]:
    """A log only grows, which its size shows. A live database was saved as a copy of itself."""
    databases = {skip.path.rpartition("-")[0] for skip in _folded(reading)}
    lately = time.time_ns() - SETTLED_NS
    digests = {}
    for entry in reading.entries_read:
        is_unsettled = not entry.ctime_ns if has_stamps else entry.mtime_ns > lately
        is_exempt = entry.path in reading.marker.logs or entry.path in databases
        if entry.sha256 and is_unsettled and not is_exempt:
            digests[key_of(entry.path)] = entry.sha256
    return digests
