"""The commands of a shell script, each with the folder that it would run in."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from friendpack.errors import LimitError
from friendpack.language import _
from friendpack.routes.arguments import names
from friendpack.routes.transfer import UNSEEN
from friendpack.share.guard.substitutions import output_word
from friendpack.system.disks import WINDOWS

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SCRIPT = 1 << 20
_DEEPEST = 100
_OWN_SCOPE = ("subshell", "command_substitution", "process_substitution")
_BEFORE_A_BLOCK = names("{ % try catch finally foreach foreach-object invoke-command")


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
    unread: str | None = None
    """If it stands for a script that could not be parsed whole, that script."""

    @property
    def program(self) -> str:
        name = re.split(r"[\\/]", self.words[0])[-1].lower()
        return re.sub(r"(\.exe|\.cmd|\.bat|@.*)$", "", name)


def commands_of(
    script: str, folder: Path, variables: Mapping[str, str] | None = None
) -> list[Command]:
    """List a script's commands in the order in which they would start.

    A part that cannot be parsed still gives its words, and the list then ends in an `unread` one.
    """
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    if len(script) > MAX_SCRIPT:
        raise LimitError(
            _("the shell script is longer than 1 MiB"), _("Run its commands one by one.")
        )
    tree = Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace"))
    reader = _Reader([folder], dict(variables or {}))
    reader.visit(tree.root_node, 0)
    if tree.root_node.has_error or any(map(_opens_a_block, reader.commands)):
        reader.commands.append(Command([UNSEEN], folder, unread=script))
    return reader.commands


def _opens_a_block(command: Command) -> bool:
    """To the grammar, PowerShell's `try { git push }` is one command with many arguments."""
    return re.split(r"(?<=.)\{", command.program)[0] in _BEFORE_A_BLOCK


