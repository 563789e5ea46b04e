"""The `redact` verb, and the redacting of one text that `brief` and `transcript` share."""

import io
import os
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from friendpack import atomic
from friendpack.context.agent_paths import is_conversation
from friendpack.context.catalogue import context_paths
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, open_file
from friendpack.errors import RefusedError
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding
from friendpack.language import _
from friendpack.project.files import project_files
from friendpack.project.find import find_project, is_declared
from friendpack.project.known import git_user, rules_of
from friendpack.project.model import Project
from friendpack.review.judge import STREAM
from friendpack.review.subject import locate_from
from friendpack.scan.location import Location
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.scan.redact import Opener, Redactor
from friendpack.scan.unwrap import Unwrapper
from friendpack.streams.compression import chunks_of

_PASSES = 3


class Redacted(NamedTuple):
    open: Opener
    values: int
    """How many different values were replaced."""


def redact_file(path: str, scratch: Scratch, output: Path | None = None) -> Redacted:
    """Redact a file, or a named pipe, by the rules of the project that it lies in."""
    is_file = os.path.isfile(path)
    project = locate_from(Path.cwd(), Path(path)).project if is_file else find_project()
    with open(path, "rb") as source:
        redacted = _redact(project, source, Path(path).as_posix(), scratch)
    if output:
        _write(redacted, output)
    return redacted


def redact_stream(source: IO[bytes], scratch: Scratch, output: Path | None = None) -> Redacted:
    """Redact a stream by the rules of the current project."""
    redacted = _redact(find_project(), source, STREAM, scratch)
    if output:
        _write(redacted, output)
    return redacted


def _redact(project: Project, source: IO[bytes], name: str, scratch: Scratch) -> Redacted:
    """Make a copy in `scratch` in which a fresh audit finds nothing. The source is read once."""
    original = partial(scratch.open, scratch.add(chunks_of(source)))
    redactor = Redactor(rules_of(project))
    for personal in (False, True):  # As an ordinary file is read, and as context is.
        redactor.learn(original, name, personal=personal)
    learn_user(redactor, project)
    if is_declared(project):
        learn_private_files(redactor, project)
    copy = cleaned(redactor, original, name, scratch, also_as_source=True)
    return Redacted(copy, len(redactor.markers))


def _write(redacted: Redacted, output: Path) -> None:
    with atomic.writing(output) as file:
        file.writelines(chunks_of(redacted.open()))


def learn_user(redactor: Redactor, project: Project) -> None:
    """Teach the redactor the user's login, and git's name for the user."""
    redactor.learn(partial(io.BytesIO, os.fsencode(Path.home())), "", personal=True)
    if name := git_user(project):
        redactor.learn_name(name)


def learn_private_files(redactor: Redactor, project: Project, but: Collection[str] = ()) -> None:
    """Teach the redactor the values in the project's context and credential files.

    A password that the log or `.env` gives away is still one where it stands alone.
    """
    files = {
        project.prefix + item.path: item
        for item in project_files(project).items()
        if isinstance(item, Entry) and item.disk and item.path not in but
    }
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
    *,
    also_as_source: bool = False,
) -> Opener:
    """Redact a text until an audit finds nothing in it, or else raise RefusedError.

    A replacement can make a secret of the word beside it, so it may take several passes.
    It is read as context is, with its personal data. With `also_as_source`, it is first read as
    an audit reads an ordinary file of that name.
    """
    with_personal_data = (False, True) if also_as_source else (True,)
    for _pass in range(_PASSES):
        has_changed = False
        for personal in with_personal_data:
            if result := redactor.redact(opener, name, scratch, personal=personal):
                copy, replacements = result
                if replacements:
                    opener, has_changed = partial(scratch.open, copy), True
        remaining = []
        for personal in with_personal_data:
            remaining += leftovers(redactor, opener, name, personal)
        if not remaining:
            return opener
        if not has_changed:
            break
    raise _refusal(remaining, name)


def leftovers(
    redactor: Redactor, opener: Opener, name: str, personal: bool = True
) -> list[Finding]:
    """Audit a text again, for the secrets, personal data and unread parts that it still has."""
    here = Location(name, name, name, personal=personal)
    result = Unwrapper(redactor.rules).file(Entry(name), lambda entry: opener(), here)
    return [finding for finding in result.findings if finding.category not in CONTEXT_CATEGORIES]


def _refusal(remaining: list[Finding], name: str) -> RefusedError:
    subject = name or _("the text")
    for finding in remaining:
        if finding.category is Category.UNSCANNED:
            template = _("{subject} cannot all be read: {cause}")
            return RefusedError(
                template.format(subject=subject, cause=finding.preview or finding.title),
                _("Nothing was written. Unpack or decrypt it, and redact that."),
            )
    first = remaining[0]
    if first.inner:
        template = _("{subject} cannot be redacted safely: it has a finding in {inner} ({title})")
    elif first.line:
        template = _(
            "{subject} cannot be redacted safely: it has a finding at line {line} ({title})"
        )
    else:
        template = _("{subject} cannot be redacted safely: it has a finding ({title})")
    return RefusedError(
        template.format(subject=subject, inner=first.inner, line=first.line, title=first.title),
        _("Nothing was written. Only text is redacted: unpack or export it."),
    )
