"""Run detection on a text or on bytes."""

import io

from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import detect


def hits(data, rules=None, **options):
    raw = data if isinstance(data, bytes) else data.encode("utf-8", "surrogateescape")
    return list(detect(io.BytesIO(raw), rules or load_rules(), **options))


def values(data, rules=None, **options):
    return [hit.value.decode() for hit in hits(data, rules, **options)]


def redacted(data, found):
    for hit in reversed(found):
        marker = f"[REDACTED:{hit.rule.id}:1]".encode(hit.encoding)
        data = data[: hit.start] + marker + data[hit.end :]
    return data
