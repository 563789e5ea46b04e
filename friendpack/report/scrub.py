"""What `scrub` will change, what it did, and what still holds a value."""

from collections.abc import Collection, Iterator

from friendpack.history.secrets.search import Secret
from friendpack.keep.scrub.plan import ScrubPlan
from friendpack.keep.scrub.remaining import Left
from friendpack.language import N_, _, all_of, comma_list, ngettext
from friendpack.report import style, wording
from friendpack.store.amount import amounts
from friendpack.store.moment import Moment
from friendpack.system import shell
from friendpack.text import printable

_REASONS = {
    Left.OWN_FILE: N_("the project's own file, which a scrub changes neither here nor in moments"),
    Left.OWN_FILE_IN_MOMENTS: N_("the project's own file, as saved moments have it"),
    Left.GIT_OBJECTS: N_("in git's objects"),
    Left.OWN_UNREAD: N_("the project's own, and not read whole, so it may hold the secret"),
    Left.AGENT_SETTINGS: N_("an agent's settings or credentials"),
    Left.OTHER_CONTEXT: N_("an agent's file that is not this project's; --all covers each project"),
    Left.SEALED_FIELD: N_("in a signed or encrypted field, which the conversation needs as it is"),
    Left.CONTAINER: N_("inside an archive or a saved database"),
    Left.PACK: N_("a pack; delete it, and make it again"),
    Left.NO_KEY: N_("encrypted, and not read; give its key with --identity"),
    Left.UNREADABLE: N_("it could not be read whole"),
    Left.UNWRITABLE: N_("it could not be changed; close its agent, and run this again"),
    Left.DATABASE_IN_USE: N_("a database in use; close its agent, and run this again"),
    Left.COPY: N_("a copy elsewhere; `friendpack sync {destination} --delete` replaces it"),
}


def plan_lines(plan: ScrubPlan) -> Iterator[str]:
    yield style.bold(_("Secrets:"))
    for secret in {secret.value: secret for secret in plan.secrets}.values():
        yield "  " + _secret_line(secret, plan.fingerprints)
    if plan.files:
        yield style.bold(_("Files in which they are overwritten:"))
        yield from (f"  {style.place(path)}" for path in plan.files)
    for part in (part for part in plan.projects if part.moments):
        sentence = _("Moments of {root} that are rewritten:")
        yield style.bold(sentence.format(root=style.place(part.project.root)))
        yield f"  {all_of(amounts(each.kind for each in part.moments))}: {_numbers(part.moments)}"
    yield from _signature_lines(plan, _("Signatures that will no longer hold, and are removed:"))


def question(plan: ScrubPlan) -> str:
    count = len({secret.value for secret in plan.secrets})
    return ngettext(
        "Scrub {count} secret? This cannot be undone.",
        "Scrub {count} secrets? This cannot be undone.",
        count,
    ).format(count=count)


def result_lines(plan: ScrubPlan, *, dry_run: bool) -> Iterator[str]:
    if not (plan.files or plan.moments):
        yield _("Nothing to scrub in what was read.") if plan.remaining else _("Nothing to scrub.")
        if not plan.secrets:
            yield style.dim(_("That is the context. `friendpack audit` reads the other files."))
    elif dry_run:
        yield from plan_lines(plan)
        yield _("Dry run: nothing was changed.")
    else:
        files = ngettext("{count:,} file", "{count:,} files", len(plan.files))
        moments = ngettext("{count:,} moment", "{count:,} moments", len(plan.moments))
        yield _("Scrubbed {files} and {moments}.").format(
            files=files.format(count=len(plan.files)),
            moments=moments.format(count=len(plan.moments)),
        )
        yield from _signature_lines(plan, _("Signatures that no longer held, and were removed:"))


def closing_lines(plan: ScrubPlan) -> Iterator[str]:
    """These are said even with --quiet."""
    if plan.remaining:
        yield style.warning(_("Still there:") if plan.secrets else _("Not read:"))
        for path, reason in plan.remaining:
            why = _(_REASONS[reason]).format(destination=printable(shell.argument(path)))
            yield f"  {style.place(path)}: {why}"
    if plan.secrets:
        yield style.bold(
            _("A key that was in a conversation has reached the model's provider. Revoke it.")
        )


def scrub_document(plan: ScrubPlan, *, dry_run: bool) -> dict[str, object]:
    return {
        "secrets": [
            {
                "fingerprint": secret.first.finding.fingerprint,
                "rule": secret.first.finding.rule,
                "path": secret.first.finding.path,
            }
            for secret in plan.secrets
        ],
        "files": plan.files,
        "moments": [moment.number for moment in plan.moments],
        "projects": [
            {"root": str(part.project.root), "moments": [each.number for each in part.moments]}
            for part in plan.projects
        ],
        "signatures": plan.signatures,
        "remaining": [{"path": path, "reason": reason} for path, reason in plan.remaining],
        "dry_run": dry_run,
    }


def _secret_line(secret: Secret, asked_for: Collection[str]) -> str:
    finding = secret.first.finding
    return _("{fingerprint}  {secret}, first in {path}").format(
        fingerprint=min(secret.fingerprints.intersection(asked_for), default=finding.fingerprint),
        secret=printable(wording.title_and_preview(finding)),
        path=printable(finding.path),
    )


def _signature_lines(plan: ScrubPlan, heading: str) -> Iterator[str]:
    if plan.signatures:
        yield style.bold(heading)
        yield from (f"  {style.place(path)}" for path in plan.signatures)


def _numbers(moments: list[Moment]) -> str:
    """Give runs of numbers, such as `3-17, 20`."""
    runs: list[list[int]] = []
    for number in sorted(moment.number for moment in moments if moment.number):
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return comma_list(["-".join(map(str, run)) for run in runs])
