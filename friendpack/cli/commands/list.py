"""`friendpack list`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.keep.listing import MomentList, list_moments, list_projects, snapshots_of_all
from friendpack.language import _
from friendpack.report import listing as report


def command(
    path: Annotated[
        str | None, Argument(metavar="[PATH]", help=_("Just the snapshots in which this changed."))
    ] = None,
    everything: Annotated[bool, Option("--all", help=_("Every project in the store."))] = False,
    all_checkpoints: Annotated[
        bool, Option("--checkpoints", help=_("Every turn and checkpoint, however old."))
    ] = False,
    patch: Annotated[
        bool, Option("--patch", "-p", help=_("With PATH, show each change's lines."))
    ] = False,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """List the recent turns and checkpoints, and the snapshots, newest first.

    A snapshot has its number, time, label and size, and the opening line of the summary and the
    next step at that moment.

    \b
    Example:
      friendpack list .friend/ai-interaction.memory.md
    """
    if everything:
        if path:
            raise FriendpackError(_("--all takes no PATH"), _("Drop one of the two."))
        return _projects(as_json)
    if patch and not path:
        raise FriendpackError(_("--patch needs a PATH"), _("For a turn, use `diff TURN --patch`."))
    project = terminal.troubled_project(user_wide)
    terminal.mention_interruption(project)
    terminal.mention_withholding(project)
    listing = list_moments(
        project,
        path,
        keys_from(project.settings, identity, passphrase_file),
        decrypt_captions=bool(identity or passphrase_file),
        all_checkpoints=all_checkpoints or as_json,
        all_turns=all_checkpoints,
        patch=patch,
        own_eyes=terminal.is_users_own(),
    )
    terminal.note(report.listing_notes(listing))
    if patch:
        _patches(listing, reveal=reveal, as_json=as_json)
    elif as_json:
        terminal.emit(report.listing_document(listing, {}))
    else:
        terminal.say(report.listing_lines(listing))
    return Exit.NO if path and listing.is_empty else Exit.DONE


def _patches(listing: MomentList, *, reveal: bool, as_json: bool) -> None:
    from friendpack.keep.compare.patch import masked_patches
    from friendpack.report.diff import patch_documents, patch_lines

    patches = {
        name: masked_patches(
            listing.project, difference, reveal=reveal, own_eyes=terminal.is_users_own()
        )
        for name, difference in listing.differences.items()
    }
    if as_json:
        documents = {name: patch_documents(own) for name, own in patches.items()}
        terminal.emit(report.listing_document(listing, documents))
        return
    moments = [*listing.checkpoints, *listing.snapshots]
    for moment in sorted(moments, key=lambda moment: moment.number or 0, reverse=True):
        terminal.say(report.version_heading(listing, moment))
        for patch in patches.get(moment.name, ()):
            terminal.say(patch_lines(patch))
        terminal.say([""])


def _projects(as_json: bool) -> Exit:
    projects = list_projects()
    if as_json:
        terminal.emit(
            report.projects_document(
                projects, snapshots_of_all(projects, own_eyes=terminal.is_users_own())
            )
        )
    elif projects:
        terminal.say(report.project_lines(projects))
    else:
        terminal.note(report.empty_store_note())
    return Exit.DONE
