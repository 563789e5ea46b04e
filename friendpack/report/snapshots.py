"""Snapshots as text and JSON: one in a line, all in a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from friendpack.archive.manifest import Header, Occasion, Scope
from friendpack.entry import Skip
from friendpack.health.ledger.captions import Caption
from friendpack.language import _
from friendpack.reason_words import reason_text
from friendpack.report import style
from friendpack.store.amount import amount, amounts
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.text import count, printable, series, size

if TYPE_CHECKING:
    from friendpack.keep.prune.named import Deletion
    from friendpack.keep.prune.verbs import PruneDecision
    from friendpack.project.stored import Stored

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
    return printable(
        " ".join(filter(None, (found.shown_ref, found.label, f"({when(found.created)})")))
    )


def note_of(moment: Moment | Header) -> str | None:
    if moment.before_restoring:
        return _("Before restoring {name}").format(name=moment.before_restoring)
    return moment.note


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
        "note": note_of(snapshot),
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
    return [{"path": skip.path, "reason": reason_text(skip), "why": skip.why} for skip in skips]


def skip_lines(skips: Sequence[Skip], lead: str) -> Iterator[str]:
    for skip in skips[:MOST_LISTED]:
        yield f"{lead} {printable(skip.path)}: {printable(reason_text(skip))}"
    if skips[MOST_LISTED:]:
        yield f"{lead} {len(skips) - MOST_LISTED:,} more; --json lists them all"


def caption_text(snapshot: Moment, caption: Caption) -> str:
    parts = [caption.summary]
    if caption.next_step and caption.next_step != caption.summary:
        parts.append(f"→ {caption.next_step}")
    if note := note_of(snapshot):
        parts.append(note if snapshot.safety else f"({note})")
    return "  ".join(style.clip(printable(part), _CAPTION_WIDTH) for part in parts if part)


def _cells(snapshot: Moment) -> list[str]:
    label = "" if snapshot.safety else style.clip(printable(snapshot.label or ""), _LABEL_WIDTH)
    number = "?" if snapshot.number is None else snapshot.shown_ref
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
            amount(one.snapshots),
            size(one.store.size()),
            when(one.snapshots[0].created),
            style.place(one.root or one.store.folder)
            + (" (moved or deleted)" if one.is_gone else ""),
        ]
        for one in projects
    ]
    return style.table(rows, right=(1, 2))


def decision_lines(plan: Sequence["PruneDecision"]) -> list[str]:
    from friendpack.report.prune import need_text

    rows = [
        [
            "keep" if kept_for else "delete",
            *_cells(snapshot),
            printable(", ".join(map(need_text, kept_for))),
        ]
        for snapshot, kept_for in plan
    ]
    lines = style.table(rows, right=(1, 4))
    return [line if line.startswith("keep") else style.bad(line) for line in lines]


def change_text(checkpoint: Checkpoint) -> str:
    """`2 modified, 1 added (app.py, README.md)`."""
    changes = checkpoint.occasion.changes
    if changes is None:
        return count(checkpoint.files, "file") if checkpoint.files is not None else ""
    counts = {"modified": changes.modified, "added": changes.added, "removed": changes.removed}
    words = ", ".join(f"{number:,} {how}" for how, number in counts.items() if number)
    names = [printable(path.rpartition("/")[2]) for path in changes.paths]
    names += ["…"] * (0 < len(names) < changes.added + changes.modified)
    return (words or "logs or git only") + (f" ({', '.join(names)})" if names else "")


def occasion_text(occasion: Occasion) -> str:
    lead = {"stop": "after ", "command": "before ", "prompt": "before "}.get(occasion.cause, "")
    words = style.clip(printable(occasion.prompt or ""), 44)
    if occasion.cause == "command":
        return lead + (f"`{words}`" if words else "a command")
    return f'{lead}"{words}"' if words else lead + ("a turn" if lead else occasion.cause)


def checkpoint_lines(checkpoints: Sequence[Checkpoint], hows: Sequence[str] = ()) -> list[str]:
    rows = [
        [
            c.shown_ref,
            when(c.created),
            c.occasion.agent or "",
            occasion_text(c.occasion),
            *hows[at : at + 1],
            f"{change_text(c)} {tags(c)}",
        ]
        for at, c in enumerate(checkpoints)
    ]
    return style.table(rows, right=(0,))


def checkpoint_document(checkpoint: Checkpoint) -> dict[str, object]:
    occasion = checkpoint.occasion
    return {
        "number": checkpoint.number,
        "created": checkpoint.created,
        "cause": occasion.cause,
        "agent": occasion.agent,
        "prompt": occasion.prompt,
        "changes": occasion.changes and msgspec.structs.asdict(occasion.changes),
        "frames": checkpoint.archive,
        "encrypted": checkpoint.encrypted,
        "files": checkpoint.files,
        "bytes": checkpoint.bytes,
        "added": checkpoint.size,
    }


def deletion_lines(plan: "Deletion") -> Iterator[str]:
    project = plan.project
    if plan.everything:
        yield f"This deletes {style.place(project.store.folder)}. The working files stay."
    else:
        yield from map(
            style.bad, style.table([["delete", *_cells(m)] for m in plan.moments], right=(1, 4))
        )
    if plan.only_here:
        files = count(len(plan.only_here), "file")
        yield style.warning(f"On this machine, nothing else holds these versions of {files}:")
        yield from (f"  {printable(path)}" for path in plan.only_here[:MOST_LISTED])
        yield from [f"  and {len(plan.only_here) - MOST_LISTED:,} more"] * bool(
            plan.only_here[MOST_LISTED:]
        )
    elif not plan.unread:
        yield "Every file in them is also on disk or in a moment that stays."
    if plan.unread:
        yield style.warning(
            f"{amount(plan.unread)} could not be opened, and may hold the only copy."
        )
    for destination, moments in plan.elsewhere.items():
        if moments or plan.everything:
            copies = amount(moments) if moments else "earlier snapshots"
            yield f"Copies of {copies} stay at {style.place(destination)}."
    if not any(plan.elsewhere.values()) and not (plan.everything and plan.elsewhere):
        yield "No copy elsewhere is known."
    if plan.everything and project.parent and project.parent.store.has_moments():
        yield f"The snapshots of {style.place(project.parent.root)} hold it too, and stay."


def deleted_amount(plan: "Deletion") -> str:
    if not plan.everything:
        return amount(plan.moments)
    packs = [count(plan.packs, "pack")] * bool(plan.packs)
    return series([*amounts(moment.kind for moment in plan.moments), *packs, "the journal"])
