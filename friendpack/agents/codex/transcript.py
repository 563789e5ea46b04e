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
    """Before it had `payload`, each record was the item itself."""
    kind = record.get("type")
    if "record_type" in record or (kind is None and {"id", "instructions"} <= record.keys()):
        return []
    if "payload" in record and kind != "response_item":
        summary = table(record["payload"]).get("message") if kind == "compacted" else None
        return spoken(Speaker.SUMMARY, summary) if kind in (*_BOOKKEEPING, "compacted") else None
    item = table(record.get("payload", record))
    match item.get("type"):
        case "message" if item.get("role") in ("user", "assistant"):
            return spoken(Speaker(item["role"]), item.get("content"))
        case "message" | "reasoning":
            return []
        case "function_call" | "custom_tool_call" | "local_shell_call" | "web_search_call":
            given = item.get("arguments") or item.get("input") or item.get("action")
            return [called(item.get("name") or item["type"], given)]
        case "function_call_output" | "custom_tool_call_output":
            return spoken(Speaker.RESULT, item.get("output"))
    return None
