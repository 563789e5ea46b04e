"""Find the secrets that a scrub is about."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import date

from friendpack.entry import Entry, in_git_folder
from friendpack.errors import FriendpackError
from friendpack.finding import Confidence
from friendpack.history.secrets.search import Search, Secret
from friendpack.history.secrets.versions import Versions, version_on_disk
from friendpack.policy.exceptions import exception_for, in_force
from friendpack.project.known import rules_of
from friendpack.settings.read import Audience
from friendpack.store.scrubs import read_scrubs


def search_context(versions: Versions) -> Search:
    project = versions.project
    search = Search(versions, rules_of(project))
    search.in_moments(reversed(project.store.moments()))
    _search_files(
        search, (each for each in versions.files_on_disk() if versions.is_context(each.path))
    )
    left_behind = read_scrubs(project.store).left_behind
    disks = [disk + end for disk in left_behind for end in ("", "-wal")]
    _search_files(search, (Entry(os.path.basename(disk), disk=disk) for disk in disks))
    return search


def choose(searches: Sequence[Search], fingerprints: Collection[str]) -> list[Secret]:
    """With no fingerprint, take each secret of high confidence that the user has not allowed."""
    if not fingerprints:
        values = {each.value for search in searches for each in _offered(search)}
    else:
        if unmatched(fingerprints, _all_of(searches)):
            # The fingerprint may be that of the same value in `.env`.
            for search in searches:
                _search_own_files(search)
        named = (
            each for each in _all_of(searches) if not each.fingerprints.isdisjoint(fingerprints)
        )
        values = {secret.value for secret in named}
    return [secret for secret in _all_of(searches) if secret.value in values]


def unmatched(fingerprints: Iterable[str], secrets: Iterable[Secret]) -> list[str]:
    known = {fingerprint for secret in secrets for fingerprint in secret.fingerprints}
    return [fingerprint for fingerprint in fingerprints if fingerprint not in known]


def _all_of(searches: Sequence[Search]) -> list[Secret]:
    return [secret for search in searches for secret in search.secrets.values()]


def _offered(search: Search) -> Iterable[Secret]:
    allowed = in_force(search.versions.project.settings.allow, Audience.SHARE, date.today())
    for secret in search.secrets.values():
        findings = [sighting.finding for sighting in secret.sightings.values()]
        if any(
            each.confidence is Confidence.HIGH and not exception_for(each, allowed)
            for each in findings
        ):
            yield secret


def _search_own_files(search: Search) -> None:
    versions = search.versions
    others = (each for each in versions.files_on_disk() if not versions.is_context(each.path))
    _search_files(search, (entry for entry in others if not in_git_folder(entry.path)))


def _search_files(search: Search, entries: Iterable[Entry]) -> None:
    for entry in entries:
        try:
            search.in_version(version_on_disk(entry), None)
        except FileNotFoundError:
            continue
        except (OSError, FriendpackError):
            search.unread_files.add(entry.path)
