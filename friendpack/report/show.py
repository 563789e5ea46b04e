"""What `show` says of a moment or of one of its files."""

from collections.abc import Callable

from friendpack.archive.read.open import Archive
from friendpack.health.ledger.read import Ledger
from friendpack.keep.show import Shown
from friendpack.report import contents
from friendpack.report.health import ledger_lines
from friendpack.report.skips import skip_documents

_MANIFEST_FIELDS = ("number", "label", "note", "created", "level", "scope", "safety")


def moment_text(archive: Archive, ledger: Ledger, mask: Callable[[str], str]) -> str:
    sections = [
        contents.fact_lines(archive, mask),
        list(ledger_lines(ledger)),
        [*contents.content_lines(archive), *contents.left_out_lines(archive)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def moment_document(shown: Shown, ledger: Ledger, mask: Callable[[str], str]) -> dict[str, object]:
    archive = shown.archive
    note = archive.manifest.note if archive.manifest else None
    return {
        "archive": archive.path,
        "manifest": archive.manifest is not None,
        **{name: getattr(archive.manifest, name, None) for name in _MANIFEST_FIELDS},
        "note": mask(note) if note else None,
        "summary": next(iter(ledger.opening), None),
        "ledger": ledger,
        "entries": contents.entry_documents(shown.entries),
        "skipped": skip_documents(contents.left_out(archive)),
    }


def file_document(shown: Shown) -> dict[str, object]:
    # msgspec gives bytes as base64.
    data = shown.archive.read(shown.path)
    return {"archive": shown.archive.path, "path": shown.path, "base64": data}
