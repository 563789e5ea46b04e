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


def replay(records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """The messages as the log leaves them. It is read twice, so that little is held in memory."""
    final: dict[str, int] = {}
    patches: dict[str, Record] = {}
    for position, record in enumerate(_flattened(records())):
        if "$rewindTo" in record and (target := str(record["$rewindTo"])) in final:
            while final.popitem()[0] != target:
                pass
        for update in tables(table(record.get("$patch")).get("updates")):
            patches[str(update.get("id"))] = (
                {"content": words_of(update.get("content"))} if "content" in update else {}
            )
        if "id" in record:
            final[str(record["id"])] = position
            patches.pop(str(record["id"]), None)
    for position, record in enumerate(_flattened(records())):
        if "id" not in record:
            yield record
        elif final.get(str(record["id"])) == position:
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
        is_edit = not record.keys().isdisjoint(
            ("$set", "$patch", "$rewindTo", "projectHash", "authType")
        )
        return [] if is_edit or kind in ("info", "warning", "error") else None
    found = spoken(Speaker.USER if kind == "user" else Speaker.ASSISTANT, record["content"])
    for call in tables(record.get("toolCalls")):
        found.append(called(call.get("name"), call.get("args")))
        found += _results(call.get("result"))
    return found


def _saved_by_name(message: Record) -> list[Turn]:
    """A chat that `/chat save` wrote has its messages as Gemini's API takes them."""
    speaker = Speaker.USER if message["role"] == "user" else Speaker.ASSISTANT
    found = spoken(speaker, message["parts"])
    for part in tables(message["parts"]):
        if call := table(part.get("functionCall")):
            found.append(called(call.get("name"), call.get("args")))
    return found + _results(message["parts"])


def _results(parts: object) -> list[Turn]:
    found = []
    for part in tables(parts):
        response = table(table(part.get("functionResponse")).get("response"))
        found += spoken(Speaker.RESULT, response.get("output") or response.get("error"))
    return found
