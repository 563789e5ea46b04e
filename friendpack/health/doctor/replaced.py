"""Tell whether a conversation's file was begun anew, so that its earlier turns are gone."""

from collections.abc import Mapping

from friendpack.agents.branches import is_branch_of
from friendpack.agents.layout import Layout, layout_class
from friendpack.context.agent_paths import AgentPath, agent_path
from friendpack.entry import Entry
from friendpack.errors import DamagedError
from friendpack.health.doctor.past import Past, Version
from friendpack.health.doctor.prefixes import unchanged_prefixes
from friendpack.streams.compression import stream_of


def was_replaced(entry: Entry, version: Version, now: Mapping[str, Entry], past: Past) -> bool:
    """It no longer counts once a restore has brought the version back as a branch."""
    file = agent_path(entry.path)
    if not file or not version.entry.size or unchanged_prefixes(entry, [version], past):
        return False
    layout = layout_class(file.agent)
    try:
        saved = version.moment.open(past.keys).files([entry.path])
        lines = stream_of(chunk for _entry, chunks in saved for chunk in chunks)
        saved_start = next(layout.records(file.inner, iter(lines)), b"")
    except (DamagedError, KeyError):
        return False
    if not saved_start.endswith(b"\n") or _first_record(entry, file, layout, past) == saved_start:
        return False
    for other_entry in now.values():
        other = agent_path(other_entry.path)
        if not other or other.profile != file.profile or not other.inner.endswith(".jsonl"):
            continue
        if is_branch_of(file.conversation, other.conversation, layout.branch_digits):
            start = _first_record(other_entry, other, layout, past)
            if layout.with_id(start, other.conversation, file.conversation) == saved_start:
                return False
    return True


def _first_record(entry: Entry, file: AgentPath, layout: type[Layout], past: Past) -> bytes:
    with past.open_present(entry) as lines:
        return next(layout.records(file.inner, iter(lines)), b"")
