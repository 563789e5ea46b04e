"""Random histories of edits, commits, saves, damage, thinning, pruning and syncs, and a model."""

import hashlib
import os
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest

from friendpack.atomic import discard
from friendpack.crypto.keys import Keys
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from tests.support.conversations import claude_talk
from tests.support.programs import fp, ok, run
from tests.support.steps import flip, user_settings
from tests.support.trees import LOG, SUMMARY, read_tree, write_tree

KINDS = {
    "full": [],
    "zip": ["--format", "zip"],
    "context": ["--context-only"],
    "excluding": ["--exclude", "src"],
    "encrypted": ["--encrypt-to"],
}
DATABASE = "data.db"
AGENTS = ".friendpack-agents"


def state_of(root):
    """The files, with git and the database as their own programs see them."""
    root = Path(root)
    tree = read_tree(root, metadata=False)
    state = {p: v for p, v in tree.items() if not p.startswith((".git", DATABASE, AGENTS))}
    with closing(sqlite3.connect(root / DATABASE)) as database:
        state["rows"] = database.execute("SELECT n FROM rows").fetchall()
    state["commits"] = git(root, "log", "--raw", "--format=%H")
    return state


def git(root, *arguments):
    return run("git", "-c", "user.name=Dev", "-c", "user.email=d@example.com", *arguments, cwd=root)


@dataclass
class Saved:
    kind: str
    path: Path
    tree: dict
    whole: bool = True
    copied: bool = False

    @property
    def is_full(self):
        return self.kind not in ("context", "excluding")


