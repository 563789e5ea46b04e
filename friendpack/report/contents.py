"""What one snapshot holds."""

from collections.abc import Callable, Iterable, Iterator

from friendpack.archive.manifest import Occasion, Scope
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind, Skip
from friendpack.language import N_, _, ngettext
from friendpack.report import style
from friendpack.report.skips import skip_lines
from friendpack.report.snapshots import note_in, when
from friendpack.text import printable, size

_MOST_ROWS = 20
_SCOPES = {
    Scope.CONTEXT: N_("the context only"),
    Scope.PATHS: N_("what a restore was about to change"),
    Scope.REMNANT: N_("a remnant: only what was gone afterwards"),
}


def entry_documents(entries: Iterable[Entry]) -> list[dict[str, object]]:
    fields = ("path", "kind", "size", "mode", "mtime_ns", "target", "sha256")
    return [{name: getattr(entry, name) for name in fields} for entry in entries]


def totals(entries: Iterable[Entry]) -> str:
    """`3 files, 1.5 kB`."""
    sizes = [entry.size for entry in entries if entry.kind is not Kind.DIR]
    phrase = ngettext("{count:,} file, {size}", "{count:,} files, {size}", len(sizes))
    return phrase.format(count=len(sizes), size=size(sum(sizes)))


def no_manifest_note(archive: Archive) -> str:
    sentence = _(
        "{name} has no manifest to check against: it was not made by `friendpack snapshot`"
    )
    return style.as_note(sentence.format(name=printable(archive.name)))


def fact_lines(archive: Archive, mask: Callable[[str], str]) -> list[str]:
    """Make a table of what the manifest says about the moment."""
    facts = [(_("Archive:"), style.place(archive.path))]
    if manifest := archive.manifest:
        occasion = manifest.occasion or Occasion()
        scope = _(_SCOPES[manifest.scope]) if manifest.scope in _SCOPES else ""
        facts += [
            (_("Taken:"), when(manifest.created)),
            (_("Label:"), printable(manifest.label or "")),
            (_("Note:"), printable(mask(note_in(manifest, archive.path) or ""))),
            (_("Agent:"), printable(occasion.agent or "")),
            (_("Prompt:"), printable(mask(occasion.prompt or ""))),
            (_("Level:"), manifest.level),
            (_("Scope:"), scope),
        ]
    return style.table([(name, value) for name, value in facts if value])


def content_lines(archive: Archive) -> Iterator[str]:
    """Yield the totals, and then a row for each file or folder at the top."""
    by_top_name: dict[str, list[Entry]] = {}
    for entry in archive.entries.values():
        by_top_name.setdefault(entry.path.partition("/")[0], []).append(entry)
    rows = []
    for name, entries in by_top_name.items():
        if entries[0].kind is Kind.DIR:
            rows.append([printable(name) + "/", totals(entries)])
        else:
            rows.append(_file_row(entries[0]))
    yield style.bold(_("Contents: {totals}").format(totals=totals(archive.entries.values())))
    for line in style.table(rows[:_MOST_ROWS]):
        yield f"  {line}"
    if len(rows) > _MOST_ROWS:
        more = _("and {count:,} more; --files lists every file")
        yield "  " + more.format(count=len(rows) - _MOST_ROWS)


def file_lines(entries: Iterable[Entry]) -> list[str]:
    return style.table([_file_row(entry) for entry in entries if entry.kind is not Kind.DIR])


def left_out(archive: Archive) -> list[Skip]:
    """Return what was left out when the archive was made, and what was refused in reading it."""
    skipped = archive.manifest.skipped if archive.manifest else ()
    return [*skipped, *archive.refused]


def left_out_lines(archive: Archive) -> Iterator[str]:
    if skips := left_out(archive):
        yield style.bold(_("Left out:"))
        more = _("{count:,} more; --json lists them all")
        for line in skip_lines(skips, one=_("{path}: {reason}"), more=more):
            yield f"  {line}"


def _file_row(entry: Entry) -> list[str]:
    detail = f"-> {printable(entry.target)}" if entry.target else size(entry.size)
    return [printable(entry.path), detail]
