"""Sentences for people. Each is one whole template, so that gettext can translate it.

Write `_("Saved {ref}.").format(ref=ref)`. Never build a sentence from parts, and never parse,
compare or store one: code acts on ids and typed values.
"""

import gettext
from collections.abc import Iterable

_catalogue: gettext.NullTranslations = gettext.NullTranslations()


def _(template: str) -> str:
    return _catalogue.gettext(template)


def ngettext(singular: str, plural: str, number: int) -> str:
    return _catalogue.ngettext(singular, plural, number)


def N_(template: str) -> str:
    """Mark a template in a table. Whoever shows it passes it through `_` then."""
    return template


def all_of(items: Iterable[str]) -> str:
    """`a, b and c`."""
    return _listed(list(items), _("{others} and {last}"))


def one_of(items: Iterable[str]) -> str:
    """`a, b or c`."""
    return _listed(list(items), _("{others} or {last}"))


def comma_list(items: Iterable[str]) -> str:
    """`a, b, c`."""
    return _(", ").join(items)


def _listed(items: list[str], template: str) -> str:
    if len(items) < 2:
        return "".join(items)
    return template.format(others=comma_list(items[:-1]), last=items[-1])
