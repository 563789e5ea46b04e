"""What scp, rsync and rclone would send. The last two are asked, with the user's own filters."""

import glob
import json
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.manifests import ask
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import UNSEEN, Sent, Transfer, matching, widened

_SCP = names("-c -D -F -i -J -l -o -P -S -X")
_SCP_SWITCHES = names("-3 -4 -6 -A -B -C -O -p -q -R -r -s -T -v")
# For each of the other two: the options that choose files, and those that have no bearing on that.
_RSYNC_CHOOSING = names("""
    -f --exclude --exclude-from --files-from --filter --include --include-from --max-size --min-size
""")
_RSYNC_FOLLOWING = names("-L -k --copy-links --copy-dirlinks --copy-unsafe-links")
_RSYNC_CHOOSING_SWITCHES = _RSYNC_FOLLOWING | names("""
    -0 -a -C -d -F -l -m -r -R -x --archive --cvs-exclude --dirs --from0 --implied-dirs --links
    --no-d --no-l --no-r --no-R --no-x --one-file-system --prune-empty-dirs --recursive --relative
    --safe-links
""")
_RSYNC_OTHER = names("""
    -B -e -M -T -@ --address --backup-dir --block-size --bwlimit --cc --checksum-choice
    --checksum-seed --chmod --chown --compare-dest --compress-choice --compress-level
    --compress-threads --contimeout --copy-as --copy-dest --debug --groupmap --iconv --info
    --link-dest --log-file --log-file-format --max-alloc --max-delete --modify-window
    --only-write-batch --out-format --outbuf --partial-dir --password-file --port --protocol
    --read-batch --remote-option --rsh --rsync-path --skip-compress --sockopts --stderr
    --stop-after --stop-at --suffix --temp-dir --timeout --usermap --write-batch --zc --zl
""")
_RSYNC_OTHER_SWITCHES = names("""
    -4 -6 -8 -A -b -c -D -E -g -h -H -i -I -J -K -n -N -o -O -p -P -q -s -S -t -u -U -v -W -X -y -z
    --acls --append --append-verify --backup --checksum --compress --del --delay-updates --delete
    --delete-after --delete-before --delete-delay --delete-during --delete-excluded --devices
    --dry-run --executability --existing --force --fuzzy --group --hard-links --human-readable
    --ignore-errors --ignore-existing --ignore-times --inplace --itemize-changes --keep-dirlinks
    --mkpath --numeric-ids --omit-dir-times --owner --partial --perms --progress --protect-args
    --quiet --remove-source-files --size-only --sparse --specials --stats --times --update
    --verbose --whole-file --xattrs
""")
_RCLONE_CHOOSING = names("""
    -f --exclude --exclude-from --exclude-if-present --files-from --files-from-raw --filter
    --filter-from --include --include-from --max-age --max-depth --max-size --min-size
""")
_RCLONE_CHOOSING_SWITCHES = names("-L -l -x --copy-links --ignore-case --links --one-file-system")
_RCLONE_VERB_SWITCHES = names("--create-empty-src-dirs --delete-empty-src-dirs --resync")
_RCLONE_VERBS = ("copy", "copyto", "move", "moveto", "sync", "bisync", "rcat")
_RCLONE_FLAG = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)( [^ ]+)?(?:  |$)", re.MULTILINE)
# A remote of these types may stand for a folder of this machine.
_MAY_BE_LOCAL = names("alias cache chunker combine compress crypt hasher union")
_LOCAL_BACKEND = re.compile(r":local(?:,[^:]*)?:(.*)", re.DOTALL)


