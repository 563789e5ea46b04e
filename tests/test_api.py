"""The Python API."""

import pytest

import friendpack
from tests.support.trees import CONTEXT, MEMORY, write_tree


def test_the_public_names():
    names = ["FriendpackError", "audit", "find_project", "restore", "snapshot"]
    assert friendpack.__all__ == names


def test_snapshot_restore_and_audit(project, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    found = friendpack.find_project(project / "src")
    saved = friendpack.snapshot(found, "m6", format="zip")
    assert (found.root, saved.files, saved.archive.suffix) == (project, 6, ".zip")
    write_tree(project, {MEMORY: "lost", "README.md": "edited"})
    assert friendpack.restore(project, dry_run=True).changed == [MEMORY, "README.md"]
    restored = friendpack.restore(project, "m6", only=[MEMORY])
    assert ((project / MEMORY).read_text("utf-8"), restored.safety.exists()) == (
        CONTEXT[MEMORY],
        True,
    )
    friendpack.restore(project, saved.archive, to="copy")
    assert (tmp_path / "copy/README.md").read_text("utf-8") == "# App\n"
    assert [friendpack.audit(project, one).verdict for one in ("sync", "share", "publish")] == [
        "allow",
        "warn",
        "block",
    ]
    with pytest.raises(friendpack.FriendpackError, match="no snapshot") as raised:
        friendpack.restore(project, "m7")
    assert ("m6" in raised.value.hint, capsys.readouterr()) == (True, ("", ""))
