"""Compare a database that is in use with the consistent copy that a moment holds of it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from friendpack.archive.read.open import Archive
from friendpack.entry import Entry
from friendpack.reason import Reason
from friendpack.sources.live_sqlite import SIDECARS, Consistent
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import hash_of


def unchanged_databases(archive: Archive, on_disk: Mapping[str, Entry], scratch: Path) -> set[str]:
    """The files of each live database that holds just what the moment's copy does.

    Its own bytes always differ from that copy, since a part of its state is in its log.
    """
    skipped = archive.manifest.skipped if archive.manifest else ()
    databases = {skip.path.rpartition("-")[0] for skip in skipped if skip.reason is Reason.FOLDED}
    unchanged = set()
    for database in databases & on_disk.keys() & archive.entries.keys():
        files = [path for end in ("", *SIDECARS) if (path := database + end) in on_disk]
        if database + "-wal" in files and database + "-shm" not in files:
            continue  # To open it would create that file, and comparing writes nothing.
        # The copy is made as the moment's was, since one in memory has another header.
        live = Consistent([on_disk[path] for path in files], None if archive.encrypted else scratch)
        with suppress(OSError):
            if _digest_of_copy(live) == archive.entries[database].sha256:
                unchanged.update(files)
    return unchanged


def _digest_of_copy(live: Consistent) -> str | None:
    digest = None
    for item in live:
        if isinstance(item, Entry) and not item.disk:
            digest = hash_of(chunks_of(live.open(item))).sha256
    return digest
