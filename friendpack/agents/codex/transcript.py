"""Read the records of a conversation with Codex."""

from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    called,
    spoken,
    table,
)

_BOOKKEEPING = ("session_meta", "event_msg", "turn_context", "world_state", "token_usage_record")


def turns(record: Record) -> list[Turn] | None:
    """Read one record. Before Codex had `payload`, each record was the item itself."""
    kind = record.get("type")
    if "record_type" in record or (kind is None and {"id", "instructions"} <= record.keys()):
        return []
    if "payload" in record and kind != "response_item":
        if kind == "compacted":
            return spoken(Speaker.SUMMARY, table(record["payload"]).get("message"))
        return [] if kind in _BOOKKEEPING else None
    item = table(record.get("payload", record))
    match item.get("type"):
        case "message" if item.get("role") in ("user", "assistant"):
            return spoken(Speaker(item["role"]), item.get("content"))
        case "message" | "reasoning":
            return []
        case "function_call" | "custom_tool_call" | "local_shell_call" | "web_search_call":
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            return [called(item.get("name") or item["type"], arguments)]
        case "function_call_output" | "custom_tool_call_output":
            return spoken(Speaker.RESULT, item.get("output"))
    return None
