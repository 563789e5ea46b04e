"""`friendpack show`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.entry import Kind, within
from friendpack.history.paths import Searched, find_path
from friendpack.history.refs import open_ref, resolve
from friendpack.project.model import Project
from friendpack.text import printable


def command(
    ref: options.Ref = None,
    path: Annotated[
        str | None, Argument(metavar="[PATH]", help="Print this file as it was, byte for byte.")
    ] = None,
    files: Annotated[bool, Option("--files", help="List every file.")] = False,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show a snapshot, or print one of its files.

    \b
    Example:
      friendpack show before-m6 .friend/ai-interaction.memory.md
    """
    project = current_project(user_wide)
    needs = Scope.PROJECT if path else Scope.CONTEXT
    keys = keys_from(project.settings, identity, passphrase_file)
    archive = open_ref(resolve(project, ref, keys, needs=needs, paths=[path] if path else []), keys)
    if not archive.frames and not (path and archive.manifest):
        archive.require_whole()
    inner = find_path(project, path, archive.entries, Searched.MOMENT) if path else ""
    if inner and archive.entries[inner].kind is Kind.FILE:
        _print_file(archive, inner, as_json)
    else:
        _describe(
            project, archive, inner, files=files or bool(path), reveal=reveal, as_json=as_json
        )
    return Exit.DONE


def _print_file(archive: Archive, path: str, as_json: bool) -> None:
    if as_json:
        # msgspec gives bytes as base64.
        terminal.emit({"archive": archive.path, "path": path, "base64": archive.read(path)})
        return
    for _, chunks in archive.files([path]):
        for chunk in chunks:
            terminal.write_bytes(chunk)


def _describe(
    project: Project, archive: Archive, folder: str, *, files: bool, reveal: bool, as_json: bool
) -> None:
    from friendpack.health.ledger.read import ledger_of
    from friendpack.report import contents, style
    from friendpack.report.health import ledger_lines
    from friendpack.report.snapshots import skip_documents

    archive.require_whole()
    manifest = archive.manifest
    entries = [entry for entry in archive.entries.values() if within(entry.path, folder)]
    if not manifest:
        terminal.note(f"{style.dim('note:')} {printable(archive.path.name)} {contents.NO_MANIFEST}")
    if files and not as_json:
        terminal.say(contents.file_lines(entries))
        return
    ledger = ledger_of(project, archive, reveal=reveal)
    if as_json:
        fields = ("number", "label", "note", "created", "level", "scope", "safety")
        terminal.emit(
            {
                "archive": archive.path,
                "manifest": manifest is not None,
                **{name: getattr(manifest, name, None) for name in fields},
                "summary": next(iter(ledger.opening), None),
                "ledger": ledger,
                "entries": contents.entry_documents(entries),
                "skipped": skip_documents(
                    [*(manifest.skipped if manifest else ()), *archive.refused]
                ),
            }
        )
        return
    sections = [
        contents.fact_lines(archive),
        list(ledger_lines(ledger)),
        [*contents.content_lines(archive), *contents.left_out_lines(manifest, archive)],
    ]
    terminal.say("\n\n".join("\n".join(lines) for lines in sections if lines))
