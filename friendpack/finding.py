"""What an audit found: facts, with no audience and no verdict."""

from enum import StrEnum

from msgspec import Struct

from friendpack.entry import Skip
from friendpack.language import N_

HELD_BY_A_FILE = N_("secret that {file} holds")
"""The one title that has a field."""


class Category(StrEnum):
    BOUNDARY = "boundary"
    SECRET = "secret"
    UNSCANNED = "unscanned"
    LOG = "log"
    MEMORY = "memory"
    STATE = "state"
    SUMMARY = "summary"
    PERSONAL = "personal"


class Confidence(StrEnum):
    HIGH = "high"
    LOW = "low"
    """A secret that is probably a sample, a test value or a development default."""


CONTEXT_CATEGORIES = (Category.LOG, Category.MEMORY, Category.STATE, Category.SUMMARY)


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """One occurrence. No field ever holds a whole secret.

    The title, the remedy and the inner place are data, as in the rules' own files. They go into
    JSON and SARIF as they are, and so are never translated where they are made.
    """

    path: str
    """Relative to what was audited; the outermost file."""
    inner: str | None = None
    """The place inside a container or a history."""
    line: int | None = None
    category: Category
    rule: str
    title: str
    """What it is, in a few words: `GitHub token`, `friend's conversation log`."""
    remedy: str
    fingerprint: str
    preview: str = ""
    """The masked value or, for `unscanned` without a Skip, the reason."""
    confidence: Confidence = Confidence.HIGH
    shareable: bool = False
    """Memory that its tool means to be shared."""
    is_public: bool = False
    """A key that its provider means to be seen. It is of low confidence even in context."""
    marked: bool = False
    """A line of a source file that carries an inline allow marker."""
    committed: bool = False
    """It lies in a repository's history."""
    skip: Skip | None = None
    """For `unscanned`, the Skip that says why. Its path is left empty, as that is not masked."""


class Report(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] = ()
    files: int = 0
    bytes: int = 0
    left_out: tuple[Skip, ...] = ()
    """What was left out on purpose. What could not be read is an `unscanned` finding."""
