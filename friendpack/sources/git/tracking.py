"""Tell which of a remote's tracking refs came from the URL that it has now.

`git remote set-url` keeps the refs, and git does not record where each came from. It does record
the URL of the clone and that of the last fetch. For the rest, each look leaves a note in the cache.
With no sign of another URL, the refs are believed.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from friendpack import atomic
from friendpack.bundled import cache_folder
from friendpack.sources.git.repository import Repository
from friendpack.text import path_text

_URL = re.compile(r"(?:[\w+.-]+://)?(?:[^/]*@)?(?P<host>[^/:]*)[:/]*(?P<path>.*)", re.DOTALL)
_FETCHED = re.compile(r"(?P<object>\w+)\t[^\t]*\tbranch '(?P<branch>\S+)' of (?P<url>.*)")
_LOGGED = re.compile(r"\w+ (?P<object>\w+) [^\t]* (?P<time>\d+) [+-]\d+\t(?P<message>.*)")
_CLONED = "clone: from "
_PUSHED = "update by push"


class _Sighting(NamedTuple):
    """An object, and the address of a repository that had it."""

    object: str
    address: str


class _Note(msgspec.Struct, frozen=True):
    """A remote as it was at the last look."""

    address: str
    branches: dict[str, _Sighting]


def address_of(url: str) -> str:
    """Identify a repository, whatever the protocol and the login. It is a digest, safe to keep."""
    parts = _URL.fullmatch(url)
    assert parts
    path = parts["path"].rstrip("/").removesuffix(".git").rstrip("/")
    return hashlib.sha256(os.fsencode(f"{parts['host'].lower()}/{path}")).hexdigest()[:32]


def from_url(
    repository: Repository, remote: str, url: str, branches: Mapping[str, str]
) -> dict[str, str]:
    """Keep those of the remote's `branches`, each with its object, that came from its `url`."""
    address = address_of(url)
    records = _Records(repository, remote, address)
    key = hashlib.sha256(os.fsencode(f"{records.folder}\0{remote}")).hexdigest()[:24]
    file = cache_folder() / "remotes" / f"{key}.json"
    last = _read_note(file) or _Note(records.earlier_address(branches) or address, {})
    sightings = {}
    for branch, name in branches.items():
        noted = last.branches.get(branch)
        if _Sighting(name, address) in records.sightings:
            came_from = address
        elif noted and noted.object == name:
            came_from = noted.address
        else:
            came_from = records.moved_by(branch) or last.address
        sightings[branch] = _Sighting(name, came_from)
    note = _Note(address, sightings)
    if note != last:
        with suppress(OSError, UnicodeError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(file, msgspec.json.encode(note))
    return {branch: seen.object for branch, seen in sightings.items() if seen.address == address}


def _read_note(file: Path) -> _Note | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Note)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


class _Records:
    """What git's own files say of where a remote's refs came from."""

    def __init__(self, repository: Repository, remote: str, address: str) -> None:
        self._repository, self._remote, self._address = repository, remote, address
        common, own = repository.lines("rev-parse", "--git-common-dir", "--git-dir")
        self.folder = (repository.top / common).resolve()
        self._logs = self.folder / "logs/refs/remotes" / remote
        self._configured_ns = _modified_ns(self.folder / "config")
        self._fetch_head = repository.top / own / "FETCH_HEAD"
        self._fetched = {
            (line["branch"], _Sighting(line["object"], address_of(line["url"])))
            for line in _matching_lines(self._fetch_head, _FETCHED)
        }
        self._clone = self._read_clone()
        self.sightings = {sighting for _branch, sighting in self._fetched}
        if self._clone:
            self.sightings.add(self._clone)
        push_urls = repository.lines("remote", "get-url", "--push", "--all", "--", remote)
        self._push_addresses = [address_of(url) for url in push_urls]

    def _read_clone(self) -> _Sighting | None:
        first = next(_matching_lines(self._logs / "HEAD", _LOGGED), None)
        if first is None or not first["message"].startswith(_CLONED):
            return None
        url = first["message"].removeprefix(_CLONED)
        if address_of(url) != self._address:
            # The log has the URL as it was typed, before any `insteadOf`.
            url = self._repository.ask("ls-remote", "--get-url", "--", url) or url
        return _Sighting(first["object"], address_of(url))

    def earlier_address(self, branches: Mapping[str, str]) -> str | None:
        """Give another address that the remote has had, if the clone or the last fetch shows it."""
        if self._clone and self._clone.address != self._address:
            return self._clone.address
        if _modified_ns(self._fetch_head) > self._configured_ns:
            return None
        others = {
            sighting.address
            for branch, sighting in self._fetched
            if branches.get(branch) == sighting.object and sighting.address != self._address
        }
        # A fork's branch is often just where its upstream's is.
        for remote in self._repository.lines("remote") if others else ():
            urls = self._repository.lines("remote", "get-url", "--", remote)
            others.difference_update(map(address_of, urls))
        return min(others, default=None)

    def moved_by(self, branch: str) -> str | None:
        """Give the address whose fetch or push last moved a tracking ref, if that can be told."""
        log = self._logs / branch
        moves = list(_matching_lines(log, _LOGGED))
        if not moves:
            return None
        last = moves[-1]
        # A push moves the tracking ref even if it went to a separate push URL.
        if last["message"] == _PUSHED and self._address not in self._push_addresses:
            return next(iter(self._push_addresses), None)
        if not last["message"].startswith((_PUSHED, "fetch", "pull")):
            return None
        # The line's time is in whole seconds, and `git gc` renews the file's.
        moved_ns = min(_modified_ns(log), (int(last["time"]) + 1) * 10**9)
        return self._address if moved_ns > self._configured_ns else None


def _matching_lines(file: Path, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    try:
        lines = path_text(file.read_bytes()).split("\n")
    except OSError:
        lines = []
    return filter(None, map(pattern.fullmatch, lines))


def _modified_ns(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
