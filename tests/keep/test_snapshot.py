"""What a snapshot holds, where it goes, and that ordinary tools read it."""

import os
import re
import shutil
import socket
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest

from friendpack.archive.frames import read_index
from tests.support.platforms import WINDOWS, not_on_windows, not_under_wine
from tests.support.programs import FRIENDPACK, fp, ok, run, unprivileged
from tests.support.steps import (
    FORMATS,
    TOKEN,
    flip,
    held,
    listed,
    noise,
    set_mtime,
    shown,
    snapshot,
    store,
    user_settings,
)
from tests.support.trees import CONTEXT, LOG, MEMORY, SUMMARY, Link, read_tree, write_tree

MANIFEST = ".friendpack-manifest.json"


def test_it_is_named_by_project_time_and_label_and_only_its_owner_reads_it(project, monkeypatch):
    monkeypatch.chdir("src")
    before = read_tree(project)
    archive = snapshot("before-m6")
    assert re.fullmatch(r"app-\d{8}-\d{6}-before-m6\.tar\.zst", archive.name)
    modes = [path.stat().st_mode & 0o777 for path in (archive, archive.parent)]
    assert WINDOWS or modes == [0o600, 0o700]
    assert held() == {*CONTEXT, "README.md", "src/main.py"}
    assert read_tree(project) == before


@pytest.mark.parametrize(
    ("format", "program"),
    [(one, tar) for one in FORMATS[:3] for tar in ("tar", "bsdtar")]
    + [("zip", "unzip"), ("zip", "bsdtar")],
)
def test_ordinary_tools_extract_the_same_files(project, tmp_path, format, program):
    long = "深い/" + "d" * 120 + "/" + "長" * 60
    extra = {long: "x", "big": noise(9 << 20), "empty": None, "link": Link(long), "none": ""}
    write_tree(project, extra)
    (project / "README.md").chmod(0o755)
    archive, out = snapshot("--format", format), write_tree(tmp_path / "out", {})
    arguments = ["-q", archive] if program == "unzip" else ["-xpf", archive]
    run(program, *arguments, cwd=out, env={**os.environ, "LC_ALL": "C.UTF-8"})
    found = read_tree(out / "app", metadata=format != "zip")
    assert found.pop(MANIFEST)
    assert found == read_tree(project, metadata=format != "zip")
    assert os.access(out / "app/README.md", os.X_OK)


def test_only_what_is_regenerable_by_evidence_or_ignored_is_left_out(project):
    signature = "Signature: 8a477f597d28d172789f06886806bc55\n"
    kept = {
        ".gitignore": ".env\n",
        ".env": "A=1",
        ".friendpackignore": "logs/\n*.tmp\n!keep.tmp\n",
        "keep.tmp": "",
        "venv/notes.txt": "no pyvenv.cfg here",
        "fake/CACHEDIR.TAG": "no signature",
        ".git/logs/HEAD": "",
        ".git/refs/heads/node_modules/fix": "",
    }
    gone = ["node_modules/a", "env/pyvenv.cfg", "src/__pycache__/a", "logs/a", "a.tmp", "b.iso"]
    write_tree(
        project, {**kept, **dict.fromkeys([*gone, MANIFEST], ""), "t/CACHEDIR.TAG": signature}
    )
    result = ok("snapshot", "--exclude", "*.iso", "--json").json
    assert held() == {*CONTEXT, *kept, "README.md", "src/main.py"}
    skipped = {"node_modules", "env", "src/__pycache__", "logs", "a.tmp", "b.iso", "t"}
    assert {one["path"] for one in result["skipped"]} == skipped


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_an_ignore_file_works_however_it_was_saved(project, encoding):
    lines = "資料/\u3000\r\n# メモ\r\n./データ\r\n".encode(encoding)
    write_tree(project, {".friendpackignore": lines, "資料/a": "", "テ\u3099ータ/b": ""})
    snapshot()
    assert held() == {*CONTEXT, ".friendpackignore", "README.md", "src/main.py"}


def test_a_pattern_with_backslashes_is_refused_with_its_line(project):
    write_tree(project, {".friendpackignore": "a\nbuild\\out\n"})
    result = fp("snapshot")
    assert result.code == 2
    assert ".friendpackignore:2" in result.err


def test_ignoring_context_is_pointed_out(project):
    assert LOG in ok("snapshot", "--exclude", "*.log").err


def test_context_only_covers_other_tools_and_vault_notes(project):
    others = {
        "CLAUDE.local.md": "a",
        "sub/.specstory/history/a.md": "b",
        "snapshots/a.md": "---\ndecay_score: 1\n---\n",
    }
    write_tree(project, {**others, "CLAUDE.md": "shared", "snapshots/help.md": "usage"})
    snapshot("--context-only")
    assert held() == {*CONTEXT, *others, "CLAUDE.md"}


