"""A verdict in plain words: the reason, the question, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence

from friendpack.archive.formats import format_of
from friendpack.finding import CONTEXT_CATEGORIES, HELD_BY_A_FILE, Category, Finding
from friendpack.language import N_, _, all_of, ngettext, paragraph, with_aside
from friendpack.policy.levels import Action
from friendpack.policy.verdict import UNKNOWN, Passage, Verdict
from friendpack.report import style
from friendpack.report.reasons import reason_text
from friendpack.report.synced import evidence_text, exclusion_text
from friendpack.settings.read import Allow, Audience, Level
from friendpack.system.sync_evidence import Synced
from friendpack.text import printable

_SYNCED = {
    "project": N_("The project lies in {provider} ({evidence}), so its context syncs too."),
    "store": N_("The store lies in {provider} ({evidence}), so the snapshots in it sync too."),
}
_PROBABLY_SYNCED = {
    "project": N_(
        "The project probably lies in {provider} ({evidence}), so its context syncs too."
    ),
    "store": N_(
        "The store probably lies in {provider} ({evidence}), so the snapshots in it sync too."
    ),
}
_ASK_ABOUT_IT = {
    Audience.SYNC: N_("{reason}. Sync it anyway?"),
    Audience.SHARE: N_("{reason}. Share it anyway?"),
    Audience.PUBLISH: N_("{reason}. Publish it anyway?"),
}
_ASK_ABOUT_THEM = {
    Audience.SYNC: N_("{reason}. Sync them?"),
    Audience.SHARE: N_("{reason}. Share them?"),
    Audience.PUBLISH: N_("{reason}. Publish them?"),
}


def note_line(words: str) -> str:
    return style.as_note(printable(words))


def warning_line(words: str) -> str:
    return style.as_warning(printable(words))


def synced_lines(places: Mapping[str, Synced]) -> Iterator[str]:
    """Say what lies in a synced folder. The keys of `places` are `project` and `store`."""
    for what, place in places.items():
        template = _SYNCED[what] if place.certain else _PROBABLY_SYNCED[what]
        words = _(template).format(provider=place.provider, evidence=evidence_text(place))
        yield style.warning(_("note:")) + " " + printable(words)
        exclusion = exclusion_text(place)
        if what == "project" and exclusion:
            yield f"    {style.dim(exclusion)}"


def preview(finding: Finding) -> str:
    """Give the finding's masked value or, if its file was not read, the reason."""
    return reason_text(finding.skip) if finding.skip else _(finding.preview)


def title(finding: Finding) -> str:
    """A finding keeps its title in English, since JSON has it too."""
    before, after = HELD_BY_A_FILE.split("{file}")
    if finding.title.startswith(before) and finding.title.endswith(after):
        return _(HELD_BY_A_FILE).format(file=finding.title[len(before) : -len(after)])
    return _(finding.title)


def title_and_preview(finding: Finding) -> str:
    """`GitHub token: ghp_********`."""
    shown = preview(finding)
    return f"{title(finding)}: {shown}" if shown else title(finding)


def first_paths(paths: Sequence[str], most: int) -> str:
    """List the first `most` paths and count the others: `a, b and 12 more`."""
    if len(paths) <= most:
        return all_of(paths)
    others = len(paths) - most
    more = ngettext("{count:,} more", "{count:,} more", others).format(count=others)
    return all_of([*paths[:most], more])


def reason(findings: Sequence[Finding]) -> str:
    """Say what the boundary objects to, and then what is included: `this includes 2 secrets`."""
    clauses = [_boundary(finding) for finding in findings if finding.category is Category.BOUNDARY]
    if contents := _contents(findings):
        template = _("it includes {contents}") if clauses else _("this includes {contents}")
        clauses.append(template.format(contents=all_of(contents)))
    return _("; ").join(clauses)


def _boundary(finding: Finding) -> str:
    if finding.path == ".":
        return _(finding.title)
    if format_of(finding.path):
        template = _("{path} is a snapshot, and {objection}")
    else:
        template = _("{path}/ is a project of its own, and {objection}")
    return template.format(path=finding.path, objection=_(finding.title))


def _contents(findings: Sequence[Finding]) -> list[str]:
    """Give one noun phrase for each category among the findings."""
    phrases = []
    for category in Category:
        of_category = [finding for finding in findings if finding.category is category]
        if of_category and category is not Category.BOUNDARY:
            phrases.append(_noun_phrase(category, of_category))
    return phrases


