"""What `sync` copied to a destination or brought back, as text and JSON."""

from collections.abc import Iterator
from pathlib import Path

from friendpack.crypto.keys import default_identity
from friendpack.keep.sync.delete import DeletePlan
from friendpack.keep.sync.plan import SyncPlan
from friendpack.keep.sync.pull import Pulled
from friendpack.keep.sync.push import Pushed
from friendpack.keep.sync.target import Exchange
from friendpack.language import _, all_of, ngettext
from friendpack.project.stored import is_vacant
from friendpack.report import style
from friendpack.report.skips import skip_documents, skip_lines
from friendpack.report.snapshots import moment_cells, title
from friendpack.store.amount import amount, amounts
from friendpack.store.moment import Moment
from friendpack.system import shell
from friendpack.text import printable

_MOST_DELETED = 12
_MOST_MENDED = 5


def unencrypted_question(plan: SyncPlan) -> str:
    question = _("The latest copies at {destination} are encrypted. Send these unencrypted?")
    return question.format(destination=style.place(plan.target.name))


def pushed_line(pushed: Pushed, *, dry_run: bool) -> str:
    recipients = pushed.encryption.recipients if pushed.encryption else ()
    return _pushed_template(pushed, dry_run=dry_run).format(
        moments=_amount(pushed),
        destination=style.place(pushed.target.name),
        recipients=printable(all_of(recipients)),
    )


def deletion_lines(plan: DeletePlan, *, whole: bool = False) -> list[str]:
    """List the copies that are to go, the newest first."""
    cards = _cards_of(plan)
    shown = cards if whole else cards[:_MOST_DELETED]
    rows = [
        [_("replace") if card.name in plan.replaced else _("delete"), *moment_cells(card)[:-1]]
        for card in shown
    ]
    lines = style.table(rows)
    if more := len(cards) - len(shown):
        lines.append(_("and {count:,} more; --dry-run lists them all").format(count=more))
    return lines


def deletion_question(plan: DeletePlan) -> str:
    if plan.only_replaces:
        question = _("Replace the copies of {moments} at {destination} with the scrubbed ones?")
    else:
        question = _("Delete the copies of {moments} at {destination}? This cannot be undone.")
    return question.format(
        moments=amount(_cards_of(plan)), destination=style.place(plan.target.name)
    )


def deleted_lines(plan: DeletePlan, *, dry_run: bool) -> list[str]:
    if not plan.names:
        return [_("Nothing to delete there.")]
    cards = _cards_of(plan)
    deleted = [card for card in cards if card.name not in plan.replaced]
    replaced = [card for card in cards if card.name in plan.replaced]
    if dry_run:
        lines = deletion_lines(plan, whole=True)
        of_deleted = _("Would delete the copies of {moments}.")
        of_replaced = _("Would replace the copies of {moments} with the scrubbed ones.")
    else:
        lines = []
        of_deleted = _("Deleted the copies of {moments}.")
        of_replaced = _("Replaced the copies of {moments} with the scrubbed ones.")
    for sentence, moments in ((of_deleted, deleted), (of_replaced, replaced)):
        if moments:
            lines.append(sentence.format(moments=amount(moments)))
    return lines


def _cards_of(plan: DeletePlan) -> list[Moment]:
    cards = {card.name: card for card in (*plan.snapshots, *(s.card for s in plan.checkpoints))}
    return sorted(cards.values(), key=lambda card: card.created, reverse=True)


def pulled_line(pulled: Pulled, *, dry_run: bool) -> str:
    """Say what came for one project among many, which a heading has named."""
    if not (pulled.copied or pulled.turns):
        return _("Nothing to pull.")
    sentence = _("Would pull {moments}.") if dry_run else _("Pulled {moments}.")
    return sentence.format(moments=_amount(pulled))


def pulled_lines(pulled: Pulled, current_root: Path, *, dry_run: bool) -> list[str]:
    """Say what came, how to get at it from the current project, and what else is there."""
    root = pulled.project.root
    if not (pulled.copied or pulled.turns):
        sentence = _("Nothing to pull for {root}.")
    elif dry_run:
        sentence = _("Would pull {moments} for {root}.")
    else:
        sentence = _("Pulled {moments} for {root}.")
    lines = [sentence.format(moments=_amount(pulled), root=style.place(root))]
    lines += scrub_lines(pulled)
    if news := newer_lines(pulled, current_root):
        lines += news
    elif pulled.copied and not dry_run:
        advice = _("`{program} list` shows them; `{program} restore` goes back.")
        lines.append(advice.format(program=_program_for(root, current_root)))
    if pulled.lacks_key:
        lines.append(key_advice())
    for folder in pulled.namesakes:
        advice = _(
            "A project of this name that was begun on another machine is there too. "
            "`--pull --project {folder}` brings its moments here."
        )
        lines.append(advice.format(folder=printable(shell.argument(folder))))
    if pulled.others:
        advice = _("Also there: {names}. `--pull --all` brings every project.")
        lines.append(advice.format(names=printable(all_of(pulled.others))))
    return lines


