"""Say which files are an AI assistant's context, by their paths or by their content."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from friendpack import lazy
from friendpack.bundled import policies
from friendpack.cache import toml_tables
from friendpack.context.copies import is_copy, original
from friendpack.finding import Category
from friendpack.text import has_utf16_bom, without_bom

CATALOGUE = 3
"""This edition of the rules."""
HEAD = 64 << 10
TAIL = 4 << 10
"""How much of a file's start and end `context_content` wants."""
UNSYNCED = "_errors.md"
"""Where a sync tool leaves the edits that it could not apply."""

_KEY = 4
"""How many letters of a name the index of rules goes by."""
_OPENING = 64
"""How much of a file's start a rule's `opens` is compared with."""
_MARKED = 4 << 10
"""How much of a file's start a rule's `marks` are looked for in."""
_WILDCARDS = {"*": "[^/]*", "#": r"\d", ".": r"\."}
# A `#` line and one record are more likely Markdown's heading and an example.
_COMMENTED = lazy.pattern(
    rb"(?:\s*+(?://[^\n]*+\n|/\*.{0,2000}?\*/|<!--.{0,2000}?-->)"
    rb"|\s*+#[^\n]*+\n(?!\s*\n\{[^\n]*\s*\Z)){1,20}+\s*+(?=\{\s*\"|\[\s*\{)",
    re.DOTALL,
)
_RECORD_KEY = lazy.pattern(
    rb'"(?:session(?:Id|ID|_id)|payload|role|display|record_type|composerId)"'
)


class ContextRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    title: str
    category: Category
    remedy: str
    shareable: bool = False
    """Memory that its tool means to be shared."""
    append_only: bool = False
    """A record that only ever grows. Never true of a backup or a conflict copy."""
    private: bool = True
    """False for instructions, which are worth keeping but are meant to travel."""
    kept: bool = True
    """False for what is private but is no context, such as a checkout of the source."""
    since: int = 1
    """The edition that brought the rule. An older snapshot of the context did not cover
    its files.
    """
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    content: str = ""
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()


class _Prefilter(NamedTuple):
    """A content rule, with the bytes that a file must have before its expression is tried."""

    rule: ContextRule
    opens: tuple[bytes, ...]
    marks: tuple[bytes, ...]


@cache
def path_rules() -> tuple[ContextRule, ...]:
    return _load("context.toml")


@cache
def content_rules() -> tuple[ContextRule, ...]:
    return _load("context-signatures.toml")


def context_paths(
    paths: Iterable[str],
    root: Path | None = None,
    rule_of: Callable[[str], ContextRule | None] | None = None,
) -> dict[str, ContextRule]:
    """Pick the file paths that are private context or, with `kept_context`, worth keeping.

    An ordinary name such as MEMORY.md counts only beside other evidence: among `paths` or, if they
    are only some of the files below a `root`, there.
    """
    rule_of = rule_of or possible_context
    matches = {path: rule for path in _candidates(paths) if (rule := rule_of(path))}
    evidence = cache(lambda beside: _folders_with(beside, matches))
    return {
        path: rule
        for path, rule in matches.items()
        if not rule.beside or _has_evidence(path, rule, evidence, root)
    }


def _candidates(paths: Iterable[str]) -> Iterator[str]:
    """Pass over the many paths in which no name begins as a rule's does."""
    index, last_folder, has_key = _index(), None, False
    for path in paths:
        folder, _, name = path.rpartition("/")
        if folder != last_folder:
            last_folder, has_key = folder, bool(_keys(folder))
        if has_key or name.lstrip("#.")[:_KEY].lower() in index:
            yield path


def possible_context(path: str) -> ContextRule | None:
    """Find the rule that makes a path private, provided that any evidence it needs is beside it."""
    return next((rule for rule in _matching(path) if rule.private), None)


@lru_cache(1 << 16)  # One command asks about each of an agent's many files several times.
def kept_context(path: str) -> ContextRule | None:
    """Find the rule that makes a path worth keeping, unless another rule says that it is not."""
    rules = _matching(path)
    if rules and all(rule.kept for rule in rules):
        return rules[0]
    return None


def _matching(path: str) -> list[ContextRule]:
    """List the path rules that a path, or the path that it is a copy of, falls under."""
    folder, _, name = path.rpartition("/")
    index = _index()
    if name.lstrip("#.")[:_KEY].lower() not in index and not _keys(folder):
        return []
    plain = original(path)
    numbers = sorted({number for key in _keys(plain) for number in index[key]})
    candidates = [path_rules()[number] for number in numbers]
    rules = [rule for rule in candidates if _regex(rule.folders, rule.files).search(plain)]
    if plain == path.lower():
        return rules
    return [msgspec.structs.replace(rule, append_only=False) for rule in rules]


def is_note(path: str, category: Category) -> bool:
    """Whether a context file is memory or a summary, as text that someone keeps up."""
    name = path.rpartition("/")[2]
    is_text = name.lower().endswith((".md", ".txt", ".org"))
    is_stray = name == UNSYNCED or name.startswith(".#") or is_copy(name)
    return category in (Category.MEMORY, Category.SUMMARY) and is_text and not is_stray


def opens_like_context(head: bytes) -> bool:
    """Whether this UTF-8 starts as a content rule expects. Other files match only by a mark."""
    return _opening(head).startswith(_openings()) or bool(_COMMENTED.match(without_bom(head)))


