"""A verdict in plain words: the reason, the question, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence

from friendpack.archive.formats import format_of
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding
from friendpack.policy.levels import Action
from friendpack.policy.verdict import UNKNOWN, Passage, Verdict
from friendpack.report import style
from friendpack.settings.read import Allow, Audience, Level
from friendpack.system.synced_folders import Synced
from friendpack.text import count, printable, series


def synced_lines(places: Mapping[str, Synced]) -> Iterator[str]:
    """`places` is by what is synced: `project` or `store`."""
    for what, place in places.items():
        follows = "its context syncs" if what == "project" else "the snapshots in it sync"
        lies = "lies" if place.certain else "probably lies"
        words = f"The {what} {lies} in {place.provider} ({place.evidence}), so {follows} too."
        yield f"{style.warning('note:')} {printable(words)}"
        if what == "project" and place.exclusion:
            yield f"    {style.dim(place.exclusion)}"


_TO_APPROVED = "to approved_destinations in ~/.friend/friendpack.toml"
_SEVERAL = {
    Category.LOG: "conversation logs",
    Category.MEMORY: "private memory",
    Category.STATE: "state files",
    Category.SUMMARY: "session summaries",
    Category.PERSONAL: "personal data",
}
_ONE = {**_SEVERAL, Category.STATE: "a state file", Category.SUMMARY: "a session summary"}


def reason(findings: Sequence[Finding]) -> str:
    """`this includes 2 secrets and private memory`, after what the boundary says."""
    reasons = [_boundary(one) for one in findings if one.category is Category.BOUNDARY]
    if held := _contents(findings):
        reasons.append(f"{'it' if reasons else 'this'} includes {series(held)}")
    return "; ".join(reasons)


def _boundary(finding: Finding) -> str:
    if finding.path == ".":
        return finding.title
    what = " is a snapshot" if format_of(finding.path) else "/ is a project of its own"
    return f"{finding.path}{what}, and {finding.title}"


def _contents(findings: Sequence[Finding]) -> list[str]:
    """One phrase for each category among the findings."""
    phrases = []
    for category in Category:
        own = [one for one in findings if one.category is category]
        if not own or category is Category.BOUNDARY:
            continue
        files = len({(one.path, one.inner) for one in own})
        if category is Category.SECRET:
            phrases.append(count(len({one.fingerprint for one in own}), "secret"))
        elif category is Category.UNSCANNED:
            phrases.append(f"{count(files, 'item')} that could not be checked")
        elif all(one.shareable for one in own) and category is Category.MEMORY:
            phrases.append("shared memory")
        else:
            phrases.append((_ONE if files == 1 else _SEVERAL)[category])
    return phrases


def question(warnings: Sequence[Finding], audience: Audience) -> str:
    """`This includes conversation logs, private memory and a state file. Share them?`"""
    words = reason(warnings)
    several = len(_contents(warnings)) > 1 and words.startswith("this includes")
    if words.startswith("this "):
        words = "T" + words[1:]
    return f"{words}. {audience.capitalize()} {'them' if several else 'it anyway'}?"


def next_steps(verdict: Verdict) -> list[str]:
    """What would change the verdict, the most pressing first."""
    findings = verdict.findings(verdict.action) if verdict.action is not Action.ALLOW else []
    remedies = {one.category: one.remedy for one in reversed(findings)}
    destination = verdict.destination
    if verdict.action is Action.BLOCK and Category.BOUNDARY in remedies:
        would_do = destination.local or verdict.level is not Level.ISOLATED
        if destination.passage is Passage.PUSH and would_do and not destination.approved:
            return [f'To approve this remote, add "{destination.name}" {_TO_APPROVED}.']
        return [remedies[Category.BOUNDARY]]
    steps = []
    if any(finding.committed for finding in findings):
        steps.append("A later commit does not take it back: rewrite those that hold it.")
    elif destination.passage is Passage.COMMIT and findings:
        steps.append("`git rm --cached PATH` takes a file out of git, and keeps it on disk.")
    if Category.SECRET in remedies:
        steps.append("Take the secrets out, and revoke any that has already left.")
    if not remedies.keys().isdisjoint(CONTEXT_CATEGORIES):
        steps.append("`friendpack protect` keeps the context out of git and packages.")
        if destination == UNKNOWN:
            steps.append("`friendpack pack` makes an archive without it.")
    steps += [remedies[one] for one in (Category.UNSCANNED, Category.BOUNDARY) if one in remedies]
    if remedies.keys() - {Category.BOUNDARY}:
        steps.append("To accept a finding: `friendpack allow FINGERPRINT --reason TEXT`.")
    return steps


def describe(exception: Allow) -> str:
    """`NOTES.md for publish until 2027-01-31: the reason`."""
    parts = [
        exception.fingerprint or exception.path,
        exception.rule and f"({exception.rule})",
        exception.audience and f"for {exception.audience}",
        f"until {exception.until}" if exception.until else None,
    ]
    return f"{' '.join(filter(None, parts))}: {exception.reason}"


def habit_advice(habits: Sequence[Finding], audience: Audience) -> str:
    """How to stop being asked about warnings that are always accepted."""
    ways = [found.remedy for found in habits if found.category is Category.BOUNDARY][:1]
    if others := [found for found in habits if found.category is not Category.BOUNDARY]:
        command = f"friendpack allow {others[0].fingerprint} --for {audience} --reason TEXT"
        ways.append(f"`{command}` stops the question about {others[0].path}.")
    lead = "You have accepted this warning three times, so the policy may want changing."
    return " ".join([lead, *ways])
