"""The words for each of the doctor's diagnoses: what is wrong, and what to do about it."""

from typing import NamedTuple

from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom
from friendpack.language import N_, _, all_of, ngettext, paragraph
from friendpack.project.model import Project
from friendpack.report.problems import problem_hint, problem_text
from friendpack.report.reasons import reason_text
from friendpack.system import shell
from friendpack.text import size


class _Templates(NamedTuple):
    sentence: str
    caption: str
    """Says the same with no subject, for a line that is headed by the path."""


_TEMPLATES = {
    Symptom.GONE: _Templates(N_("{subject} is gone"), N_("is gone")),
    Symptom.GIT_GUTTED: _Templates(
        N_("{subject} is no longer a repository"),
        N_("is no longer a repository"),
    ),
    Symptom.EMPTIED: _Templates(
        N_("{subject} is empty; it had {former_size}"),
        N_("is empty; it had {former_size}"),
    ),
    Symptom.SHRUNK: _Templates(
        N_("{subject} shrank from {former_size} to {size}"),
        N_("shrank from {former_size} to {size}"),
    ),
    Symptom.FEWER_ENTRIES: _Templates(
        N_("{subject} went from {former_count} entries to {count}"),
        N_("went from {former_count} entries to {count}"),
    ),
    Symptom.NOTES_GOT_WORSE: _Templates(
        N_("{subject} has notes that shrank or were garbled"),
        N_("has notes that shrank or were garbled"),
    ),
    Symptom.NOT_UTF8: _Templates(
        N_("{subject} was valid UTF-8 and no longer is"),
        N_("was valid UTF-8 and no longer is"),
    ),
    Symptom.DOUBLE_ENCODED: _Templates(
        N_("{subject} is garbled: UTF-8 was read in another encoding and saved again"),
        N_("is garbled: UTF-8 was read in another encoding and saved again"),
    ),
    Symptom.QUESTION_MARKS: _Templates(
        N_("{subject} has characters that were turned into question marks"),
        N_("has characters that were turned into question marks"),
    ),
    Symptom.BROKEN_JSON: _Templates(
        N_("{subject} no longer parses as JSON"),
        N_("no longer parses as JSON"),
    ),
    Symptom.CUT_SHORT: _Templates(
        N_("{subject} was cut from {former_size} to {size}"),
        N_("was cut from {former_size} to {size}"),
    ),
    Symptom.REWRITTEN: _Templates(
        N_("{subject} should only grow, but its earlier part changed"),
        N_("should only grow, but its earlier part changed"),
    ),
    Symptom.REPLACED: _Templates(
        N_("{subject} was replaced by a conversation that begins otherwise"),
        N_("was replaced by a conversation that begins otherwise"),
    ),
    Symptom.CONFLICT_MARKERS: _Templates(
        N_("{subject} has the markers of an unresolved conflict"),
        N_("has the markers of an unresolved conflict"),
    ),
    Symptom.CONFLICT_COPY: _Templates(
        N_("{subject} is a sync client's conflicting copy of {place}"),
        N_("is a sync client's conflicting copy of {place}"),
    ),
    Symptom.UNSYNCED_EDITS: _Templates(
        N_("{subject} holds edits that were never synced"),
        N_("holds edits that were never synced"),
    ),
    Symptom.UNREADABLE: _Templates(
        N_("{subject} cannot be read: {reason}"),
        N_("cannot be read: {reason}"),
    ),
    Symptom.ZERO_BYTES: _Templates(
        N_("{subject} has zero bytes in it"),
        N_("has zero bytes in it"),
    ),
    Symptom.TORN_RECORD: _Templates(
        N_("{subject} has a record that was cut off"),
        N_("has a record that was cut off"),
    ),
    Symptom.HOOK_GONE: _Templates(
        N_("{subject} has lost its hook in {agent}"),
        N_("has lost its hook in {agent}"),
    ),
    Symptom.NOT_SAVED: _Templates(
        N_("{subject} is not fully protected: {problem}"),
        N_("is not fully protected: {problem}"),
    ),
    Symptom.NOT_COPIED: _Templates(
        N_("{subject} has no current copy: {problem}"),
        N_("has no current copy: {problem}"),
    ),
    Symptom.HOOK_OUTDATED: _Templates(
        N_("{subject} has a hook that is out of date in {agent}"),
        N_("has a hook that is out of date in {agent}"),
    ),
    Symptom.HOOK_NOT_RUN: _Templates(
        N_("{subject} has a hook that has not run yet in {names}"),
        N_("has a hook that has not run yet in {names}"),
    ),
    Symptom.SHARED_MEMORY: _Templates(
        N_("{subject} is shared with {place}: {names} keeps one memory for both"),
        N_("is shared with {place}: {names} keeps one memory for both"),
    ),
    Symptom.OVER_BUDGET: _Templates(
        N_("{subject} is {size_kb:.1f} KB, over its budget of {budget_kb} KB"),
        N_("is {size_kb:.1f} KB, over its budget of {budget_kb} KB"),
    ),
    Symptom.STALE_WORDING: _Templates(
        N_('{subject} says "{quote}" with no date'),
        N_('says "{quote}" with no date'),
    ),
    Symptom.BROKEN_LINK: _Templates(
        N_("{subject} links to {quote}, which is nowhere in the project"),
        N_("links to {quote}, which is nowhere in the project"),
    ),
    Symptom.SEVERAL_PROJECTS: _Templates(
        N_("{subject} serves what look like separate projects: {names}"),
        N_("serves what look like separate projects: {names}"),
    ),
    Symptom.NO_SNAPSHOT_YET: _Templates(
        N_("{subject} has changes, and no snapshot yet"),
        N_("has changes, and no snapshot yet"),
    ),
    Symptom.NO_RECENT_SNAPSHOT: _Templates(
        N_("{subject} has changes, and no snapshot since {since:%Y-%m-%d}"),
        N_("has changes, and no snapshot since {since:%Y-%m-%d}"),
    ),
    Symptom.NO_COPY: _Templates(
        N_("{subject} has no copy of its snapshots off this machine"),
        N_("has no copy of its snapshots off this machine"),
    ),
}