class History:
    """Each step does one thing, and asserts the rule that the thing must keep."""

    def __init__(self, seed, folder, clock):
        self.rng, self.folder, self.clock = random.Random(seed), folder, clock
        self.recipient = ok("keygen", "-o", folder / "key", "--json").json["recipient"]
        self.key = ["-i", folder / "key"]
        self.now = datetime(2026, 5, 1)
        self.saved = {}
        self.last_number = 0
        self.drafts = {}
        """The files and conversations that may be deleted, by their paths in a moment."""
        self.last_saved = {}
        """For each draft, its bytes in the last checkpoint that had it."""
        self.serial = 0
        self.encrypts = seed % 2 == 1
        # Its rows stay in the log for as long as this connection is open.
        self.database = sqlite3.connect(DATABASE, isolation_level=None)
        self.database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (n);")
        git(".", "init", "-q")
        self.commit()

    def commit(self):
        git(".", "add", "README.md", "src")
        git(".", "commit", "-q", "--allow-empty", "-m", str(self.rng.random()))
        if self.rng.random() < 0.3:
            git(".", "repack", "-adq")

    def insert(self):
        self.database.execute("INSERT INTO rows VALUES (?)", [self.rng.random()])

    def draft(self):
        self.serial += 1
        if self.rng.random() < 0.5:
            path = f"drafts/{self.serial}.txt"
            self.drafts[path] = write_tree(".", {path: str(self.rng.random())}) / path
        else:
            talk = claude_talk(Path.cwd(), str(self.rng.random()), number=self.serial)
            self.drafts[f"{AGENTS}/claude/conversations/{talk.name}"] = talk
        self.checkpoint()

    def delete(self):
        if self.drafts:
            self.drafts.pop(self.rng.choice(sorted(self.drafts))).unlink()
            self.checkpoint()

    def edit(self):
        name = self.rng.choice(["README.md", "src/main.py", "src/new.py", "docs/a.md", SUMMARY])
        write_tree(".", {name: f"# Notes\n\n{self.rng.random()}\n"})
        with open(LOG, "a") as log:
            log.write(f"user: {self.rng.random()}\n")

    def jump(self):
        self.now += timedelta(days=self.rng.choice([-400, -1, 1, 9, 3650]))

    def snapshot(self):
        kind = self.rng.choice(list(KINDS))
        flags = KINDS[kind] + [self.recipient] * (kind == "encrypted")
        self._note(kind, ok("snapshot", "--json", *flags).json, "archive")

    def if_changed(self):
        done = ok("snapshot", "--if-changed", "--json").json
        if done["saved"]:
            self._note("full", done, "archive")
        else:
            assert self.saved[done["number"]].whole
            assert self.saved[done["number"]].tree == state_of(".")

    def checkpoint(self):
        if self.rng.random() < 0.15:
            self.encrypts = not self.encrypts
        user_settings(Path.home(), f'recipients = ["{self.recipient}"]' if self.encrypts else "")
        with mock.patch("friendpack.keep.checkpoint.take.thin_if_due"):
            if (done := ok("checkpoint", "--json").json)["saved"]:
                self._note("checkpoint", done, "frames")
                self.last_saved |= {path: disk.read_bytes() for path, disk in self.drafts.items()}
        user_settings(Path.home(), "")

    def damage(self):
        if snapshots := [s for s in self.saved.values() if s.kind != "checkpoint" and s.whole]:
            victim = self.rng.choice(snapshots)
            size = victim.path.stat().st_size
            # The first file's bytes in a zip, and a frame in the others.
            flip(
                victim.path, 20
            ) if victim.kind != "zip" and self.rng.random() < 0.5 else os.truncate(
                victim.path, size // 2
            )
            victim.whole = False

    def lose_a_side_file(self):
        folder = find_project().store.folder
        if sides := sorted(
            [*folder.glob("cards/*"), *folder.glob("checkpoints/*.json*"), *folder.glob(".history")]
        ):
            self.rng.choice(sides).unlink()

    def prune(self):
        rule = self.rng.choice(["--keep-last", "--keep-daily", "--keep-monthly"])
        self._deleting(
            lambda: ok(
                "prune", rule, self.rng.choice("12"), "--yes", *self.key[: self.rng.choice([0, 2])]
            )
        )

    def thin(self):
        self._deleting(lambda: thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC)))
        held = {}
        for checkpoint in reversed(find_project().store.checkpoints_and_remnants()):
            assert checkpoint.is_remnant == (checkpoint.number not in self.saved)
            archive = checkpoint.open(Keys([self.key[1]]))
            held |= {path: archive.read(path) for path in archive.entries.keys() & self.last_saved}
        assert held == self.last_saved

    def sync(self):
        before = read_tree(self.folder / "copies", metadata=False)
        user_settings(Path.home(), self.rng.choice(["", f"identity = '{self.key[1]}'"]))
        result = fp("sync", self.folder / "copies", "--yes", "--json")
        user_settings(Path.home(), "")
        if not self.saved:
            return
        assert result.code in (0, 3), result.err
        after = read_tree(self.folder / "copies", metadata=False)
        assert before.items() <= after.items()
        for saved in (s for s in self.saved.values() if s.kind != "checkpoint"):
            saved.whole |= saved.path.name in result.json["mended"]
            if saved.whole:
                saved.copied = True
                assert hashlib.sha256(saved.path.read_bytes()).hexdigest() in after.values()
            elif saved.kind != "encrypted":
                assert (result.code, saved.copied) == (3, False)

    def restore(self):
        if full := [n for n, saved in self.saved.items() if saved.is_full and saved.whole]:
            saved = self.saved[self.rng.choice(full)]
            ok(
                "restore",
                saved.path if saved.kind != "checkpoint" else saved.path.name,
                "--to",
                self.folder / "out",
                *self.key,
            )
            assert state_of(self.folder / "out") == saved.tree
            git(self.folder / "out", "fsck", "--full")
            discard(self.folder / "out")

    def _note(self, kind, document, field):
        assert document["number"] > self.last_number
        self.last_number = document["number"]
        self.saved[self.last_number] = Saved(kind, Path(document[field]), state_of("."))

    def _deleting(self, delete):
        delete()
        gone = {number: saved for number, saved in self.saved.items() if not saved.path.exists()}
        self.saved = {number: saved for number, saved in self.saved.items() if number not in gone}
        for number, saved in gone.items():
            covers = (
                k
                for n, k in self.saved.items()
                if k.whole and (n > number or saved.kind == "context")
            )
            assert any(k.is_full or k.kind == saved.kind for k in covers) or not saved.whole, (
                number,
                saved.kind,
            )


STEPS = """edit edit snapshot snapshot snapshot if_changed checkpoint checkpoint jump damage
    lose_a_side_file prune thin thin sync restore commit insert draft draft delete delete"""


@pytest.mark.parametrize("seed", range(int(os.getenv("MODEL_SEEDS", "8"))))
def test_no_history_loses_the_copy_that_matters(project, tmp_path, clock, seed):
    history = History(seed, tmp_path, clock)
    with closing(history.database):
        for _ in range(60):
            history.now += timedelta(hours=7)
            clock(history.now.isoformat())
            print(step := history.rng.choice(STEPS.split()))
            getattr(history, step)()
        history.thin()
    assert history.saved
