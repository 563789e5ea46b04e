"""`friendpack verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.crypto.keys import NoKeyError
from friendpack.errors import FriendpackError
from friendpack.history.refs import resolve
from friendpack.keep.verify import Verified, verify, verify_checkpoints
from friendpack.project.stored import NoMomentsError
from friendpack.report import style
from friendpack.report.contents import NO_MANIFEST
from friendpack.report.snapshots import title
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.text import count, printable


def command(
    ref: options.Ref = None,
    everything: Annotated[bool, Option("--all", help="Every snapshot and checkpoint.")] = False,
    signers: Annotated[
        Path | None,
        Option("--signers", metavar="FILE", help="Check the signature against allowed signers."),
    ] = None,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Check every byte of a snapshot.

    Names the damaged files, and exits 1 if there are any.

    \b
    Example:
      friendpack verify --all
    """
    if everything and ref:
        raise FriendpackError("--all takes no REF", "Drop one of the two.")
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    store = project.store
    if not (ref or store.has_moments()):
        raise NoMomentsError(project)
    chosen: list[Moment | Path] = [*store.snapshots()] if everything else []
    if ref or (not everything and store.snapshots()):
        chosen = [resolve(project, ref, keys)]
    results = []
    for found in chosen:
        with terminal.progress(f"Checking {title(found)}", quiet=quiet) as progress:
            try:
                result = verify(found, keys, progress, signers=signers)
            except NoKeyError as error:
                if isinstance(found, Path) or len(chosen) == 1:
                    raise
                result = Verified(found.path, unchecked=f"{error.message}. {error.hint}")
        results.append(result)
        if not as_json and (result.damage or result.unchecked or not quiet):
            terminal.say(_lines(title(found), result))
    if not signers and (not ref or (results[0].damage and chosen[0] in store.checkpoints())):
        pooled = [pair for pair in verify_checkpoints(store) if pair[0] not in chosen]
        results += [result for _, result in pooled if result.damage or everything or not chosen]
        if not as_json:
            terminal.say(_pool_lines(pooled, quiet=quiet))
    damaged, unchecked = any(one.damage for one in results), any(one.unchecked for one in results)
    if as_json:
        terminal.emit({"ok": not (damaged or unchecked), "archives": results})
    return Exit.NO if damaged else Exit.ERROR if unchecked else Exit.DONE


def _lines(name: str, result: Verified) -> list[str]:
    if result.damage:
        files = (f"  {printable(path)}" for path in result.damaged_files)
        return [f"{style.bad('damaged')}  {name}: {printable(result.damage)}", *files]
    if result.unchecked:
        return [f"{style.warning('unchecked')}  {name}: {printable(result.unchecked)}"]
    facts = [f"signed by {printable(result.signer)}"] if result.signer else []
    if result.files is None:
        facts.append("encrypted, so its contents were not opened")
    elif result.has_manifest:
        facts.append(f"{count(result.files, 'file')}, as in its manifest")
    else:
        facts.append(
            f"{count(result.files, 'file')} can be read"
            + ("" if result.signer else f"; it {NO_MANIFEST}")
        )
    return [f"{style.good('ok')}  {name}: {'; '.join(facts)}"]


def _pool_lines(pooled: list[tuple[Checkpoint, Verified]], *, quiet: bool) -> Iterator[str]:
    damaged = [checkpoint for checkpoint, result in pooled if result.damage]
    for checkpoint, result in pooled:
        yield from _lines(title(checkpoint), result) if result.damage else ()
    if (whole := len(pooled) - len(damaged)) and not quiet:
        yield f"{style.good('ok')}  {count(whole, 'checkpoint')}: every frame matches its checksum"
    if damaged:
        yield "`friendpack checkpoint` writes again the frames that today's files still have."
