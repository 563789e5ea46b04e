"""The secrets that a credential file holds, which are secrets wherever else they appear.

They are kept in memory only. Nothing here, or in what matches them, may write to a cache.
"""

import io
import re
from collections.abc import Iterator

from friendpack.finding import Category, Confidence
from friendpack.scan.checks.strength import Grade, grade
from friendpack.scan.match.known import Known
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import Hit, detect
from friendpack.scan.spellings import secret_spellings


def secrets_in(data: bytes, path: str, rules: Rules) -> Iterator[Hit]:
    """Yield those of a credential file's secrets that could be nothing else in another file."""
    hits = list(detect(io.BytesIO(data), rules, name=path))
    values = [hit.value for hit in hits]
    for hit in hits:
        if hit.rule.category is not Category.SECRET or hit.whole_file:
            continue
        if hit.confidence is Confidence.LOW or hit.marked:
            continue
        # With its spaces, a passphrase would be graded as a sentence.
        if grade(hit.value.replace(b" ", b"")) is Grade.STOCK:
            continue
        # A development password often repeats the name of the database or of its user.
        is_also_a_setting = data.count(hit.value) > values.count(hit.value)
        if is_also_a_setting and hit.value.islower() and grade(hit.value) is not Grade.RANDOM:
            continue
        yield hit


def spelt_out(hit: Hit, path: str) -> list[Known]:
    """Give each spelling of a secret that the file at `path` holds. A short one has none."""
    source = path.rpartition("/")[2]
    spellings = secret_spellings(hit.value)
    if login := re.fullmatch(rb"[\w.@-]+:([^:/]+)", hit.value):
        spellings += secret_spellings(login[1])
    return [
        Known(spelling, hit.value, hit.rule.id, Category.SECRET, source, hit.key)
        for spelling in dict.fromkeys(spellings)
    ]
