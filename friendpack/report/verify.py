"""What `verify` found, as text and JSON."""

from collections.abc import Iterator
from pathlib import Path

from friendpack.keep.verify import Flaw, Verification, Verified
from friendpack.language import N_, _, ngettext
from friendpack.report import style
from friendpack.report.snapshots import file_amount, title
from friendpack.store.moment import Moment
from friendpack.text import printable

_FLAWS = {
    Flaw.WRONG_CONTENTS: N_("its contents do not match its manifest"),
    Flaw.MISSING_MANIFEST: N_("its manifest is missing"),
}


def progress_title(moment: Moment | Path) -> str:
    return _("Checking {moment}").format(moment=title(moment))


def result_lines(moment: Moment | Path, result: Verified) -> list[str]:
    name = title(moment)
    if damage := _damage_text(result):
        template = style.highlight(_("*damaged*  {name}: {reason}"), style.bad)
        files = [f"  {printable(path)}" for path in result.damaged_files]
        return [template.format(name=name, reason=printable(damage)), *files]
    if reason := _unchecked_text(result):
        template = style.highlight(_("*unchecked*  {name}: {reason}"), style.warning)
        return [template.format(name=name, reason=printable(reason))]
    template = style.highlight(_ok_template(result), style.good)
    signer = printable(result.signer or "")
    return [template.format(name=name, signer=signer, files=file_amount(result.files or 0))]


def checkpoint_lines(checkpoints: list[tuple[Moment, Verified]], *, quiet: bool) -> Iterator[str]:
    """Name each damaged checkpoint, and count the whole ones."""
    damaged = [(checkpoint, result) for checkpoint, result in checkpoints if result.damage]
    for checkpoint, result in damaged:
        yield from result_lines(checkpoint, result)
    whole = len(checkpoints) - len(damaged)
    if whole and not quiet:
        template = ngettext(
            "*ok*  {count:,} checkpoint: every frame matches its checksum",
            "*ok*  {count:,} checkpoints: every frame matches its checksum",
            whole,
        )
        yield style.highlight(template, style.good).format(count=whole)
    if damaged:
        yield _("`friendpack checkpoint` writes again the frames that today's files still have.")


def verification_document(verification: Verification) -> dict[str, object]:
    archives = [
        {
            "archive": result.archive,
            "files": result.files,
            "has_manifest": result.has_manifest,
            "damage": _damage_text(result),
            "damaged_files": result.damaged_files,
            "signer": result.signer,
            "unchecked": _unchecked_text(result),
        }
        for result in verification.results
    ]
    return {"ok": verification.is_ok, "archives": archives}


def _ok_template(result: Verified) -> str:
    if result.files is None:
        # Only a signature can vouch for an archive that was not opened.
        return _("*ok*  {name}: signed by {signer}; encrypted, so its contents were not opened")
    if result.signer and result.has_manifest:
        return _("*ok*  {name}: signed by {signer}; {files}, as in its manifest")
    if result.signer:
        return _("*ok*  {name}: signed by {signer}; {files} can be read")
    if result.has_manifest:
        return _("*ok*  {name}: {files}, as in its manifest")
    return _(
        "*ok*  {name}: {files} can be read; it has no manifest to check against: "
        "it was not made by `friendpack snapshot`"
    )


def _damage_text(result: Verified) -> str | None:
    if isinstance(result.damage, Flaw):
        return _(_FLAWS[result.damage])
    return result.damage


def _unchecked_text(result: Verified) -> str | None:
    error = result.unchecked
    if error is None:
        return None
    return _("{message}. {hint}").format(message=error.message, hint=error.hint)
