"""`friendpack pack`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.cli import gate, keys, options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.finding import Category
from friendpack.health.doctor.examine import conflicts
from friendpack.keep.refs import open_ref, resolve
from friendpack.policy.levels import Action
from friendpack.report import style
from friendpack.report.health import mention
from friendpack.report.pack import pack_document, plan_lines, result_lines
from friendpack.report.snapshots import skip_lines
from friendpack.review.gate import BlockedError
from friendpack.settings.read import Audience
from friendpack.share.pack.choose import ContextChoice
from friendpack.share.pack.plan import PackPlan, PackRequest, pack


class Receiver(StrEnum):
    SHARE = "share"
    PUBLISH = "publish"


def command(
    receiver: Annotated[
        Receiver, Option("--for", case_sensitive=False, help="Named people, or everyone.")
    ] = Receiver.SHARE,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not in the store.")
    ] = None,
    format: Annotated[
        Format | None, Option("--format", case_sensitive=False, help="Default: zip.")
    ] = None,
    context: Annotated[
        ContextChoice,
        Option(case_sensitive=False, help="notes adds memory and summary; all adds log and state."),
    ] = ContextChoice.NONE,
    with_agents: options.WithAgents = False,
    redact: Annotated[
        bool, Option("--redact", help="Replace secrets, and personal data in context, by markers.")
    ] = False,
    ref: Annotated[
        str | None, Option("--from", metavar="REF", help="Pack a snapshot, not today's files.")
    ] = None,
    encrypt_to: keys.Recipients = None,
    passphrase: keys.Passphrase = False,
    passphrase_file: options.PassphraseFile = None,
    identity: options.Identity = None,
    sign: keys.Sign = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Make a clean archive for someone else.

    It leaves out .git/, what git ignores, credential files and the context. What remains is
    audited: a secret blocks the pack, unless --redact replaces it. The project is not changed.

    \b
    Example:
      friendpack pack --context notes --redact -o ../handover.zip
    """
    project, archive = current_project(), None
    if ref is not None:
        unlocking = keys.keys_from(project.settings, identity, passphrase_file)
        archive = open_ref(resolve(project, ref, unlocking, needs=Scope.PROJECT), unlocking)
        # There the file was the snapshot's key, and need not be the pack's lock as well.
        if archive.encrypted and encrypt_to:
            passphrase_file = None
    request = PackRequest(
        project=project,
        audience=Audience(receiver),
        context=context,
        with_agents=with_agents,
        redact=redact,
        archive=archive,
        lock=keys.lock_from(encrypt_to, passphrase, passphrase_file),
        output=output,
        format=format,
        sign=keys.signer_from(sign),
    )
    show, track = partial(_show, quiet=quiet, on_stdout=not as_json), terminal.tracker(quiet=quiet)
    try:
        plan, path, signature, admission = pack(
            request, gate.asker(yes=yes), show, dry_run=dry_run, track=track
        )
    except BlockedError as error:
        blocks = {finding.category for finding in error.review.verdict.findings(Action.BLOCK)}
        raise gate.show_block(error, _hint(blocks)) from error
    gate.mention(admission)
    if as_json:
        terminal.emit(pack_document(plan, None if dry_run else path, signature))
    elif not quiet:
        terminal.say(result_lines(plan, path, signature, written=not dry_run))
    return Exit.WARNINGS if plan.unread else Exit.DONE


def _show(plan: PackPlan, *, quiet: bool, on_stdout: bool) -> None:
    if on_stdout and not quiet:
        terminal.say(plan_lines(plan))
    else:
        terminal.note(skip_lines(plan.lost, f"{style.warning('warning:')} not packed:"))
    if not plan.request.archive and (unresolved := conflicts(plan.request.project)):
        terminal.note(mention(unresolved))


def _hint(blocks: set[Category]) -> str | None:
    if Category.BOUNDARY in blocks:
        return None
    ways = []
    if blocks & {Category.SECRET, Category.UNSCANNED}:
        ways.append("--redact replaces secrets in the pack, and leaves out what it cannot clean.")
    if blocks - {Category.SECRET, Category.UNSCANNED}:
        ways.append("Drop --context to leave the context out.")
    return " ".join([*ways, "To accept a finding: `friendpack allow FINGERPRINT --reason TEXT`."])
