"""What the doctor has found, and the names of its checks. report/diagnoses.py has the words."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from friendpack import text
from friendpack.agents.problems import Problem
from friendpack.entry import Skip
from friendpack.errors import FriendpackError
from friendpack.language import _, all_of
from friendpack.settings.read import Settings
from friendpack.store.moment import Moment

WHOLE_PROJECT = "."
"""The path of a diagnosis that concerns no single file."""


class Check(StrEnum):
    """Each value is the name that the output shows and that `doctor.disable` takes."""

    MISSING = "missing"
    EMPTIED = "emptied"
    SHRUNK = "shrunk"
    ENCODING = "encoding"
    DOUBLE_ENCODING = "double-encoding"
    QUESTION_MARKS = "question-marks"
    STATE = "state"
    APPEND_ONLY = "append-only"
    CONFLICT_MARKERS = "conflict-markers"
    CONFLICT_COPY = "conflict-copy"
    UNSYNCED_EDITS = "unsynced-edits"
    UNREADABLE = "unreadable"
    TORN = "torn"
    LEFT_BEHIND = "left-behind"
    SHARED_MEMORY = "shared-memory"
    HOOK = "hook"
    BUDGET = "budget"
    STALE_WORDING = "stale-wording"
    BROKEN_LINK = "broken-link"
    SEVERAL_PROJECTS = "several-projects"
    NO_SNAPSHOT = "no-snapshot"
    NO_COPY = "no-copy"
    NO_KEY = "no-key"


CONFLICTS = (Check.CONFLICT_MARKERS, Check.CONFLICT_COPY, Check.UNSYNCED_EDITS)


class Symptom(StrEnum):
    """What exactly a check has seen. One check may see several things."""

    GONE = "gone"
    GIT_GUTTED = "git-gutted"
    EMPTIED = "emptied"
    SHRUNK = "shrunk"
    FEWER_ENTRIES = "fewer-entries"
    NOTES_GOT_WORSE = "notes-got-worse"
    NOT_UTF8 = "not-utf8"
    DOUBLE_ENCODED = "double-encoded"
    QUESTION_MARKS = "question-marks"
    BROKEN_JSON = "broken-json"
    CUT_SHORT = "cut-short"
    REWRITTEN = "rewritten"
    REPLACED = "replaced"
    CONFLICT_MARKERS = "conflict-markers"
    CONFLICT_COPY = "conflict-copy"
    UNSYNCED_EDITS = "unsynced-edits"
    UNREADABLE = "unreadable"
    ZERO_BYTES = "zero-bytes"
    TORN_RECORD = "torn-record"
    LEFT_BEHIND = "left-behind"
    HOOK_GONE = "hook-gone"
    NOT_SAVED = "not-saved"
    NOT_COPIED = "not-copied"
    GIT_HOOKS_GONE = "git-hooks-gone"

    HOOK_OUTDATED = "hook-outdated"
    HOOK_NOT_RUN = "hook-not-run"
    SHARED_MEMORY = "shared-memory"
    OVER_BUDGET = "over-budget"
    STALE_WORDING = "stale-wording"
    BROKEN_LINK = "broken-link"
    SEVERAL_PROJECTS = "several-projects"
    NO_SNAPSHOT_YET = "no-snapshot-yet"
    NO_RECENT_SNAPSHOT = "no-recent-snapshot"
    NO_COPY = "no-copy"
    NO_KEY = "no-key"


# The check that each symptom belongs to. Those in the first table are damage, the others advice.
_DAMAGE = {
    Symptom.GONE: Check.MISSING,
    Symptom.GIT_GUTTED: Check.MISSING,
    Symptom.EMPTIED: Check.EMPTIED,
    Symptom.SHRUNK: Check.SHRUNK,
    Symptom.FEWER_ENTRIES: Check.SHRUNK,
    Symptom.NOTES_GOT_WORSE: Check.SHRUNK,
    Symptom.NOT_UTF8: Check.ENCODING,
    Symptom.DOUBLE_ENCODED: Check.DOUBLE_ENCODING,
    Symptom.QUESTION_MARKS: Check.QUESTION_MARKS,
    Symptom.BROKEN_JSON: Check.STATE,
    Symptom.CUT_SHORT: Check.APPEND_ONLY,
    Symptom.REWRITTEN: Check.APPEND_ONLY,
    Symptom.REPLACED: Check.APPEND_ONLY,
    Symptom.CONFLICT_MARKERS: Check.CONFLICT_MARKERS,
    Symptom.CONFLICT_COPY: Check.CONFLICT_COPY,
    Symptom.UNSYNCED_EDITS: Check.UNSYNCED_EDITS,
    Symptom.UNREADABLE: Check.UNREADABLE,
    Symptom.ZERO_BYTES: Check.TORN,
    Symptom.TORN_RECORD: Check.TORN,
    Symptom.LEFT_BEHIND: Check.LEFT_BEHIND,
    Symptom.HOOK_GONE: Check.HOOK,
    Symptom.NOT_SAVED: Check.HOOK,
    Symptom.NOT_COPIED: Check.NO_COPY,
    Symptom.GIT_HOOKS_GONE: Check.HOOK,
}
_ADVICE = {
    Symptom.HOOK_OUTDATED: Check.HOOK,
    Symptom.HOOK_NOT_RUN: Check.HOOK,
    Symptom.SHARED_MEMORY: Check.SHARED_MEMORY,
    Symptom.OVER_BUDGET: Check.BUDGET,
    Symptom.STALE_WORDING: Check.STALE_WORDING,
    Symptom.BROKEN_LINK: Check.BROKEN_LINK,
    Symptom.SEVERAL_PROJECTS: Check.SEVERAL_PROJECTS,
    Symptom.NO_SNAPSHOT_YET: Check.NO_SNAPSHOT,
    Symptom.NO_RECENT_SNAPSHOT: Check.NO_SNAPSHOT,
    Symptom.NO_COPY: Check.NO_COPY,
    Symptom.NO_KEY: Check.NO_KEY,
}


class Evidence(Struct, frozen=True, kw_only=True):
    """The values that a symptom's sentence needs. Each symptom sets only a few."""

    size: int = 0
    former_size: int = 0
    budget_kb: int = 0
    count: int = 0
    """The number of entries, of further stale lines, or of encrypted moments."""
    former_count: int = 0
    since: datetime | None = None
    place: str = ""
    """Another file or folder: the original of a copy, a former root, a profile's settings."""
    quote: str = ""
    """Words from the note, such as a link's target. Any secret in them is masked."""
    names: tuple[str, ...] = ()
    """The agents' titles, git's hooks or the folders concerned."""
    awaiting_approval: tuple[str, ...] = ()
    """The titles of the agents that skip a hook until their user approves it."""
    skip: Skip | None = None
    """Why the file cannot be read."""
    problem: Problem | None = None
    """Why the project is not fully saved."""


