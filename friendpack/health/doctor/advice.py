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
from friendpack.health.doctor.diagnosis import Check, Diagnosis
from friendpack.health.doctor.past import Past
from friendpack.health.ledger.markdown import Block, blocks
from friendpack.health.notes import DATE, MAX_NOTE, read_disk, roles
from friendpack.project.model import Project
from friendpack.project.owner import Owners
from friendpack.system.synced_folders import synced_place

_WEEK = timedelta(days=7)
# What an assistant reads whole at the start of each conversation.
_LOADED = re.compile(r"(?:.*[./])?(?:memory|foundation|local|user)\.md", re.IGNORECASE)
_STALE = re.compile(
    r"\b(?:currently|recently|lately|right now|at the moment|for now|nowadays|these days|yesterday"
    r"|tomorrow|(?:this|last|next) (?:week|month|year))\b"
    r"|現在(?!地|時刻|位置|形)|最近(?!傍)|今のところ|現時点|今週|先週|来週|今月|先月|来月|昨日|明日",
    re.IGNORECASE,
)
_WIKI_LINK = re.compile(r"""(?<![A-Za-z0-9_\])])\[\[(?![\s"'])([^\[\]|#^\n]++)[^\[\]\n]*\]\]""")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//|#|~")
_MANIFESTS = {"pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"}
_PARTS = {"frontend", "backend", "client", "server", "api", "web", "app", "ui", "docs", "cli"}


def give_advice(
    project: Project, entries: Mapping[str, Entry], context: Mapping[str, Entry], past: Past
) -> list[Diagnosis]:
    """`entries` is the whole project as it is now, and `context` its context files."""
    names = _wiki_names(entries)
    notes: list[Diagnosis] = []
    for path, role in sorted(roles(project, context.values()).items()):
        entry = context[path]
        if not role.is_note or role.is_instructions:
            continue
        long_term = role.category is Category.MEMORY and not role.is_dated
        if long_term and _LOADED.fullmatch(path):
            notes += _over_budget(project, entry)
        if entry.size <= MAX_NOTE and os.access(entry.disk or "", os.R_OK):
            found = list(blocks(text.decode(read_disk(entry)) or ""))
            notes += _stale(path, found) if long_term else ()
            notes += _broken_links(project, entry, found, names)
    return [
        *notes,
        *_several_projects(project, entries),
        *_snapshots_overdue(project, entries),
        *_not_compared(past),
    ]


def _over_budget(project: Project, entry: Entry) -> Iterator[Diagnosis]:
    budget = project.settings.doctor.memory_budget_kb
    if entry.size > budget * 1024:
        yield Diagnosis(
            check=Check.BUDGET,
            path=entry.path,
            message=f"is {entry.size / 1024:.1f} KB, over its budget of {budget} KB",
            advice="Move the detail into dated notes, or raise doctor.memory_budget_kb.",
        )


def _stale(path: str, found: list[Block]) -> Iterator[Diagnosis]:
    undated = [
        (block.line, match[0])
        for block in found
        if (match := _STALE.search(block.prose))
        and not DATE.search(" ".join([block.text, *block.headings]))
    ]
    if undated:
        line, word = undated[0]
        more = f" (and {text.count(len(undated) - 1, 'more line')})" if undated[1:] else ""
        yield Diagnosis(
            check=Check.STALE_WORDING,
            path=path,
            line=line,
            message=f'says "{word}" with no date{more}',
            advice="Add the date, or move it to the summary.",
        )


def _wiki_names(entries: Mapping[str, Entry]) -> set[str]:
    """A wiki link may name any tail of a path, with or without its suffix."""
    names = set()
    for path in entries:
        parts = text.fold(path).split("/")
        for start in range(len(parts)) if not in_git_folder(path) else ():
            tail = "/".join(parts[start:])
            names |= {tail, os.path.splitext(tail)[0]}
    return names


def _broken_links(
    project: Project, entry: Entry, found: list[Block], names: set[str]
) -> Iterator[Diagnosis]:
    bases = (Path(entry.disk or "").parent, (project.root / entry.path).parent, project.root)

    def exists(target: str) -> bool:
        target = re.sub(r":\d+(?:[-:]\d+)?$", "", target).replace("\\", "/")
        forms = (target, target.lstrip("/"), text.nfc(target), f"{target}.md")
        places = (os.path.normpath(base / form) for base in bases for form in forms)
        return any(map(os.path.exists, places)) or text.fold(target) in names

    for block in found:
        links = (link for link in block.links if not _ELSEWHERE.match(link))
        targets = [unquote(re.split(r"[#?]", link)[0]) for link in links]
        targets += [name.strip() for name in _WIKI_LINK.findall(block.prose)]
        for target in targets:
            if target and not exists(target):
                from friendpack.scan.mask import mask

                yield Diagnosis(
                    check=Check.BROKEN_LINK,
                    path=entry.path,
                    line=block.line,
                    message=f"links to {mask(target)}, which is nowhere in the project",
                    advice="Correct the link, or remove it.",
                )


def _several_projects(project: Project, entries: Mapping[str, Entry]) -> Iterator[Diagnosis]:
    if project.is_global or CONTEXT_FOLDER not in entries:
        return
    # One repository, or one manifest at the top, ties packages together; a repository stands alone.
    tied = not {".git", *_MANIFESTS}.isdisjoint(entries)
    found, owners = set(), Owners()
    for path, entry in entries.items():
        folder, _, name = path.rpartition("/")
        is_repository = name == ".git" and entry.kind is Kind.DIR
        is_package = name in _MANIFESTS and not tied and folder.lower() not in _PARTS
        near = folder and folder.count("/") <= (not tied)
        if near and (is_repository or is_package) and not owners.is_root(project.root / folder):
            found.add(folder)
    outermost = sorted(name for name in found if name.rpartition("/")[0] not in found)
    if len(outermost) > 1:
        yield Diagnosis(
            check=Check.SEVERAL_PROJECTS,
            path=CONTEXT_FOLDER,
            message=f"serves what look like separate projects: {text.series(outermost[:5])}",
            advice="Give each its own context with `friendpack init --here` in its folder.",
        )


def _snapshots_overdue(project: Project, entries: Mapping[str, Entry]) -> Iterator[Diagnosis]:
    taken = [moment for moment in project.store.moments() if not moment.safety]
    files = (
        entry
        for entry in entries.values()
        if entry.kind is Kind.FILE and not in_git_folder(entry.path)
    )
    times = [entry.mtime_ns / 1e9 for entry in files]
    week_ago = (datetime.now() - _WEEK).timestamp()
    since = taken[0].created.timestamp() if taken else min(times, default=week_ago)
    if since < week_ago and (not taken or max(times, default=0) > since):
        last = f"since {taken[0].created:%Y-%m-%d}" if taken else "yet"
        message = f"has changes, and no snapshot {last}"
        yield Diagnosis(
            check=Check.NO_SNAPSHOT, path=".", message=message, advice="`friendpack snapshot`"
        )
    if taken and not project.store.record().copies and not synced_place(project.store.folder):
        yield Diagnosis(
            check=Check.NO_COPY,
            path=".",
            message="has no copy of its snapshots off this machine",
            advice="`friendpack sync DEST` copies them to another disk or a remote.",
        )


def _not_compared(past: Past) -> Iterator[Diagnosis]:
    if past.locked:
        yield Diagnosis(
            check=Check.NO_KEY,
            path=".",
            message=f"was not compared with {text.count(len(past.locked), 'encrypted snapshot')}",
            advice="Give --identity FILE or --passphrase-file FILE to check for loss as well.",
        )
