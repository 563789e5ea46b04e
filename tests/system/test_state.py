"""What friendpack keeps for the user outside any store."""

import errno
import os

from friendpack.system.state import read_state, state_path, write_state


def kept_names():
    return os.listdir(os.path.dirname(state_path("key")))


def test_state_is_replaced_and_removed():
    write_state("key", b"old")
    write_state("key", b"new")
    assert (read_state("key"), kept_names()) == (b"new", ["key"])
    write_state("key", None)
    assert (read_state("key"), kept_names()) == (b"", [])


def test_a_failed_write_leaves_the_old_state_and_nothing_else(monkeypatch):
    def refuse(source, target):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_state("key", b"old")
    monkeypatch.setattr(os, "replace", refuse)
    write_state("key", b"new")
    assert (read_state("key"), kept_names()) == (b"old", ["key"])
