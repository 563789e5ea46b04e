"""Snapshots as text and JSON: one in a line, all in a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.archive.manifest import Scope
from friendpack.entry import Skip
from friendpack.health.ledger.captions import Caption
from friendpack.report import style
from friendpack.store.moment import Moment
from friendpack.text import count, printable, size

if TYPE_CHECKING:
    from friendpack.keep.adopt import Stored
    from friendpack.keep.prune.verbs import PruneDecision

MOST_LISTED = 10
_LABEL_WIDTH, _CAPTION_WIDTH = 32, 60


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def ago(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(seconds // length, unit)} ago"
    return "just now"


def title(found: Moment | Path) -> str:
    """`@3 before-m6 (2026-05-21 10:15)`."""
    if isinstance(found, Path):
        return printable(found.name)
    return printable(" ".join(filter(None, (found.ref, found.label, f"({when(found.created)})"))))


def tags(snapshot: Moment) -> str:
    facts = {
        "context": snapshot.scope is Scope.CONTEXT,
        "safety": snapshot.safety,
        "encrypted": snapshot.encrypted,
        "damaged": snapshot.unreadable,
    }
    return " ".join(f"[{word}]" for word, holds in facts.items() if holds)


def snapshot_document(snapshot: Moment, caption: Caption | None = None) -> dict[str, object]:
    document: dict[str, object] = {
        "archive": snapshot.archive,
        "number": snapshot.number,
        "label": snapshot.label,
        "created": snapshot.created,
        "note": snapshot.note,
        "safety": snapshot.safety,
        "scope": snapshot.scope,
        "level": snapshot.level,
        "encrypted": snapshot.encrypted,
        "size": snapshot.size,
        "files": snapshot.files,
        "bytes": snapshot.bytes,
    }
    if caption:
        document |= {"summary": caption.summary, "next_step": caption.next_step}
    return document


def skip_documents(skips: Iterable[Skip]) -> list[dict[str, str]]:
    return [{"path": skip.path, "reason": skip.reason, "why": skip.why} for skip in skips]


def skip_lines(skips: Sequence[Skip], lead: str) -> Iterator[str]:
    for skip in skips[:MOST_LISTED]:
        yield f"{lead} {printable(skip.path)}: {printable(skip.reason)}"
    if skips[MOST_LISTED:]:
        yield f"{lead} {len(skips) - MOST_LISTED:,} more; --json lists them all"


def caption_text(snapshot: Moment, caption: Caption) -> str:
    parts = [caption.summary]
    if caption.next_step and caption.next_step != caption.summary:
        parts.append(f"→ {caption.next_step}")
    if snapshot.note:
        parts.append(snapshot.note if snapshot.safety else f"({snapshot.note})")
    return "  ".join(style.clip(printable(part), _CAPTION_WIDTH) for part in parts if part)


def _cells(snapshot: Moment) -> list[str]:
    label = "" if snapshot.safety else style.clip(printable(snapshot.label or ""), _LABEL_WIDTH)
    number = "?" if snapshot.number is None else snapshot.ref
    return [
        number,
        when(snapshot.created),
        f"{label} {tags(snapshot)}".strip(),
        size(snapshot.size),
    ]


def list_lines(
    snapshots: Sequence[Moment], captions: Mapping[str, Caption], hows: Sequence[str] = ()
) -> list[str]:
    rows = [
        [*_cells(one), *hows[index : index + 1], caption_text(one, captions[one.name])]
        for index, one in enumerate(snapshots)
    ]
    lines = style.table(rows, right=(0, 3))
    return [
        style.dim(line) if one.safety else line for one, line in zip(snapshots, lines, strict=True)
    ]


def project_lines(projects: Sequence["Stored"]) -> list[str]:
    rows = [
        [
            printable(one.name),
            count(len(one.snapshots), "snapshot"),
            size(sum(snapshot.size for snapshot in one.snapshots)),
            when(one.snapshots[0].created),
            style.place(one.root or one.store.folder)
            + (" (moved or deleted)" if one.is_gone else ""),
        ]
        for one in projects
    ]
    return style.table(rows, right=(1, 2))


def decision_lines(plan: Sequence["PruneDecision"]) -> list[str]:
    rows = [
        ["keep" if kept_for else "delete", *_cells(snapshot), printable(", ".join(kept_for))]
        for snapshot, kept_for in plan
    ]
    lines = style.table(rows, right=(1, 4))
    return [line if line.startswith("keep") else style.bad(line) for line in lines]