def _noun_phrase(category: Category, findings: list[Finding]) -> str:
    files = len({(finding.path, finding.inner) for finding in findings})
    match category:
        case Category.SECRET:
            secrets = len({finding.fingerprint for finding in findings})
            return ngettext("{count:,} secret", "{count:,} secrets", secrets).format(count=secrets)
        case Category.UNSCANNED:
            return ngettext(
                "{count:,} item that could not be checked",
                "{count:,} items that could not be checked",
                files,
            ).format(count=files)
        case Category.LOG:
            return _("conversation logs")
        case Category.MEMORY:
            is_shared = all(finding.shareable for finding in findings)
            return _("shared memory") if is_shared else _("private memory")
        case Category.STATE:
            return ngettext("a state file", "state files", files)
        case Category.SUMMARY:
            return ngettext("a session summary", "session summaries", files)
        case _:
            return _("personal data")


def question(warnings: Sequence[Finding], audience: Audience) -> str:
    """`This includes conversation logs, private memory and a state file. Share them?`"""
    boundaries = [finding for finding in warnings if finding.category is Category.BOUNDARY]
    words = reason(warnings)
    starts_with_a_path = bool(boundaries) and boundaries[0].path != "."
    if not starts_with_a_path:
        words = words[:1].upper() + words[1:]
    if not boundaries and len(_contents(warnings)) > 1:
        return _(_ASK_ABOUT_THEM[audience]).format(reason=words)
    return _(_ASK_ABOUT_IT[audience]).format(reason=words)


def next_steps(verdict: Verdict) -> list[str]:
    """Say what would change the verdict, the most pressing step first."""
    if verdict.action is Action.ALLOW:
        return []
    findings = verdict.findings(verdict.action)
    remedies: dict[Category, str] = {}
    for finding in findings:
        remedies.setdefault(finding.category, _(finding.remedy))
    if verdict.action is Action.BLOCK and Category.BOUNDARY in remedies:
        return [_approval_step(verdict) or remedies[Category.BOUNDARY]]

    steps = []
    if any(finding.committed for finding in findings):
        steps.append(_("A later commit does not take it back: rewrite those that hold it."))
    elif verdict.destination.passage is Passage.COMMIT:
        steps.append(_("`git rm --cached PATH` takes a file out of git, and keeps it on disk."))
    if Category.SECRET in remedies:
        steps.append(_("Take the secrets out, and revoke any that has already left."))
    if any(category in remedies for category in CONTEXT_CATEGORIES):
        steps.append(_("`friendpack protect` keeps the context out of git and packages."))
        if verdict.destination == UNKNOWN:
            steps.append(_("`friendpack pack` makes an archive without it."))
    for category in (Category.UNSCANNED, Category.BOUNDARY):
        if category in remedies:
            steps.append(remedies[category])
    if any(category is not Category.BOUNDARY for category in remedies):
        steps.append(_("To accept a finding: `friendpack allow FINGERPRINT --reason TEXT`."))
    return steps


def _approval_step(verdict: Verdict) -> str | None:
    """Say how to approve a git remote, if that would lift the block."""
    destination = verdict.destination
    if destination.passage is not Passage.PUSH or destination.approved:
        return None
    if verdict.level is Level.ISOLATED and not destination.local:
        return None
    return _(
        'To approve this remote, add "{remote}" to approved_destinations in '
        "~/.friend/friendpack.toml."
    ).format(remote=destination.name)


def describe(exception: Allow) -> str:
    """`NOTES.md for publish until 2027-01-31: the reason`."""
    if exception.audience and exception.until:
        template = _("{subject} for {audience} until {day}: {reason}")
    elif exception.audience:
        template = _("{subject} for {audience}: {reason}")
    elif exception.until:
        template = _("{subject} until {day}: {reason}")
    else:
        template = _("{subject}: {reason}")
    subject = exception.fingerprint or exception.path
    if exception.rule:
        subject = with_aside(subject or "", exception.rule)
    return template.format(
        subject=subject, audience=exception.audience, day=exception.until, reason=exception.reason
    )


def habit_advice(habits: Sequence[Finding], audience: Audience) -> str:
    """Say how to stop being asked about warnings that are always accepted."""
    boundaries = [finding for finding in habits if finding.category is Category.BOUNDARY]
    others = [finding for finding in habits if finding.category is not Category.BOUNDARY]
    sentences = [_("You have accepted this warning three times, so the policy may want changing.")]
    if boundaries:
        sentences.append(_(boundaries[0].remedy))
    if others:
        template = _(
            "`friendpack allow {fingerprint} --for {audience} --reason TEXT` "
            "stops the question about {path}."
        )
        first = others[0]
        sentences.append(
            template.format(fingerprint=first.fingerprint, audience=audience, path=first.path)
        )
    return paragraph(sentences)