def test_in_the_home_folder_the_subject_is_the_user_wide_context(project, home, monkeypatch):
    write_tree(home, {".friend/foundation.md": "# 原則\n", "Documents/tax.pdf": "x"})
    snapshot("--global")
    monkeypatch.chdir(home)
    assert held() == {"foundation.md"}
    (home / ".friend/foundation.md").unlink()
    ok("restore", "--yes")
    assert (home / ".friend/foundation.md").read_text("utf-8") == "# 原則\n"
    monkeypatch.chdir(home / "Documents")
    snapshot()
    assert held() == {"tax.pdf"}


def test_a_parent_takes_the_strictest_level_of_what_it_holds(project):
    write_tree(project, {"inner/friendpack.toml": 'level = "isolated"'})
    assert ok("snapshot", "--json").json["level"] == "isolated"


@not_on_windows("has no named pipe in the file system")
def test_a_fifo_and_a_socket_are_skipped_with_one_note(project):
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("sock")
        result = ok("snapshot")
    assert result.err.count("\n") == 1
    assert "pipe, sock" in result.err


def test_an_unreadable_file_is_named_and_no_restore_deletes_it(project):
    write_tree(project, {"locked": "mine", "shut/inside": "mine"})
    for path in ("locked", "shut"):
        os.chmod(path, 0)
    result = unprivileged("snapshot", "--json")
    assert result.code == 3
    assert {one["path"] for one in result.json["skipped"]} == {"locked", "shut"}
    for path in ("locked", "shut"):
        os.chmod(path, 0o700)
    (project / "README.md").unlink()
    ok("restore", "--yes")
    assert [Path(p).read_text("utf-8") for p in ("locked", "shut/inside")] == ["mine"] * 2
    assert (project / "README.md").exists()


def test_an_online_only_placeholder_is_not_saved_as_empty(project):
    write_tree(project, {".report.pdf.icloud": "stub"})
    result = fp("snapshot")
    assert (result.code, "online-only" in result.err) == (3, True)


def test_labels_of_any_kind_and_snapshots_at_once_get_distinct_valid_names(project):
    labels = ["a b", "a/b", "../up", "節目 M6", "a b", "あ" * 150]
    processes = [subprocess.Popen([FRIENDPACK, "snapshot", "-q", label]) for label in labels]
    assert [process.wait() for process in processes] == [0] * len(labels)
    found = listed()
    assert sorted(one["label"] for one in found) == sorted(labels)
    assert sorted(one["number"] for one in found) == [1, 2, 3, 4, 5, 6]
    assert {Path(one["archive"]).parent for one in found} == {store()}
    ok("verify", "--all")


@pytest.mark.parametrize("label", ["latest", "Latest", "@3", TOKEN])
def test_a_reserved_or_secret_label_is_refused(project, label):
    result = fp("snapshot", label)
    assert (result.code, listed(), TOKEN in result.err) == (2, [], False)


def test_a_secret_in_the_note_or_the_summary_is_not_repeated(project):
    write_tree(project, {SUMMARY: f"Use {TOKEN} to deploy\n"})
    archive = snapshot("-m", f"with {TOKEN}", "--format", "tar")
    assert TOKEN.encode() not in run("tar", "-xOf", archive, f"app/{MANIFEST}")
    for command in (["list"], ["list", "--json"], ["show"], ["status"], ["search", "deploy"]):
        output = ok(*command).out
        assert "deploy" in output
        assert TOKEN not in output
    assert all(TOKEN.encode() not in path.read_bytes() for path in (store() / "cards").iterdir())
    assert TOKEN in ok("show", "--reveal").out


def test_an_output_is_never_replaced_and_its_name_gives_the_format(project, tmp_path):
    archive = snapshot("-o", tmp_path / "copy.zip")
    before = archive.read_bytes()
    assert before.startswith(b"PK")
    assert fp("snapshot", "-o", archive).code == 2
    assert fp("snapshot", "-o", tmp_path / "b.zip", "--format", "tar").code == 2
    assert [fp("snapshot", "-o", name).code for name in ("a.tar.age", "a.7z", "-")] == [2, 2, 2]
    assert (archive.read_bytes(), listed()) == (before, [])


def test_a_store_or_output_in_the_project_is_neither_archived_nor_deleted(
    project, tmp_path, monkeypatch
):
    (tmp_path / "way").symlink_to(project)
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "way/backups"))
    first, second = snapshot("one"), snapshot()
    output = snapshot("-o", tmp_path / "way/out.tar")
    assert held() == held(output) == {*CONTEXT, "README.md", "src/main.py"}
    write_tree(project, {"new": ""})
    ok("restore", "one", "--yes")
    assert [path.exists() for path in (first, second, output, project / "new")] == [1, 1, 1, 0]