@dataclass
class _Reader:
    folders: list[Path]
    """The current folder comes last, after those that `popd` returns to."""
    variables: dict[str, str]
    commands: list[Command] = field(default_factory=list)
    words_made: dict[int, str] = field(default_factory=dict)
    """The word of each substitution, by its node, so that nested ones are read once."""

    def visit(self, node: "Node", depth: int) -> None:
        if depth > _DEEPEST:
            raise LimitError(
                _("the shell script is nested too deeply"), _("Run its commands one by one.")
            )
        # A chain of && is a tree that leans to the left, however long it is.
        rest: list[Node] = []
        while node.type == "list":
            node, *others = node.named_children
            rest += reversed(others)
        for part in (node, *reversed(rest)):
            self._statement(part, depth + 1)

    def _statement(self, node: "Node", depth: int) -> None:
        if node.type in _OWN_SCOPE:
            inner = _Reader(
                [self.folders[-1]], dict(self.variables), self.commands, self.words_made
            )
            inner._visit_children(node, depth)
            return
        start = len(self.commands)
        for child in node.named_children:
            before = len(self.commands)
            if child.type == "variable_assignment" and node.type == "command":
                # The variable is for this command only, but its value may run others.
                self._visit_children(child, depth)
            elif not _is_redirect(child):
                self.visit(child, depth)
            if node.type == "pipeline" and start < before < len(self.commands):
                self.commands[-1] = self.commands[-1]._replace(feeders=self.commands[start:before])
        self._apply(node)
        for child in filter(_is_redirect, node.named_children):
            self._redirect(child, start, depth)

    def _apply(self, node: "Node") -> None:
        """Note what a statement itself does, once its parts have been read."""
        match node.type:
            case "variable_assignment":
                self.variables |= self._assigned(node)
            case "for_statement":
                if name := node.child_by_field_name("variable"):
                    self.variables[_text(name)] = UNSEEN
            case "command":
                self._command(node)
            case "ERROR":
                if words := re.findall(r"[^\s;&|()'\"`]+", _text(node)):
                    command = Command([UNSEEN, *words], self.folders[-1], dict(self.variables))
                    self.commands.append(command)

    def _visit_children(self, node: "Node", depth: int) -> None:
        for child in node.named_children:
            self.visit(child, depth)

    def _command(self, node: "Node") -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [word for part in parts for word in self._fields(part)]
        if not words:
            return
        variables = dict(self.variables)
        for child in node.named_children:
            if child.type == "variable_assignment":
                variables |= self._assigned(child)
        command = Command(words, self.folders[-1], variables)
        if not _opens_a_block(command):
            self._start(command)
            return
        self.commands.append(command._replace(words=words[:1]))
        for is_brace, block in groupby(words[1:], key=lambda word: word in ("{", "}")):
            if not is_brace:
                self._start(command._replace(words=list(block)))

    def _start(self, command: Command) -> None:
        self.commands.append(command)
        words = command.words
        if words[0].lower() in ("cd", "pushd", "set-location"):
            self.folders.append(self._folder_named(words[1:]))
        elif words[0] == "popd" and len(self.folders) > 1:
            self.folders.pop()

    def _folder_named(self, arguments: Sequence[str]) -> Path:
        """Return where `cd` would go."""
        for word in arguments:
            if word == "-":
                return self.folders[-2] if len(self.folders) > 1 else self.folders[-1]
            if not word.startswith("-") and word.lower() != "/d":  # cmd has `cd /d`.
                return self.folders[-1] / word
        return self.folders[-1] / Path.home()

    def _redirect(self, node: "Node", start: int, depth: int) -> None:
        """Give a redirection to the last command of its statement, whose first is at `start`.

        The grammar may put the rest of a pipe within the redirection.
        """
        last = len(self.commands) - 1
        has_command = last >= start
        if has_command:
            self.commands[last] = self._redirected(self.commands[last], node)
        _own, following = _destinations(node)
        if following:
            words = [self._word(word) for word in following]
            self._start(Command(words, self.folders[-1], dict(self.variables)))
        for child in node.named_children:
            before = len(self.commands)
            if _is_redirect(child):
                self._redirect(child, start, depth)
            else:
                self.visit(child, depth)
            if child.type == "pipeline" and has_command and before < len(self.commands):
                self.commands[before] = self.commands[before]._replace(
                    feeders=[self.commands[last]]
                )

    def _redirected(self, command: Command, node: "Node") -> Command:
        if node.type != "file_redirect":
            bodies = [child for child in node.named_children if child.type == "heredoc_body"]
            text = self._here_text(bodies[0]) if bodies else self._word(node.named_children[-1])
            return command._replace(text=text)
        targets, _following = _destinations(node)
        if not targets:
            return command
        # The grammar takes any arguments after the file for further destinations.
        file, *arguments = map(self._word, targets)
        command = command._replace(words=[*command.words, *arguments])
        if any(child.type == "<" for child in node.children):
            return command._replace(reads=file)
        return command._replace(writes=[*command.writes, file])

    def _here_text(self, body: "Node") -> str:
        """Give a here-document as it is written, and after it what its substitutions bring in."""
        inner = [child for child in body.named_children if child.type == "command_substitution"]
        return _text(body) + "".join(map(self._word, inner))

    def _substituted(self, node: "Node") -> str:
        """Give the word that `$(...)` would make."""
        if redirect := node.child_by_field_name("redirect"):
            files = [self._word(file) for file in redirect.children_by_field_name("destination")]
            return output_word([["cat", *files]], None, self.folders[-1])
        inner = _Reader([self.folders[-1]], dict(self.variables), words_made=self.words_made)
        inner._visit_children(node, 0)
        lines = [[*each.words, *filter(None, [each.reads])] for each in inner.commands]
        text = next((each.text for each in inner.commands if each.text), None)
        return output_word(lines, text, inner.folders[-1])

    def _assigned(self, node: "Node") -> dict[str, str]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if not name:
            return {}
        return {_text(name): self._word(value) if value else ""}

    def _fields(self, node: "Node") -> list[str]:
        """A variable outside quotes is split at its blanks."""
        inner = node.named_children[0] if node.type == "command_name" else node
        word = self._word(inner)
        return word.split() if inner.type.endswith("expansion") else [word]

    def _word(self, node: "Node") -> str:
        written = _text(node)
        match node.type:
            case "word" | "number":
                expanded = os.path.expanduser(written)
                if WINDOWS:
                    return expanded
                return re.sub(r"\\(.)", r"\1", expanded.replace("\\\n", ""))
            case "raw_string":
                return written[1:-1]
            case "ansi_c_string":
                return UNSEEN if "\\" in written else written[2:-1]
            case "concatenation":
                return "".join(map(self._word, node.children))
            case "string":
                return self._quoted(node)
            case "command_substitution":
                if node.id not in self.words_made:
                    self.words_made[node.id] = self._substituted(node)
                return self.words_made[node.id]
            case "simple_expansion" | "expansion":
                name = written.lstrip().strip("${}")
                known = {**os.environ, "PWD": str(self.folders[-1]), **self.variables}
                # The agent's shell may have variables that the hook does not see.
                return known.get(name, UNSEEN)
        return UNSEEN if node.is_named else written

    def _quoted(self, node: "Node") -> str:
        data, at, pieces = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                blanks = len(_text(child)) - len(_text(child).lstrip())
                start = child.start_byte - node.start_byte + blanks
                pieces += [_unescaped(data[at:start]), self._word(child)]
                at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(data[at:-1])])


def _destinations(redirect: "Node") -> tuple[list["Node"], list["Node"]]:
    """In `cat <<EOF > a; git push`, the grammar takes the next command for more destinations."""
    targets = redirect.children_by_field_name("destination")
    errors = [child.start_byte for child in redirect.children if child.type == "ERROR"]
    own = [target for target in targets if not errors or target.start_byte < errors[0]]
    return own, targets[len(own) :]


def _is_redirect(node: "Node") -> bool:
    return node.type.endswith("_redirect")


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\(?:(["\\$`])|\n)', r"\1", data.decode(errors="replace"))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
