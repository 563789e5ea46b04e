"""Read the records of a conversation with Claude Code."""

from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    block_turns,
    spoken,
    table,
)

_REPEATS = ("queue-operation", "last-prompt", "attachment", "system", "summary", "progress")
_BOOKKEEPING = (
    "api-request",
    "file-history",
    "tools-used",
    "atis-latch",
    "cost-state",
    "custom-title",
    "ai-title",
    "relocated",
    "worktree-state",
)


def turns(record: Record) -> list[Turn] | None:
    kind = str(record.get("type"))
    if kind not in ("user", "assistant") or "message" not in record:
        return [] if kind in _REPEATS or kind.startswith(_BOOKKEEPING) else None
    content = table(record["message"]).get("content")
    if record.get("isCompactSummary"):
        return spoken(Speaker.SUMMARY, content)
    return [] if record.get("isMeta") else block_turns(kind, content)
