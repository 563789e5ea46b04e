"""Read the command lines of scp, rsync and rclone."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import Sent, Transfer, Unknown, matching
from friendpack.settings.read import read_text

_SCP = names("-c -D -F -i -J -l -o -P -S -X")
_RSYNC = names("""
    -B -e -f -M -T -@ --address --backup-dir --block-size --bwlimit --cc --checksum-choice
    --checksum-seed --chmod --chown --compare-dest --compress-choice --compress-level
    --compress-threads --confine-root --contimeout --copy-as --copy-dest --debug --early-input
    --exclude --exclude-from --files-from --filter --groupmap --iconv --include --include-from
    --info --link-dest --log-file --log-file-format --max-alloc --max-delete --max-size --min-size
    --modify-window --only-write-batch --out-format --outbuf --partial-dir --password-file --port
    --protocol --read-batch --remote-option --rsh --rsync-path --skip-compress --sockopts --stderr
    --stop-after --stop-at --suffix --temp-dir --timeout --usermap --write-batch --zc --zl
""")
_RCLONE = names("""
    -f --backup-dir --bwlimit --checkers --config --exclude --exclude-from --files-from --filter
    --filter-from --include --include-from --log-file --log-level --max-age --max-depth --max-size
    --min-age --min-size --retries --stats --suffix --transfers
""")
_RCLONE_SWITCHES = names("""
    --checksum --copy-links --create-empty-src-dirs --dry-run --fast-list --ignore-existing
    --immutable --interactive --links --no-traverse --progress --quiet --size-only --update
    --verbose
""")
_RCLONE_VERBS = ("copy", "copyto", "move", "moveto", "sync", "bisync", "rcat")
_BRINGS_BACK = names("-f -F --files-from --filter --filter-from --include --include-from")
# What these programs and git would not read alike. Such a pattern excludes nothing from the audit.
_UNMODELLED = re.compile(r"\*\*|[\\{\[]|^[!#;\s]|^[+-] |\s$|^/?$")
_FROM_A_PIPE = Unknown("it comes from standard input", "Save it to a file, and give the file.")


def scp(words: Sequence[str]) -> Transfer | None:
    operands = split(words, _SCP).operands
    if len(operands) < 2:
        return None
    files = [Sent(path) for word in _local(operands[:-1]) for path in matching(word)]
    return Transfer("scp", files=files, follow_links=True, destination=operands[-1])


def rsync(words: Sequence[str]) -> Transfer | None:
    given = split(words, _RSYNC)
    if len(given.operands) < 2 or given.has("--read-batch"):
        return None
    *sources, destination = given.operands
    patterns = _excludes(given)
    if given.has("-R", "--relative"):
        # Anchored patterns then start from wherever the source's own path does.
        patterns = [one for one in patterns if not one.startswith("/")]
    files = [
        Sent(path, _from_folder(patterns, word))
        for word in _local(sources)
        for path in matching(word)
    ]
    listed = given.last("--files-from")
    if listed and os.path.isfile(listed):
        lines = re.split(r"[\r\n\0]", os.fsdecode(Path(listed).read_bytes()))
        paths = (one.path / line.lstrip("/") for one in files for line in lines if line)
        files = [Sent(path) for path in paths if os.path.lexists(path)]
    follow = given.has("-L", "-k", "--copy-links", "--copy-dirlinks", "--copy-unsafe-links")
    return Transfer("rsync", files=files, follow_links=follow, destination=destination)


def rclone(words: Sequence[str]) -> Transfer | None:
    given = split(words, _RCLONE, _RCLONE_SWITCHES)
    at = next((at for at, word in enumerate(given.operands) if word in _RCLONE_VERBS), None)
    if at is None or not given.doubtful.issuperset(range(at)):
        return None
    given.doubtful.discard(at)
    if given.operands[at] == "rcat":
        return Transfer("rclone rcat", unknown=_FROM_A_PIPE)
    verb, source, destination = given.exactly(3, "rclone")
    if verb == "bisync" and remote_name(source):
        source, destination = destination, source
    patterns = _rclone_patterns(_excludes(given, strip="/**"))
    return Transfer(
        f"rclone {verb}",
        files=[Sent(path, patterns) for word in _local([source]) for path in matching(word)],
        follow_links=given.has("-L", "--copy-links"),
        destination=destination,
    )


def _local(operands: Iterable[str]) -> list[str]:
    """A download sends nothing from this machine."""
    return [word for word in operands if remote_name(word) is None or os.path.lexists(word)]


def _excludes(given: Arguments, strip: str = "/***") -> list[str]:
    """The plain exclusions, a folder's with a slash. None count if a filter could undo them."""
    patterns = given.values("--exclude")
    for name in given.values("--exclude-from"):
        if os.path.isfile(name):
            patterns += (read_text(Path(name)) or "").splitlines()
    if given.has(*_BRINGS_BACK) or any(one.startswith(("+ ", "!")) for one in patterns):
        return []
    plain = (one.removesuffix(strip) + "/" if one.endswith(strip) else one for one in patterns)
    return [
        one if one.startswith("/") else f"**/{one}" for one in plain if not _UNMODELLED.search(one)
    ]


def _from_folder(patterns: list[str], source: str) -> list[str]:
    """Without a trailing slash, rsync anchors patterns above the folder that it is given."""
    name = source.rpartition("/")[2]
    if name in ("", ".", ".."):
        return patterns
    return [
        one.removeprefix(f"/{name}")
        for one in patterns
        if not one.startswith("/") or (one.startswith(f"/{name}/") and one != f"/{name}/")
    ]


def _rclone_patterns(patterns: list[str]) -> list[str]:
    """For rclone, a name without a slash after it never matches a folder."""
    folders = [one for one in patterns if one.endswith("/")]
    return [*(one for one in patterns if one not in folders), "!*/", *folders]
