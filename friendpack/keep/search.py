"""Find a text in every snapshot, reading each version of a file only once."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from friendpack import text
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Progress, in_git_folder
from friendpack.errors import DamagedError, FriendpackError
from friendpack.project.files import saved_context
from friendpack.project.model import Project
from friendpack.store.moment import Moment, readable

_BLOCK = 1 << 20
_EXCERPT = 100
_HALF_LIFE_DAYS = 30


@dataclass
class Match:
    """One distinct line of one file. `line` is its number in the newest snapshot that has it."""

    path: str
    line: int
    text: str
    snapshots: list[Moment] = field(default_factory=list)


class SearchResult(NamedTuple):
    matches: list[Match]
    """Those in recent or labelled snapshots first."""
    unread: list[str]
    """Why some snapshots could not be searched."""


class _Hit(NamedTuple):
    known_by: int
    """The size from which on a prefix of the file has this line."""
    line: int
    raw: str
    shown: str


def search(
    project: Project,
    wanted: str,
    *,
    all_files: bool = False,
    reveal: bool = False,
    keys: Keys | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Letter case and character width are ignored."""
    if not wanted.strip() or "\n" in wanted:
        raise FriendpackError(
            "the text to search for is empty or has several lines", "Give one line."
        )
    listings, unread = readable(
        project.store.moments(), lambda snapshot: _files(project, snapshot, all_files, keys)
    )
    # A log that only grew is searched once, in its longest version.
    sizes = {entry.sha256: entry.size for _, files in listings for entry in files}
    older = {e.sha256: e.extends for _, files in listings for e in files if e.extends in sizes}
    hits: dict[str | None, list[_Hit]] = {}
    matches: dict[tuple[str, str], Match] = {}
    for snapshot, files in listings:
        try:
            new = [entry.path for entry in files if entry.sha256 not in hits]
            for entry, chunks in snapshot.open(keys).files(new) if new else ():
                prefixes = list(_prefixes(entry.sha256, older))
                cuts = sorted({sizes[digest] for digest in prefixes})
                found = list(_scan(chunks, text.fold(wanted), cuts, project, reveal))
                hits |= {one: [h for h in found if h.known_by <= sizes[one]] for one in prefixes}
                if progress:
                    progress(entry.size)
        except DamagedError as error:
            unread.append(error.message)
        for entry in files:
            for hit in hits.get(entry.sha256, ()):
                match = matches.setdefault(
                    (entry.path, hit.raw), Match(entry.path, hit.line, hit.shown)
                )
                if match.snapshots[-1:] != [snapshot]:
                    match.snapshots.append(snapshot)
    now = datetime.now(UTC)
    ranked = sorted(
        matches.values(), key=lambda match: -max(_weight(s, now) for s in match.snapshots)
    )
    return SearchResult(ranked, unread)


def _files(project: Project, snapshot: Moment, all_files: bool, keys: Keys | None) -> list[Entry]:
    if not all_files:
        return list(saved_context(project, snapshot, keys).values())
    entries = snapshot.open(keys).entries.values()
    return [one for one in entries if one.kind is Kind.FILE and not in_git_folder(one.path)]


def _prefixes(digest: str | None, older: dict[str | None, str | None]) -> Iterator[str | None]:
    for _ in range(len(older) + 1):
        yield digest
        if (digest := older.get(digest)) is None:
            return


def _weight(snapshot: Moment, now: datetime) -> float:
    days = max(0, (now - snapshot.created).total_seconds()) / 86400
    return float(0.5 ** (days / _HALF_LIFE_DAYS)) + bool(snapshot.label and not snapshot.safety)


def _scan(
    chunks: Iterator[bytes], needle: str, cuts: list[int], project: Project, reveal: bool
) -> Iterator[_Hit]:
    number = 1
    for end, block in _blocks(chunks, cuts, overlap=len(needle) * 4):
        if needle in text.fold(block):
            shown = block if reveal else _masked(block, project)
            for offset, (raw, safe) in enumerate(
                zip(block.split("\n"), shown.split("\n"), strict=False)
            ):
                if needle in text.fold(raw):
                    yield _Hit(end, number + offset, raw.strip(), _excerpt(safe.strip(), needle))
        number += block.count("\n")


def _blocks(chunks: Iterator[bytes], cuts: list[int], overlap: int) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the bytes read by its end. A binary file gives none."""
    first = next(chunks, b"")
    utf16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in first[:4096] and not utf16:
        return
    sample = first[:4096] if utf16 else first[: first.rfind(b"\n", 0, _BLOCK) + 1] or first
    decoder = codecs.getincrementaldecoder(text.encoding_of(sample) or "utf-8")("replace")
    position, rest = 0, ""
    for chunk in chain([first], chunks):
        stops = [cut - position for cut in cuts if 0 < cut - position < len(chunk)]
        for start, stop in zip([0, *stops], [*stops, len(chunk)], strict=True):
            block = rest + decoder.decode(chunk[start:stop]).removeprefix("\ufeff")
            whole, newline, rest = block.rpartition("\n")
            if position + stop in cuts or len(rest) > _BLOCK:
                # A version ends here, or the line is very long: show what there is of it.
                yield position + stop, block
                rest = rest[-overlap:] if len(rest) > _BLOCK else rest
            else:
                yield position + stop, whole + newline
        position += len(chunk)


def _masked(block: str, project: Project) -> str:
    from friendpack.scan.mask import mask
    from friendpack.scan.match.rules import load_rules

    return mask(block, load_rules(project.settings))


def _excerpt(line: str, needle: str) -> str:
    if len(line) <= 2 * _EXCERPT:
        return line
    start = max(0, min(text.fold(line).find(needle), len(line)) - _EXCERPT // 2)
    end = start + 2 * _EXCERPT
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