def scp(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(words, _SCP)
    if len(given.operands) < 2:
        return None
    *sources, destination = given.operands
    files = [Sent(path) for word in _local(sources) for path in matching(word, folder)]
    wider = given.strange(_SCP, _SCP_SWITCHES)
    return Transfer("scp", files=files, follow_links=True, destination=destination, wider=wider)


def rsync(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(words, _RSYNC_CHOOSING | _RSYNC_OTHER)
    if len(given.operands) < 2 or given.has("--read-batch"):
        return None
    *sources, destination = given.operands
    wider = given.strange(
        _RSYNC_CHOOSING, _RSYNC_CHOOSING_SWITCHES, _RSYNC_OTHER, _RSYNC_OTHER_SWITCHES
    )
    # After an unknown option, the last word may be its value and the one before the destination.
    local = [
        word for word in _local(sources) if not wider or os.path.lexists(word) or glob.glob(word)
    ]
    spelled = [name for word in local for name in _spelled(word)]
    transfer = Transfer("rsync", follow_links=given.has(*_RSYNC_FOLLOWING), destination=destination)
    try:
        if not wider:
            options = _choosing(given, _RSYNC_CHOOSING, _RSYNC_CHOOSING_SWITCHES)
            return replace(transfer, files=[_ask_rsync(options, name, folder) for name in spelled])
    except CannotCheckError as error:
        wider = str(error)
    return replace(
        transfer, files=[Sent(folder / name) for name in spelled], follow_links=True, wider=wider
    )


def _ask_rsync(options: list[str], source: str, folder: Path) -> Sent:
    with tempfile.TemporaryDirectory() as empty:
        listing = [
            "--dry-run",
            "--stats",
            "--8-bit-output",
            "--out-format=>%n",
            "--",
            source,
            empty,
        ]
        output = ask("rsync", [*options, *listing], folder, {"LC_ALL": "C"}).split("\n")
    if not any(line.startswith("Number of files") for line in output):
        raise CannotCheckError("this rsync's dry run is not understood")
    paths = [
        re.sub(r"\\#([0-3][0-7]{2})", lambda code: chr(int(code[1], 8)), line[1:])
        for line in output
        if line.startswith(">") and not line.endswith("/")
    ]
    # Its names start where the source's path is cut: see --relative in rsync's manual.
    whole = folder / source
    cut = (
        folder / source.partition("/./")[0]
        if "/./" in source
        else Path(os.sep)
        if os.path.isabs(source)
        else folder
    )
    is_contents = source.rpartition("/")[2] in ("", ".", "..") or any(
        o.startswith("--files-from") for o in options
    )
    modes = [
        option for option in options if option in ("-R", "--relative", "--no-R", "--no-relative")
    ]
    is_relative = modes[-1:] in (["-R"], ["--relative"]) and not any(
        o.startswith("--files-from") for o in options
    )
    base = cut if is_relative else whole if is_contents else whole.parent
    if not all(os.path.lexists(base / path) for path in paths):
        raise CannotCheckError("rsync lists files that are not where they were expected")
    if not whole.is_dir() or (whole.is_symlink() and not is_contents):
        return Sent(whole, only=None if paths else ())
    return Sent(
        whole, only=[Path(os.path.relpath(base / path, whole)).as_posix() for path in paths]
    )


def rclone(words: Sequence[str], folder: Path) -> Transfer | None:
    if set(_RCLONE_VERBS).isdisjoint(words):
        return None
    valued, switches = _rclone_flags(folder)
    given = split(words, valued, switches)
    at = next((at for at, word in enumerate(given.operands) if word in _RCLONE_VERBS), None)
    if at is None or not given.doubtful.issuperset(range(at)):
        return None
    given.doubtful.discard(at)
    if given.operands[at] == "rcat":
        return Transfer("rclone rcat", piped=True)
    verb, source, destination = given.exactly(3, "rclone")
    if verb == "bisync" and remote_name(source):
        source, destination = destination, source
    transfer = Transfer(f"rclone {verb}", follow_links=True, destination=destination)
    local = False
    if backend := _LOCAL_BACKEND.fullmatch(source):
        source, local = backend[1] or ".", True
    elif not _local([source]):
        kind = _remote_type(source, given, folder)
        if kind != "local":
            why = (
                "its source may stand for a folder of this machine"
                if kind in (None, *_MAY_BE_LOCAL)
                else None
            )
            return widened(transfer, why, folder)
        source, local = source.partition(":")[2] or ".", True
    paths, wider = matching(source, folder), given.strange(valued, switches)
    try:
        if not (wider or local):
            options = _choosing(given, _RCLONE_CHOOSING, _RCLONE_CHOOSING_SWITCHES)
            if any(name.startswith("--local-") for name, _ in given.options):
                raise CannotCheckError("it sets options of the local disk")
            return replace(transfer, files=[_ask_rclone(options, path, folder) for path in paths])
    except CannotCheckError as error:
        wider = str(error)
    wider = wider or "its source is this machine, with options of its own"
    return replace(transfer, files=list(map(Sent, paths)), wider=wider)


def _rclone_flags(folder: Path) -> tuple[set[str], set[str]]:
    valued, switches = (
        set(_RCLONE_CHOOSING | {"--config"}),
        {*_RCLONE_CHOOSING_SWITCHES, *_RCLONE_VERB_SWITCHES},
    )
    with suppress(CannotCheckError):
        for short, long, kind in _RCLONE_FLAG.findall(
            ask("rclone", ["help", "flags"], folder, _quiet())
        ):
            (valued if kind not in ("", " count") else switches).update(filter(None, (short, long)))
    return valued, switches


def _ask_rclone(options: list[str], source: Path, folder: Path) -> Sent:
    if not source.is_dir():
        return Sent(source)
    words = [
        "lsjson",
        "-R",
        "--files-only",
        "--no-modtime",
        "--no-mimetype",
        "--config",
        "",
        *options,
    ]
    try:
        listed = json.loads(ask("rclone", [*words, "--", str(source)], folder, _quiet()))
        paths = [str(item["Path"]).removesuffix(".rclonelink") for item in listed]
    except (ValueError, TypeError, KeyError) as error:
        raise CannotCheckError("this rclone's listing is not understood") from error
    if not all(os.path.lexists(source / path) for path in paths):
        raise CannotCheckError("rclone lists a name in another form than the disk has it")
    return Sent(source, only=paths)


def _remote_type(source: str, given: Arguments, folder: Path) -> str | None:
    name = re.split(r"[,:]", source.removeprefix(":"))[0]
    if source.startswith(":"):
        return name
    config = [f"--config={path}" for path in given.values("--config")]
    variables = {
        name: value for name, value in _quiet().items() if not name.startswith("RCLONE_CONFIG")
    }
    with suppress(CannotCheckError):
        output = ask(
            "rclone", ["listremotes", "--long", "--ask-password=false", *config], folder, variables
        )
        return dict(re.findall(r"^(.+?): +(\S+)", output, re.MULTILINE)).get(name)
    return None


def _quiet() -> dict[str, None]:
    """Any of rclone's flags may be set by a variable. Only those that choose files are kept."""
    kept = {
        f"RCLONE_{flag[2:].upper().replace('-', '_')}"
        for flag in _RCLONE_CHOOSING | _RCLONE_CHOOSING_SWITCHES
    }
    return dict.fromkeys(
        name
        for name in os.environ
        if name.startswith("RCLONE_") and name not in kept and not name.startswith("RCLONE_LOCAL_")
    )


def _choosing(given: Arguments, valued: Collection[str], switches: Collection[str]) -> list[str]:
    """The user's options that choose files, in their order."""
    options = []
    for name, value in given.options:
        is_list = name.endswith(("-from", "-from-raw"))
        if name in valued and (
            UNSEEN in (value or "")
            or (is_list and not os.path.isfile(value or ""))
            or re.search(r"(^|\s)(-$|/dev/|/proc/)", value or "")
        ):
            raise CannotCheckError(f"the value of {name} is known only when the command runs")
        if name in valued or name in switches or name.replace("--no-", "--", 1) in switches:
            options += (
                [name]
                if value is None
                else [f"{name}={value}"]
                if name[1] == "-"
                else [name, value]
            )
    return options


def _spelled(word: str) -> list[str]:
    """As a shell would expand it, with any slash at its end."""
    matching(word)
    return [word] if os.path.lexists(word) else sorted(glob.glob(word))


def _local(operands: Iterable[str]) -> list[str]:
    """A download sends nothing from this machine."""
    return [word for word in operands if remote_name(word) is None or os.path.lexists(word)]
