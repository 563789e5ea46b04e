"""The commands of a shell script, each with the folder that it would run in."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from friendpack.errors import LimitError
from friendpack.routes.transfer import UNSEEN
from friendpack.system.disks import WINDOWS

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SCRIPT, _DEEPEST = 1 << 20, 100
_OWN_SCOPE = ("subshell", "command_substitution", "process_substitution")


class Command(NamedTuple):
    words: Sequence[str]
    """What only the running shell would know is UNSEEN in them."""
    folder: Path
    """Where it would run."""
    variables: Mapping[str, str] = {}
    feeders: Sequence["Command"] = ()
    """The commands whose output it reads."""
    reads: str | None = None
    """The file that is its standard input."""
    text: str | None = None
    """Its here-document."""
    writes: Sequence[str] = ()
    """The files that its output goes to."""

    @property
    def program(self) -> str:
        name = re.split(r"[\\/]", self.words[0])[-1].lower()
        return re.sub(r"(\.exe|\.cmd|\.bat|@.*)$", "", name)


def commands_of(
    script: str, folder: Path, variables: Mapping[str, str] | None = None
) -> list[Command]:
    """In the order in which they would start. A part that cannot be parsed still gives
    its words.
    """
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    if len(script) > MAX_SCRIPT:
        raise LimitError("the shell script is longer than 1 MiB", "Run its commands one by one.")
    tree = Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace"))
    reader = _Reader([folder], dict(variables or {}))
    reader.visit(tree.root_node, 0)
    return reader.found


@dataclass
class _Reader:
    folders: list[Path]
    """The current folder comes last, after those that `popd` returns to."""
    variables: dict[str, str]
    found: list[Command] = field(default_factory=list)

    def visit(self, node: "Node", depth: int) -> None:
        if depth > _DEEPEST:
            raise LimitError(
                "the shell script is nested too deeply", "Run its commands one by one."
            )
        # A chain of && is a tree that leans to the left, however long it is.
        rest: list[Node] = []
        while node.type == "list":
            node, *others = node.named_children
            rest += reversed(others)
        for part in (node, *reversed(rest)):
            self._statement(part, depth + 1)

    def _statement(self, node: "Node", depth: int) -> None:
        start = len(self.found)
        if node.type in _OWN_SCOPE:
            inner = _Reader([self.folders[-1]], dict(self.variables), self.found)
            for child in node.named_children:
                inner.visit(child, depth)
            return
        for child in node.named_children:
            before = len(self.found)
            if child.type == "variable_assignment" and node.type == "command":
                self._substitutions(child, depth)
            elif not child.type.endswith("_redirect"):
                self.visit(child, depth)
            if node.type == "pipeline" and start < before < len(self.found):
                self.found[-1] = self.found[-1]._replace(feeders=self.found[start:before])
        if node.type == "variable_assignment":
            self.variables |= self._assigned(node)
        elif node.type == "for_statement" and (name := node.child_by_field_name("variable")):
            self.variables[_text(name)] = UNSEEN
        elif node.type == "command":
            self._command(node)
        elif node.type == "ERROR" and (words := re.findall(r"[^\s;&|()'\"`]+", _text(node))):
            self.found.append(Command([UNSEEN, *words], self.folders[-1], dict(self.variables)))
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child, start, depth)

    def _substitutions(self, node: "Node", depth: int) -> None:
        for child in node.named_children:
            self.visit(child, depth)

    def _command(self, node: "Node") -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [word for part in parts for word in self._fields(part)]
        own = dict(self.variables)
        for child in node.named_children:
            own |= self._assigned(child) if child.type == "variable_assignment" else {}
        if not words:
            return
        self.found.append(Command(words, self.folders[-1], own))
        if words[0].lower() in ("cd", "pushd", "set-location"):
            target = next(
                (word for word in words[1:] if word == "-" or word[:1] != "-"), str(Path.home())
            )
            self.folders.append(
                self.folders[-2:][0] if target == "-" else self.folders[-1] / target
            )
        elif words[0] == "popd" and self.folders[1:]:
            self.folders.pop()

    def _redirect(self, node: "Node", start: int, depth: int) -> None:
        """It belongs to the last command of its statement. The grammar may put a pipe within it."""
        at, targets = len(self.found) - 1, node.children_by_field_name("destination")
        if at >= start:
            command = self.found[at]
            if node.type != "file_redirect":
                bodies = [c for c in node.named_children if c.type == "heredoc_body"]
                text = _text(bodies[0]) if bodies else self._word(node.named_children[-1])
                command = command._replace(text=text)
            elif targets:
                first, *more = map(self._word, targets)
                command = command._replace(words=[*command.words, *more])
                is_input = any(child.type == "<" for child in node.children)
                command = (
                    command._replace(reads=first)
                    if is_input
                    else command._replace(writes=[*command.writes, first])
                )
            self.found[at] = command
        for child in node.named_children:
            before = len(self.found)
            self._redirect(child, start, depth) if child.type.endswith("_redirect") else self.visit(
                child, depth
            )
            if child.type == "pipeline" and at >= start and before < len(self.found):
                self.found[before] = self.found[before]._replace(feeders=[self.found[at]])

    def _assigned(self, node: "Node") -> dict[str, str]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        return {_text(name): self._word(value) if value else ""} if name else {}

    def _fields(self, node: "Node") -> list[str]:
        """A variable outside quotes is split at its blanks."""
        inner = node.named_children[0] if node.type == "command_name" else node
        word = self._word(inner)
        return word.split() if inner.type.endswith("expansion") else [word]

    def _word(self, node: "Node") -> str:
        written = _text(node)
        match node.type:
            case "word" | "number":
                return (
                    re.sub(r"\\(.)", r"\1", os.path.expanduser(written).replace("\\\n", ""))
                    if not WINDOWS
                    else os.path.expanduser(written)
                )
            case "raw_string":
                return written[1:-1]
            case "ansi_c_string":
                return UNSEEN if "\\" in written else written[2:-1]
            case "concatenation":
                return "".join(map(self._word, node.children))
            case "string":
                return self._quoted(node)
            case "simple_expansion" | "expansion":
                name = written.lstrip().strip("${}")
                known = {**os.environ, "PWD": str(self.folders[-1]), **self.variables}
                # The agent's shell may have variables that the hook does not see.
                return known.get(name, UNSEEN)
        return written if not node.is_named else UNSEEN

    def _quoted(self, node: "Node") -> str:
        data, at, pieces = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                blanks = len(_text(child)) - len(_text(child).lstrip())
                start = child.start_byte - node.start_byte + blanks
                pieces += [_unescaped(data[at:start]), self._word(child)]
                at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(data[at:-1])])


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\(?:(["\\$`])|\n)', r"\1", data.decode(errors="replace"))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
