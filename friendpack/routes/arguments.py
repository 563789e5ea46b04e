"""Split another program's command line into options and operands, as getopt would."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from friendpack.errors import FriendpackError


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

    def strange(self, *known: Collection[str]) -> str | None:
        """Words for the first option that is in none of these. Its value may be a password."""
        for name, _ in self.options:
            forms = (name, name.replace("--no-", "--", 1))
            if not any(form in names for names in known for form in forms):
                return f"the option {name[:40]} is not known"
        return None

    def exactly(self, number: int, program: str) -> list[str]:
        """The operands, of a program with more options than can be listed here."""
        operands = self.operands
        if len(operands) > number:
            operands = [word for at, word in enumerate(operands) if at not in self.doubtful]
        if len(operands) != number:
            raise FriendpackError(
                f"cannot tell which of its arguments {program} would send",
                "Write each option that has a value as --option=value.",
            )
        return operands


def split(
    words: Sequence[str],
    valued: Collection[str],
    switches: Collection[str] = (),
    *,
    stop: bool = False,
) -> Arguments:
    """`valued` options take a value and `switches` take none. With `stop`, an operand ends them."""
    parsed = Arguments()
    rest = iter(words)
    is_bare = False
    for word in rest:
        after_bare, is_bare = is_bare, False
        if word == "--":
            parsed.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            if equals or name in valued:
                parsed.options.append((name, value if equals else next(rest, None)))
            else:
                parsed.options.append((name, None))
                is_bare = name not in switches
        elif word.startswith("-") and word != "-":
            for end, letter in enumerate(word[1:], 2):
                if f"-{letter}" in valued:
                    attached = word[end:].removeprefix("=")
                    parsed.options.append((f"-{letter}", attached or next(rest, None)))
                    break
                parsed.options.append((f"-{letter}", None))
        else:
            if after_bare:
                parsed.doubtful.add(len(parsed.operands))
            parsed.operands.append(word)
            if stop:
                parsed.operands.extend(rest)
    return parsed


def names(words: str) -> frozenset[str]:
    """Option names, written as one text with blanks between them."""
    return frozenset(words.split())
