"""Advice on a context that is intact but could be kept better."""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

from friendpack import text
from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, in_git_folder
from friendpack.finding import Category
from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom
from friendpack.health.doctor.past import Past
from friendpack.health.ledger.markdown import Block, blocks
from friendpack.health.notes import DATE, MAX_NOTE, read_disk, roles
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.project.owner import Owners
from friendpack.system.synced_folders import synced_place

_WEEK = timedelta(days=7)
# What an assistant reads whole at the start of each conversation.
_ALWAYS_LOADED = re.compile(r"(?:.*[./])?(?:memory|foundation|local|user)\.md", re.IGNORECASE)
_STALE = re.compile(
    r"\b(?:currently|recently|lately|right now|at the moment|for now|nowadays|these days|yesterday"
    r"|tomorrow|(?:this|last|next) (?:week|month|year))\b"
    r"|現在(?!地|時刻|位置|形)|最近(?!傍)|今のところ|現時点|今週|先週|来週|今月|先月|来月|昨日|明日",
    re.IGNORECASE,
)
_WIKI_LINK = re.compile(r"""(?<![A-Za-z0-9_\])])\[\[(?![\s"'])([^\[\]|#^\n]++)[^\[\]\n]*\]\]""")
_OUTSIDE_LINK = re.compile(r"[A-Za-z][\w+.-]*:|//|#|~")
_MANIFESTS = {"pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"}
# Folders that are parts of one project, even if each has a manifest.
_PARTS = {"frontend", "backend", "client", "server", "api", "web", "app", "ui", "docs", "cli"}
_MOST_FOLDERS_NAMED = 5


def give_advice(
    project: Project, entries: Mapping[str, Entry], context: Mapping[str, Entry], past: Past
) -> list[Diagnosis]:
    """`entries` is the whole project as it is now, and `context` its context files."""
    wiki_names = _wiki_names(entries)
    advice: list[Diagnosis] = []
    for path, role in sorted(roles(project, context.values()).items()):
        entry = context[path]
        if not role.is_note or role.is_instructions:
            continue
        is_long_term = role.category is Category.MEMORY and not role.is_dated
        if is_long_term and _ALWAYS_LOADED.fullmatch(path):
            advice += _over_budget(project, entry)
        if entry.size <= MAX_NOTE and os.access(entry.disk or "", os.R_OK):
            note = list(blocks(text.decode(read_disk(entry)) or ""))
            if is_long_term:
                advice += _stale_wording(path, note)
            advice += _broken_links(project, entry, note, wiki_names)
    advice += _several_projects(project, entries)
    advice += _snapshots_overdue(project, entries)
    if past.unopened:
        advice.append(Diagnosis(Symptom.NO_KEY, evidence=Evidence(count=len(past.unopened))))
    return advice


def _over_budget(project: Project, entry: Entry) -> Iterator[Diagnosis]:
    budget_kb = project.settings.doctor.memory_budget_kb
    if entry.size > budget_kb * 1024:
        evidence = Evidence(size=entry.size, budget_kb=budget_kb)
        yield Diagnosis(Symptom.OVER_BUDGET, entry.path, evidence)


def _stale_wording(path: str, note: list[Block]) -> Iterator[Diagnosis]:
    undated = []
    for block in note:
        match = _STALE.search(block.prose)
        if match and not DATE.search(" ".join([block.text, *block.headings])):
            undated.append((block.line, match[0]))
    if undated:
        line, word = undated[0]
        evidence = Evidence(quote=word, count=len(undated) - 1)
        yield Diagnosis(Symptom.STALE_WORDING, path, evidence, line=line)


def _wiki_names(entries: Mapping[str, Entry]) -> set[str]:
    """A wiki link may name any tail of a path, with or without its suffix."""
    names = set()
    for path in entries:
        if in_git_folder(path):
            continue
        parts = text.fold(path).split("/")
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            names |= {tail, os.path.splitext(tail)[0]}
    return names


def _broken_links(
    project: Project, entry: Entry, note: list[Block], wiki_names: set[str]
) -> Iterator[Diagnosis]:
    bases = (Path(entry.disk or "").parent, (project.root / entry.path).parent, project.root)

    def exists(target: str) -> bool:
        target = re.sub(r":\d+(?:[-:]\d+)?$", "", target).replace("\\", "/")
        forms = (target, target.lstrip("/"), text.nfc(target), f"{target}.md")
        places = (os.path.normpath(base / form) for base in bases for form in forms)
        return any(map(os.path.exists, places)) or text.fold(target) in wiki_names

    masker = Masker(project, despite_bad_rules=True)
    for block in note:
        for target in _link_targets(block):
            if target and not exists(target):
                evidence = Evidence(quote=masker.mask(target))
                yield Diagnosis(Symptom.BROKEN_LINK, entry.path, evidence, line=block.line)


def _link_targets(block: Block) -> Iterator[str]:
    """Yield what each link into the project names, without its anchor or query."""
    for link in block.links:
        if not _OUTSIDE_LINK.match(link):
            yield unquote(re.split(r"[#?]", link)[0])
    for name in _WIKI_LINK.findall(block.prose):
        yield name.strip()


def _several_projects(project: Project, entries: Mapping[str, Entry]) -> Iterator[Diagnosis]:
    if project.is_global or CONTEXT_FOLDER not in entries:
        return
    folders = _undeclared_projects(project, entries)
    outermost = sorted(folder for folder in folders if folder.rpartition("/")[0] not in folders)
    if len(outermost) > 1:
        evidence = Evidence(names=tuple(outermost[:_MOST_FOLDERS_NAMED]))
        yield Diagnosis(Symptom.SEVERAL_PROJECTS, CONTEXT_FOLDER, evidence)


def _undeclared_projects(project: Project, entries: Mapping[str, Entry]) -> set[str]:
    """Find the folders near the top that look like projects, but are no roots."""
    # One repository, or one manifest at the top, ties packages together; a repository stands alone.
    is_tied = any(name in entries for name in (".git", *_MANIFESTS))
    most_slashes = 0 if is_tied else 1
    owners = Owners()
    folders = set()
    for path, entry in entries.items():
        folder, _, name = path.rpartition("/")
        if not folder or folder.count("/") > most_slashes:
            continue
        is_repository = name == ".git" and entry.kind is Kind.DIR
        is_package = name in _MANIFESTS and not is_tied and folder.lower() not in _PARTS
        if (is_repository or is_package) and not owners.is_root(project.root / folder):
            folders.add(folder)
    return folders


def _snapshots_overdue(project: Project, entries: Mapping[str, Entry]) -> Iterator[Diagnosis]:
    newest = next((moment for moment in project.store.moments() if not moment.safety), None)
    file_times = [
        entry.mtime_ns / 1e9
        for entry in entries.values()
        if entry.kind is Kind.FILE and not in_git_folder(entry.path)
    ]
    week_ago = (datetime.now() - _WEEK).timestamp()
    if newest is None:
        if file_times and min(file_times) < week_ago:
            yield Diagnosis(Symptom.NO_SNAPSHOT_YET)
        return
    saved = newest.created.timestamp()
    if saved < week_ago and max(file_times, default=0) > saved:
        yield Diagnosis(Symptom.NO_RECENT_SNAPSHOT, evidence=Evidence(since=newest.created))
    if not project.store.record().copies and not synced_place(project.store.folder):
        yield Diagnosis(Symptom.NO_COPY)
