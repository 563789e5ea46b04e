"""Go through the versions of a project's files, on disk and in moments, each distinct one once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from friendpack.context import CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import possible_context
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Skip, Why, in_git_folder, open_file, within
from friendpack.finding import Category
from friendpack.project.files import context_of, project_files
from friendpack.project.model import Project
from friendpack.project.roots import linked_context
from friendpack.scan.containers.content import END, Content
from friendpack.scan.containers.sniff import reader_for
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.settings.read import FILE_NAME
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.sections import SectionReader, StoredFile, StoredSection
from friendpack.streams.blocks import Block, blocks_of
from friendpack.streams.compression import Codec, decompress, stream_of

_SAID_OR_NOTED = (Category.LOG, Category.MEMORY, Category.SUMMARY)


class Form(Enum):
    PLAIN = auto()
    COMPRESSED_LOG = auto()
    """As Codex puts an old conversation away."""
    CONTAINER = auto()


class Version(NamedTuple):
    entry: Entry
    blocks: Iterable[Block]
    """If they come from a stream, they are good once, and only until the next version."""


@dataclass
class Versions:
    project: Project
    keys: Keys
    _is_context: dict[str, bool] = field(default_factory=dict)
    _forms: dict[object, Form] = field(default_factory=dict)

    @cached_property
    def reader(self) -> SectionReader:
        return SectionReader(self.project.store.pool, self.keys)

    @cached_property
    def items(self) -> list[Entry | Skip]:
        """All that is on disk, also what .friendpackignore keeps out of the moments."""
        if not self.project.root.is_dir() and not self.project.is_global:
            return []
        return project_files(self.project, unfiltered=True).items()

    @property
    def unlisted(self) -> list[str]:
        """The paths on disk that could not even be looked at."""
        skips = (item for item in self.items if isinstance(item, Skip))
        return [skip.path for skip in skips if skip.why is Why.UNREAD]

    def files_on_disk(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry) and item.kind is Kind.FILE]

    def is_context(self, path: str) -> bool:
        """Whether it records what was said or noted. Settings and shared instructions do not."""
        if path not in self._is_context:
            self._is_context[path] = self._records_the_work(path)
        return self._is_context[path]

    def _records_the_work(self, path: str) -> bool:
        name = self.project.prefix + path
        if is_in_home(path):
            return True
        if in_git_folder(path) or os.path.basename(path) == FILE_NAME:
            return False
        if CONTEXT_FOLDER in name.split("/") or (self._linked and within(path, self._linked)):
            return not is_credential_file(name, load_rules())
        rule = possible_context(name)
        if rule is None or rule.shareable or rule.category not in _SAID_OR_NOTED:
            return False
        return not rule.beside or path in self._context_today

    @cached_property
    def _context_today(self) -> set[str]:
        return context_of(self.project, self.items)

    @cached_property
    def _linked(self) -> str | None:
        target, root = linked_context(self.project), self.project.root
        is_inside = target and target.parent.is_relative_to(root)
        return target.relative_to(root).as_posix() if target and is_inside else None

    def in_snapshot(self, moment: Moment, is_wanted: Callable[[Entry], bool]) -> Iterator[Version]:
        archive = moment.open(self.keys)
        entries = (entry for entry in archive.entries.values() if entry.kind is Kind.FILE)
        for entry, chunks in archive.files({entry.path for entry in filter(is_wanted, entries)}):
            yield Version(entry, blocks_of(stream_of(chunks)))

    def new_in(self, moment: Moment, seen: set[object]) -> Iterator[Version]:
        """Yield a moment's context, less what `seen` shows to have come before."""
        if not isinstance(moment, Checkpoint):
            for version in self.in_snapshot(moment, partial(self._is_new_context, seen)):
                yield version
                seen.add((version.entry.path, version.entry.sha256))
            return
        for section in self.reader.sections(moment):
            if section not in seen:
                yield from self._new_in_section(section, seen)
                seen.add(section)

    def _new_in_section(self, section: StoredSection, seen: set[object]) -> Iterator[Version]:
        if not any(self.is_context(entry.path) for entry in self.reader.entries(section)):
            return
        for file in self.reader.files(section):
            if self._is_new_context(seen, file.entry):
                yield version_of(file)
                seen.add((file.entry.path, file.entry.sha256))

    def _is_new_context(self, seen: set[object], entry: Entry) -> bool:
        return self.is_context(entry.path) and (entry.path, entry.sha256) not in seen

    def with_form(self, version: Version) -> tuple[Form, Iterator[Block]]:
        """Tell how a file is stored, by its first bytes, and give all its blocks again."""
        blocks = iter(version.blocks)
        first = next(blocks, None)
        if first is None:
            return Form.PLAIN, blocks
        if first.key is None or first.key not in self._forms:
            self._forms[first.key] = _form_of(version.entry.path, first.load()[:END])
        return self._forms[first.key], chain([first], blocks)


def version_of(file: StoredFile) -> Version:
    return Version(file.entry, file.blocks)


def version_on_disk(entry: Entry) -> Version:
    def blocks() -> Iterator[Block]:
        with open_file(entry.disk or "") as file:
            yield from blocks_of(file)

    return Version(entry, blocks())


def decompressed_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    return blocks_of(decompress(stream_of(block.load() for block in blocks), Codec.ZSTD))


def _form_of(path: str, head: bytes) -> Form:
    if reader_for(Content(head)) is None:
        return Form.PLAIN
    return Form.COMPRESSED_LOG if path.endswith(".jsonl.zst") else Form.CONTAINER