def test_a_snapshot_that_would_fill_the_disk_is_refused_first(project, monkeypatch):
    usage = namedtuple("usage", "total used free")(0, 0, 3 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    write_tree(project, {"compressible": b"abc\n" * (5 << 20)})
    snapshot()
    write_tree(project, {"random": noise(5 << 20)})
    result = fp("snapshot")
    assert (result.code, "prune" in result.err, len(listed())) == (2, True, 1)


@pytest.mark.parametrize("format", ["tar.zst", "zip"])
def test_if_changed_goes_by_contents_within_its_scope(project, format):
    def saved(*arguments):
        return ok("snapshot", "--if-changed", "--json", "--format", format, *arguments).json[
            "saved"
        ]

    assert [saved(), saved(), saved("--context-only")] == [True, False, False]
    os.utime("README.md")
    assert ok("snapshot", "--if-changed", "-q")[1:] == (b"", "")
    write_tree(project, {"README.md": "# Edit\n"})
    assert not saved("--context-only")
    write_tree(project, {MEMORY: CONTEXT[MEMORY] + "- more\n"})
    assert [saved("--context-only"), saved("--context-only"), saved()] == [True, False, True]


@pytest.fixture
def large(project):
    files = {f"src/{n}.bin": noise(300_000, n) for n in range(60)}
    return write_tree(project, {**files, LOG: noise(13 << 20)})


def opened_while(monkeypatch, action):
    opened, real = set(), os.open
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "open", lambda path, *a, **k: opened.add(str(path)) or real(path, *a, **k)
        )
        action()
    return {path for path in opened if path.endswith(".bin")}


@pytest.mark.usefixtures("settled")
@not_on_windows("has no stamps to trust")
def test_a_repeat_reads_only_the_frames_that_changed(large, tmp_path, monkeypatch):
    first = snapshot()
    write_tree(large, {"src/7.bin": "edited"})
    with (large / LOG).open("ab") as log:
        log.write(b"more")
    assert 1 <= len(opened_while(monkeypatch, snapshot)) < 40
    digests = [
        {frame.sha256 for frame in read_index(Path(one["archive"])).frames} for one in listed()
    ]
    slices = [frame.sha256 for frame in read_index(first).frames if frame.prefix]
    assert [digest in digests[0] for digest in slices] == [True, True, True, False]
    first.unlink()
    ok("restore", "--to", tmp_path / "out")
    assert read_tree(tmp_path / "out") == read_tree(large)
    assert len(opened_while(monkeypatch, lambda: snapshot("--rehash"))) == 60


@pytest.mark.parametrize("when", ["before", "while listing"])
def test_a_long_log_that_was_rewritten_at_its_start_is_saved_as_it_is(project, monkeypatch, when):
    write_tree(project, {LOG: noise(13 << 20)})
    snapshot()
    with (project / LOG).open("ab") as log:
        log.write(b"more")
    real_scandir = os.scandir

    def scandir(path):
        if Path(path) == project / ".friend":
            time.sleep(0.2)  # The log's old part has been hashed by then.
            flip(project / LOG, 5)
            monkeypatch.setattr(os, "scandir", real_scandir)
        return real_scandir(path)

    if when == "before":
        flip(project / LOG, 5)
    else:
        monkeypatch.setattr(os, "scandir", scandir)
    snapshot()
    assert os.scandir is real_scandir
    ok("restore", "--to", project.parent / "out")
    assert read_tree(project.parent / "out") == read_tree(project)


def test_an_edit_that_keeps_size_and_mtime_is_still_saved(project):
    path = project / "src/main.py"
    for value in range(10):
        path.write_text(f"a = {value}\n")
        set_mtime(path, 10**18)
        snapshot()
        assert ok("show", "latest", "src/main.py").out == f"a = {value}\n"


@pytest.mark.usefixtures("settled")
@not_on_windows("has no stamps to trust")
def test_damage_in_the_last_snapshot_does_not_spread(large):
    first = snapshot()
    flip(first, first.stat().st_size // 2)
    assert f"warning: {shown(1)} " in ok("snapshot").err
    assert (fp("verify", "@1").code, fp("verify", "@2").code) == (1, 0)


def test_a_snapshot_inherits_the_boundary(project, tmp_path, home):
    synced = write_tree(tmp_path / "synced", {".stfolder": None})
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    result = fp("snapshot", "-o", synced / "a.zip", "--yes")
    assert (result.code, "Syncthing" in result.err) == (1, True)
    user_settings(home, f"approved_destinations = ['{synced}', '{tmp_path}/disk']")
    snapshot("-o", synced / "b.zip")
    write_tree(project, {"friendpack.toml": 'level = "isolated"'})
    assert [fp("snapshot", "-o", synced / "c.zip").code, fp("snapshot").code] == [1, 1]
    snapshot("-o", write_tree(tmp_path / "disk", {}))
    assert sorted(os.listdir(synced)) == [".stfolder", "b.zip"]


def test_a_secret_bound_for_a_synced_store_asks_once(project, tmp_path):
    write_tree(tmp_path, {"store/.stfolder": None, "app/.env": f"TOKEN={TOKEN}\n"})
    assert "--yes" in fp("snapshot").err
    snapshot("--yes")
    snapshot()
    assert len(listed()) == 2


@not_under_wine("cannot make links")
def test_a_note_that_links_out_of_the_project_is_pointed_out(project, tmp_path):
    os.symlink(shutil.move(MEMORY, tmp_path / "elsewhere.md"), MEMORY)
    assert f"{MEMORY} is a link" in ok("snapshot").err
