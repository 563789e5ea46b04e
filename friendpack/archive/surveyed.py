"""Make sense of one pass over an archive: its root, its entries, and how they match a manifest."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile

from msgspec.structs import replace

from friendpack.archive.compression import chunks_of
from friendpack.archive.formats import Format
from friendpack.archive.layout import arrange, is_finder_data, is_safe, top_folder
from friendpack.archive.manifest import Manifest, decode_manifest
from friendpack.archive.seal import REACH, has_seal, is_sealed
from friendpack.archive.sequential import Budget, Opener, Sequential, Survey
from friendpack.archive.tar_reader import BLOCK
from friendpack.archive.tar_writer import END, padding
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import DamagedError

_IN_MEMORY = 64 << 20


@dataclass
class Surveyed:
    reader: Sequential
    manifest: Manifest | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    refused: list[Skip] = field(default_factory=list)
    damage: tuple[str, tuple[str, ...]] | None = None
    positions: dict[str, int] = field(default_factory=dict)
    """For each file, the number of the member that carries its bytes."""

    def files(self, paths: Collection[str]) -> Iterator[tuple[Entry, Iterator[bytes]]]:
        wanted: dict[int, list[Entry]] = {}
        for path in sorted(paths):
            if path not in self.positions:
                raise DamagedError(f"{path} is missing from it")
            wanted.setdefault(self.positions[path], []).append(self.entries[path])
        members = enumerate(self.reader.members())
        while wanted:
            position, member = next(members)
            names = wanted.pop(position, [])
            if len(names) == 1:
                yield names[0], chunks_of(member.open())
            elif names:
                with SpooledTemporaryFile(_IN_MEMORY) as copy:
                    shutil.copyfileobj(member.open(), copy)
                    for entry in names:
                        copy.seek(0)
                        yield entry, chunks_of(copy)


def open_surveyed(
    opener: Opener, size_to_limit: int | None, progress: Progress, plain: Path | None
) -> Surveyed:
    """`plain` is the file, unless it is encrypted: age vouches for every byte by itself."""
    result = Surveyed(Sequential(opener))
    survey = result.reader.survey(
        None if size_to_limit is None else Budget(size_to_limit), progress
    )
    if survey.manifest:
        result.manifest = decode_manifest(survey.manifest)
    framed = survey.container is Format.TAR_ZST
    # Only zstd vouches for the members that came before the damage.
    if survey.damage and not result.manifest and not (framed and survey.items):
        raise survey.damage
    found = _gather(survey, result)
    if survey.damage:
        result.damage = survey.damage.message, ()
    if result.manifest:
        result.entries, result.refused = arrange(result.manifest.entries)
        if wrong := _mismatches(result.entries, arrange(found)[0]):
            result.damage = "its contents do not match its manifest", wrong
        elif plain and not result.damage and result.manifest.format is survey.container:
            result.damage = _unsealed(plain, survey)
    else:
        result.entries, unsafe = arrange(found)
        result.refused += unsafe
        # A wrong length in a zip's directory can hide the members after it, the manifest too.
        if plain and survey.container is Format.ZIP and has_seal(plain):
            raise DamagedError("its manifest is missing")
    return result


def _unsealed(path: Path, survey: Survey) -> tuple[str, tuple[str, ...]] | None:
    """What is wrong with the file as a whole, when each member is right."""
    if survey.container is Format.TAR_ZST:
        return "its index is missing or corrupt", ()
    near, reach = 0, REACH
    if survey.container is Format.TAR:
        size = len(survey.manifest or b"")
        near, reach = size + len(padding(size) + END), 4 * BLOCK
    return None if is_sealed(path, near, reach) else ("its bytes do not match its checksum", ())


def _gather(survey: Survey, result: Surveyed) -> list[Entry]:
    """The entries from the root, with hard links made into files."""
    top = survey.items[-1].path.partition("/")[0] if result.manifest else top_folder(survey.items)
    found: list[Entry] = []
    files: dict[str, tuple[Entry, int]] = {}
    for position, item in enumerate(survey.items):
        if item.path in ("", top) or is_finder_data(item.path, [top]):
            continue
        path = item.path.removeprefix(top + "/") if top and is_safe(item.path) else item.path
        if isinstance(item, Skip):
            result.refused.append(replace(item, path=path))
            continue
        entry = replace(item, path=path)
        if entry.kind is Kind.HARDLINK:
            if entry.target not in files:
                result.refused.append(Skip(path, Why.UNREAD, "a hard link to nothing in it"))
                continue
            first, position = files[entry.target]
            entry = replace(first, path=path, twin=first.twin or first.path)
        if entry.kind is Kind.FILE:
            files[item.path] = entry, position
            result.positions[path] = position
        found.append(entry)
    return found


def _mismatches(listed: dict[str, Entry], found: dict[str, Entry]) -> tuple[str, ...]:
    def essence(entry: Entry | None) -> object:
        return entry and (entry.kind, entry.sha256, entry.target)

    paths = {*listed, *found}
    return tuple(sorted(p for p in paths if essence(listed.get(p)) != essence(found.get(p))))
