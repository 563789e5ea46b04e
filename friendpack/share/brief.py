"""Gather a project's notes into one redacted Markdown text."""

import io
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from friendpack import text
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.context.catalogue import context_paths, is_note
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, Skip, Why, failed, open_file, within
from friendpack.project.files import project_files
from friendpack.project.find import find_project, nested_projects
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.scan.mask import mask
from friendpack.scan.match.rules import load_rules
from friendpack.scan.redact import Redactor
from friendpack.settings.read import read_text, user_folder
from friendpack.share.redact import admit_reading, cleaned, learn_private_files

MAX_NOTE = 4 << 20
FOUNDATION = "foundation"

CHECK = """\
Before you act on the next request, compare it with the layers above.

- If it clearly pulls against one of them, say so in a sentence, kindly, and carry on with it.
- Jokes, what-ifs and exploration need no comment.
- If it looks like a one-off exception, treat it as one. If it keeps coming back, or the reason \
behind the principle seems to have gone, suggest reviewing the principle."""

_TITLES = {FOUNDATION: "Foundation", "memory": "Project memory", "summary": "Summary"}
# A journal, and the shelf of notes that belongs to no one project.
_NOT_BRIEFED = ("friend-dated-note", "friend-user-memory", "openclaw-dated-note")


class Section(NamedTuple):
    kind: str
    project: str
    path: str
    text: str


@dataclass
class Brief:
    layers: list[Section] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    redacted: int = 0
    """How many different values were replaced."""

    def markdown(self, *, check: bool) -> str:
        sections = [
            f"# {_TITLES[layer.kind]}: {text.printable(f'{layer.project} ({layer.path})')}"
            f"\n\n{layer.text}"
            for layer in self.layers
        ]
        if check:
            sections.append(f"# How to use this context\n\n{CHECK}")
        return "\n\n---\n\n".join(sections)


def sources_of(project: Project, *, with_parent: bool, with_global: bool) -> list[Project]:
    """The projects whose context is asked for, the widest first."""
    projects = [project]
    while with_parent and (parent := projects[0].parent):
        projects.insert(0, parent)
    if with_global and not project.is_global:
        projects.insert(0, find_project(project.root, user_wide=True))
    return projects


def gather(
    projects: list[Project],
    archive: Archive | None,
    *,
    with_agents: bool = False,
    own_eyes: bool = False,
) -> Brief:
    """`archive` stands in for the last project's files. `own_eyes` is for the user's terminal."""
    levels = [project.level for project in projects]
    levels += [archive.manifest.level] if archive and archive.manifest else []
    admit_reading(projects[-1], levels, "brief", own_eyes=own_eyes)
    brief, layers = Brief(), list[Section]()
    for project in projects:
        own = archive if project is projects[-1] else None
        if project.is_global:
            layers += _foundation(own)
        else:
            layers += _notes(project, own, brief.skipped, with_agents)
    layers.sort(key=lambda layer: list(_TITLES).index(layer.kind))
    return _redacted(brief, [layer for layer in layers if layer.text.strip()], projects)


def _foundation(archive: Archive | None) -> list[Section]:
    name = f"{FOUNDATION}.md"
    if archive:
        words = text.decode(archive.read(name)) if name in archive.entries else None
    else:
        words = read_text(user_folder() / name)
    return [Section(FOUNDATION, "all projects", name, words or "")]


def _notes(
    project: Project, archive: Archive | None, skipped: list[Skip], with_agents: bool
) -> Iterator[Section]:
    items = list(archive.entries.values()) if archive else project_files(project).items()
    by_path = {i.path: i for i in items if with_agents or not within(i.path, AGENTS_FOLDER)}
    nested = nested_projects(project, by_path)
    classes = context_paths(by_path)
    # friend's own two notes come first, then the other tools'.
    for path in sorted(classes, key=lambda p: (not p.startswith(f"{CONTEXT_FOLDER}/ai-"), p)):
        rule, item = classes[path], by_path[path]
        if not is_note(path, rule.category) or rule.id in _NOT_BRIEFED:
            continue
        if any(within(path, folder) for folder in nested):
            continue
        if isinstance(item, Skip):
            skipped.append(item)
        elif isinstance(words := _read(item, archive), Skip):
            skipped.append(words)
        else:
            yield Section(rule.category, project.name, path, words)


def _read(entry: Entry, archive: Archive | None) -> str | Skip:
    if entry.kind is not Kind.FILE:
        return Skip(entry.path, Why.UNREAD, Reason.NOT_REGULAR)
    if entry.size > MAX_NOTE:
        return Skip(entry.path, Why.UNREAD, Reason.LARGE_NOTE, str(MAX_NOTE >> 20))
    try:
        if archive:
            data = archive.read(entry.path)
        else:
            with open_file(entry.disk or "") as file:
                data = file.read(MAX_NOTE)
    except OSError as error:
        return failed(entry.path, error)
    words = text.decode(data)
    return Skip(entry.path, Why.UNREAD, Reason.NOT_TEXT) if words is None else words


def _redacted(brief: Brief, layers: list[Section], projects: list[Project]) -> Brief:
    # Each project's private terms hold for the whole text.
    terms = tuple(term for one in projects for term in one.settings.private_terms)
    rules = load_rules(replace(projects[-1].settings, private_terms=terms))
    redactor = Redactor(rules, unread_too=True)
    files = [partial(io.BytesIO, layer.text.encode(errors="replace")) for layer in layers]
    for file in files:
        redactor.learn(file, "", personal=True)
    for source in projects:
        learn_private_files(redactor, source)
    for layer, file in zip(layers, files, strict=True):
        with closing(Scratch()) as scratch:
            words = cleaned(redactor, file, "", scratch)().read().decode(errors="replace")
        lines = ("\t".join(map(text.printable, line.split("\t"))) for line in words.splitlines())
        project, path = (mask(redactor.path(name), rules) for name in (layer.project, layer.path))
        brief.layers.append(Section(layer.kind, project, path, "\n".join(lines).strip("\n")))
    brief.redacted = len(redactor.markers)
    return brief