class Diagnosis(Struct, frozen=True):
    symptom: Symptom
    path: str = WHOLE_PROJECT
    evidence: Evidence = Evidence()
    line: int | None = None
    is_nested: bool = False
    last_good: Moment | None = None
    restores: tuple[str, ...] = ()
    """The paths to take from `last_good`."""
    command: tuple[str, ...] = ()
    """The arguments of the friendpack command that mends it, if that is no restore."""

    @property
    def is_damage(self) -> bool:
        return self.symptom in _DAMAGE

    @property
    def check(self) -> Check:
        return _DAMAGE[self.symptom] if self.is_damage else _ADVICE[self.symptom]

    @property
    def case(self) -> str | None:
        """The name by which `disable` switches off this one warning."""
        return f"{self.check}{self.last_good.ref}" if self.last_good else None


def unreadable(skip: Skip) -> Diagnosis:
    return Diagnosis(Symptom.UNREADABLE, skip.path, Evidence(skip=skip))


def enabled(diagnoses: list[Diagnosis], settings: Settings) -> list[Diagnosis]:
    """Drop the diagnoses that the setting `doctor.disable` switches off."""
    disabled = {text.fold(name).strip().replace("_", "-") for name in settings.doctor.disable}
    for name in disabled:
        _refuse_unknown_check(name)
    return [
        diagnosis
        for diagnosis in diagnoses
        if diagnosis.check not in disabled and diagnosis.case not in disabled
    ]


def _refuse_unknown_check(name: str) -> None:
    check = name.partition("@")[0]
    if check in tuple(Check):
        return
    if guesses := text.nearest(check, Check):
        template = _("Did you mean `{guess}`? The checks are {checks}.")
        hint = template.format(guess=guesses[0], checks=all_of(Check))
    else:
        hint = _("The checks are {checks}.").format(checks=all_of(Check))
    message = _("friendpack.toml: unknown check `{name}` in doctor.disable").format(name=name)
    raise FriendpackError(message, hint)
