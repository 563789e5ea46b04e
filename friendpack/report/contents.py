"""What one snapshot holds."""

from collections.abc import Iterable, Iterator

from friendpack.archive.manifest import Manifest, Scope
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind
from friendpack.report import style
from friendpack.report.snapshots import note_of, skip_lines, when
from friendpack.text import count, printable, size

NO_MANIFEST = "has no manifest to check against: it was not made by `friendpack snapshot`"

_MOST_ROWS = 20
_SCOPES = {Scope.CONTEXT: "the context only", Scope.PATHS: "what a restore was about to change"}


def entry_documents(entries: Iterable[Entry]) -> list[dict[str, object]]:
    fields = ("path", "kind", "size", "mode", "mtime_ns", "target", "sha256")
    return [{name: getattr(entry, name) for name in fields} for entry in entries]


def totals(entries: Iterable[Entry]) -> str:
    sizes = [entry.size for entry in entries if entry.kind is not Kind.DIR]
    return f"{count(len(sizes), 'file')}, {size(sum(sizes))}"


def fact_lines(archive: Archive) -> list[str]:
    manifest = archive.manifest
    facts = {"Archive": style.place(archive.path)}
    if manifest:
        facts |= {
            "Taken": when(manifest.created),
            "Label": printable(manifest.label or ""),
            "Note": printable(note_of(manifest) or ""),
            "Agent": printable((manifest.occasion and manifest.occasion.agent) or ""),
            "Prompt": printable((manifest.occasion and manifest.occasion.prompt) or ""),
            "Level": manifest.level,
            "Scope": _SCOPES.get(manifest.scope, ""),
        }
    return style.table([[f"{name}:", value] for name, value in facts.items() if value])


def content_lines(archive: Archive) -> Iterator[str]:
    """One row for each thing at the top."""
    groups: dict[str, list[Entry]] = {}
    for entry in archive.entries.values():
        groups.setdefault(entry.path.partition("/")[0], []).append(entry)
    rows = [
        [printable(name) + "/", totals(inside)] if inside[0].kind is Kind.DIR else _row(inside[0])
        for name, inside in groups.items()
    ]
    yield style.bold(f"Contents: {totals(archive.entries.values())}")
    yield from (f"  {line}" for line in style.table(rows[:_MOST_ROWS]))
    if rows[_MOST_ROWS:]:
        yield f"  and {len(rows) - _MOST_ROWS:,} more; --files lists every file"


def file_lines(entries: Iterable[Entry]) -> list[str]:
    return style.table([_row(entry) for entry in entries if entry.kind is not Kind.DIR])


def left_out_lines(manifest: Manifest | None, archive: Archive) -> Iterator[str]:
    if skips := [*(manifest.skipped if manifest else ()), *archive.refused]:
        yield style.bold("Left out:")
        yield from skip_lines(skips, " ")


def _row(entry: Entry) -> list[str]:
    detail = f"-> {printable(entry.target)}" if entry.target else size(entry.size)
    return [printable(entry.path), detail]