def context_content(path: str, head: bytes, tail: bytes = b"") -> ContextRule | None:
    """Find the content rule that a file falls under.

    `head` is its first HEAD bytes, and `tail` is the last TAIL bytes of what follows those.
    """
    if has_utf16_bom(head):
        head, tail = (head + tail).decode("utf-16", "replace").encode(), b""
    rule = _content_rule(path, head, tail)
    if rule is None and (records := _as_records(without_bom(head))):
        return _content_rule(path, records, b"")
    return rule


def _as_records(head: bytes) -> bytes | None:
    """Give JSON records on one line, if they are an array, indented, or behind a comment."""
    comment = _COMMENTED.match(head)
    records = head[comment.end() if comment else 0 :].lstrip()
    if not (comment or records.startswith((b"[", b"{\n", b"{\r"))) or not _RECORD_KEY.search(
        records
    ):
        return None
    return re.sub(rb"\r?\n\s*", b"", records).removeprefix(b"[").lstrip()


def _content_rule(path: str, head: bytes, tail: bytes) -> ContextRule | None:
    ends = head + b"\n" + tail if tail else head
    opening = _opening(head)
    near_ends = ends[:_MARKED] + ends[_MARKED:][-TAIL:]
    for rule, opens, marks in _prefilters():
        if not (opening.startswith(opens) or any(mark in near_ends for mark in marks)):
            continue
        if rule.folders and not _regex(rule.folders, ()).search(path.lower()):
            continue
        if re.search(rule.content, ends.decode("utf-8-sig", "replace")):
            return rule
    return None


def context_holder(path: str) -> str:
    """Say what to exclude to keep a context file in: its tool's whole folder, or else the file."""
    whole_folder_rules = [rule for rule in path_rules() if not rule.files]
    folders = tuple(folder for rule in whole_folder_rules for folder in rule.folders)
    parts, plain = path.split("/"), original(path).split("/")
    for depth in range(1, len(parts)):
        any_file_inside = "/".join(plain[:depth]) + "/_"
        if _regex(folders, ()).search(any_file_inside):
            return "/".join(parts[:depth])
    return path


def _load(name: str) -> tuple[ContextRule, ...]:
    (table,) = toml_tables("context", [(policies() / "rules" / name).read_bytes()])
    rules = [{"remedy": table["remedies"][rule["category"]], **rule} for rule in table["rule"]]
    return msgspec.convert(rules, tuple[ContextRule, ...])


@cache
def _prefilters() -> list[_Prefilter]:
    return [
        _Prefilter(rule, tuple(map(str.encode, rule.opens)), tuple(map(str.encode, rule.marks)))
        for rule in content_rules()
    ]


def _opening(head: bytes) -> bytes:
    return without_bom(head[:_OPENING]).lstrip()


@cache
def _openings() -> tuple[bytes, ...]:
    return tuple(opening for prefilter in _prefilters() for opening in prefilter.opens)


@cache
def _index() -> dict[str, set[int]]:
    """Number the rules by their patterns' first letters, so that most paths meet no expression."""
    index: dict[str, set[int]] = {"copy": set()}
    for number, rule in enumerate(path_rules()):
        for pattern in rule.folders or rule.files:
            index.setdefault(pattern.lstrip(".")[:_KEY].lower(), set()).add(number)
    return index


@lru_cache(maxsize=1024)
def _keys(path: str) -> set[str]:
    """Return the keys of the index that the names in a path start with."""
    return {part.lstrip("#.")[:_KEY] for part in path.lower().split("/")} & _index().keys()


@cache
def _regex(folders: tuple[str, ...], files: tuple[str, ...]) -> re.Pattern[str]:
    """Match any of the files, at any depth in any of the folders. An empty tuple allows all."""
    above = f"(?:^|/)(?:{_any_of(folders)})/(?:.*/)?" if folders else "(?:^|/)"
    name = _any_of(files) or "[^/]+"
    return re.compile(rf"{above}(?:{name})\Z", re.DOTALL)


def _any_of(patterns: tuple[str, ...]) -> str:
    """Turn patterns into one expression. What is in square brackets stays as it is."""
    joined = "|".join(patterns).lower()
    return re.sub(r"\[.*?\]|[*#.]", lambda match: _WILDCARDS.get(match[0], match[0]), joined)


def _folders_with(beside: tuple[str, ...], paths: Iterable[str]) -> set[str]:
    """Return the folders in which one of the paths matches one of the `beside` patterns."""
    matches = (_regex((), beside).search(original(path)) for path in paths)
    return {match.string[: match.start()] for match in matches if match}


def _has_evidence(
    path: str, rule: ContextRule, evidence: Callable[[tuple[str, ...]], set[str]], root: Path | None
) -> bool:
    if original(path).rpartition("/")[0] in evidence(rule.beside):
        return True
    if root is None:
        return False
    neighbours = _near(root / path.rpartition("/")[0], rule.beside)
    return "" in _folders_with(rule.beside, neighbours)


def _near(folder: Path, patterns: tuple[str, ...]) -> Iterator[str]:
    """List what is in a folder, or in those of its subfolders that the patterns name."""
    for below in {pattern[: pattern.rfind("/") + 1] for pattern in patterns}:
        try:
            yield from (below + name for name in os.listdir(folder / below))
        except (OSError, ValueError):
            continue
