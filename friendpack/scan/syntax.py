"""Count the well-formed JSON, TOML or YAML documents in a file. Redaction must not lower that."""

import io
import re
import tomllib
from collections import deque
from enum import Enum, auto
from typing import IO, NamedTuple

import msgspec

from friendpack.text import has_utf16_bom

_LARGEST = 16 << 20
_TOML = re.compile(r"(?i)\.toml(?:\.\w+)?$|(?:^|/)pipfile$|\A\(|\A\Z")
_YAML = re.compile(r"(?i)\.ya?ml(?:\.\w+)?$|(?:^|[/.])kube/?config$")
_YAML_START = re.compile(r"(?:\s|#.*\n)*+(?:---\s|[\w.-]+:\s)")


class Syntax(Enum):
    JSON = auto()
    TOML = auto()
    YAML = auto()


class Documents(NamedTuple):
    syntax: Syntax | None = None
    number: int = 0
    """1 for a whole file, and for JSON Lines the number of records."""


def documents(file: IO[bytes], name: str, only: Syntax | None = None) -> Documents:
    """Find a file's syntax, and count its documents. `only` rules out the other syntaxes.

    JSON is known by its start. So are the others where there is no name, as in a pipe.
    """
    is_small = file.seek(0, io.SEEK_END) <= _LARGEST
    file.seek(0)
    codec = "utf-16" if has_utf16_bom(file.read(2)) else "utf-8-sig"
    file.seek(0)
    reader = io.TextIOWrapper(file, codec, "replace")
    try:
        words = reader.read(-1 if is_small else 4096)
        opening = words[:64].lstrip()[:1]
        nameless = not name or name.startswith("(")
        candidates = {
            Syntax.JSON: opening in ("{", "["),
            Syntax.TOML: _TOML.search(name),
            Syntax.YAML: _YAML.search(name) or (nameless and _YAML_START.match(words)),
        }
        for syntax, fits in candidates.items():
            if fits and is_small and only in (None, syntax) and _parses(words, syntax):
                return Documents(syntax, 1)
        if opening != "{" or only not in (None, Syntax.JSON):
            return Documents()
        reader.seek(0)
        lines = iter(lambda: reader.readline(_LARGEST), "")
        records = (line for line in lines if line.startswith("{"))
        return Documents(Syntax.JSON, sum(1 for line in records if _parses(line, Syntax.JSON)))
    finally:
        reader.detach()


def _parses(words: str, syntax: Syntax) -> bool:
    if syntax is Syntax.YAML:
        return _is_yaml(words)
    try:
        if syntax is Syntax.TOML:
            tomllib.loads(words)
        else:
            msgspec.json.decode(words, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _is_yaml(words: str) -> bool:
    """Whether it parses. Only its events are read, so no tag is obeyed and no alias expanded."""
    import yaml

    try:
        deque(yaml.parse(words, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), maxlen=0)
    except yaml.YAMLError:
        return False
    return True
