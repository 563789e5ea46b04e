"""Random histories of edits, saves, damage, clock jumps, pruning and syncing, beside a model."""

import hashlib
import os
import random
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest

from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from tests.support.programs import fp, ok
from tests.support.steps import flip, user_settings
from tests.support.trees import LOG, SUMMARY, read_tree, write_tree

KINDS = {
    "full": [],
    "zip": ["--format", "zip"],
    "context": ["--context-only"],
    "excluding": ["--exclude", "src"],
    "encrypted": ["--encrypt-to"],
}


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
            assert self.saved[done["number"]].tree == read_tree(".", metadata=False)

    def checkpoint(self):
        user_settings(Path.home(), self.rng.choice(["", f'recipients = ["{self.recipient}"]']))
        with mock.patch("friendpack.keep.checkpoint.take.thin_if_due"):
            if (done := ok("checkpoint", "--json").json)["saved"]:
                self._note("checkpoint", done, "frames")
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
        with find_project().store.locked():
            self._deleting(lambda: thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC)))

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
        for name in result.json["copied"]:
            if "-checkpoint" in name:
                self._assert_is_a_checkpoint(next(self.folder.glob(f"copies/*/{name}")))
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
            assert read_tree(self.folder / "out", metadata=False) == saved.tree
            shutil.rmtree(self.folder / "out")

    def _assert_is_a_checkpoint(self, copy):
        number = ok("show", copy, "--json", *self.key).json["number"]
        ok("restore", copy, "--to", self.folder / "out", *self.key)
        assert read_tree(self.folder / "out", metadata=False) == self.saved[number].tree
        shutil.rmtree(self.folder / "out")

    def _note(self, kind, document, field):
        assert document["number"] > self.last_number
        self.last_number = document["number"]
        self.saved[self.last_number] = Saved(
            kind, Path(document[field]), read_tree(".", metadata=False)
        )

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
    lose_a_side_file prune thin sync restore"""


@pytest.mark.parametrize("seed", range(int(os.getenv("MODEL_SEEDS", "8"))))
def test_no_history_loses_the_copy_that_matters(project, tmp_path, clock, seed):
    history = History(seed, tmp_path, clock)
    for _ in range(60):
        history.now += timedelta(hours=7)
        clock(history.now.isoformat())
        print(step := history.rng.choice(STEPS.split()))
        getattr(history, step)()
    assert history.saved
