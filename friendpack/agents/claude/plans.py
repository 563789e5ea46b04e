"""Find the plans that a project's conversations name. Claude keeps every project's together."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from friendpack.agents.origins import cache_file, read_cache, write_cache
from friendpack.entry import open_file

# Inside a string these quotes would be escaped, so a plan that a tool merely listed is not named.
_NAMED = re.compile(
    rb'"slug": ?"([\w-]{1,200})"'
    rb'|"(?:file_path|planFilePath)": ?"[^"]{0,1000}[/\\]plans(?:/|\\\\)([^"/\\]{1,200})\.md"'
)
_BLOCK, _OVERLAP = 4 << 20, 2000


class _Scanned(NamedTuple):
    """What a transcript's first `size` bytes name. Transcripts only grow."""

    inode: int
    size: int
    names: list[str]


def named_plans(root: str, transcripts: Sequence[str], plans: Sequence[str]) -> list[str]:
    """Pick the file names in `plans` that belong to these conversations, or to their subagents."""
    if not (plans and transcripts):
        return []
    cached = cache_file(f"plans of {root} beside {os.path.dirname(transcripts[0])}")
    known = read_cache(cached, dict[str, _Scanned]) or {}
    scanned = {}
    for transcript in transcripts:
        with suppress(OSError):  # Whoever saves the transcript reports that.
            scanned[transcript] = _scan(transcript, known.get(transcript))
    if scanned != known:
        write_cache(cached, scanned)
    names = {name for result in scanned.values() for name in result.names}
    return [plan for plan in plans if plan.removesuffix(".md").partition("-agent-")[0] in names]


def _scan(transcript: str, earlier: _Scanned | None) -> _Scanned:
    status = os.stat(transcript)
    if earlier is None or earlier.inode != status.st_ino or earlier.size > status.st_size:
        earlier = _Scanned(status.st_ino, 0, [])
    if earlier.size == status.st_size:
        return earlier
    names = set(earlier.names)
    with open_file(transcript) as file:
        for start in range(earlier.size, status.st_size, _BLOCK):
            file.seek(max(start - _OVERLAP, 0))
            for slug, stem in _NAMED.findall(file.read(_BLOCK + _OVERLAP)):
                names.add((slug or stem).decode(errors="replace"))
    return _Scanned(status.st_ino, status.st_size, sorted(names))
