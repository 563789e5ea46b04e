"""The records of a transcript, and the turns of a conversation that they hold."""

import json
import re
from enum import StrEnum
from typing import Any, NamedTuple

from friendpack import jsonio
from friendpack.text import without_bom

Record = dict[str, Any]


class Speaker(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    CALL = "call"
    RESULT = "result"
    SUMMARY = "summary"
    """What stands in for the earlier turns after a compaction."""


class Turn(NamedTuple):
    speaker: Speaker
    text: str
    tool: str = ""


PICTURE = "(a picture)"
# What an agent adds in the user's name.
_INJECTED = re.compile(
    r"\s*(?:<(system-reminder|environment_context|session_context|user_instructions)>.*?</\1>\s*"
    r"|# AGENTS\.md instructions for .*)",
    re.DOTALL,
)
_EMBEDDED = re.compile(r"data:\w+/[\w.+-]+;base64,[\w+/=]{64,}")


def parse_record(line: bytes) -> Record | None:
    try:
        return jsonio.loads(without_bom(line), dict[str, Any])
    except ValueError:
        return None


def encode_record(record: Record) -> bytes:
    return jsonio.dumps(record) + b"\n"


def table(value: object) -> Record:
    """Take a value as a JSON object. Anything else counts as an empty one."""
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Record]:
    """Take a value as a list of JSON objects, and pass over whatever else it holds."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def words_of(content: object) -> str:
    """Return the text of a string or a list of parts, with no thoughts and no picture's bytes."""
    if isinstance(content, str):
        return _EMBEDDED.sub(PICTURE, content)
    paragraphs = []
    for part in tables(content):
        if "image" in str(part.get("type")) or "inlineData" in part:
            paragraphs.append(PICTURE)
        elif not part.get("thought"):
            words = words_of(part.get("text"))
            if words and not _INJECTED.fullmatch(words):
                paragraphs.append(words)
    return "\n\n".join(paragraphs)


def spoken(speaker: Speaker, content: object) -> list[Turn]:
    """Make one turn of what was said, or none if that is blank."""
    words = words_of(content)
    while speaker is Speaker.USER and (injected := _INJECTED.match(words)):
        words = words[injected.end() :]
    return [Turn(speaker, words)] if words.strip() else []


def called(tool: object, arguments: object) -> Turn:
    """Make the turn of a call to a tool, with a line for each argument."""
    if isinstance(arguments, str):
        arguments = parse_record(arguments.encode(errors="replace")) or arguments
    if isinstance(arguments, dict):
        arguments = "\n".join(f"{name}: {_as_text(value)}" for name, value in arguments.items())
    return Turn(Speaker.CALL, words_of(str(arguments or "")), str(tool or "tool"))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def block_turns(role: object, content: object) -> list[Turn]:
    """Read a message that is in the form of Anthropic's API."""
    speaker = Speaker.USER if role == "user" else Speaker.ASSISTANT
    turns = spoken(speaker, content)
    for block in tables(content):
        if block.get("type") == "tool_use":
            turns.append(called(block.get("name"), block.get("input")))
        elif block.get("type") == "tool_result":
            turns += spoken(Speaker.RESULT, block.get("content"))
    return turns
