"""The `redact` verb, and the redacting of one text that `brief` and `transcript` share."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import IO, NamedTuple

from friendpack.context.agent_paths import is_conversation
from friendpack.context.catalogue import context_paths
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, open_file
from friendpack.errors import RefusedError
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding, Report
from friendpack.project.files import project_files
from friendpack.project.find import is_declared
from friendpack.project.model import Project
from friendpack.review.gate import admit
from friendpack.review.judge import judge
from friendpack.scan.location import Location
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.scan.redact import Opener, Redactor
from friendpack.scan.unwrap import Unwrapper
from friendpack.settings.read import Audience, Level, strictest
from friendpack.streams.compression import chunks_of

_PASSES = 3
# As an audit reads a file of that name, and as it reads context, with its personal data.
_READINGS = (False, True)


class Redacted(NamedTuple):
    open: Opener
    values: int
    """How many different values were replaced."""


def redact(project: Project, source: IO[bytes], name: str, scratch: Scratch) -> Redacted:
    """A copy in `scratch` in which a fresh audit finds nothing. The source is read once."""
    held = partial(scratch.open, scratch.add(chunks_of(source)))
    redactor = Redactor(load_rules(project.settings))
    for personal in _READINGS:
        redactor.learn(held, name, personal=personal)
    if is_declared(project):
        learn_private_files(redactor, project)
    return Redacted(cleaned(redactor, held, name, scratch, _READINGS), len(redactor.markers))


def learn_private_files(redactor: Redactor, project: Project, but: Collection[str] = ()) -> None:
    """A password that the log or `.env` gives away is still one where it stands alone."""
    items = (item for item in project_files(project).items() if item.path not in but)
    files = {project.prefix + i.path: i for i in items if isinstance(i, Entry) and i.disk}
    context, rules = context_paths(files), load_rules(project.settings)
    for name, entry in files.items():
        is_private = name in context or is_credential_file(name, rules)
        # Agents' conversations can run to gigabytes.
        if entry.kind is Kind.FILE and is_private and not is_conversation(entry.path):
            redactor.learn(partial(open_file, entry.disk or ""), name, personal=name in context)


def cleaned(
    redactor: Redactor,
    opener: Opener,
    name: str,
    scratch: Scratch,
    readings: Sequence[bool] = (True,),
) -> Opener:
    """A replacement can make a secret of the word beside it, so it may take several passes."""
    for _ in range(_PASSES):
        before = opener
        for personal in readings:
            if (copy := redactor.redact(opener, name, scratch, personal=personal)) and copy[1]:
                opener = partial(scratch.open, copy[0])
        left = [f for personal in readings for f in leftovers(redactor, opener, name, personal)]
        if not left:
            return opener
        if opener is before:
            break
    raise refusal(left, name)


def leftovers(
    redactor: Redactor, opener: Opener, name: str, personal: bool = True
) -> list[Finding]:
    here = Location(name, name, name, personal=personal)
    found = Unwrapper(redactor.rules).file(Entry(name), lambda _: opener(), here).findings
    return [finding for finding in found if finding.category not in CONTEXT_CATEGORIES]


def refusal(left: list[Finding], name: str) -> RefusedError:
    first, subject = left[0], name or "the text"
    if unread := next((f for f in left if f.category is Category.UNSCANNED), None):
        message = f"{subject} cannot all be read: {unread.preview or unread.title}"
        return RefusedError(message, "Nothing was written. Unpack or decrypt it, and redact that.")
    where = f" in {first.inner}" if first.inner else f" at line {first.line}" if first.line else ""
    message = f"{subject} cannot be redacted safely: it has a finding{where} ({first.title})"
    return RefusedError(message, "Nothing was written. Only text is redacted: unpack or export it.")


def admit_reading(
    project: Project, levels: Iterable[Level], command: str, *, own_eyes: bool
) -> None:
    """Asking is the consent. A level that forbids sharing still lets its owner read."""
    if not own_eyes:
        found = judge(project, Report(), Audience.SHARE, level=strictest(project.level, *levels))
        admit(found, command, lambda warnings: True)
