"""Read the command line of rsync, and ask it for a dry run."""

import glob
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from friendpack.language import _
from friendpack.routes.arguments import names, split
from friendpack.routes.manifests import ask
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import UNSEEN, Sent, Transfer
from friendpack.share.guard.copiers.arguments import choosing_options, local_sources

# The options that choose files, and then those that have no bearing on that.
_CHOOSING = names("""
    -f --exclude --exclude-from --files-from --filter --include --include-from --max-size --min-size
""")
_FOLLOWING = names("-L -k --copy-links --copy-dirlinks --copy-unsafe-links")
_CHOOSING_SWITCHES = _FOLLOWING | names("""
    -0 -a -C -d -F -l -m -r -R -x --archive --cvs-exclude --dirs --from0 --implied-dirs --links
    --no-d --no-l --no-r --no-R --no-x --one-file-system --prune-empty-dirs --recursive --relative
    --safe-links
""")
_OTHER = names("""
    -B -e -M -T -@ --address --backup-dir --block-size --bwlimit --cc --checksum-choice
    --checksum-seed --chmod --chown --compare-dest --compress-choice --compress-level
    --compress-threads --contimeout --copy-as --copy-dest --debug --groupmap --iconv --info
    --link-dest --log-file --log-file-format --max-alloc --max-delete --modify-window
    --only-write-batch --out-format --outbuf --partial-dir --password-file --port --protocol
    --read-batch --remote-option --rsh --rsync-path --skip-compress --sockopts --stderr
    --stop-after --stop-at --suffix --temp-dir --timeout --usermap --write-batch --zc --zl
""")
_OTHER_SWITCHES = names("""
    -4 -6 -8 -A -b -c -D -E -g -h -H -i -I -J -K -n -N -o -O -p -P -q -s -S -t -u -U -v -W -X -y -z
    --acls --append --append-verify --backup --checksum --compress --del --delay-updates --delete
    --delete-after --delete-before --delete-delay --delete-during --delete-excluded --devices
    --dry-run --executability --existing --force --fuzzy --group --hard-links --human-readable
    --ignore-errors --ignore-existing --ignore-times --inplace --itemize-changes --keep-dirlinks
    --mkpath --numeric-ids --omit-dir-times --owner --partial --perms --progress --protect-args
    --quiet --remove-source-files --size-only --sparse --specials --stats --times --update
    --verbose --whole-file --xattrs
""")
VALUED_OPTIONS = _CHOOSING | _OTHER


def read(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, VALUED_OPTIONS)
    if len(arguments.operands) < 2 or arguments.has("--read-batch"):
        return None
    *operands, destination = arguments.operands
    doubt = arguments.unknown_option(_CHOOSING, _CHOOSING_SWITCHES, _OTHER, _OTHER_SWITCHES)
    local = local_sources(operands)
    if doubt:
        # The last word may be the unknown option's value, and the one before it the destination.
        local = [
            word for word in local if os.path.lexists(word) or glob.glob(word) or UNSEEN in word
        ]
    sources = [source for word in local for source in _expanded(word)]
    transfer = Transfer("rsync", follow_links=arguments.has(*_FOLLOWING), destination=destination)
    if not doubt:
        try:
            options = choosing_options(arguments, _CHOOSING, _CHOOSING_SWITCHES)
            return replace(transfer, files=[_sent(options, source, folder) for source in sources])
        except CannotCheckError as error:
            doubt = error.doubt
    files = [Sent(folder / source) for source in sources]
    return replace(transfer, files=files, follow_links=True, wider=doubt)


def _expanded(word: str) -> list[str]:
    """Expand a word as a shell would, keeping any slash at its end."""
    return [word] if os.path.lexists(word) else sorted(glob.glob(word)) or [word]


def _sent(options: list[str], source: str, folder: Path) -> Sent:
    """Find out what rsync would take of one source."""
    whole = folder / source
    if not os.path.lexists(whole):
        return Sent(whole)
    paths = _dry_run(options, source, folder)
    has_list = any(option.startswith("--files-from") for option in options)
    sends_contents = has_list or source.rpartition("/")[2] in ("", ".", "..")
    if _is_relative(options) and not has_list:
        base = _relative_base(source, folder)
    elif sends_contents:
        base = whole
    else:
        base = whole.parent
    if not all(os.path.lexists(base / path) for path in paths):
        raise CannotCheckError(_("rsync lists files that are not where they were expected"))
    if not whole.is_dir() or (whole.is_symlink() and not sends_contents):
        return Sent(whole, only=None if paths else ())
    inside = [Path(os.path.relpath(base / path, whole)).as_posix() for path in paths]
    return Sent(whole, only=inside)


def _dry_run(options: list[str], source: str, folder: Path) -> list[str]:
    """List the files that rsync would copy into an empty folder."""
    listing = ["--dry-run", "--stats", "--8-bit-output", "--out-format=>%n"]
    with tempfile.TemporaryDirectory() as empty:
        output = ask("rsync", [*options, *listing, "--", source, empty], folder, {"LC_ALL": "C"})
    lines = output.split("\n")
    if not any(line.startswith("Number of files") for line in lines):
        raise CannotCheckError(_("this rsync's dry run is not understood"))
    return [_unescaped(line[1:]) for line in lines if line.startswith(">") and line[-1] != "/"]


def _unescaped(name: str) -> str:
    return re.sub(r"\\#([0-3][0-7]{2})", lambda code: chr(int(code[1], 8)), name)


def _is_relative(options: list[str]) -> bool:
    for option in reversed(options):
        if option in ("-R", "--relative"):
            return True
        if option in ("--no-R", "--no-relative"):
            return False
    return False


def _relative_base(source: str, folder: Path) -> Path:
    """Find where the source's path is cut, and rsync's names start: see its --relative."""
    if "/./" in source:
        return folder / source.partition("/./")[0]
    return Path(os.sep) if os.path.isabs(source) else folder
