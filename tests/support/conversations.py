"""Write what Claude Code keeps about a project, without running it."""

import json
import uuid
from pathlib import Path

from friendpack.agents.layout import slug_of
from tests.support.trees import write_tree


def claude_folder(root):
    return Path.home() / ".claude/projects" / slug_of(str(root))


def claude_talk(root, *prompts, number=1):
    """Gives the transcript's path."""
    name, lines = str(uuid.UUID(int=number << 100)), []
    for prompt in prompts:
        for role, content in (("user", prompt), ("assistant", [{"type": "text", "text": "Done."}])):
            record = {
                "parentUuid": None,
                "sessionId": name,
                "uuid": str(len(lines)),
                "cwd": str(root),
                "type": role,
            }
            record |= {
                "timestamp": f"2026-05-{(number - 1) % 28 + 1:02}T09:00:00Z",
                "message": {"role": role, "content": content},
            }
            lines.append(json.dumps(record) + "\n")
    return write_tree(claude_folder(root), {f"{name}.jsonl": "".join(lines)}) / f"{name}.jsonl"


def claude_memory(root, words):
    return write_tree(claude_folder(root), {"memory/MEMORY.md": words}) / "memory/MEMORY.md"
