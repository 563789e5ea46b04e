"""Excuse, in a push, what the remote's version of the same file already has."""

from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Source
from friendpack.finding import Category, Finding
from friendpack.language import N_
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling, Verdict
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.scan.location import Location
from friendpack.scan.match.stream import detect
from friendpack.settings.read import Personal

ON_REMOTE = N_("the remote already has it")
"""The id, as JSON gives it, of the excuse."""

RemoteVersions = Callable[[Collection[str]], Source]
"""Is given paths of the audited source, and gives the remote's versions under the same paths."""

_Occurrence = tuple[str, str | None, int | None, str]


def excuse_pushed(
    verdict: Verdict, project: Project, source: Source, prefix: str, on_remote: RemoteVersions
) -> Verdict:
    """Allow each value that the remote has in the same file, under the same rule and key.

    A password's fingerprint stays when the password changes, so the files are read again for their
    values. Context, a file that is a credential as a whole, and what lies in a container all stand.
    """
    paths = {ruling.finding.path for ruling in verdict.rulings if _may_be_excused(ruling)}
    if not paths:
        return verdict
    theirs = {
        (finding.path, finding.fingerprint, value)
        for finding, value in _values(project, on_remote(paths), prefix, paths)
    }
    if not theirs:
        return verdict
    old: set[_Occurrence] = set()
    new: set[_Occurrence] = set()
    shared_paths = {path for path, _fingerprint, _value in theirs}
    for finding, value in _values(project, source, prefix, shared_paths):
        if (finding.path, finding.fingerprint, value) in theirs:
            old.add(_occurrence(finding))
        else:
            new.add(_occurrence(finding))
    excused = old - new
    rulings = tuple(
        Ruling(ruling.finding, Action.ALLOW, ON_REMOTE)
        if _may_be_excused(ruling) and _occurrence(ruling.finding) in excused
        else ruling
        for ruling in verdict.rulings
    )
    return replace(verdict, rulings=rulings)


def _may_be_excused(ruling: Ruling) -> bool:
    has_value = ruling.finding.category in (Category.SECRET, Category.PERSONAL)
    return has_value and ruling.action is not Action.ALLOW


def _occurrence(finding: Finding) -> _Occurrence:
    return finding.path, finding.inner, finding.line, finding.fingerprint


def _values(
    project: Project, source: Source, prefix: str, paths: Collection[str]
) -> Iterator[tuple[Finding, bytes]]:
    """Yield what is found in the text of these files, each finding with its value."""
    rules = rules_of(project)
    everywhere = project.settings.personal is Personal.EVERYWHERE
    for entry in source:
        if not isinstance(entry, Entry) or entry.kind is not Kind.FILE or entry.path not in paths:
            continue
        here = Location.of(entry.path, project.prefix + prefix, entry.place, personal=everywhere)
        try:
            with source.open(entry) as stream:
                hits = list(detect(stream, rules, name=here.name, personal=here.wants_personal))
        except OSError:
            continue  # What cannot be read again excuses nothing.
        yield from ((here.found(hit, hit.line), hit.value) for hit in hits if not hit.whole_file)
