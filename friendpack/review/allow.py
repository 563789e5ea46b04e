"""Record an exception in friendpack.toml, leaving the rest of the file as it is."""

import os
import re
from dataclasses import dataclass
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
from friendpack.language import _
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.review import journal
from friendpack.scan.match.rules import PRIVATE_TERM, Rules, load_rules
from friendpack.settings import read
from friendpack.settings.edit import editing
from friendpack.settings.read import FILE_NAME, Allow, Audience, settings_file

_FINGERPRINT = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class Allowed:
    exception: Allow
    file: Path
    """The settings file that holds it."""
    changed: bool
    dry_run: bool
    may_match_nothing: bool
    """The target was a fingerprint or a pattern, which only an audit can check."""


def allow(
    project: Project,
    target: str,
    reason: str,
    *,
    rule: str | None = None,
    until: date | None = None,
    audience: Audience | None = None,
    dry_run: bool = False,
) -> Allowed:
    """Add an exception, or renew the one for the same thing.

    `target` is a fingerprint, or a path or pattern from where the user is.
    """
    rules = load_rules(project.settings)
    if not reason.strip():
        raise FriendpackError(
            _("the reason is empty"), _("Say why, for whoever reads it next year.")
        )
    if until and until < date.today():
        message = _("{day} is in the past").format(day=until)
        raise FriendpackError(message, _("Give the exception's last day."))
    path = _as_path(project, target)
    exception = Allow(
        fingerprint=_as_fingerprint(target) if path is None else None,
        path=path,
        rule=_rule_id(rule, project, rules) if rule else rule,
        reason=Masker(project).mask(text.printable(reason.strip())),
        until=until,
        audience=audience,
    )
    changed = exception not in project.settings.allow if dry_run else _record(project, exception)
    may_match_nothing = path is None or "*" in target
    return Allowed(exception, settings_file(project.root), changed, dry_run, may_match_nothing)


def _record(project: Project, exception: Allow) -> bool:
    """Write the exception to the settings and the journal, and say whether that was a change."""
    with project.store.locked():
        with editing(settings_file(project.root)) as document:
            changed = _put(_own_table(document, project), exception)
        if changed:
            journal.record_exception(project.store, project.level, exception)
    return changed


def _as_path(project: Project, target: str) -> str | None:
    """Give the target as a path from the root, or None if it is no pattern and no existing path."""
    on_disk = (project.start or project.root) / target
    if not os.path.lexists(on_disk) and "*" not in target:
        return None
    path = _from_root(project, on_disk)
    if path.encode(errors="ignore").decode() != path:
        template = _("the name {path} is not UTF-8, so {file} cannot hold it")
        raise FriendpackError(
            template.format(path=path, file=FILE_NAME),
            _("Allow its findings by their fingerprints."),
        )
    return path


def _as_fingerprint(target: str) -> str:
    fingerprint = text.fold(target).strip()
    if not _FINGERPRINT.fullmatch(fingerprint):
        # The argument is not repeated: it may be the secret itself, pasted by mistake.
        raise FriendpackError(
            _("the argument is neither a fingerprint nor an existing path"),
            _("`friendpack audit` ends each finding with its fingerprint, 16 hexadecimal digits."),
        )
    return fingerprint


def _from_root(project: Project, target: Path) -> str:
    absolute = Path(os.path.abspath(target))
    # The spelling as given comes first, so that a linked .friend keeps its name.
    for path in (absolute, Path(os.path.realpath(absolute.parent), absolute.name)):
        if path.is_relative_to(project.root):
            return path.relative_to(project.root).as_posix()
    raise FriendpackError(
        _("{path} is outside the project at {root}").format(path=target, root=project.root),
        _("Use the finding's fingerprint, or run this in the project that holds the file."),
    )


def _rule_id(typed: str, project: Project, rules: Rules) -> str:
    """Give the id of the rule that the user named, in whatever letter case."""
    ids = [rule.id for rule in (*rules.bundled, PRIVATE_TERM)]
    ids += [rule.id for rule in project.settings.rules]
    ids += [rule.id for rule in (*path_rules(), *content_rules())]
    for rule_id in ids:
        if text.fold(rule_id) == text.fold(typed):
            return rule_id
    if nearest := text.nearest(text.fold(typed), ids):
        hint = _(
            "Did you mean `{rule}`? A file that could not be read is allowed without --rule."
        ).format(rule=nearest[0])
    else:
        hint = _("A file that could not be read is allowed without --rule.")
    raise FriendpackError(
        _("there is no rule `{rule}`").format(rule=Masker(project).message(typed)), hint
    )


def _own_table(document: tomlkit.TOMLDocument, project: Project) -> Any:
    """Give the table for this project's exceptions.

    At the top of the user's own file, an exception would hold for every project.
    """
    if not project.is_global:
        return document
    projects = document.setdefault(_key(document, "projects"), tomlkit.table(is_super_table=True))
    name = next((key for key in projects if read.expand(key) == project.root), None)
    return projects.setdefault(name or f"~/{CONTEXT_FOLDER}", tomlkit.table(is_super_table=True))


def _put(table: Any, exception: Allow) -> bool:
    """Add or renew the exception in a table, and say whether that changed anything."""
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
    """Give the key as the user spelled it: settings are read in any letter case."""
    return next((key for key in table if text.fold(key) == name), name)
