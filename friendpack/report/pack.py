"""A pack, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from friendpack.reason import Reason
from friendpack.reason_words import reason_text
from friendpack.report import style
from friendpack.report.contents import totals
from friendpack.report.snapshots import skip_documents
from friendpack.share.pack.choose import ContextChoice
from friendpack.share.pack.plan import PackPlan
from friendpack.text import count, printable, series, size

_MOST_NAMED = 6
_ROUTINE = (Reason.GIT_HISTORY, Reason.GIT_IGNORED, Reason.CONTEXT)


def pack_document(plan: PackPlan, path: Path | None, signature: Path | None) -> dict[str, object]:
    verdict = plan.review.verdict
    return {
        "archive": path,
        "files": len(plan.files),
        "bytes": sum(entry.size for entry in plan.files),
        "skipped": skip_documents(plan.skipped),
        "redacted": [{"path": name, "count": number} for name, number in plan.redacted.items()],
        "verdict": verdict.action,
        "level": verdict.level,
        "audience": verdict.audience,
        "encrypted": plan.request.lock is not None,
        "signature": signature,
    }


def plan_lines(plan: PackPlan) -> Iterator[str]:
    """What is left out and what is changed. Only the routine reasons have their lists cut short."""
    by_reason = defaultdict(list)
    for skip in plan.skipped:
        by_reason[skip.reason, reason_text(skip)].append(skip.path)
    for (reason, words), paths in sorted(
        by_reason.items(), key=lambda pair: pair[0][0] not in _ROUTINE
    ):
        most = _MOST_NAMED if reason in _ROUTINE else 10 * _MOST_NAMED
        yield f"{style.dim(f'Left out ({printable(words)}):')} {_named(paths, most)}"
    if plan.redacted:
        places = count(sum(plan.redacted.values()), "place")
        yield f"{style.dim(f'Redacted ({places}):')} {_named(list(plan.redacted), _MOST_NAMED)}"
    if plan.request.context is ContextChoice.NONE and plan.notes_left_out:
        yield style.dim(f"`--context notes` would add {series(plan.notes_left_out)}.")


def result_lines(plan: PackPlan, path: Path, signature: Path | None, *, written: bool) -> list[str]:
    locked = ", encrypted" if plan.request.lock else ""
    first = f"Would pack {totals(plan.files)}{locked}"
    if written:
        first = f"{style.good('Packed')} {totals(plan.files)} → {size(path.stat().st_size)}{locked}"
    return [first, *(f"  {style.place(one)}" for one in (path, signature) if one)]


def _named(paths: list[str], most: int) -> str:
    more = f" and {len(paths) - most:,} more" if paths[most:] else ""
    return printable(", ".join(paths[:most])) + more
