"""What thinning keeps: remnants, the order in which checkpoints go, and the clock."""

import errno
import itertools
import os
import shutil
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
from msgspec.structs import replace

from friendpack.archive.manifest import Occasion
from friendpack.crypto.keys import Keys
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.keep.checkpoint.thin import thin, thin_if_due
from friendpack.project.find import find_project
from friendpack.store.pool import Sweep
from tests.support.conversations import claude_talk
from tests.support.programs import fp, ok, run
from tests.support.steps import flip, held, noise, user_settings
from tests.support.trees import read_tree, write_tree

CONVERSATIONS = ".friendpack-agents/claude/conversations"
YEAR = timedelta(days=365)


def store():
    return find_project().store


def save(files=None, cause="manual"):
    write_tree(".", files or {})
    with mock.patch("friendpack.keep.checkpoint.take.thin_if_due"):
        return take_checkpoint(find_project(), bool, Occasion(cause=cause)).checkpoint


def save_some(count=3):
    for number in range(count):
        save({"README.md": f"edit {number}"})


def thin_after(age=YEAR):
    thin(find_project(), datetime.now(UTC) + age)


def left():
    """The numbers of the whole checkpoints, and those of the remnants."""
    found = ok("list", "--checkpoints", "--json").json["checkpoints"]
    whole = [card["number"] for card in found if card["scope"] == "project"]
    return whole, [card["number"] for card in found if card["scope"] == "remnant"]


class Closed:
    """Settings that encrypt, or not, and the flags that open what they save."""

    def __init__(self, home, folder, encrypts):
        self.home, self.lines, self.flags = home, "", []
        if encrypts:
            recipient = ok("keygen", "-o", folder / "key", "--json").json["recipient"]
            self.lines, self.flags = f'recipients = ["{recipient}"]\n', ["-i", folder / "key"]
        self.add("")

    def add(self, line):
        user_settings(self.home, self.lines + line)


@pytest.fixture(params=["plain", "encrypted"])
def closed(request, project, home, tmp_path):
    return Closed(home, tmp_path, request.param == "encrypted")


def test_a_deleted_file_stays_in_a_remnant_that_every_command_reaches(project, closed):
    save({"big": noise(1_200_000)})
    save({"notes/draft.txt": "first"})
    save({"notes/draft.txt": "the walrus"})
    shutil.rmtree("notes")
    save_some()
    thin_after()
    key = closed.flags

    assert left() == ([6, 5, 4], [3])
    assert "[remnant]" in ok("list").out
    assert ok("show", "@3", "notes/draft.txt", *key).out == "the walrus"
    assert fp("show", "@3", "big", *key).code
    assert "draft.txt" in ok("search", "walrus", "--all-files", *key).out
    changes = ok("list", "notes/draft.txt", "--json", *key).json["checkpoints"]
    assert [(c["number"], c["change"]) for c in changes] == [(4, "removed"), (3, "added")]
    assert fp("show", "@-3", *key).code
    assert "missing" not in fp("doctor", *key).out
    ok("verify", "--all", *key)
    ok("verify", "@3", *key)

    before = read_tree(write_tree(project, {"new.txt": "new"}), metadata=False)
    assert "is a remnant" in ok("restore", "@3", "--yes", *key).err
    assert Path("notes/draft.txt").read_text("utf-8") == "the walrus"
    assert before.items() <= read_tree(project, metadata=False).items()
    ok("undo", "--yes", *key)
    assert read_tree(project, metadata=False) == before


def test_a_plain_remnant_holds_only_what_no_later_checkpoint_has(project):
    save({"gone": "1", "back": "1"})
    os.unlink("gone")
    os.unlink("back")
    save()
    save({"back": "2"})
    save_some()
    thin_after()
    assert (left(), held("@1")) == (([6, 5, 4], [1]), {"gone"})


def test_latest_is_never_a_remnant(project):
    save({"gone": "1"})
    os.unlink("gone")
    save_some()
    thin_after()
    ok("snapshot", "kept", "--from", "@1")
    ok("prune", "@2", "@3", "@4", "--yes")
    assert "only remnants" in fp("restore", "--yes").err


