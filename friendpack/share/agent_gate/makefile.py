"""Read the recipes of a Makefile's plain rules. Patterns and included files are not followed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

_VARIABLE = re.compile(r"(?:export +|override +)?([\w.-]+) *([:?+]*)= *(.*)")
_RULE = re.compile(r"([^\s:#=][^:#=]*)::?(?!=)([^;#]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]")
_DEEPEST = 5
_LONGEST_LINE = 1 << 16


def recipes(makefile: str, targets: Sequence[str], assigned: Mapping[str, str]) -> list[str]:
    """List the shell lines of the targets, or of the first one, after those that they need."""
    variables = {"MAKE": "make"}
    needs: dict[str, list[str]] = defaultdict(list)
    lines: dict[str, list[str]] = defaultdict(list)
    current: list[str] = []
    for line in makefile.replace("\\\n", " ").split("\n"):
        if line.startswith("\t"):
            for target in current:
                lines[target].append(line)
        elif variable := _VARIABLE.match(line):
            name, kind, value = variable.groups()
            before = variables.get(name, "") if kind == "+" else ""
            variables[name] = f"{before} {value.partition('#')[0]}".strip()
        elif rule := _RULE.match(line):
            current = _expanded(rule[1], variables).split()
            for target in current:
                needs[target] += _expanded(rule[2], variables).split()
                lines[target] += [rule[3]] if rule[3] else []
    variables |= assigned
    first = [target for target in needs if not target.startswith(".")][:1]
    wanted = targets or variables.get(".DEFAULT_GOAL", "").split() or first
    return [
        _expanded(line, variables).lstrip("\t @+-").replace("$(shell ", "$(").replace("$$", "$")
        for target in _in_order(wanted, needs)
        for line in lines[target]
    ]


def _in_order(targets: Sequence[str], needs: Mapping[str, Sequence[str]]) -> list[str]:
    """Put each target once, after all that it needs."""
    ordered: dict[str, None] = {}
    opened: set[str] = set()
    waiting = list(reversed(targets))
    while waiting:
        target = waiting[-1]
        if target in opened:
            ordered[waiting.pop()] = None
        else:
            opened.add(target)
            waiting += [need for need in reversed(needs.get(target, ())) if need not in opened]
    return list(ordered)


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    """A variable that the file does not set is left for the shell's reader to look up."""

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1], f"${{{match[1]}}}") if match[1] else match[0]

    for _level in range(_DEEPEST):
        if len(text) < _LONGEST_LINE:
            text = _REFERENCE.sub(value, text)
    return text
