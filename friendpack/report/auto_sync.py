"""Whether copying is automatic, and where to, as text and JSON."""

from collections.abc import Iterator

from friendpack.keep.sync.auto.switch import AutoPlan
from friendpack.language import _, all_of
from friendpack.report import style
from friendpack.text import printable


def plain_question(plan: AutoPlan) -> str:
    if plan.root:
        question = _(
            "Copy this project to {destination} unencrypted after each turn, with any secret that "
            "it or its conversations hold now or later? (--encrypt-to encrypts instead.)"
        )
    else:
        question = _(
            "Copy every project to {destination} unencrypted after each turn, with any secret that "
            "they or their conversations hold now or later? (--encrypt-to encrypts instead.)"
        )
    return question.format(destination=style.place(plan.target.name))


def turned_on_lines(plan: AutoPlan, *, dry_run: bool) -> Iterator[str]:
    yield _turned_on_template(plan, dry_run=dry_run).format(
        destination=style.place(plan.target.name)
    )
    if plan.recipients:
        recipients = printable(all_of(plan.recipients))
        yield _("New copies are encrypted to {recipients}.").format(recipients=recipients)
    elif dry_run and plan.needs_yes:
        yield _("The copies are not encrypted, so a real run asks first.")
    else:
        yield _("The copies are not encrypted.")
    if plan.kept_out:
        sentence = _("Still left out: {roots}. `friendpack sync --auto` in one takes it in.")
        yield sentence.format(roots=all_of([style.place(root) for root in plan.kept_out]))


def not_turned_on_note() -> str:
    return _("Nothing was copied, so --auto has changed no setting.")


def no_hooks_warning() -> str:
    return style.as_warning(
        _("no agent has friendpack's hooks, so nothing will start a copy. Run `friendpack setup`.")
    )


def turned_off_line(*, was_on: bool, every: bool, dry_run: bool) -> str:
    if not was_on:
        return _("Copying was not automatic.")
    if dry_run:
        if every:
            return _("Would stop copying automatically, for every project.")
        return _("Would stop copying this project automatically.")
    if every:
        return _("No project is copied automatically any more. The copies that were made stay.")
    return _("This project is no longer copied automatically. The copies that were made stay.")


def switch_document(destination: str | None, *, dry_run: bool) -> dict[str, object]:
    """For a run that copies nothing. `destination` is None once it is off."""
    return {"auto_sync": destination, "dry_run": dry_run}


def _turned_on_template(plan: AutoPlan, *, dry_run: bool) -> str:
    if dry_run:
        if plan.root:
            return _("Would copy this project to {destination} after each turn.")
        return _("Would copy every project, later ones too, to {destination} after each turn.")
    if plan.root:
        return _("From now on this project is copied to {destination} after each turn.")
    return _(
        "From now on every project, later ones too, is copied to {destination} after each turn."
    )
