"""Read the command line of rclone, and ask it for a listing."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from friendpack.language import _
from friendpack.policy.destination import remote_name
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.causes import Doubt, Unclear
from friendpack.routes.manifests import ask
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import Sent, Transfer, matching, widened
from friendpack.share.guard.copiers.arguments import choosing_options, local_sources
from friendpack.system.programs import unset_variables

# The options that choose files.
_CHOOSING = names("""
    -f --exclude --exclude-from --exclude-if-present --files-from --files-from-raw --filter
    --filter-from --include --include-from --max-age --max-depth --max-size --min-size
""")
_CHOOSING_SWITCHES = names("-L -l -x --copy-links --ignore-case --links --one-file-system")
_VERB_SWITCHES = names("--create-empty-src-dirs --delete-empty-src-dirs --resync")
_VERBS = ("copy", "copyto", "move", "moveto", "sync", "bisync", "rcat")
_FLAG = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)( [^ ]+)?(?:  |$)", re.MULTILINE)
# A remote of these types may stand for a folder of this machine.
_MAY_BE_LOCAL = names("alias cache chunker combine compress crypt hasher union")
_LOCAL_BACKEND = re.compile(r":local(?:,[^:]*)?:(.*)", re.DOTALL)


def read(words: Sequence[str], folder: Path) -> Transfer | None:
    if set(_VERBS).isdisjoint(words):
        return None
    valued, switches = _flags(folder)
    arguments = split(words, valued, switches)
    verb_at = arguments.first_position(lambda word: word in _VERBS)
    if verb_at is None or not arguments.doubtful.issuperset(range(verb_at)):
        return None
    arguments.doubtful.discard(verb_at)
    if arguments.operands[verb_at] == "rcat":
        return Transfer("rclone rcat", piped=True)
    verb, source, destination = arguments.exactly(3, "rclone")
    if verb == "bisync" and remote_name(source):
        source, destination = destination, source
    transfer = Transfer(f"rclone {verb}", follow_links=True, destination=destination)
    doubt = arguments.unknown_option(valued, switches)
    if backend := _LOCAL_BACKEND.fullmatch(source):
        source, doubt = backend[1] or ".", doubt or Doubt(Unclear.LOCAL_OPTIONS)
    elif not local_sources([source]):
        kind = _remote_type(source, arguments, folder)
        if kind is None or kind in _MAY_BE_LOCAL:
            return widened(transfer, Doubt(Unclear.MAYBE_LOCAL), folder)
        if kind != "local":
            return transfer
        source, doubt = source.partition(":")[2] or ".", doubt or Doubt(Unclear.LOCAL_OPTIONS)
    paths = matching(source, folder)
    if not doubt:
        try:
            options = _listing_options(arguments)
            return replace(transfer, files=[_sent(options, path, folder) for path in paths])
        except CannotCheckError as error:
            doubt = error.doubt
    return replace(transfer, files=[Sent(path) for path in paths], wider=doubt)


def _flags(folder: Path) -> tuple[set[str], set[str]]:
    """Return this rclone's flags that take a value, and those that take none."""
    valued = {*_CHOOSING, "--config"}
    switches = {*_CHOOSING_SWITCHES, *_VERB_SWITCHES}
    with suppress(CannotCheckError):
        output = ask("rclone", ["help", "flags"], folder, _unset_flags())
        for short, long, value_type in _FLAG.findall(output):
            flags = switches if value_type in ("", " count") else valued
            flags.update(filter(None, (short, long)))
    return valued, switches


def _listing_options(arguments: Arguments) -> list[str]:
    options = choosing_options(arguments, _CHOOSING, _CHOOSING_SWITCHES)
    if any(name.startswith("--local-") for name, _value in arguments.options):
        raise CannotCheckError(_("it sets options of the local disk"))
    return options


def _sent(options: list[str], source: Path, folder: Path) -> Sent:
    """Find out what rclone would take of one source."""
    if not source.is_dir():
        return Sent(source)
    listing = ["lsjson", "-R", "--files-only", "--no-modtime", "--no-mimetype", "--config", ""]
    try:
        output = ask("rclone", [*listing, *options, "--", str(source)], folder, _unset_flags())
        paths = [str(item["Path"]).removesuffix(".rclonelink") for item in json.loads(output)]
    except (ValueError, TypeError, KeyError) as error:
        raise CannotCheckError(_("this rclone's listing is not understood")) from error
    if not all(os.path.lexists(source / path) for path in paths):
        raise CannotCheckError(_("rclone lists a name in another form than the disk has it"))
    return Sent(source, only=paths)


def _remote_type(source: str, arguments: Arguments, folder: Path) -> str | None:
    name = re.split(r"[,:]", source.removeprefix(":"))[0]
    if source.startswith(":"):
        return name
    config = [f"--config={path}" for path in arguments.values("--config")]
    listing = ["listremotes", "--long", "--ask-password=false", *config]
    with suppress(CannotCheckError):
        output = ask("rclone", listing, folder, _unset_flags(keep="RCLONE_CONFIG"))
        return dict(re.findall(r"^(.+?): +(\S+)", output, re.MULTILINE)).get(name)
    return None


def _unset_flags(keep: str | None = None) -> dict[str, None]:
    """Unset the variables that set rclone's flags, apart from those that choose files.

    Those whose names start with `keep` stay too.
    """
    choosing = {
        "RCLONE_" + flag[2:].upper().replace("-", "_") for flag in _CHOOSING | _CHOOSING_SWITCHES
    }
    starts = ("RCLONE_LOCAL_", keep) if keep else ("RCLONE_LOCAL_",)
    return unset_variables("RCLONE_", keep=lambda name: name in choosing or name.startswith(starts))
