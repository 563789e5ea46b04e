"""A restore gives back exactly what was asked for, and undo takes exactly that back."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.platforms import byte_names, needs_byte_names, not_on_windows, not_under_wine
from tests.support.programs import at_terminal, fp, ok, run, unprivileged
from tests.support.steps import FORMATS, listed, noise, set_mtime, snapshot
from tests.support.trees import CONTEXT, LOG, MEMORY, Link, read_tree, write_tree

NAMES = ["a", "b", "A", "[id]", "INST]", "new\nline", "メモ", "か\u3099", "-x", "長" * 50]
NAMES += byte_names(b"\x95\x5c.txt", b"\xff" * 120)
TIMES = st.sampled_from([0, -1_500_000_000, 4_481_000_000_123_456_789, 1_779_000_000_000_000_001])
LEAVES = st.tuples(
    st.binary(max_size=600) | st.builds(Link, st.sampled_from([*NAMES, "/etc", "..", "."])),
    st.sampled_from([0o644, 0o444, 0o755, 0o600]),
    TIMES,
)


def folders(children):
    contents = st.dictionaries(st.sampled_from(NAMES), children, max_size=4)
    return st.tuples(contents, st.sampled_from([0o755, 0o700, 0o555]), TIMES)


TREES = folders(st.recursive(LEAVES, folders, max_leaves=8)).map(lambda tree: tree[0])


def plant(folder, tree):
    for name, (content, mode, mtime) in tree.items():
        path = folder / name
        write_tree(folder, {name: None if isinstance(content, dict) else content})
        if isinstance(content, dict):
            plant(path, content)
        if not isinstance(content, Link):
            path.chmod(mode)
        set_mtime(path, mtime)


def clear(folder):
    for inner, _, _ in os.walk(folder):
        os.chmod(inner, 0o700)
    shutil.rmtree(folder)
    folder.mkdir()


@not_on_windows("has neither these names nor these modes")
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(first=TREES, second=TREES)
def test_any_tree_round_trips_and_undo_is_the_identity(tmp_path, format, first, second):
    base = Path(tempfile.mkdtemp(dir=tmp_path))
    root = write_tree(base / "root", {})
    plant(root, first)
    saved = read_tree(root)
    archive = ok("-C", root, "snapshot", "--format", format, "--json").json["archive"]
    ok("restore", archive, "--to", base / "copy")
    assert read_tree(base / "copy") == saved
    clear(root)
    plant(root, second)
    edited = read_tree(root)
    if ok("-C", root, "restore", "--yes", "--json").json["changes"]:
        assert read_tree(root) == saved
        ok("-C", root, "undo", "--yes")
        assert read_tree(root) == edited
        ok("-C", root, "undo", "--yes")
        assert read_tree(root) == saved


def test_undo_says_so_before_it_empties_the_folder(project):
    snapshot()
    (project / "README.md").unlink()
    ok("restore", "--yes")
    assert "empties" not in ok("undo", "--dry-run").out
    os.chdir(project.parent)
    shutil.rmtree(project)
    ok("-C", project, "restore", "--yes")
    assert "empties" in ok("-C", project, "undo", "--dry-run").out


@pytest.fixture
def edited(project):
    snapshot("base")
    (project / "src/main.py").unlink()
    changes = {"README.md": "edited", "new/file": "new", MEMORY: "lost", ".friend/new.md": "new"}
    return write_tree(project, changes)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"README.md", "src/main.py", "new", "new/file", MEMORY, ".friend/new.md"}),
        (["--keep-new"], {"README.md", "src/main.py", MEMORY}),
        (["--missing"], {"src/main.py"}),
        (["--context-only"], {MEMORY, ".friend/new.md"}),
        (["--no-context"], {"README.md", "src/main.py", "new", "new/file"}),
        (["--only", "src", "--only", MEMORY], {"src/main.py", MEMORY}),
        (["--only", "new/file"], {"new/file"}),
    ],
)
def test_each_flag_changes_just_its_part_and_as_the_dry_run_said(edited, flags, expected):
    before = read_tree(edited, metadata=False)
    planned = ok("restore", "--dry-run", "--json", *flags).json["changes"]
    assert (read_tree(edited, metadata=False), len(listed())) == (before, 1)
    assert ok("restore", "--yes", "--json", *flags).json["changes"] == planned
    after = read_tree(edited, metadata=False)
    assert {p for p in before | after if before.get(p, 0) != after.get(p, 0)} == expected
    assert {change["path"] for change in planned} == expected


def test_it_shows_the_plan_and_asks_only_at_a_terminal(edited):
    before = read_tree(edited)
    result = fp("restore")
    assert (result.code, "--yes" in result.err) == (1, True)
    assert "This removes context: 1 file" in result.out
    assert at_terminal("restore", answers=[("[y/N]", "")]).code == 1
    assert read_tree(edited) == before
    assert at_terminal("restore", answers=[("[y/N]", "y")]).code == 0
    assert (edited / MEMORY).read_text("utf-8") == CONTEXT[MEMORY]


def test_it_works_from_a_subfolder_once_the_context_is_deleted(project, monkeypatch):
    saved, inode = read_tree(project), (project / "README.md").stat().st_ino
    snapshot()
    shutil.rmtree(".friend")
    monkeypatch.chdir("src")
    ok("restore", "--yes")
    assert (read_tree(project), (project / "README.md").stat().st_ino) == (saved, inode)


def test_latest_covers_what_is_asked_for_and_is_never_a_safety_snapshot(project):
    snapshot()
    write_tree(project, {MEMORY: "second"})
    snapshot("--context-only")
    write_tree(project, {MEMORY: "third", "README.md": "edited"})
    for flags, memory in ([["--only", MEMORY], "second"], [[], CONTEXT[MEMORY]]):
        ok("restore", "--yes", *flags)
        assert (project / MEMORY).read_text("utf-8") == memory
    write_tree(project, {"new": ""})
    ok("restore", "@2", "--yes")
    assert ((project / MEMORY).read_text("utf-8"), (project / "new").exists()) == ("second", True)


def test_a_name_stored_decomposed_matches_one_typed_composed(project):
    write_tree(project, {"か\u3099.txt": "old"})
    snapshot()
    write_tree(project, {"か\u3099.txt": "new"})
    ok("restore", "--only", "が.txt", "--yes")
    assert (project / "か\u3099.txt").read_text("utf-8") == "old"


@needs_byte_names
def test_odd_names_are_shown_literally_and_stay_valid_json(project):
    snapshot()
    names = [os.fsdecode(b"\x95\x5c.txt"), "[id]\n\x1b[31m:smile:"]
    write_tree(project, dict.fromkeys(names, ""))
    assert {one["path"] for one in ok("diff", "--json").json["changes"]} == set(names)
    output = ok("restore", "--dry-run").out
    assert "\\x95\\.txt" in output
    assert "[id]\\n\\x1b[31m:smile:" in output


@not_on_windows("cannot hold the two names")
def test_names_that_the_disk_would_merge_are_refused_before_anything_is_written(
    project, tmp_path, monkeypatch
):
    write_tree(project, {"test": "a", "TEST": "b"})
    snapshot()

    def folding(path):
        folder, name = os.path.split(path)
        return os.path.isdir(folder) and name.lower() in map(str.lower, os.listdir(folder))

    monkeypatch.setattr(os.path, "lexists", folding)
    result = fp("restore", "--to", tmp_path / "out")
    assert (result.code, "TEST and test" in result.err) == (2, True)
    assert sorted(os.listdir(tmp_path)) == ["app", "home", "store"]


@not_on_windows("does not say how many blocks a file takes")
@pytest.mark.parametrize("format", FORMATS)
def test_a_hole_comes_back_as_a_hole(project, tmp_path, format):
    with open("sparse", "wb") as file:
        file.write(b"start")
        file.seek(40 << 20)
        file.write(b"middle")
        file.truncate(64 << 20)
    ok("restore", snapshot("--format", format), "--to", tmp_path / "out")
    assert read_tree(tmp_path / "out") == read_tree(project)
    assert (tmp_path / "out/sparse").stat().st_blocks * 512 < 1 << 20


@not_under_wine("cannot make links")
def test_hard_links_come_back_and_nothing_is_written_through_a_link(project, tmp_path):
    write_tree(project, {"one": "shared"})
    os.link("one", "two")
    snapshot()
    ok("restore", "--only", "two", "--to", tmp_path / "out")
    assert (tmp_path / "out/two").read_text("utf-8") == "shared"
    outside = write_tree(tmp_path / "outside", {"file": "keep", "folder/main.py": "keep"})
    before = read_tree(outside)
    write_tree(project, {"one": "edited"})
    shutil.rmtree("src")
    os.symlink(outside / "folder", "src")
    os.unlink("README.md")
    os.link(outside / "file", "README.md")
    ok("restore", "--yes")
    assert read_tree(outside) == before
    assert (os.path.samefile("one", "two"), Path("two").read_text("utf-8")) == (True, "shared")
    ok("undo", "--yes")
    assert (read_tree(outside), os.readlink("src")) == (before, str(outside / "folder"))


@not_on_windows("has no mode that keeps a file from its owner")
def test_read_only_files_and_folders_restore_twice(project, tmp_path):
    write_tree(project, {"ro/file": "old"})
    os.chmod("ro/file", 0o444)
    os.chmod("ro", 0o555)
    saved = read_tree(project)
    snapshot()
    for _ in range(2):
        os.chmod("ro", 0o755)
        os.unlink("ro/file")
        write_tree(project, {"ro/file": "new", "ro/extra": ""})
        os.chmod("ro", 0o555)
        assert unprivileged("restore", "--yes").code == 0
        assert read_tree(project) == saved
    assert unprivileged("restore", "--to", tmp_path / "out").code == 0
    assert read_tree(tmp_path / "out") == saved


def test_a_file_that_cannot_be_saved_first_is_not_replaced(edited):
    os.chmod("README.md", 0)
    result = unprivileged("restore", "--yes")
    os.chmod("README.md", 0o644)
    assert (result.code, "README.md" in result.out) == (3, True)
    assert [Path(p).read_text("utf-8") for p in ("README.md", MEMORY)] == [
        "edited",
        CONTEXT[MEMORY],
    ]


def test_a_file_written_after_the_safety_snapshot_stops_the_restore(edited, monkeypatch):
    real = os.replace

    def replace(source, target):
        if Path(target).match(MEMORY):
            (edited / "README.md").write_text("typed just now")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    result = fp("restore", "--yes")
    assert (result.code, "README.md changed" in result.err) == (2, True)
    assert (edited / "README.md").read_text("utf-8") == "typed just now"


def test_what_either_side_excludes_is_untouched(project):
    write_tree(project, {"data/a": "old", "cache/a": "old"})
    snapshot("--exclude", "cache/")
    new = {"data/a": "new", "data/b": "new", "cache/a": "new", "web/node_modules/a": "new"}
    write_tree(project, {**new, ".friendpackignore": "data/\n", "web/app.js": ""})
    ok("restore", "--yes")
    assert [Path(path).read_text("utf-8") for path in new] == ["new"] * 4
    assert not Path("web/app.js").exists()


def commit(message):
    run("git", "commit", "--allow-empty", "-qam", message)


def test_commits_survive_and_a_missing_repository_comes_back(project):
    def log():
        return run("git", "log", "--format=%s").decode().split()

    run("git", "init", "-q")
    commit("first")
    snapshot()
    commit("second")
    write_tree(project, {"README.md": "edited"})
    ok("restore", "--yes")
    assert log() == ["second", "first"]
    ok("restore", "--yes", "--with-git")
    assert log() == ["first"]
    shutil.rmtree(".git")
    ok("restore", "--yes")
    commit("third")
    ok("undo", "--yes")
    assert log() == ["third", "first"]
    run("git", "fsck")


def test_a_nested_project_is_rewound_only_when_asked(project):
    write_tree(project, {f"{name}/{MEMORY}": "old" for name in ("kept", "gone")})
    snapshot()
    shutil.rmtree("gone")
    write_tree(project, {f"kept/{MEMORY}": "new", f"young/{MEMORY}": "new"})
    assert "--with-nested" in ok("restore", "--yes").out
    memories = [Path(name, MEMORY).read_text("utf-8") for name in ("gone", "kept", "young")]
    assert memories == ["old", "new", "new"]
    ok("restore", "--yes", "--with-nested")
    assert Path("kept", MEMORY).read_text("utf-8") == "old"


def test_a_restore_never_lowers_the_level_by_accident(project, tmp_path):
    def level(folder="."):
        return ok("-C", folder, "status", "--json").json["level"]

    write_tree(project, {"friendpack.toml": 'level = "public"'})
    snapshot()
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    ok("restore", "--yes")
    assert level() == "confidential"
    os.unlink("friendpack.toml")
    ok("restore", "--yes")
    ok("restore", "--context-only", "--to", tmp_path / "out")
    assert level() == level(tmp_path / "out") == "confidential"
    ok("restore", "--yes", "--only", "friendpack.toml")
    assert level() == "public"


@not_under_wine("cannot make links")
@pytest.mark.parametrize("loss", ["edit", "folder"])
def test_a_linked_context_is_saved_and_restored_through_the_link(project, tmp_path, loss):
    real = Path(shutil.move(".friend", tmp_path / "real"))
    os.symlink(real, ".friend")
    saved = read_tree(real)
    snapshot()
    shutil.rmtree(real) if loss == "folder" else write_tree(project, {MEMORY: "lost"})
    ok("restore", "--yes")
    assert (os.readlink(".friend"), read_tree(real)) == (str(real), saved)
    ok("undo", "--yes")
    assert os.path.islink(".friend")
    assert not real.exists() if loss == "folder" else Path(MEMORY).read_text("utf-8") == "lost"


@not_under_wine("cannot make links")
def test_another_projects_archive_is_not_restored_through_the_link(project, tmp_path):
    other = write_tree(tmp_path / "other", {MEMORY: "theirs"})
    archive = ok("-C", other, "snapshot", "--json").json["archive"]
    os.symlink(shutil.move(".friend", tmp_path / "real"), ".friend")
    result = fp("restore", archive, "--yes", "--context-only")
    assert (result.code, Path(MEMORY).read_text("utf-8")) == (3, CONTEXT[MEMORY])


def test_to_takes_only_a_new_or_empty_folder(project, tmp_path):
    write_tree(project, {LOG: noise(100)})
    snapshot()
    full, empty = write_tree(tmp_path / "full", {".keep": ""}), write_tree(tmp_path / "empty", {})
    assert (fp("restore", "--to", full, "--yes").code, os.listdir(full)) == (2, [".keep"])
    ok("restore", "--to", empty)
    assert read_tree(empty) == read_tree(project)


def test_undo_leaves_alone_what_the_restore_did_not_touch(edited):
    assert fp("undo", "--yes").code == 1
    ok("restore", "--yes")
    write_tree(edited, {"later": "kept", "src/later": "kept", "README.md": "after the restore"})
    ok("undo", "--yes")
    assert [Path(p).read_text("utf-8") for p in ("later", "src/later", "README.md")] == [
        *["kept"] * 2,
        "edited",
    ]
    ok("undo", "--yes")
    assert Path("README.md").read_text("utf-8") == "after the restore"


def test_a_snapshot_of_the_context_alone_is_pointed_to_and_says_what_it_lacks(project):
    snapshot()
    snapshot("--context-only")
    write_tree(project, {"README.md": "edited"})
    for command in ("restore", "diff"):
        result = fp(command, "@2", "--only", "README.md")
        assert (result.code, "holds only the context" in result.err) == (1, True)
    assert "`friendpack restore 2`" in ok("restore", "--yes").err


def test_broken_settings_do_not_block_their_own_repair(project):
    write_tree(project, {"friendpack.toml": 'level = "public"'})
    snapshot()
    write_tree(project, {"friendpack.toml": 'level = "pub'})
    ok("restore", "--only", "friendpack.toml", "--yes")
    assert ok("status", "--json").json["level"] == "public"


def test_many_files_are_flushed_together_and_come_back(project, tmp_path):
    write_tree(project, {f"many/{n}": noise(300_000, n % 2) for n in range(150)})
    snapshot()
    ok("restore", "--to", tmp_path / "out")
    assert read_tree(tmp_path / "out") == read_tree(project)


@needs_byte_names
def test_a_zip_with_a_shift_jis_name_opens_again(project, tmp_path):
    (name,) = byte_names("テスト.txt".encode("cp932"))
    write_tree(project, {name: "sjis", "テスト.txt": "utf-8"})
    archive = snapshot("--format", "zip")
    ok("verify")
    ok("restore", "--to", tmp_path / "out")
    assert read_tree(tmp_path / "out", metadata=False) == read_tree(project, metadata=False)
    with zipfile.ZipFile(archive, metadata_encoding="cp932") as opened:
        assert opened.namelist().count("app/テスト.txt") == 2
