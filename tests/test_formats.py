"""What a released friendpack stored still opens. The files under formats/ never change."""

import shutil
from pathlib import Path

import pytest

from tests.support.programs import ok
from tests.support.steps import listed, store
from tests.support.trees import CONTEXT, Link, read_tree, write_tree

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())
TREE = {**CONTEXT, "README.md": "# App\n", "メモ/空": None, "link": Link("README.md")}
PASSPHRASE = "format one"  # friendpack:allow


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_store_its_settings_and_a_pack_still_open(version, tmp_path, monkeypatch):
    expected = read_tree(write_tree(tmp_path / "expected", TREE), metadata=False)
    key = ["--passphrase-file", write_tree(tmp_path, {"pass": PASSPHRASE}) / "pass"]
    monkeypatch.chdir(write_tree(tmp_path / "app", {}))
    shutil.copytree(version / "store", store())
    shutil.copy(version / "settings.toml", "friendpack.toml")

    snapshots = [one for one in listed() if not one["safety"]]
    assert [one["label"] for one in snapshots] == ["age", "zip", "tar", "tar.gz", "tar.zst"]
    for one in snapshots:
        ok("restore", one["label"], "--to", tmp_path / one["label"], *key)
        assert read_tree(tmp_path / one["label"], metadata=False) == expected
    ok("undo", "--yes", *key)
    assert Path("README.md").read_text() == "edited\n"

    assert ok("status", "--json").json["level"] == "public"
    journal = ok("journal", "--json").json
    assert ([one["event"] for one in journal["decisions"]], journal["damaged"]) == (
        ["exception", "blocked"],
        0,
    )
    assert ok("show", version / "pack.zip", "README.md").out == "edited\n"
