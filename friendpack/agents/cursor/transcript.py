"""Read the records of a conversation with Cursor."""

import re

from friendpack.agents.records import Record, Turn, block_turns, table


def turns(record: Record) -> list[Turn] | None:
    if record.get("role") not in ("user", "assistant") or "type" in record:
        return None
    tagged = block_turns(record["role"], table(record.get("message", record)).get("content"))
    return [turn._replace(text=re.sub(r"\s*</?user_query>\s*", "", turn.text)) for turn in tagged]