@pytest.mark.parametrize("fate", ["deleted", "rewritten"])
def test_a_conversation_outlasts_the_budget_and_pins_nothing_else(project, closed, fate):
    talk = claude_talk(project, "about zebras", "and okapis")
    save({"big": noise(1_500_000)})
    if fate == "deleted":
        talk.unlink()
    else:
        claude_talk(project, "a summary")
    os.unlink("big")
    save_some(4)
    thin_after()
    assert ok("show", "@1", "big", *closed.flags).raw == noise(1_500_000)
    closed.add("checkpoint_budget_mb = 1")
    thin_after()

    assert left() == ([5, 4, 3], [1])
    assert store().pool.size() < 200_000
    inner = f"{CONVERSATIONS}/{talk.name}"
    assert "and okapis" in ok("show", "@1", inner, *closed.flags).out
    if fate == "deleted":
        assert "and okapis" in ok("transcript", talk.stem, *closed.flags).out
        ok("restore", "@1", "--yes", *closed.flags)
        assert "and okapis" in talk.read_text("utf-8")


@pytest.mark.parametrize("has_key", [True, False])
def test_an_earlier_releases_encrypted_pin_goes_only_with_a_key(project, home, tmp_path, has_key):
    closed = Closed(home, tmp_path, encrypts=True)
    talk = claude_talk(project, "about zebras")
    save()
    talk.unlink()
    save_some(4)
    store().pool.update_cards(replace(card, remains=None) for card in store().checkpoints())
    if has_key:
        closed.add(f"identity = '{closed.flags[1]}'")
    thin_after()
    assert left() == (([5, 4, 3], [1]) if has_key else ([5, 4, 3, 1], []))
    assert "about zebras" in ok("transcript", talk.stem, *closed.flags).out


def test_pruning_the_last_holder_leaves_a_conversation_to_the_one_before(project, closed):
    talk = claude_talk(project, "about zebras")
    save_some(2)
    talk.unlink()
    save_some()
    ok("prune", "@2", "--yes")
    thin_after()
    assert "about zebras" in ok("transcript", talk.stem, *closed.flags).out


def test_the_oldest_remnant_goes_first(project, closed):
    for number in range(3):
        save({f"big{number}": noise(1_200_000, number)})
        os.unlink(f"big{number}")
    save_some()
    thin_after()
    assert left() == ([6, 5, 4], [3, 2, 1])
    closed.add("checkpoint_budget_mb = 3")
    thin_after()
    assert left() == ([6, 5, 4], [3, 2])


def test_a_checkpoint_stays_if_its_remnant_cannot_be_made(project, closed):
    save({"big": noise(1_200_000)})
    os.unlink("big")
    save_some()
    flip(max(store().pool.frames.iterdir(), key=lambda path: path.stat().st_size), 300)
    thin_after()
    assert left() == ([4, 3, 2, 1], [])


def test_those_within_a_turn_go_first(project, home):
    for number, cause in enumerate(["prompt", "tool", "done", "stop", *["prompt"] * 3]):
        save({"big": noise(1_100_000, number)}, cause)
    thin_after(timedelta(hours=20))
    assert left()[0] == [7, 6, 5, 4, 3, 2, 1]
    user_settings(home, "checkpoint_budget_mb = 7")
    thin_after(timedelta())
    assert left()[0] == [7, 6, 5, 4, 1]


def test_those_within_a_turn_age_first(project, clock):
    for minute, cause in enumerate(["prompt", "tool", "done", "stop", *["prompt"] * 3]):
        clock(f"2026-05-01T09:0{minute}")
        save({"README.md": str(minute)}, cause)
    thin(find_project(), datetime(2026, 5, 2, 15).astimezone())
    assert left()[0] == [7, 6, 5, 4, 1]


