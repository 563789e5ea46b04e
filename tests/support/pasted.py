"""A conversation into which a key was pasted, and ways to look for what is left of it."""

import json
from pathlib import Path

from friendpack.agents.layout import slug_of
from friendpack.entry import Kind
from friendpack.project.find import find_project
from tests.support.steps import TOKEN
from tests.support.trees import write_tree

CONVERSATION = "0b7e5c52-6f0e-4d53-9a39-2c1f6b8d7a10"
MASK = "REDACTED".ljust(len(TOKEN), "x")


def record(project, text, **more):
    message = {"role": "user", "content": text}
    fields = {"type": "user", "cwd": str(project), "sessionId": CONVERSATION, "message": message}
    return json.dumps(fields | more) + "\n"


def converse(home, project, text):
    """Add a prompt to the project's conversation with Claude Code, and give its file."""
    path = home / ".claude/projects" / slug_of(str(project)) / f"{CONVERSATION}.jsonl"
    if not path.exists():
        write_tree(path.parent, {path.name: ""})
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(record(project, text))
    return path


def files_holding(folder, value=TOKEN):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if value.encode() in path.read_bytes()]


def contents_of_moments(keys=None):
    """Each moment's files, by its number."""
    contents = {}
    for moment in find_project().store.moments():
        archive = moment.open(keys)
        paths = [path for path, entry in archive.entries.items() if entry.kind is Kind.FILE]
        contents[moment.number] = {path: archive.read(path) for path in paths}
    return contents


def saved_paths_holding(value=TOKEN, keys=None):
    moments = contents_of_moments(keys).values()
    return {path for files in moments for path, data in files.items() if value.encode() in data}
