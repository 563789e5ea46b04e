"""Split another program's command line into options and operands, as getopt would."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.routes.causes import Doubt, Unclear


@dataclass(frozen=True)
class Arguments:
    options: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    doubtful: set[int] = field(default_factory=set)
    """The operands, by position, that follow an unknown option and so may be its value."""

    def has(self, *names: str) -> bool:
        return any(name in names and value != "false" for name, value in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]

    def last(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def unknown_option(self, *known: Collection[str]) -> Doubt | None:
        """Name the first option that is in none of these. Its value may be a password."""
        every_known = {name for group in known for name in group}
        for name, _value in self.options:
            if name not in every_known and positive(name) not in every_known:
                return Doubt(Unclear.OPTION, name[:40])
        return None

    def exactly(self, number: int, program: str) -> list[str]:
        """Return that many operands of a program that has more options than can be listed here."""
        operands = self.operands
        if len(operands) > number:
            operands = [word for at, word in enumerate(operands) if at not in self.doubtful]
        if len(operands) != number:
            message = _("cannot tell which of its arguments {program} would send")
            raise FriendpackError(
                message.format(program=program),
                _("Write each option that has a value as --option=value."),
            )
        return operands

    def first_position(self, is_wanted: Callable[[str], bool]) -> int | None:
        """Return the position of the first operand that is wanted, if there is one."""
        return next((at for at, word in enumerate(self.operands) if is_wanted(word)), None)


def split(
    words: Sequence[str],
    valued: Collection[str],
    switches: Collection[str] = (),
    *,
    stop: bool = False,
) -> Arguments:
    """Split a command line, in which `valued` options take a value and `switches` take none.

    With `stop`, the first operand ends the options.
    """
    parsed = Arguments()
    rest = iter(words)
    may_take_value = False
    for word in rest:
        may_be_value, may_take_value = may_take_value, False
        if word == "--":
            parsed.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            if equals:
                parsed.options.append((name, value))
            elif name in valued:
                parsed.options.append((name, next(rest, None)))
            else:
                parsed.options.append((name, None))
                may_take_value = name not in switches
        elif word.startswith("-") and word != "-":
            parsed.options.extend(_short_options(word, valued, rest))
        else:
            if may_be_value:
                parsed.doubtful.add(len(parsed.operands))
            parsed.operands.append(word)
            if stop:
                parsed.operands.extend(rest)
    return parsed


def _short_options(
    word: str, valued: Collection[str], rest: Iterator[str]
) -> Iterator[tuple[str, str | None]]:
    """Read a word such as `-avf`. A value is the end of the word, or else the next in `rest`."""
    for end, letter in enumerate(word[1:], 2):
        name = f"-{letter}"
        if name in valued:
            attached = word[end:].removeprefix("=")
            yield name, attached or next(rest, None)
            return
        yield name, None


def positive(name: str) -> str:
    """Turn `--no-color` into `--color`, and leave any other name as it is."""
    return name.replace("--no-", "--", 1)


def option_words(name: str, value: str | None) -> list[str]:
    """Write an option as it stands on a command line."""
    if value is None:
        return [name]
    return [f"{name}={value}"] if name.startswith("--") else [name, value]


def names(words: str) -> frozenset[str]:
    """Read option names that are written as one text with blanks between them."""
    return frozenset(words.split())
