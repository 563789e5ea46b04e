"""Sentences for people. Each is one whole template, so that gettext can translate it.

Write `_("Saved {ref}.").format(ref=ref)`. Never build a sentence from parts, and never parse,
compare or store one: code acts on ids and typed values. Keep `_` out of f-strings, where Babel
does not see it on Python 3.11.
"""

import os
from collections.abc import Iterable, Mapping

from friendpack.user_language import reads_japanese

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gettext import GNUTranslations

_CATALOGUE = os.path.join(os.path.dirname(__file__), "locale", "ja", "LC_MESSAGES", "friendpack.mo")
_MOST_REMEMBERED = 10_000
_FEWEST_OWN_LETTERS = 10


class _Language:
    """The catalogue is read when the first sentence needs it, so a silent hook pays nothing."""

    is_chosen = False
    catalogue: "GNUTranslations | None" = None
    english: dict[str, str] = {}  # noqa: RUF012
    """The English of the sentences that this process has made."""


class _Template(str):
    """A translation with fields, which remembers the English of what it makes."""

    def format(self, *arguments: object, **fields: object) -> str:
        sentence = _closed_up(self, fields).format(*arguments, **fields)
        if len(_Language.english) < _MOST_REMEMBERED:
            english = {
                name: in_english(value) if isinstance(value, str) else value
                for name, value in fields.items()
            }
            _Language.english[sentence] = in_english(self).format(*arguments, **english)
        return sentence


def _closed_up(template: str, fields: Mapping[str, object]) -> str:
    """A blank sets a field off from the Japanese around it, unless the field is Japanese too."""
    import re

    closed = "".join(template)  # A plain string, whose `format` is the usual one.
    for name, value in fields.items():
        field = "{" + name + "}"
        if isinstance(value, str) and not value[-1:].isascii():
            closed = re.sub(rf"{re.escape(field)} (?=[ぁ-ん])", field, closed)
        if isinstance(value, str) and not value[:1].isascii():
            closed = re.sub(rf"(?<=[ぁ-ん]) {re.escape(field)}", field, closed)
    return closed


def use_english() -> None:
    """For a process whose words a program or a model reads."""
    _Language.is_chosen, _Language.catalogue = True, None


def use_users_language() -> None:
    _Language.is_chosen, _Language.catalogue = False, None


def _(template: str) -> str:
    catalogue = _catalogue()
    return _noted(catalogue.gettext(template), template) if catalogue and template else template


def ngettext(singular: str, plural: str, number: int) -> str:
    english, catalogue = singular if number == 1 else plural, _catalogue()
    return _noted(catalogue.ngettext(singular, plural, number), english) if catalogue else english


def in_english(sentence: str) -> str:
    """Give a sentence that this process made as it is stored, which is alike in every language."""
    return _Language.english.get(sentence, sentence)


def from_english(sentence: str) -> str:
    """Translate a sentence that was stored, or that a library made, by finding its template."""
    import re

    catalogue = _catalogue()
    if catalogue is None or _(sentence) != sentence:
        return _(sentence)
    templates = (key for key in vars(catalogue)["_catalog"] if isinstance(key, str) and "{" in key)
    # The one with the most words of its own is the likeliest.
    for template in sorted(templates, key=lambda key: -len(re.sub(r"\{\w+\}", "", key))):
        words, names = re.split(r"\{\w+\}", template), re.findall(r"\{(\w+)\}", template)
        if len("".join(words)) < _FEWEST_OWN_LETTERS or not all(map(sentence.__contains__, words)):
            continue
        if match := re.fullmatch("(.+?)".join(map(re.escape, words)), sentence, re.DOTALL):
            return _(template).format(**dict(zip(names, match.groups(), strict=True)))
    return sentence


def _noted(translation: str, english: str) -> str:
    if translation == english:
        return english
    _Language.english[translation] = english
    return _Template(translation) if "{" in translation else translation


def _catalogue() -> "GNUTranslations | None":
    if not _Language.is_chosen:
        if reads_japanese():
            from gettext import GNUTranslations

            with open(_CATALOGUE, "rb") as file:
                _Language.catalogue = GNUTranslations(file)
        _Language.is_chosen = True
    return _Language.catalogue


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


def with_aside(words: str, aside: str) -> str:
    """`a (b)`."""
    return _("{words} ({aside})").format(words=words, aside=aside)


def paragraph(sentences: Iterable[str]) -> str:
    """`A. B.` Japanese has no blank between sentences."""
    first, *others = [*sentences] or [""]
    for sentence in others:
        first = _("{sentence} {next}").format(sentence=first, next=sentence)
    return first


def _listed(items: list[str], template: str) -> str:
    if len(items) < 2:
        return "".join(items)
    return template.format(others=comma_list(items[:-1]), last=items[-1])
