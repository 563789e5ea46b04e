"""Several machines in one test, each with its own home folder, state and store."""

import contextlib
import os
from pathlib import Path
from unittest import mock

from friendpack.project.find import project_at
from tests.support.programs import fp, ok
from tests.support.trees import write_tree


class Machine:
    def __init__(self, folder):
        self.home = write_tree(Path(folder), {})
        self.root = write_tree(self.home / "app", {})
        self.variables = {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "LOCALAPPDATA": str(self.home / "AppData/Local"),
            "FRIENDPACK_STORE": str(self.home / "store"),
        }

    @contextlib.contextmanager
    def at_work(self):
        with mock.patch.dict(os.environ, self.variables), contextlib.chdir(self.root):
            yield

    def fp(self, *arguments):
        with self.at_work():
            return fp(*arguments)

    def ok(self, *arguments):
        with self.at_work():
            return ok(*arguments)

    def checkpoint(self, files):
        """Write the files, or remove those that are None. Gives the checkpoint's number."""
        for name, content in files.items():
            if content is None:
                (self.root / name).unlink()
            else:
                write_tree(self.root, {name: content})
        return self.ok("checkpoint", "--json").json["number"]

    @property
    def store(self):
        with self.at_work():
            return project_at(self.root).store

    def numbers(self):
        return sorted(moment.number for moment in self.store.moments())
