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
from friendpack.history.refs import open_ref, resolve
from friendpack.language import _
from friendpack.report.health import mention
from friendpack.report.pack import (
    block_hint,
    lost_warnings,
    pack_document,
    plan_lines,
    result_lines,
    with_reason,
)
from friendpack.review.gate import BlockedError
from friendpack.settings.read import Audience
from friendpack.share.pack.choose import ContextChoice
from friendpack.share.pack.plan import PackPlan, PackRequest, TemporaryFileError, pack


class Receiver(StrEnum):
    SHARE = "share"
    PUBLISH = "publish"


def command(
    receiver: Annotated[
        Receiver, Option("--for", case_sensitive=False, help=_("Named people, or everyone."))
    ] = Receiver.SHARE,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=_("Write here, not in the store.")),
    ] = None,
    format: Annotated[
        Format | None, Option("--format", case_sensitive=False, help=_("Default: zip."))
    ] = None,
    context: Annotated[
        ContextChoice,
        Option(
            case_sensitive=False, help=_("notes adds memory and summary; all adds log and state.")
        ),
    ] = ContextChoice.NONE,
    with_agents: options.WithAgents = False,
    redact: Annotated[
        bool,
        Option("--redact", help=_("Replace secrets, and personal data in context, by markers.")),
    ] = False,
    ref: Annotated[
        str | None, Option("--from", metavar="REF", help=_("Pack a snapshot, not today's files."))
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
    project = current_project()
    archive = None
    if ref is not None:
        snapshot_keys = keys.keys_from(project.settings, identity, passphrase_file)
        moment = resolve(project, ref, snapshot_keys, needs=Scope.PROJECT)
        archive = open_ref(moment, snapshot_keys)
        # The passphrase was for opening the snapshot, and need not encrypt the pack as well.
        if archive.encrypted and encrypt_to:
            passphrase_file = None
    request = PackRequest(
        project=project,
        audience=Audience(receiver),
        context=context,
        with_agents=with_agents,
        redact=redact,
        archive=archive,
        encryption=keys.encryption_from(encrypt_to, passphrase, passphrase_file),
        output=output,
        format=format,
        sign=keys.signer_from(sign),
    )
    show = partial(_show_plan, quiet=quiet, as_json=as_json)
    track = terminal.tracker(quiet=quiet)
    try:
        plan, path, signature, admission = pack(
            request, gate.asker(yes=yes), show, dry_run=dry_run, track=track
        )
    except BlockedError as error:
        raise gate.show_block(error, block_hint(error.review.verdict)) from error
    except TemporaryFileError as error:
        raise with_reason(error) from error
    gate.mention(admission)
    if as_json:
        terminal.emit(pack_document(plan, None if dry_run else path, signature))
    elif not quiet:
        terminal.say(result_lines(plan, path, signature, written=not dry_run))
    return Exit.WARNINGS if plan.unread else Exit.DONE


def _show_plan(plan: PackPlan, *, quiet: bool, as_json: bool) -> None:
    if quiet or as_json:
        terminal.note(lost_warnings(plan))
    else:
        terminal.say(plan_lines(plan))
    if plan.conflicts:
        terminal.note(mention(plan.conflicts))
