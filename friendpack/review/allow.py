"""Record an exception in friendpack.toml, leaving the rest of the file as it is."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Array

from friendpack import text
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.catalogue import content_rules, path_rules
from friendpack.errors import FriendpackError
from friendpack.project.model import Project
from friendpack.review import journal
from friendpack.scan.mask import mask
from friendpack.scan.match.rules import PRIVATE_TERM, load_rules
from friendpack.settings import read
from friendpack.settings.edit import editing
from friendpack.settings.read import FILE_NAME, Allow, Audience, settings_file

_FINGERPRINT = re.compile(r"[0-9a-f]{16}")


def allow(
    project: Project,
    target: str,
    reason: str,
    *,
    rule: str | None = None,
    until: date | None = None,
    audience: Audience | None = None,
    dry_run: bool = False,
) -> tuple[Allow, bool]:
    """Add an exception, or renew the one for the same thing, and say whether that was a change.

    `target` is a fingerprint, or a path or pattern from where the user is.
    """
    rules = load_rules(project.settings)
    if not reason.strip():
        raise FriendpackError("the reason is empty", "Say why, for whoever reads it next year.")
    if until and until < date.today():
        raise FriendpackError(f"{until} is in the past", "Give the exception's last day.")
    fingerprint = path = None
    given = (project.start or project.root) / target
    if os.path.lexists(given) or "*" in target:
        path = _from_root(project, given)
        if path.encode(errors="ignore").decode() != path:
            message = f"the name {path} is not UTF-8, so {FILE_NAME} cannot hold it"
            raise FriendpackError(message, "Allow its findings by their fingerprints.")
    elif _FINGERPRINT.fullmatch(text.fold(target).strip()):
        fingerprint = text.fold(target).strip()
    else:
        # The argument is not repeated: it may be the secret itself, pasted by mistake.
        raise FriendpackError(
            "the argument is neither a fingerprint nor an existing path",
            "`friendpack audit` ends each finding with its fingerprint, 16 hexadecimal digits.",
        )
    if rule:
        known = [found.id for found in (*rules.bundled, PRIVATE_TERM)]
        known += [found.id for found in project.settings.rules]
        known += [found.id for found in (*path_rules(), *content_rules())]
        rule = _known_rule(rule, known)
    exception = Allow(
        fingerprint=fingerprint,
        path=path,
        rule=rule,
        reason=mask(text.printable(reason.strip()), rules),
        until=until,
        audience=audience,
    )
    if dry_run:
        return exception, exception not in project.settings.allow
    with project.store.locked():
        with editing(settings_file(project.root)) as document:
            changed = _put(_own_table(document, project), exception)
        if changed:
            journal.record_exception(project.store, project.level, exception)
    return exception, changed


def _from_root(project: Project, target: Path) -> str:
    given = Path(os.path.abspath(target))
    # The spelling as given comes first, so that a linked .friend keeps its name.
    for path in (given, Path(os.path.realpath(given.parent), given.name)):
        if path.is_relative_to(project.root):
            return path.relative_to(project.root).as_posix()
    raise FriendpackError(
        f"{target} is outside the project at {project.root}",
        "Use the finding's fingerprint, or run this in the project that holds the file.",
    )


def _known_rule(rule: str, known: list[str]) -> str:
    if same := [name for name in known if text.fold(name) == text.fold(rule)]:
        return same[0]
    near = text.nearest(text.fold(rule), known)
    guess = f"Did you mean `{near[0]}`? " if near else ""
    raise FriendpackError(
        f"there is no rule `{mask(rule)}`",
        f"{guess}A file that could not be read is allowed without --rule.",
    )


def _own_table(document: tomlkit.TOMLDocument, project: Project) -> Any:
    """At the top of the user's own file, an exception would hold for every project."""
    if not project.is_global:
        return document
    projects = document.setdefault(_key(document, "projects"), tomlkit.table(is_super_table=True))
    name = next((key for key in projects if read.expand(key) == project.root), None)
    return projects.setdefault(name or f"~/{CONTEXT_FOLDER}", tomlkit.table(is_super_table=True))


def _put(table: Any, exception: Allow) -> bool:
    fields = msgspec.to_builtins(exception, builtin_types=[date])
    entries = table.setdefault(_key(table, "allow"), tomlkit.aot())
    identity = ("fingerprint", "path", "rule", "audience")
    for entry in entries:
        written = {name: entry.get(_key(entry, name)) for name in fields}
        if written == fields:
            return False
        if all(written[name] == fields[name] for name in identity):
            entry[_key(entry, "reason")] = exception.reason
            if exception.until:
                entry[_key(entry, "until")] = exception.until
            else:
                entry.pop(_key(entry, "until"), None)
            return True
    entry = tomlkit.inline_table() if isinstance(entries, Array) else tomlkit.table()
    entry.update({name: value for name, value in fields.items() if value is not None})
    entries.append(entry)
    return True


def _key(table: Any, name: str) -> str:
    """The key as the user spelled it: settings are read in any letter case."""
    return next((key for key in table if text.fold(key) == name), name)
