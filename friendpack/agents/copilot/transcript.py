"""Read the records of a conversation with Copilot CLI."""

from friendpack.agents.records import Record, Speaker, Turn, called, spoken, table, tables

_BOOKKEEPING = ("session.", "assistant.", "system.", "tool.", "hook.", "subagent.", "permission.")


def turns(record: Record) -> list[Turn] | None:
    data, kind = table(record.get("data")), str(record.get("type"))
    match kind:
        case "user.message":
            return spoken(Speaker.USER, data.get("content"))
        case "assistant.message":
            requests = tables(data.get("toolRequests"))
            calls = [called(request.get("name"), request.get("arguments")) for request in requests]
            return spoken(Speaker.ASSISTANT, data.get("content")) + calls
        case "tool.execution_complete":
            return spoken(Speaker.RESULT, table(data.get("result")).get("content"))
    return [] if kind.startswith(_BOOKKEEPING) else None