def test_one_reading_of_a_clock_that_ran_ahead_ages_nothing(project, monkeypatch):
    save_some(5)
    today = time.time()
    for ahead in (0, YEAR.total_seconds(), 60, 7200, YEAR.total_seconds()):
        monkeypatch.setattr(time, "time", lambda ahead=ahead: today + ahead)
        thin_if_due(find_project())
        assert left()[0] == [5, 4, 3, 2, 1]
    monkeypatch.setattr(time, "time", lambda: today + YEAR.total_seconds() + 7200)
    thin_if_due(find_project())
    assert left()[0] == [5, 4, 3]


def test_one_that_is_stamped_in_the_future_thins_out_with_its_neighbours(project, clock):
    for number, year in enumerate([2026, 2090, 2026, 2026, 2026]):
        clock(f"{year}-05-01T09:0{number}")
        save({"README.md": str(number)})
    thin(find_project(), datetime(2026, 6, 1, tzinfo=UTC))
    assert left()[0] == [5, 4, 3]


def test_a_frame_that_a_save_names_during_a_sweep_stays(project):
    first = save({"big": noise(1_200_000)})
    store().pool.delete_lists([first])
    sweep = Sweep(store().pool)
    unnamed = set(sweep.unnamed)
    save({"README.md": "edited"})
    sweep.delete(unnamed)
    assert unnamed - store().pool.frame_names()
    assert ok("show", "latest", "big").raw == noise(1_200_000)


def test_a_remnant_is_written_while_a_save_holds_the_lock(project):
    save({"gone": "1"})
    os.unlink("gone")
    save_some()
    thinning = threading.Thread(target=thin_after)
    with store().locked():
        thinning.start()
        while thinning.is_alive() and not list(store().pool.folder.glob(".friendpack-tmp-*/*")):
            time.sleep(0.01)
        assert store().checkpoints()[-1].number == 1
    thinning.join()
    assert left() == ([4, 3, 2], [1])


@contextmanager
def disk_that_stops(after):
    """Every rename and deletion fails from then on, so the store stays as a crash leaves it."""
    calls = itertools.count()

    def stopping(real):
        def call(*arguments, **keywords):
            if next(calls) >= after:
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return real(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(OSError):
        for name in ("replace", "unlink"):
            patch.setattr(os, name, stopping(getattr(os, name)))
        yield


def test_no_crash_while_thinning_loses_a_conversation(project, closed, tmp_path):
    talk = claude_talk(project, "about zebras")
    save({"big": noise(1_100_000)})
    talk.unlink()
    save({"big": "small"})
    save_some(2)
    closed.add("checkpoint_budget_mb = 1")
    keys, folder = Keys(closed.flags[1:]), store().folder
    shutil.copytree(folder, tmp_path / "clean")
    scopes = set()
    for after in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "clean", folder)
        with disk_that_stops(after):
            thin_after()
            break
        moments = store().checkpoints_and_remnants()
        assert [moment.number for moment in moments if moment.check().is_whole] == [4, 3, 2, 1]
        assert b"zebras" in moments[-1].open(keys).read(f"{CONVERSATIONS}/{talk.name}")
        scopes.add(moments[-1].scope)
        thin_after()
        assert store().pool.size() < 200_000
    assert scopes == {"project", "remnant"}


@pytest.mark.parametrize("what", ["@2", "--everything"])
def test_prune_works_on_a_full_disk(project, monkeypatch, what):
    save_some(2)
    pool, real_open = store().pool, os.open

    def open_unless_new(path, flags, *arguments, **keywords):
        if flags & os.O_CREAT and not os.path.exists(path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real_open(path, flags, *arguments, **keywords)

    frames = pool.frame_names()
    monkeypatch.setattr(os, "open", open_unless_new)
    ok("prune", what, "--yes")
    assert len(pool.list_names()) == (1 if what == "@2" else 0)
    assert pool.frame_names() < frames


def test_prune_names_a_history_that_exists_nowhere_else(project):
    git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    run(*git, "init", "-q")
    for words in ("one", "two"):
        run(*git, "commit", "-q", "--allow-empty", "-m", words)
        save()
    assert ok("prune", "@1", "-n", "--json").json["only_here"] == []
    os.rename(".git", "../elsewhere")
    save()
    assert ok("prune", "@1", "@2", "-n", "--json").json["only_here"] == [{"path": ".git/"}]
