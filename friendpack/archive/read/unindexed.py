"""Open and check an archive that has no index: every format but framed tar.zst."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile

from msgspec.structs import replace

from friendpack.archive.damage import Damage
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Manifest, decode_manifest
from friendpack.archive.read.limits import Budget
from friendpack.archive.read.safe_paths import arrange, is_finder_data, is_safe, top_folder
from friendpack.archive.read.sequential import Opener, Sequential, Survey
from friendpack.archive.read.tar import BLOCK, StrayBytesError
from friendpack.archive.seal import REACH, has_seal, is_sealed
from friendpack.archive.write.tar import END, padding
from friendpack.entry import Entry, Kind, Progress, Skip, Why, failed
from friendpack.errors import DamagedError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.streams.compression import chunks_of

_IN_MEMORY = 64 << 20


@dataclass
class Unindexed:
    reader: Sequential
    manifest: Manifest | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    refused: list[Skip] = field(default_factory=list)
    damage: Damage | None = None
    positions: dict[str, int] = field(default_factory=dict)
    """For each file, the number of the member that carries its bytes."""

    def files(self, paths: Collection[str]) -> Iterator[tuple[Entry, Iterator[bytes]]]:
        wanted: dict[int, list[Entry]] = {}
        for path in sorted(paths):
            if path not in self.positions:
                raise DamagedError(_("{path} is missing from it").format(path=path))
            wanted.setdefault(self.positions[path], []).append(self.entries[path])
        members = enumerate(self.reader.members())
        while wanted:
            position, member = next(members)
            entries = wanted.pop(position, [])
            if len(entries) == 1:
                yield entries[0], chunks_of(member.open())
            elif entries:
                # Hard links share one member, which can be read only once.
                with SpooledTemporaryFile(_IN_MEMORY) as copy:
                    shutil.copyfileobj(member.open(), copy)
                    for entry in entries:
                        copy.seek(0)
                        yield entry, chunks_of(copy)


def open_unindexed(
    opener: Opener, *, size_to_limit: int | None, progress: Progress, plain: Path | None
) -> Unindexed:
    """Read an archive through once, and check it against its manifest if it has one.

    `size_to_limit` is its size, if the limits apply to it. `plain` is the file whose seal to
    check. An encrypted one needs none: age checks it.
    """
    archive = Unindexed(Sequential(opener))
    budget = None if size_to_limit is None else Budget(size_to_limit)
    survey = archive.reader.survey(budget, progress)
    if survey.manifest:
        archive.manifest = decode_manifest(survey.manifest)
    elif isinstance(survey.damage, StrayBytesError) and survey.items:
        archive.refused.append(failed("(the archive's end)", survey.damage))
        survey.damage = None
    if survey.damage:
        # Only zstd has checksums for the members that came before the damage.
        has_checked_members = survey.container is Format.TAR_ZST and bool(survey.items)
        if not archive.manifest and not has_checked_members:
            raise survey.damage
        archive.damage = Damage(survey.damage.message)
    actual, unsafe = arrange(_entries_from_root(survey, archive))
    if archive.manifest:
        archive.entries, archive.refused = arrange(archive.manifest.entries)
        if wrong := _mismatches(archive.entries, actual):
            archive.damage = Damage(_("its contents do not match its manifest"), wrong)
        elif plain and not archive.damage and archive.manifest.format is survey.container:
            archive.damage = _seal_damage(plain, survey)
        return archive
    # A wrong length in a zip's directory can hide the members after it, the manifest too.
    if plain and survey.container is Format.ZIP and has_seal(plain):
        raise DamagedError(_("its manifest is missing"))
    archive.entries = actual
    archive.refused += unsafe
    return archive


def _seal_damage(path: Path, survey: Survey) -> Damage | None:
    """Say what is wrong with the file as a whole, when each member is right."""
    if survey.container is Format.TAR_ZST:
        return Damage(_("its index is missing or corrupt"))
    if survey.container is Format.TAR:
        # The seal is in the manifest's header.
        size = len(survey.manifest or b"")
        is_whole = is_sealed(path, after=size + len(padding(size) + END), reach=4 * BLOCK)
    else:
        is_whole = is_sealed(path, after=0, reach=REACH)
    return None if is_whole else Damage(_("its bytes do not match its checksum"))


def _entries_from_root(survey: Survey, archive: Unindexed) -> list[Entry]:
    """List the entries by their paths from the root, with hard links made into files.

    This also fills in the archive's `positions`, and adds to its `refused`.
    """
    top = survey.items[-1].path.partition("/")[0] if archive.manifest else top_folder(survey.items)
    entries: list[Entry] = []
    files: dict[str, tuple[Entry, int]] = {}
    for position, item in enumerate(survey.items):
        if item.path in ("", top) or is_finder_data(item.path, [top]):
            continue
        path = item.path.removeprefix(top + "/") if top and is_safe(item.path) else item.path
        if isinstance(item, Skip):
            archive.refused.append(replace(item, path=path))
            continue
        entry = replace(item, path=path)
        if entry.kind is Kind.HARDLINK:
            if entry.target not in files:
                archive.refused.append(Skip(path, Why.UNREAD, Reason.DANGLING_HARDLINK))
                continue
            first, position = files[entry.target]
            entry = replace(first, path=path, twin=first.twin or first.path)
        if entry.kind is Kind.FILE:
            files[item.path] = entry, position
            archive.positions[path] = position
        entries.append(entry)
    return entries


def _mismatches(listed: dict[str, Entry], actual: dict[str, Entry]) -> tuple[str, ...]:
    def content(entry: Entry | None) -> object:
        return None if entry is None else (entry.kind, entry.sha256, entry.target)

    paths = sorted({*listed, *actual})
    return tuple(path for path in paths if content(listed.get(path)) != content(actual.get(path)))
