"""Gather a project's notes into one redacted Markdown text.

The text is written for a model, so its own words are the same in every language.
"""

import io
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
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
from friendpack.project.known import known_values
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.reading import admit_reading
from friendpack.scan.mask import mask
from friendpack.scan.match.rules import load_rules
from friendpack.scan.redact import Opener, Redactor
from friendpack.settings.read import read_text, user_folder
from friendpack.share.agents_notes import agents_keep_notes
from friendpack.share.handover import Handover, shortened
from friendpack.share.markdown import printable_line
from friendpack.share.redact import cleaned, learn_private_files, learn_user

MAX_NOTE = 4 << 20
FOUNDATION, CONVERSATION, CHANGES = "foundation", "conversation", "changes"
# In bytes. They hold only beside a conversation, where the whole has to fit a prompt.
_NOTES_SIZE = 16_000
_SMALLEST_NOTE = 400
_CHANGES_SIZE = 4_000

CHECK = """\
Before you act on the next request, compare it with the layers above.

- If it clearly pulls against one of them, say so in a sentence, kindly, and carry on with it.
- Jokes, what-ifs and exploration need no comment.
- If it looks like a one-off exception, treat it as one. If it keeps coming back, or the reason \
behind the principle seems to have gone, suggest reviewing the principle."""

# In the order that the layers have in a brief.
_TITLES = {
    FOUNDATION: "Foundation",
    "memory": "Project memory",
    "summary": "Summary",
    CONVERSATION: "Latest conversation",
    CHANGES: "Files that it changed",
}
# A journal, and the shelf of notes that belongs to no one project.
_NOT_BRIEFED = ("friend-dated-note", "friend-user-memory", "openclaw-dated-note")


class Layer(NamedTuple):
    """One note in a brief, or a part of a hand-over, whose `path` names the conversation."""

    kind: str
    project: str
    path: str
    text: str


@dataclass(frozen=True)
class Brief:
    layers: list[Layer]
    skipped: list[Skip]
    redacted: int
    """How many different values were replaced."""
    lacks_agents_notes: bool
    """Agents keep notes that were not asked for."""

    def markdown(self, *, check: bool) -> str:
        """Join the layers. With `check`, ask the reader to compare each request with them."""
        sections = []
        for layer in self.layers:
            origin = text.printable(f"{layer.project} ({layer.path})")
            sections.append(f"# {_TITLES[layer.kind]}: {origin}\n\n{layer.text}")
        if check:
            sections.append(f"# How to use this context\n\n{CHECK}")
        return "\n\n---\n\n".join(sections)


def sources_of(project: Project, *, with_parent: bool, with_global: bool) -> list[Project]:
    """The projects whose context is asked for, the widest first."""
    projects = [project]
    if with_parent:
        while parent := projects[0].parent:
            projects.insert(0, parent)
    if with_global and not project.is_global:
        projects.insert(0, find_project(project.root, user_wide=True))
    return projects


def gather(
    projects: list[Project],
    archive: Archive | None,
    *,
    with_agents: bool = False,
    handover: Handover | None = None,
    own_eyes: bool = False,
) -> Brief:
    """Read and redact the projects' notes.

    `archive` stands in for the last project's files. `own_eyes` says that the brief goes to the
    user's own terminal. A `handover` follows the notes, which are then cut to fit a prompt.
    """
    levels = [project.level for project in projects]
    if archive and archive.manifest:
        levels.append(archive.manifest.level)
    if handover:
        levels += handover.levels()
    admit_reading(projects[-1], levels, "brief", own_eyes=own_eyes)
    notes: list[Layer | Skip] = []
    lacks_agents_notes = False
    for project in projects:
        own_archive = archive if project is projects[-1] else None
        if project.is_global:
            notes.append(_foundation(own_archive))
        else:
            notes += _notes(project, own_archive, with_agents=with_agents)
            if not with_agents and agents_keep_notes(project, own_archive):
                lacks_agents_notes = True
    skipped = [note for note in notes if isinstance(note, Skip)]
    layers = [note for note in notes if isinstance(note, Layer) and note.text.strip()]
    layers.sort(key=lambda layer: list(_TITLES).index(layer.kind))
    redactor = _taught_redactor(layers, projects)
    if handover:
        handover.teach(redactor)
    layers = [_redacted_layer(redactor, layer) for layer in layers]
    if handover:
        layers = [*_fitted(layers), *_handover_layers(handover, projects[-1], redactor)]
    return Brief(layers, skipped, len(redactor.markers), lacks_agents_notes)