_ADVICE = {
    Symptom.GIT_GUTTED: N_(
        "`friendpack restore REF --only .git` brings it back from an earlier moment."
    ),
    Symptom.CONFLICT_COPY: N_("Merge the two by hand and delete the copy."),
    Symptom.UNSYNCED_EDITS: N_("Make those edits by hand and delete it."),
    Symptom.UNREADABLE: N_("Check its owner and permissions."),
    Symptom.SHARED_MEMORY: N_("A restore rewinds it only when --only names it."),
    Symptom.OVER_BUDGET: N_("Move the detail into dated notes, or raise doctor.memory_budget_kb."),
    Symptom.STALE_WORDING: N_("Add the date, or move it to the summary."),
    Symptom.BROKEN_LINK: N_("Correct the link, or remove it."),
    Symptom.SEVERAL_PROJECTS: N_(
        "Give each its own context with `friendpack init --here` in its folder."
    ),
    Symptom.NO_COPY: N_("`friendpack sync DEST` copies them to another disk or a remote."),
    Symptom.NO_KEY: N_("Give --identity FILE or --passphrase-file FILE to check for loss as well."),
}


def sentence(diagnosis: Diagnosis, subject: str) -> str:
    """`MEMORY.md is gone`. The subject is the file's path, or a name for the project."""
    return _templates(diagnosis).sentence.format(subject=subject, **_fields(diagnosis.evidence))


def caption(diagnosis: Diagnosis) -> str:
    """`is gone`, for a line that is headed by the path."""
    return _templates(diagnosis).caption.format(**_fields(diagnosis.evidence))


