"""Find out what the policy needs to know about a folder, a remote or a URL."""

import os
import posixpath
import re
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from friendpack.policy.verdict import Destination, Passage
from friendpack.settings.read import Settings, expand
from friendpack.system.synced_folders import synced_place
from friendpack.text import nfc

_URL = re.compile(
    r"(?P<scheme>[A-Za-z][\w+.-]*://)(?:[^/]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*).*", re.DOTALL
)
_PORT = re.compile(r":\d+$")
# scp's `user@host:path`, and rclone's `remote:path` or `:backend,option="value":path`.
_REMOTE = re.compile(
    r"""(?:[^/@,:]*@)?(?P<host>\[[^\]]*\]|:?[^/\\:,]+)"""
    r"""(?P<options>,(?:"[^"]*"|'[^']*'|[^:"'])*)?:(?P<path>.*)""",
    re.DOTALL,
)


def destination_of(
    place: str | Path,
    settings: Settings,
    *,
    encrypted: bool = False,
    passage: Passage = Passage.COPY,
) -> Destination:
    """Describe a place for the policy.

    A Path is on this machine. A string may also be an rclone remote, `host:path` or a URL.
    """
    remote = None if isinstance(place, Path) else remote_name(place)
    if remote is not None:
        approved = _is_approved_remote(remote, settings)
        return Destination(name=remote, encrypted=encrypted, approved=approved, passage=passage)
    path = Path(os.path.realpath(os.path.expanduser(_without_file_scheme(str(place)))))
    synced = synced_place(path)
    return Destination(
        name=str(path),
        encrypted=encrypted,
        approved=_is_approved_folder(path, settings),
        local=synced is None,
        synced=synced.provider if synced else None,
        passage=passage,
    )


def _is_approved_remote(remote: str, settings: Settings) -> bool:
    for written in settings.approved_destinations:
        approved = remote_name(written)
        if approved and _is_below(remote, approved):
            return True
    return False


def _is_approved_folder(path: Path, settings: Settings) -> bool:
    for written in settings.approved_destinations:
        if written.strip() and remote_name(written) is None:
            approved = expand(_without_file_scheme(written))
            if Path(nfc(str(path))).is_relative_to(nfc(str(approved))):
                return True
    return False


def remote_name(place: str) -> str | None:
    """Give `host:path`, the same for each way to write one remote, or None for a local path.

    User names, passwords and options are dropped, so the name is safe to show and to keep.
    """
    if place.startswith("file://") or os.path.splitdrive(place)[0]:
        return None
    if url := _URL.fullmatch(place):
        host, path = url["host"].lower(), unquote(url["path"]).lstrip("/")
        # `host:22:path` would read as a path on the host's usual port.
        start = f"{url['scheme']}{host}/" if _PORT.search(host) else f"{host}:"
    elif remote := _REMOTE.fullmatch(place):
        # Options can point a remote at another server, so they are part of its identity.
        options = "," + _digest(remote["options"]) if remote["options"] else ""
        start, path = f"{remote['host']}{options}:", remote["path"]
    else:
        return None
    path = posixpath.normpath(nfc(path)).removesuffix(".git")
    return start if path == "." else start + path


def _digest(options: str) -> str:
    return sha256(os.fsencode(options)).hexdigest()[:6]


def _without_file_scheme(place: str) -> str:
    if not place.startswith("file://"):
        return place
    from urllib.request import url2pathname

    return url2pathname(place.removeprefix("file://").removeprefix("localhost"))


def _is_below(remote: str, approved: str) -> bool:
    if not remote.startswith(approved):
        return False
    rest = remote.removeprefix(approved)
    return not rest or rest[0] == "/" or approved[-1] in ":/"
