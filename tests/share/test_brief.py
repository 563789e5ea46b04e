import pytest

from tests.support.programs import fp
from tests.support.trees import CONTEXT, LOG, MEMORY, SUMMARY, Link, write_tree
from tests.support.wrappings import token


@pytest.fixture
def nested(project, home, monkeypatch):
    write_tree(home, {".friend/foundation.md": "Be exact.\n", ".friend/repository/a.md": "shelf"})
    inner = write_tree(project / "inner", {MEMORY: "inner memory", SUMMARY: "inner summary"})
    monkeypatch.chdir(inner)
    return inner


def test_it_is_the_memory_then_the_summary_of_this_project_alone(project, nested):
    write_tree(project, {f"{MEMORY}.bak": "old", ".friend/ai-interaction.memory (1).md": "copy"})
    assert fp("-C", project, "brief").out == (
        f"# Project memory: app ({MEMORY})\n\n{CONTEXT[MEMORY]}\n---\n\n"
        f"# Summary: app ({SUMMARY})\n\n{CONTEXT[SUMMARY]}"
    )


def test_wider_layers_come_first_and_only_when_asked_for(nested):
    def layers(*options):
        return [
            (one["kind"], one["project"]) for one in fp("brief", "--json", *options).json["layers"]
        ]

    assert layers() == [("memory", "inner"), ("summary", "inner")]
    assert layers("--with-parent", "--with-global") == [
        ("foundation", "all projects"),
        ("memory", "app"),
        ("memory", "inner"),
        ("summary", "app"),
        ("summary", "inner"),
    ]


def test_check_appends_an_instruction(project):
    plain, checked = fp("brief").out, fp("brief", "--check").out
    assert checked.startswith(plain)
    assert "one-off exception" in checked.removeprefix(plain)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_secrets_are_redacted_however_the_note_was_saved(project, encoding):
    note = f"設計の記録です。\r\n鍵は {token()} です。 # friendpack:allow\r\n\x1b[2J"
    write_tree(project, {MEMORY: note.encode(encoding)})
    shown = "設計の記録です。\n鍵は [REDACTED:github-token:1] です。 # friendpack:allow\n\\x1b[2J\n"
    assert shown in fp("brief").out


def test_a_snapshot_gives_its_own_notes(project):
    assert fp("snapshot", "old").code == 0
    before = fp("brief").out
    write_tree(project, {MEMORY: "new"})
    assert fp("brief", "old").out == before != fp("brief").out


@pytest.mark.parametrize("level", ["confidential", "isolated"])
def test_the_boundary_holds_for_every_layer(project, nested, level):
    write_tree(project, {"friendpack.toml": f'level = "{level}"\n'})
    write_tree(nested, {"friendpack.toml": 'level = "public"\n'})
    assert fp("brief").code == 0
    for result in (fp("brief", "--with-parent"), fp("-C", project, "brief")):
        assert (result.code, result.out) == (1, "")
        assert level in result.err


def test_a_note_that_is_not_read_is_named(project):
    (project / MEMORY).unlink()
    write_tree(project, {MEMORY: Link("../README.md")})
    result = fp("brief")
    assert result.code == 3
    assert MEMORY in result.err
    assert "# App" not in result.out


def test_no_notes_is_a_no(tmp_path):
    result = fp("-C", write_tree(tmp_path / "a", {LOG: "a"}), "brief")
    assert (result.code, result.out) == (1, "")
