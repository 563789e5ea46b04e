"""A pack, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from friendpack.entry import Skip
from friendpack.errors import FriendpackError
from friendpack.finding import Category
from friendpack.language import N_, _, comma_list, ngettext, paragraph
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Verdict
from friendpack.reason import Reason
from friendpack.report import style
from friendpack.report.contents import totals
from friendpack.report.reasons import reason_text
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.share.pack.choose import ContextChoice
from friendpack.share.pack.plan import PackPlan, TemporaryFileError
from friendpack.text import printable, size

_ROUTINE = (Reason.GIT_HISTORY, Reason.GIT_IGNORED, Reason.CONTEXT)
_SHORT_LIST = 6
_LONG_LIST = 60
_NOTES_ADVICE: dict[tuple[Category, ...], str] = {
    (Category.MEMORY,): N_("`--context notes` would add the memory."),
    (Category.SUMMARY,): N_("`--context notes` would add the summary."),
    (Category.MEMORY, Category.SUMMARY): N_(
        "`--context notes` would add the memory and the summary."
    ),
}
_MENDED_BY_REDACTING = {Category.SECRET, Category.UNSCANNED}


def pack_document(plan: PackPlan, path: Path | None, signature: Path | None) -> dict[str, object]:
    verdict = plan.review.verdict
    return {
        "archive": path,
        "files": len(plan.files),
        "bytes": plan.size,
        "skipped": skip_documents(plan.skipped),
        "redacted": [{"path": name, "count": number} for name, number in plan.redacted.items()],
        "verdict": verdict.action,
        "level": verdict.level,
        "audience": verdict.audience,
        "encrypted": plan.request.encryption is not None,
        "signature": signature,
    }


def plan_lines(plan: PackPlan) -> Iterator[str]:
    """Say what is left out and what is changed."""
    routine = [skip for skip in plan.skipped if skip.reason in _ROUTINE]
    unusual = [skip for skip in plan.skipped if skip.reason not in _ROUTINE]
    yield from _left_out_lines(routine, _SHORT_LIST)
    yield from _left_out_lines(unusual, _LONG_LIST)
    if plan.redacted:
        count = sum(plan.redacted.values())
        label = ngettext("Redacted ({count:,} place):", "Redacted ({count:,} places):", count)
        paths = _path_list(list(plan.redacted), _SHORT_LIST)
        yield f"{style.dim(label.format(count=count))} {paths}"
    if plan.request.context is ContextChoice.NONE and plan.notes_left_out:
        yield style.dim(_(_NOTES_ADVICE[plan.notes_left_out]))
    if plan.lacks_agents_notes:
        if plan.request.context is ContextChoice.NONE:
            advice = _("`--context notes --with-agents` would add the memory that agents keep.")
        else:
            advice = _("`--with-agents` would add the memory that agents keep.")
        yield style.dim(advice)


def _left_out_lines(skipped: list[Skip], most_paths: int) -> Iterator[str]:
    """Yield a line for each reason, with the paths that it left out."""
    by_reason = defaultdict(list)
    for skip in skipped:
        by_reason[skip.reason, skip.detail].append(skip)
    for skips in by_reason.values():
        label = _("Left out ({reason}):").format(reason=printable(reason_text(skips[0])))
        yield f"{style.dim(label)} {_path_list([skip.path for skip in skips], most_paths)}"


def _path_list(paths: list[str], most: int) -> str:
    named = printable(comma_list(paths[:most]))
    if len(paths) <= most:
        return named
    return _("{paths} and {count:,} more").format(paths=named, count=len(paths) - most)


def lost_warnings(plan: PackPlan) -> Iterable[str]:
    return skip_lines(
        plan.lost,
        one=style.as_warning(_("not packed: {path}: {reason}")),
        more=style.as_warning(_("not packed: {count:,} more; --json lists them all")),
    )


def result_lines(plan: PackPlan, path: Path, signature: Path | None, *, written: bool) -> list[str]:
    lines = [_packed_line(plan, path) if written else _would_pack_line(plan)]
    lines.append(f"  {style.place(path)}")
    if signature:
        lines.append(f"  {style.place(signature)}")
    return lines


def _packed_line(plan: PackPlan, path: Path) -> str:
    if plan.request.encryption:
        template = _("*Packed* {totals} → {size}, encrypted")
    else:
        template = _("*Packed* {totals} → {size}")
    template = style.highlight(template, style.good)
    return template.format(totals=totals(plan.files), size=size(path.stat().st_size))


def _would_pack_line(plan: PackPlan) -> str:
    if plan.request.encryption:
        return _("Would pack {totals}, encrypted").format(totals=totals(plan.files))
    return _("Would pack {totals}").format(totals=totals(plan.files))


def block_hint(verdict: Verdict) -> str | None:
    """Say how `pack`'s own options get past a block. None means that the usual advice holds."""
    categories = {finding.category for finding in verdict.findings(Action.BLOCK)}
    if Category.BOUNDARY in categories:
        return None
    hints = []
    if categories & _MENDED_BY_REDACTING:
        hints.append(
            _("--redact replaces secrets in the pack, and leaves out what it cannot clean.")
        )
    if categories - _MENDED_BY_REDACTING:
        hints.append(_("Drop --context to leave the context out."))
    hints.append(_("To accept a finding: `friendpack allow FINGERPRINT --reason TEXT`."))
    return paragraph(hints)


def with_reason(error: TemporaryFileError) -> FriendpackError:
    message = _("cannot read the pack's temporary file: {reason}")
    return FriendpackError(message.format(reason=reason_text(error.skip)), error.hint)
