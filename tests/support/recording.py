"""Record commands with their whole output, leaving out only what differs from run to run."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import date, timedelta
from importlib import metadata
from pathlib import Path
from unittest import mock

from friendpack.cli import app
from tests.support.programs import BIN, Result, fp, ok
from tests.support.trees import write_tree

_SIZE = r"\d+(?:\.\d)? (?:B|kB|MB)"
_TODAY = "|".join(str(date.today() + timedelta(days)) for days in range(-2, 3))
_VARYING = [
    # Any other day is one that a test has chosen.
    (rf"(?:{_TODAY})T[\d:.]+(?:Z|[+-]\d\d:\d\d)", "<time>"),
    (rf"(?:{_TODAY}) \d\d:\d\d(?::\d\d)?", "<time>"),
    (_TODAY, "<date>"),
    (r"\b20\d{6}-\d{6}", "<stamp>"),
    # A second archive within one second gets a number.
    (r"(<stamp>[\w-]*?)-\d(?=\.tar|\.zip)", r"\1"),
    (r"\d+ minutes? ago", "just now"),
    (r"\d+ days ago", "<many> days ago"),
    (r'("mtime_ns": )\d+', r"\1<time>"),
    (r"age1[a-z0-9]{58}", "<recipient>"),
    (r"frame [0-9a-f]{24}", "frame <id>"),
    (r"(store/\w+|\bapp|\bblog)-[0-9a-f]{6,}", r"\1-<id>"),
    # What is compressed has no fixed size. The sizes of plain files stay.
    (rf"(?m)^(\S*(?:Saved|Packed).* → ){_SIZE}", r"\1<size>"),
    (rf"(@\d+  (?:<time>|20).*?|\d snapshots?)  +{_SIZE}", r"\1  <size>"),
    (rf"(\d (?:snapshot|checkpoint)s?(?:, | \()|the journal \(){_SIZE}", r"\1<size>"),
    (rf"(?s)(\$ friendpack audit \S+\.age.*?Read 1 file \(){_SIZE}", r"\1<size>"),
    (r'("encrypted": \w+,\s+"size": |"snapshots": \d+,\s+"size": |"disk": )\d+', r"\1<size>"),
    (r'("sent": )[1-9]\d*', r"\1<size>"),
    (r'("bytes": \d+,\s+"added": )\d+', r"\1<size>"),
]


class _Terminal(io.BytesIO):
    def isatty(self):
        return True


class Recording:
    """The text of one file in tests/cli/outputs/. Calling it runs and records a command line."""

    def __init__(self, folder):
        self.folder = folder
        self._parts = []

    def __call__(self, line, stdin=""):
        arguments = self.arguments(line)
        return self.add(f"friendpack {line}", fp(*arguments, stdin=stdin.encode()))

    def each(self, *lines):
        for line in lines:
            self(line)

    def with_json(self, *lines):
        """Run each line twice, the second time with --json."""
        for line in lines:
            self.each(line, f"{line} --json")

    def at_terminal(self, line, *answers):
        """Run a line as if a person typed the answers and read the results, in colour."""
        typed = "".join(f"{answer}\n" for answer in answers).encode()
        buffers = (_Terminal(typed), _Terminal(), io.BytesIO())
        stdin, stdout, stderr = (io.TextIOWrapper(buffer, "utf-8") for buffer in buffers)
        with (
            contextlib.chdir("."),
            mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
        ):
            code = app.run(self.arguments(line))
        result = Result(code, stdout.detach().getvalue(), stderr.detach().getvalue().decode())
        answered = f", answering {' and '.join(answers)}" if answers else ""
        self.add(f"friendpack {line}  # at a terminal{answered}", result)

    def hook(self, agent, event, **payload):
        """Call the agents' hook, and record its answer."""
        result = call_hook(agent, event, **payload)
        self.add(f"friendpack-hook {agent} {event} <<< {shlex.quote(json.dumps(payload))}", result)

    def prepare(self, *lines):
        """Run lines that must succeed, and whose output another recording holds."""
        for line in lines:
            ok(*self.arguments(line))
            self.remark(f"friendpack {line}")

    def write(self, files):
        write_tree(".", files)
        self.remark(f"Write {_few(files)}")

    def remove(self, *paths):
        for path in paths:
            if os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)
        self.remark(f"Remove {_few(paths)}")

    def settings(self, content):
        write_tree(Path.home(), {".friend/friendpack.toml": content})
        self.remark(f"The user's settings: {content.replace(os.linesep, '; ')}")

    def enter(self, folder):
        os.chdir(folder)
        self.remark(f"cd {folder}")

    def remark(self, words):
        self._parts.append(f"# {words}\n")

    def arguments(self, line):
        return [word.replace("<tmp>", str(self.folder)) for word in shlex.split(line)]

    def add(self, command, result):
        stdout = result.raw.decode(errors="backslashreplace")
        assert "friendpack has a bug" not in result.err, command
        part = f"$ {command}\n{_ended(stdout)}"
        if result.err:
            part += f"[stderr]\n{_ended(result.err)}"
        self._parts.append(f"{part}[exit {int(result.code)}]\n\n")
        return result

    def text(self):
        text = "".join(self._parts).replace("\x1b", "␛")
        for actual, shown in [
            (str(self.folder), "<tmp>"),
            (re.sub(r"[^A-Za-z0-9]", "-", str(self.folder)), "<tmp>"),
            (str(Path.home()), "<home>"),
            (str(BIN), "<bin>"),
            (f"friendpack {metadata.version('friendpack')}", "friendpack <version>"),
            (f'"version": "{metadata.version("friendpack")}"', '"version": "<version>"'),
        ]:
            text = text.replace(actual, shown)
        for pattern, shown in _VARYING:
            text = re.sub(pattern, shown, text)
        return text.rstrip("\n") + "\n"


def call_hook(agent, event, **payload):
    data = json.dumps({"cwd": os.getcwd(), "transcript_path": "", **payload}).encode()
    command = [BIN / "friendpack-hook", agent, event]
    process = subprocess.run(command, input=data, capture_output=True, timeout=300)
    return Result(process.returncode, process.stdout, process.stderr.decode())


def _ended(output):
    if not output or output.endswith("\n"):
        return output
    return f"{output}\n[no newline]\n"


def _few(paths):
    paths = [str(path) for path in paths]
    if len(paths) > 5:
        return f"{', '.join(paths[:4])} and {len(paths) - 4} more"
    return ", ".join(paths)
