"""For every N, make the Nth write, fsync or rename fail, or the process die there."""

import builtins
import errno
import io
import itertools
import os
import shutil

from friendpack.atomic import TEMPORARY
from tests.support.programs import fp, ok
from tests.support.steps import snapshot

CALLS = ["write", "fsync", "rename", "replace", "link", "symlink", "mkdir"]


# Failing these would only keep friendpack from clearing up, but it may die at them too.
REMOVALS = ["unlink", "rmdir"]
KILLED, NOT_REACHED = 137, 99


def run_with_fault(number, kill, arguments):
    """Run a command in a child process. Gives its exit code, or NOT_REACHED."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    calls = itertools.count(1)

    def faulty(real):
        def call(*args, **keywords):
            if next(calls) == number:
                os._exit(KILLED) if kill else None
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args, **keywords)

        return call

    class File(io.FileIO):
        write = faulty(io.FileIO.write)

    def open_(file, mode="r", *args, real=open, **keywords):
        if mode != "xb":
            return real(file, mode, *args, **keywords)
        return io.BufferedWriter(File(file, mode, **keywords))

    code = 70
    try:
        builtins.open = open_
        for name in CALLS + REMOVALS * kill:
            faked = faulty(getattr(os, name))
            if getattr(os, name) in os.supports_dir_fd:
                os.supports_dir_fd.add(faked)
            setattr(os, name, faked)
        result = fp(*arguments)
        code = NOT_REACHED if next(calls) <= number else result.code
        code = 70 if "has a bug" in result.err else code
    finally:
        os._exit(code)


def each_fault(tmp_path, kill, *arguments):
    """Yields the exit code after each fault, with the project and the store set up afresh."""
    folders = [tmp_path / "app", tmp_path / "store"]
    for folder in folders:
        shutil.copytree(folder, f"{folder}.clean", symlinks=True)
    for number in itertools.count(1):
        os.chdir(tmp_path)
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.clean", folder, symlinks=True)
        os.chdir(folders[0])
        code = run_with_fault(number, kill, arguments)
        if code == NOT_REACHED:
            assert number > 4
            return
        assert code in ((KILLED,) if kill else (0, 2)), number
        ok("verify", "--all")
        yield code
        snapshot()
        assert not list(tmp_path.rglob(f"{TEMPORARY}*")), number
