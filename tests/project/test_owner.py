"""Every command gives the same answer to which project owns a path."""

import pytest

from tests.support.programs import fp, ok
from tests.support.steps import listed
from tests.support.trees import write_tree


@pytest.fixture
def client(project):
    """An isolated nested project that only the store still knows."""
    write_tree(project, {"client/plan.txt": "plan", "client/friendpack.toml": 'level="isolated"'})
    ok("-C", "client", "snapshot")
    (project / "client/friendpack.toml").unlink()
    return project / "client"


def test_a_nested_project_that_only_the_store_knows_keeps_its_boundary(client, tmp_path):
    assert fp("pack", "--yes", "-o", tmp_path / "out.zip").code == 1
    assert fp("audit", "--json").json["verdict"] == "block"
    assert ok("status", "--json").json["nested"] == [{"path": "client", "level": "isolated"}]
    ok("snapshot")
    assert listed()[0]["level"] == "isolated"
    (client / "plan.txt").write_text("newer")
    ok("restore", "--yes")
    assert (client / "plan.txt").read_text("utf-8") == "newer"


def test_an_audit_elsewhere_does_not_read_the_settings_here(project, tmp_path):
    other = write_tree(tmp_path / "other", {"a.txt": "a"})
    (project / "friendpack.toml").write_text("level = ")
    assert ok("audit", other, "--json").json["verdict"] == "allow"
    assert ok("audit", other / "a.txt", "--json").json["verdict"] == "allow"