def _fitted(notes: list[Layer]) -> list[Layer]:
    """Share the room among the notes. What a short one does not need goes to the longer ones."""
    most = _NOTES_SIZE // _SMALLEST_NOTE
    kept = notes[:most]
    room = _NOTES_SIZE
    fitted = {}
    for done, note in enumerate(sorted(kept, key=lambda note: len(note.text.encode()))):
        share = max(_SMALLEST_NOTE, room // (len(kept) - done))
        fitted[note] = note._replace(text=shortened(note.text, share))
        room -= min(share, len(note.text.encode()))
    layers = [fitted[note] for note in kept]
    if len(notes) > most:
        ending = f"\n\n[More notes left out: {len(notes) - most}]"
        layers[-1] = layers[-1]._replace(text=layers[-1].text + ending)
    return layers


def _handover_layers(handover: Handover, project: Project, redactor: Redactor) -> Iterator[Layer]:
    redact = partial(_redacted_text, redactor)
    name = _redacted_name(redactor, project.name)
    origin = _redacted_name(redactor, f"{handover.agent}, {handover.conversation.id}")
    yield Layer(CONVERSATION, name, origin, handover.dialogue(redact))
    if changes := handover.changed_files():
        yield Layer(CHANGES, name, origin, shortened(redact(changes), _CHANGES_SIZE))


def _foundation(archive: Archive | None) -> Layer:
    name = f"{FOUNDATION}.md"
    content = None
    if not archive:
        content = read_text(user_folder() / name)
    elif name in archive.entries:
        content = text.decode(archive.read(name))
    return Layer(FOUNDATION, "all projects", name, content or "")


def _notes(
    project: Project, archive: Archive | None, *, with_agents: bool
) -> Iterator[Layer | Skip]:
    """Yield each of the project's own notes, or the reason why it was not read."""
    items = list(archive.entries.values()) if archive else project_files(project).items()
    by_path = {
        item.path: item for item in items if with_agents or not within(item.path, AGENTS_FOLDER)
    }
    nested = nested_projects(project, by_path)
    context_rules = context_paths(by_path)
    for path in sorted(context_rules, key=_reading_order):
        rule, item = context_rules[path], by_path[path]
        if not is_note(path, rule.category) or rule.id in _NOT_BRIEFED:
            continue
        if any(within(path, folder) for folder in nested):
            continue
        content = item if isinstance(item, Skip) else _read(item, archive)
        if isinstance(content, Skip):
            yield content
        else:
            yield Layer(rule.category, project.name, path, content)


def _reading_order(path: str) -> tuple[int, str]:
    """friend's own two notes come first, then the other tools'."""
    is_friends = path.startswith(f"{CONTEXT_FOLDER}/ai-")
    return (0 if is_friends else 1), path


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
    content = text.decode(data)
    return Skip(entry.path, Why.UNREAD, Reason.NOT_TEXT) if content is None else content


def _taught_redactor(layers: list[Layer], projects: list[Project]) -> Redactor:
    # Each project's private terms hold for the whole text.
    terms = tuple(term for project in projects for term in project.settings.private_terms)
    rules = load_rules(replace(projects[-1].settings, private_terms=terms))
    rules = rules.knowing(known for project in projects for known in known_values(project))
    redactor = Redactor(rules, unread_too=True)
    for layer in layers:
        redactor.learn(_opener(layer.text), "", personal=True)
    learn_user(redactor, projects[-1])
    for project in projects:
        learn_private_files(redactor, project)
    return redactor


def _redacted_layer(redactor: Redactor, layer: Layer) -> Layer:
    content = _redacted_text(redactor, layer.text)
    project_name = _redacted_name(redactor, layer.project)
    return Layer(layer.kind, project_name, _redacted_name(redactor, layer.path), content)


def _redacted_text(redactor: Redactor, words: str) -> str:
    with closing(Scratch()) as scratch:
        open_copy = cleaned(redactor, _opener(words), "", scratch)
        lines = open_copy().read().decode(errors="replace").splitlines()
    return "\n".join(map(printable_line, lines)).strip("\n")


def _redacted_name(redactor: Redactor, name: str) -> str:
    return mask(redactor.path(name), redactor.rules)


def _opener(words: str) -> Opener:
    return partial(io.BytesIO, words.encode(errors="replace"))
