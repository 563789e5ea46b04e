"""Find the secrets and personal data in one file's bytes."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from typing import IO

from msgspec import Struct

from friendpack.finding import Category
from friendpack.scan.rules import Rule, Rules


class Hit(Struct, frozen=True, kw_only=True):
    rule: Rule
    start: int
    end: int
    line: int | None
    value: bytes
    key: str = ""
    marked: bool = False
    encoding: str = "utf-8"
    whole_file: bool = False


class Embedded(Struct, frozen=True, kw_only=True):
    """A container (gzip, zip, PDF and so on) that the text holds as base64 or hex."""

    data: bytes
    """Decoded. Cut short if the text is past the limit, so that its reader calls it damaged."""
    start: int
    end: int
    line: int | None
    encoding: str = "utf-8"


def detect(
    stream: IO[bytes],
    rules: Rules,
    *,
    name: str = "",
    personal: bool = False,
    on_container: Callable[[Embedded], None] | None = None,
) -> Iterator[Hit]:
    """The hits in order of position. Their spans never overlap."""
    data = stream.read()
    hits = [
        Hit(
            rule=r,
            start=m.start(),
            end=m.end(),
            line=data.count(b"\n", 0, m.start()) + 1,
            value=m[0],
        )
        for r in rules.rules
        if personal or r.category is Category.SECRET
        for m in re.finditer(r.pattern.encode(), data)
    ]
    yield from sorted(hits, key=lambda hit: hit.start)


def fingerprint(hit: Hit, path: str) -> str:
    return hashlib.sha256(os.fsencode(f"{hit.rule.id}\0{path}\0") + hit.value).hexdigest()[:16]


def preview(hit: Hit) -> str:
    return hit.value[:4].decode(errors="replace") + "****"


def is_credential_file(path: str, rules: Rules) -> bool:
    return path.rpartition("/")[2] in (".env", ".netrc", "id_rsa")
