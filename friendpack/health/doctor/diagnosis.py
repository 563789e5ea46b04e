"""What the doctor has to say, and the names of its checks."""

from enum import StrEnum

from msgspec import Struct

from friendpack import text
from friendpack.errors import FriendpackError
from friendpack.settings.read import Settings
from friendpack.store.moment import Moment


class Check(StrEnum):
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


class Diagnosis(Struct, frozen=True, kw_only=True):
    check: Check
    path: str
    line: int | None = None
    message: str
    advice: str = ""
    """The next step, where that is not, or not only, a restore."""
    is_damage: bool = False
    is_nested: bool = False
    last_good: Moment | None = None
    restores: tuple[str, ...] = ()
    """The paths to take from `last_good`."""
    command: tuple[str, ...] = ()
    """The arguments of the friendpack command that mends it, if that is no restore."""

    @property
    def case(self) -> str | None:
        """The name by which `disable` switches off this one warning."""
        return f"{self.check}{self.last_good.ref}" if self.last_good else None


def unreadable(path: str, reason: str) -> Diagnosis:
    message, advice = f"cannot be read: {reason}", "Check its owner and permissions."
    return Diagnosis(
        check=Check.UNREADABLE, path=path, message=message, advice=advice, is_damage=True
    )


def enabled(notes: list[Diagnosis], settings: Settings) -> list[Diagnosis]:
    off = {text.fold(name).strip().replace("_", "-") for name in settings.doctor.disable}
    for name in off:
        check = name.partition("@")[0]
        if check not in tuple(Check):
            near = "".join(f"Did you mean `{guess}`? " for guess in text.nearest(check, Check))
            hint = f"{near}The checks are {text.series(Check)}."
            raise FriendpackError(
                f"friendpack.toml: unknown check `{name}` in doctor.disable", hint
            )
    return [note for note in notes if note.check not in off and note.case not in off]
