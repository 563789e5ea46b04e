"""Declare a tree as a literal map, and read one back for comparing."""

import hashlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.platforms import WINDOWS, WINE

LOG = ".friend/ai-interaction.log"
MEMORY = ".friend/ai-interaction.memory.md"
SUMMARY = ".friend/ai-interaction.summary.md"
STATE = ".friend/ai-interaction.state.json"

CONTEXT = {
    LOG: "[2026-05-01 09:00] user: 設計を見直したい。\n",
    MEMORY: "# Project Memory\n\n## 決定事項\n- 保存は tar で行う\n",
    SUMMARY: "# Session Summary\n\nM5 完了。\n\n## 次にやること\n- M6 の設計\n",
    STATE: '{"turns": 12}\n',
}


class Link(NamedTuple):
    target: str


def write_tree(root, files):
    """Values are text, bytes, a Link, or None for a folder."""
    root = Path(root)
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if WINDOWS and re.search(r'[\0-\x1f<>:"|?*]', name):
            pytest.skip("Windows cannot hold such a name")
        if WINE and isinstance(content, Link):
            pytest.skip("Wine cannot make links")
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        elif isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_tree(root, *, metadata=True):
    """Each path's contents or target and, with `metadata`, its mode and mtime."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = Path(folder, name)
            status = path.lstat()
            content = None
            if stat.S_ISLNK(status.st_mode):
                content = Link(os.readlink(path))
            elif stat.S_ISREG(status.st_mode):
                with path.open("rb") as file:
                    content = hashlib.file_digest(file, "sha256").hexdigest()
            described = (content, status.st_mode, status.st_mtime_ns) if metadata else content
            found[path.relative_to(root).as_posix()] = described
    return found
