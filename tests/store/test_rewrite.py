"""Making a moment from another."""

import itertools
import os
import shutil

import pytest

from friendpack.crypto.keys import Keys, new_identity
from friendpack.errors import DamagedError
from friendpack.project.find import find_project
from friendpack.sources.combined import Renamed
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok
from tests.support.steps import FORMATS, flip, noise, user_settings
from tests.support.trees import read_tree, write_tree

SAVES = [["checkpoint"], *(["snapshot", "kept", "--format", name] for name in FORMATS)]


def without_secret(source):
    return Renamed(source, lambda path: None if path == "secret" else path)


def restored(folder, *flags):
    ok("restore", "1", "--to", folder, *flags)
    return read_tree(folder)


@pytest.fixture
def key(home):
    secret, recipient = new_identity()
    user_settings(home, f'recipients = ["{recipient}"]')
    return write_tree(home, {"key": secret}) / "key"


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("save", SAVES, ids=lambda save: save[-1])
def test_a_moment_is_rewritten_in_its_place(project, tmp_path, request, save, encrypted):
    keys = [request.getfixturevalue("key")] if encrypted else []
    flags = ["-i", *keys] if keys else []
    write_tree(project, {"secret": "narwhal", "big": noise(600_000)})
    ok(*save)
    expected = restored(tmp_path / "before", *flags)
    del expected["secret"]
    write_tree(project, {"README.md": "today"})
    store = find_project().store
    (old,) = store.moments()
    frames = store.pool.frame_sizes().keys()
    with store.locked():
        store.rewrite(old, without_secret, keys=Keys(keys))

    (new,) = store.moments()
    facts = ("name", "number", "label", "created", "encrypted", "recipients", "level")
    assert [getattr(new, fact) for fact in facts] == [getattr(old, fact) for fact in facts]
    assert (new.files, new.check().is_whole) == (old.files - 1, True)
    assert restored(tmp_path / "after", *flags) == expected
    assert not frames or frames - store.pool.frame_sizes().keys()
    assert ok("checkpoint", "--json").json["saved"]


def test_a_damaged_moment_is_refused_and_left_as_it_is(project):
    ok("snapshot")
    store = find_project().store
    (moment,) = store.moments()
    flip(moment.path, 200)
    before = read_tree(store.folder, metadata=False)
    with store.locked(), pytest.raises(DamagedError):
        store.rewrite(moment, without_secret)
    assert read_tree(store.folder, metadata=False) == before


@not_on_windows("has no fork")
@pytest.mark.parametrize("save", SAVES[:2], ids=lambda save: save[-1])
def test_a_kill_at_any_step_leaves_the_old_moment_or_the_new(project, tmp_path, save):
    write_tree(project, {"secret": "narwhal"})
    ok(*save)
    store = find_project().store
    shutil.copytree(store.folder, tmp_path / "clean")
    seen = set()
    for step in itertools.count(1):
        shutil.rmtree(store.folder)
        shutil.copytree(tmp_path / "clean", store.folder)
        if not (child := os.fork()):
            rewrite_until(step, store)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        ok("verify", "--all")
        seen.add(fp("show", "1", "secret").out)
        if code != 137:
            break
    assert (code, seen) == (0, {"narwhal", ""})


def rewrite_until(step, store):
    calls, code = itertools.count(1), 1

    def deadly(real):
        return lambda *args, **more: os._exit(137) if next(calls) == step else real(*args, **more)

    try:
        os.replace, os.fsync = deadly(os.replace), deadly(os.fsync)
        store.rewrite(store.moments()[0], without_secret)
        code = 0
    finally:
        os._exit(code)


def test_a_snapshot_labelled_checkpoint_is_a_snapshot(project, tmp_path):
    ok("snapshot", "checkpoint")
    assert ok("sync", tmp_path / "disk").out.startswith("Copied 1 snapshot to")
