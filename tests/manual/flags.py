"""Write docs/flags.md from the commands."""

import inspect
from pathlib import Path

import typer

from friendpack.cli.app import app

INTRODUCTION = """\
# Flags

`make docs` writes this page from the commands. `friendpack COMMAND -h` prints the same, and
[Commands](commands.md) explains what they have in common."""


def page():
    root = typer.main.get_command(app)
    context = root.context_class(root, info_name="friendpack", obj=[])
    # Left out are typer's own options for completion, whose form depends on the shell.
    options = [option for option in root.params if not option.name.endswith("_completion")]
    blocks = [INTRODUCTION, "## Before the command", table(options, context)]
    blocks += sections(root, context)
    return "\n\n".join(blocks) + "\n"


def sections(group, group_context):
    for name in sorted(group.list_commands(group_context)):
        command = group.get_command(group_context, name)
        if command.hidden:
            continue
        context = command.context_class(command, info_name=name, parent=group_context)
        if hasattr(command, "list_commands"):
            yield from sections(command, context)
            continue
        yield f"## `{context.command_path.removeprefix('friendpack ')}`"
        yield " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())
        yield table(command.params, context)


def table(parameters, context):
    rows = ["| Argument or flag | Meaning |", "|---|---|"]
    for parameter in parameters:
        if record := parameter.get_help_record(context):
            spelling, meaning = (" ".join(cell.split()).replace("|", r"\|") for cell in record)
            rows.append(f"| `{spelling}` | {meaning} |")
    return "\n".join(rows)


if __name__ == "__main__":
    Path("docs/flags.md").write_text(page(), "utf-8")