def _templates(diagnosis: Diagnosis) -> _Templates:
    """Return the translated templates. Those that have a plural cannot be in the table."""
    count, name_count = diagnosis.evidence.count, len(diagnosis.evidence.names)
    match diagnosis.symptom:
        case Symptom.LEFT_BEHIND:
            return _Templates(
                ngettext(
                    "{subject} has moved, and {names} still looks for it at {place}",
                    "{subject} has moved, and {names} still look for it at {place}",
                    name_count,
                ),
                ngettext(
                    "has moved, and {names} still looks for it at {place}",
                    "has moved, and {names} still look for it at {place}",
                    name_count,
                ),
            )
        case Symptom.GIT_HOOKS_GONE:
            return _Templates(
                ngettext(
                    "{subject} has lost git's {names} hook",
                    "{subject} has lost git's {names} hooks",
                    name_count,
                ),
                ngettext("has lost git's {names} hook", "has lost git's {names} hooks", name_count),
            )
        case Symptom.STALE_WORDING if count:
            return _Templates(
                ngettext(
                    '{subject} says "{quote}" with no date (and {count:,} more line)',
                    '{subject} says "{quote}" with no date (and {count:,} more lines)',
                    count,
                ),
                ngettext(
                    'says "{quote}" with no date (and {count:,} more line)',
                    'says "{quote}" with no date (and {count:,} more lines)',
                    count,
                ),
            )
        case Symptom.NO_KEY:
            return _Templates(
                ngettext(
                    "{subject} was not compared with {count:,} encrypted snapshot",
                    "{subject} was not compared with {count:,} encrypted snapshots",
                    count,
                ),
                ngettext(
                    "was not compared with {count:,} encrypted snapshot",
                    "was not compared with {count:,} encrypted snapshots",
                    count,
                ),
            )
    templates = _TEMPLATES[diagnosis.symptom]
    return _Templates(_(templates.sentence), _(templates.caption))


def _fields(evidence: Evidence) -> dict[str, object]:
    names = all_of(evidence.names)
    return {
        "size": size(evidence.size),
        "former_size": size(evidence.former_size),
        "size_kb": evidence.size / 1024,
        "budget_kb": evidence.budget_kb,
        "count": evidence.count,
        "former_count": evidence.former_count,
        "since": evidence.since,
        "place": evidence.place,
        "quote": evidence.quote,
        "names": names,
        "agent": agent_in_profile(names, evidence.place) if evidence.place else names,
        "reason": reason_text(evidence.skip) if evidence.skip else "",
        "problem": problem_text(evidence.problem) if evidence.problem else "",
    }


def agent_in_profile(title: str, settings_file: str) -> str:
    return _("{agent} ({place})").format(agent=title, place=settings_file)


def advice(diagnosis: Diagnosis, project: Project) -> str:
    """Return the next step where that is not, or not only, a restore. It may be empty."""
    evidence = diagnosis.evidence
    if diagnosis.symptom in _ADVICE:
        return _(_ADVICE[diagnosis.symptom])
    match diagnosis.symptom:
        case Symptom.NO_SNAPSHOT_YET | Symptom.NO_RECENT_SNAPSHOT:
            return "`friendpack snapshot`"
        case Symptom.ZERO_BYTES | Symptom.TORN_RECORD:
            return _torn_log_advice(diagnosis, project)
        case Symptom.NOT_SAVED | Symptom.NOT_COPIED if evidence.problem:
            return problem_hint(evidence.problem)
        case Symptom.HOOK_NOT_RUN:
            steps = [_("Start each that you use once.")]
            for title in evidence.awaiting_approval:
                steps.append(_("In {agent}, approve the hook under /hooks.").format(agent=title))
            return paragraph(steps)
    if diagnosis.restores and not diagnosis.last_good:
        return _("No snapshot has a good copy, so mend it by hand.")
    return ""


def _torn_log_advice(diagnosis: Diagnosis, project: Project) -> str:
    if not diagnosis.last_good:
        return _("No snapshot has that part whole. Take the line out by hand; the rest is sound.")
    ref = project.store.ref_to_type(diagnosis.last_good)
    command = shell.command_line(["friendpack", "show", ref, diagnosis.path])
    return _("`{command}` prints it as it was.").format(command=command)