def scrub_lines(pulled: Pulled) -> list[str]:
    lines = []
    if pulled.scrubbed:
        sentence = _("A secret that you scrubbed was taken out of {moments} as they came.")
        lines.append(
            sentence.format(moments=all_of(amounts(each.kind for each in pulled.scrubbed)))
        )
    if pulled.unsearched:
        sentence = _(
            "{moments} could not be read, and may hold a secret that you scrubbed. "
            "Name their key in the `identity` setting, and pull again."
        )
        moments = all_of(amounts(each.kind for each in pulled.unsearched))
        lines.append(style.as_warning(sentence.format(moments=moments)))
    return lines


def newer_lines(pulled: Pulled, current_root: Path) -> list[str]:
    """Say what another machine has done since. An empty folder needs only `restore`."""
    project, moment = pulled.project, pulled.newer
    if moment is None or (is_vacant(project.root) and not project.is_global):
        return []
    sentence = _(
        "Another machine went on to {moment}. "
        "`{program} diff {ref}` compares; `{program} restore {ref}` brings it here."
    )
    program, ref = _program_for(project.root, current_root), project.store.ref_to_type(moment)
    return [sentence.format(moment=title(moment), program=program, ref=shell.argument(ref))]


def _program_for(root: Path, current_root: Path) -> str:
    return "friendpack" if root == current_root else f"friendpack -C {shell.argument(str(root))}"


def key_advice() -> str:
    advice = _(
        "The copies are encrypted. Put your key at {place}, or give it with --identity FILE."
    )
    return advice.format(place=style.place(default_identity()))


def restore_all_advice() -> str:
    return _("`friendpack restore --all` fills their folders.")


def user_wide_kept_note() -> str:
    return _(
        "User-wide files that are already here stay as they are. "
        "`friendpack restore --global` shows what differs, and asks."
    )


def warning_lines(exchange: Exchange, *, dry_run: bool) -> Iterator[str]:
    """Name what was not copied, and what was mended."""
    yield from skip_lines(
        exchange.skipped,
        one=style.as_warning(_("not copied: {path}: {reason}")),
        more=style.as_warning(_("not copied: {count:,} more; --json lists them all")),
    )
    if isinstance(exchange, Pushed) and exchange.has_plain_copies:
        yield style.as_warning(
            _(
                "the earlier copies there stay unencrypted; for none to be, "
                "sync to a new place and delete this one"
            )
        )
    if dry_run:
        sentence = _("a damaged copy of {name} would be mended from the whole one")
    else:
        sentence = _("a damaged copy of {name} was mended from the whole one")
    for name in exchange.mended[:_MOST_MENDED]:
        yield style.as_warning(sentence.format(name=printable(name)))
    if more := len(exchange.mended[_MOST_MENDED:]):
        yield style.as_warning(_("and {count:,} more; --json lists them all").format(count=more))


def exchange_document(exchange: Exchange, *, dry_run: bool) -> dict[str, object]:
    return {
        "destination": exchange.target.name,
        "root": exchange.project.root,
        "copied": exchange.copied,
        "mended": exchange.mended,
        "sent": exchange.sent,
        "deleted": exchange.deleted,
        "skipped": skip_documents(exchange.skipped),
        "dry_run": dry_run,
    }


def _pushed_template(pushed: Pushed, *, dry_run: bool) -> str:
    if not (pushed.copied or pushed.turns):
        return _("Nothing to copy to {destination}.")
    if pushed.is_encryption_remembered:
        if dry_run:
            return _(
                "Would copy {moments} to {destination}, encrypted to {recipients}, "
                "like the copies already there."
            )
        return _(
            "Copied {moments} to {destination}, encrypted to {recipients}, "
            "like the copies already there."
        )
    if pushed.encryption:
        if dry_run:
            return _("Would copy {moments} to {destination}, encrypted.")
        return _("Copied {moments} to {destination}, encrypted.")
    if dry_run:
        return _("Would copy {moments} to {destination}.")
    return _("Copied {moments} to {destination}.")


def _amount(exchange: Exchange) -> str:
    """`2 snapshots and 1 checkpoint`, or `0 snapshots`."""
    checkpoints = len(exchange.of_checkpoints)
    snapshots = len(exchange.copied) - checkpoints
    parts = []
    if snapshots or not (checkpoints or exchange.turns):
        phrase = ngettext("{count:,} snapshot", "{count:,} snapshots", snapshots)
        parts.append(phrase.format(count=snapshots))
    if checkpoints:
        phrase = ngettext("{count:,} checkpoint", "{count:,} checkpoints", checkpoints)
        parts.append(phrase.format(count=checkpoints))
    if exchange.turns:
        phrase = ngettext("{count:,} turn", "{count:,} turns", exchange.turns)
        parts.append(phrase.format(count=exchange.turns))
    return all_of(parts)
