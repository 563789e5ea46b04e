"""Read the records of a conversation with Gemini CLI."""

from collections.abc import Callable, Iterator

from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    called,
    spoken,
    table,
    tables,
    words_of,
)

_BOOKKEEPING_KEYS = ("$set", "$patch", "$rewindTo", "projectHash", "authType")


def replay(records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """Yield the messages as the log leaves them. It is read twice, to hold little in memory."""
    last_positions: dict[str, int] = {}
    patches: dict[str, Record] = {}
    for position, record in enumerate(_flattened(records())):
        if "$rewindTo" in record:
            target = str(record["$rewindTo"])
            while target in last_positions:  # It goes, with every message after it.
                last_positions.popitem()
        for update in tables(table(record.get("$patch")).get("updates")):
            patch = {"content": words_of(update["content"])} if "content" in update else {}
            patches[str(update.get("id"))] = patch
        if "id" in record:
            last_positions[str(record["id"])] = position
            patches.pop(str(record["id"]), None)
    for position, record in enumerate(_flattened(records())):
        if "id" not in record:
            yield record
        elif last_positions.get(str(record["id"])) == position:
            yield record | patches.get(str(record["id"]), {})


def _flattened(records: Iterator[Record]) -> Iterator[Record]:
    for record in records:
        yield record
        yield from tables(table(record.get("$set")).get("messages"))


def turns(record: Record) -> list[Turn] | None:
    if record.get("role") in ("user", "model") and "parts" in record:
        return _saved_by_name(record)
    kind = record.get("type")
    if kind not in ("user", "gemini") or "content" not in record:
        is_bookkeeping = any(key in record for key in _BOOKKEEPING_KEYS)
        return [] if is_bookkeeping or kind in ("info", "warning", "error") else None
    said = spoken(Speaker.USER if kind == "user" else Speaker.ASSISTANT, record["content"])
    for call in tables(record.get("toolCalls")):
        said.append(called(call.get("name"), call.get("args")))
        said += _results(call.get("result"))
    return said


def _saved_by_name(message: Record) -> list[Turn]:
    """A chat that `/chat save` wrote has its messages as Gemini's API takes them."""
    speaker = Speaker.USER if message["role"] == "user" else Speaker.ASSISTANT
    said = spoken(speaker, message["parts"])
    for part in tables(message["parts"]):
        if call := table(part.get("functionCall")):
            said.append(called(call.get("name"), call.get("args")))
    return said + _results(message["parts"])


def _results(parts: object) -> list[Turn]:
    results = []
    for part in tables(parts):
        response = table(table(part.get("functionResponse")).get("response"))
        results += spoken(Speaker.RESULT, response.get("output") or response.get("error"))
    return results
