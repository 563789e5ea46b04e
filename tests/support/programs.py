"""Run friendpack and the outside programs that tests compare it with."""

import contextlib
import io
import json
import os
import select
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from friendpack.cli import app

BIN = Path(sysconfig.get_path("scripts"))
FRIENDPACK = str(BIN / ("friendpack" + sysconfig.get_config_var("EXE")))
# A command that does nothing, on every system.
NOTHING = [sys.executable, "-c", "pass"]


def _text(output):
    return output.decode().replace(os.linesep, "\n")


class Result(NamedTuple):
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return _text(self.raw)

    @property
    def json(self):
        return json.loads(self.raw)


def fp(*arguments, stdin=b""):
    """Run a command line in this process, with no terminal."""
    streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin, b"", b"")]
    with (
        contextlib.chdir("."),
        mock.patch.multiple(sys, stdin=streams[0], stdout=streams[1], stderr=streams[2]),
    ):
        code = app.run([str(argument) for argument in arguments])
    out, err = (stream.detach().getvalue() for stream in streams[1:])
    return Result(code, out, _text(err))


def spawn(*arguments, stdin=b"", **options):
    """Run the installed command as a process of its own."""
    command = [FRIENDPACK, *map(str, arguments)]
    if sys.platform == "win32":
        options.setdefault("env", {**os.environ, "PYTHONIOENCODING": "utf-8"})
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=300, **options)
    return Result(done.returncode, done.stdout, _text(done.stderr))


def at_terminal(*arguments, answers):
    """Run the installed command on a pseudo-terminal, answering each (prompt, reply) in turn."""
    if not hasattr(os, "openpty"):
        pytest.skip("Windows has no pseudo-terminal for a test")
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [FRIENDPACK, *map(str, arguments)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        env={**os.environ, "NO_COLOR": "1"},
    )
    os.close(theirs)
    screen, seen, waiting = b"", 0, list(answers)
    with contextlib.suppress(OSError):
        while select.select([ours], [], [], 60)[0] and (data := os.read(ours, 4096)):
            screen += data
            if waiting and waiting[0][0].encode() in screen[seen:]:
                os.write(ours, waiting.pop(0)[1].encode() + b"\n")
                seen = len(screen)
    os.close(ours)
    code = process.wait(timeout=60)
    assert not waiting, f"never asked {waiting[0][0]!r}:\n{screen.decode()}"
    return Result(code, screen.replace(b"\r\n", b"\n"), "")


def missing(what):
    """Skip for want of an outside program. CI installs them all, so there it is a failure."""
    if os.environ.get("REQUIRE_PROGRAMS") and sys.platform == "linux":
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def need(program):
    """The path of an outside program."""
    return shutil.which(program, path=f"{BIN}{os.pathsep}{os.environ['PATH']}") or missing(program)


def run(program, *arguments, **options):
    """Run an outside program that must succeed, and give its output."""
    command = [need(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def in_shell(shell, script, stdin=b"", **options):
    """Run a script in `sh` or in `pwsh`, the real PowerShell."""
    flags = ["-NoProfile", "-NonInteractive"] if shell == "pwsh" else []
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    env = {**options.pop("env", os.environ), **quiet, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    command = [need(shell), *flags, "-c", script]
    return subprocess.run(
        command, input=stdin, capture_output=True, timeout=300, env=env, **options
    )


def ok(*arguments, **options):
    """Run a command line that must succeed."""
    result = fp(*arguments, **options)
    assert result.code == 0, result.out + result.err
    return result


def unprivileged(*arguments):
    """Run the installed command so that permissions bind it, even when the tests run as root."""
    if sys.platform == "win32":
        pytest.skip("Windows has no mode that keeps a file from its owner")
    drop = ["--bounding-set=-dac_override,-dac_read_search,-fowner"]
    prefix = [need("setpriv"), *drop] if os.geteuid() == 0 else []
    done = subprocess.run([*prefix, FRIENDPACK, *map(str, arguments)], capture_output=True)
    return Result(done.returncode, done.stdout, _text(done.stderr))
