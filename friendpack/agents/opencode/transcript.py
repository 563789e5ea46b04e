"""Read the records of a conversation with opencode."""

from friendpack.agents.records import Record, Speaker, Turn, called, spoken, table, tables


def turns(record: Record) -> list[Turn] | None:
    if "info" not in record:
        return None
    speaker = Speaker.USER if table(record["info"]).get("role") == "user" else Speaker.ASSISTANT
    found = []
    for part in tables(record.get("parts")):
        if part.get("type") == "text" and not part.get("synthetic"):
            found += spoken(speaker, part.get("text"))
        elif part.get("type") == "tool":
            state = table(part.get("state"))
            found += [
                called(part.get("tool"), state.get("input")),
                *spoken(Speaker.RESULT, state.get("output")),
            ]
    return found
