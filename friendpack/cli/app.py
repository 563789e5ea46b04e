"""The entry point: load the one command that was asked for, and turn errors into exit codes."""

import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from friendpack import text
from friendpack.cli import terminal
from friendpack.cli.help import paragraphs_of, translate_help
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError, RefusedError
from friendpack.language import N_, _, from_english, use_english, use_users_language
from friendpack.project.find import project_at
from friendpack.store.access import explain_with_store
from friendpack.system import shell

# Command NAME is `command` in the module cli/commands/NAME.py: a function, or a Typer of its own.
# Only that module is imported, which keeps hooks and `list` quick to start.
GROUPS = {
    N_("Start here"): ["setup", "undo", "snapshot", "restore", "audit"],
    N_("See if you are safe"): ["status", "doctor", "verify"],
    N_("Look back"): ["list", "show", "diff", "search", "browse"],
    N_("Save and copy"): ["checkpoint", "sync", "prune", "keygen"],
    N_("Hand work over"): ["brief", "transcript", "pack", "redact"],
    N_("Stop leaks"): ["guard", "protect", "scrub", "allow", "journal"],
    N_("Configure"): ["init", "hooks"],
}
_NAMES = [name for names in GROUPS.values() for name in names]
_NEED_NO_FILES = (
    "list",
    "show",
    "diff",
    "search",
    "browse",
    "restore",
    "verify",
    "prune",
    "scrub",
    "sync",
    "journal",
    "transcript",
    "status",
)
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return _NAMES

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _NAMES:
            if ctx.resilient_parsing:
                return None
            raise _no_such_command(cmd_name)
        ctx.obj.append(cmd_name)  # This is `invoked`, which `run` reads after an error.
        return _load_command(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            rows = []
            for name in names:
                summary = _(paragraphs_of(self.get_command(ctx, name).help)[0])
                rows.append((f"{name:10}", summary))
            with formatter.section(title):
                formatter.write_dl(rows)


def _load_command(name: str) -> Any:
    module = import_module(f"friendpack.cli.commands.{name}")
    if isinstance(module.command, typer.Typer):
        return typer.main.get_command(module.command)
    holder = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = getattr(module, "CONTEXT_SETTINGS", None)
    holder.command(name, context_settings=settings)(module.command)
    return typer.main.get_command(holder)


def _no_such_command(name: str) -> FriendpackError:
    if nearest := text.nearest(name, _NAMES):
        hint = _("Did you mean `{name}`?").format(name=nearest[0])
    else:
        hint = _("`friendpack --help` lists them.")
    return FriendpackError(_("there is no command `{name}`").format(name=name), hint)


app = typer.Typer(
    cls=_Commands,
    context_settings=_CONTEXT,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    pretty_exceptions_show_locals=False,
    epilog=_("`friendpack COMMAND -h` shows a command's options and an example."),
)


@app.callback(invoke_without_command=True)
def _start(
    ctx: typer.Context,
    folder: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help=_("Run as if started in DIR."))
    ] = None,
    version: Annotated[bool, typer.Option("--version", help=_("Print the version."))] = False,
) -> None:
    """Keep a project with its AI context, and share it without leaking that context."""
    if version:
        from importlib import metadata

        terminal.say(f"friendpack {metadata.version('friendpack')}")
        raise typer.Exit
    if folder:
        _enter(folder, ctx.invoked_subcommand)
    if ctx.invoked_subcommand is None:
        terminal.say(ctx.get_help())


def _enter(folder: Path, command: str | None) -> None:
    """Act on -C. A project whose folder is gone still serves the commands that need no files."""
    is_gone = not os.path.lexists(folder) and project_at(folder).store.has_moments()
    if not is_gone:
        os.chdir(folder)
    elif command in _NEED_NO_FILES:
        terminal.run.gone = folder
    else:
        restore = f"friendpack -C {shell.argument(str(folder))} restore"
        raise FriendpackError(
            _("{folder} has been moved or deleted").format(folder=folder),
            _("`{command}` brings it back.").format(command=restore),
        )


def main() -> None:
    if os.environ.get("FRIENDPACK_DO_NOTHING"):  # See system.programs.idle_shell.
        return
    # Imports and file lists make many objects and little garbage; the default costs a tenth more.
    gc.set_threshold(100_000)
    # A thread that feeds a worker or the disk must not wait 5 ms for each turn.
    sys.setswitchinterval(0.0005)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    gc.freeze()  # Spares the interpreter a last collection of everything.
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit code."""
    invoked: list[str] = []
    # What follows `--` belongs to the command that `guard` runs.
    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "--json" in own_arguments or "--sarif" in own_arguments:
        use_english()
    else:
        use_users_language()
    translate_help()
    terminal.begin(reveals="--reveal" in arguments)
    try:
        code = typer.main.get_command(app).main(
            arguments, "friendpack", standalone_mode=False, windows_expand_args=False, obj=invoked
        )
    except (KeyboardInterrupt, typer.Abort):
        return Exit.INTERRUPTED
    except Exception as error:
        if os.environ.get("FRIENDPACK_DEBUG") == "1":
            import traceback

            traceback.print_exc()
        terminal.report(explained(error, invoked), as_json="--json" in own_arguments)
        if invoked == ["guard"]:
            return Exit.NOT_STARTED
        return Exit.NO if isinstance(error, RefusedError) else Exit.ERROR
    return int(code or Exit.DONE)


def explained(error: Exception, invoked: list[str]) -> FriendpackError:
    """Give any exception a message and a hint. For a block, also print its findings."""
    if isinstance(error, RefusedError):
        from friendpack.cli.gate import show_block
        from friendpack.review.gate import BlockedError

        return show_block(error) if isinstance(error, BlockedError) else error
    if isinstance(error, FriendpackError):
        return error
    if isinstance(error, OSError):
        return explain_with_store(error)
    if isinstance(error, typer.TyperException):
        command = " ".join(["friendpack", *invoked[:1]])
        hint = _("`{command} -h` shows the options.").format(command=command)
        return FriendpackError(from_english(error.format_message()), hint)
    # The error's own text may quote what was being read, and that may be a secret.
    return FriendpackError(
        _("friendpack has a bug ({error})").format(error=type(error).__name__),
        _("Run it again with FRIENDPACK_DEBUG=1, and report the traceback."),
    )
