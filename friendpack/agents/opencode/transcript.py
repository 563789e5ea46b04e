"""Read the records of a conversation with opencode, in the form of either version."""

from friendpack.agents.records import Record, Speaker, Turn, called, spoken, table, tables


def turns(record: Record) -> list[Turn] | None:
    if "info" in record:
        return _version_1_turns(record)
    if _is_version_2_message(record):
        return _version_2_turns(record)
    return None


def _is_version_2_message(record: Record) -> bool:
    is_message = str(record.get("id")).startswith("msg_") and "type" in record
    return is_message and "created" in table(record.get("time"))


def _version_1_turns(record: Record) -> list[Turn]:
    speaker = Speaker.USER if table(record["info"]).get("role") == "user" else Speaker.ASSISTANT
    said = []
    for part in tables(record.get("parts")):
        if part.get("type") == "text" and not part.get("synthetic"):
            said += spoken(speaker, part.get("text"))
        elif part.get("type") == "tool":
            state = table(part.get("state"))
            said += [
                called(part.get("tool"), state.get("input")),
                *spoken(Speaker.RESULT, state.get("output") or state.get("error")),
            ]
    return said


def _version_2_turns(message: Record) -> list[Turn]:
    match message["type"]:
        case "user":
            return spoken(Speaker.USER, message.get("text"))
        case "assistant":
            return [turn for part in tables(message.get("content")) for turn in _reply_turns(part)]
        case "shell":
            output = table(message.get("output")).get("output")
            call = called("shell", {"command": message.get("command")})
            return [call, *spoken(Speaker.RESULT, output)]
        case "compaction":
            return spoken(Speaker.SUMMARY, message.get("summary"))
    return []


def _reply_turns(part: Record) -> list[Turn]:
    if part.get("type") == "text":
        return spoken(Speaker.ASSISTANT, part.get("text"))
    if part.get("type") != "tool":
        return []
    state = table(part.get("state"))
    result = state.get("content") or table(state.get("error")).get("message")
    return [called(part.get("name"), state.get("input")), *spoken(Speaker.RESULT, result)]
