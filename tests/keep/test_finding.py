"""Finding the right moment: refs, list, show, diff and search."""

import os
from pathlib import Path

import pytest

from tests.support.programs import fp, ok, spawn
from tests.support.steps import TOKEN, listed, shown, snapshot, store
from tests.support.trees import CONTEXT, LOG, MEMORY, SUMMARY, write_tree


def number_of(ref):
    return ok("show", ref, "--json").json["number"]


def test_a_ref_is_a_label_a_number_a_time_or_a_path(project, clock):
    for day, label in [(21, "m5"), (22, "m6"), (22, "m5")]:
        clock(f"2026-05-{day} {len(listed()) + 10}:00")
        snapshot(label)
    path = listed()[1]["archive"]
    refs = ["latest", "m5", "M6", "@1", "20260521", "2026-05-22 11", path, Path(path).name]
    assert [number_of(ref) for ref in refs] == [3, 3, 2, 1, 1, 2, 2, 2]
    for ref, near in [
        ("2026-05-22", f"{shown(3)} (m5) or {shown(2)} (m6)"),
        ("m66", f"{shown(2)} (m6)"),
        ("@9", f"{shown(3)} (m5)"),
    ]:
        result = fp("restore", ref, "--json")
        assert (result.code, near in result.json["error"]["hint"]) == (1, True)


def test_list_shows_what_a_person_recognises(project, clock):
    clock("2026-05-21 10:15")
    snapshot("節目", "-m", "parser done")
    write_tree(project, {SUMMARY: "M6 started\n"})
    snapshot("--context-only")
    second, first = (line.split() for line in ok("list").out.splitlines())
    assert second[:4] + second[6:] == [
        shown(2),
        "2026-05-21",
        "10:15",
        "[context]",
        "M6",
        "started",
    ]
    assert " ".join(first[3:4] + first[6:]) == "節目 M5 完了。 → M6 の設計 (parser done)"


@pytest.mark.parametrize("loss", [Path.unlink, lambda path: path.write_bytes(b"\xff{")])
def test_everything_but_the_archives_is_a_cache(project, loss):
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    archives = [snapshot("one", "--format", "zip"), snapshot("two")]
    os.unlink("friendpack.toml")
    before = listed()
    identity = (store() / "project.json").read_text("utf-8").split('"id": ')[1][:34]
    for path in list(store().rglob("*")):
        if path.is_file() and path not in archives:
            loss(path)
    assert listed() == before
    saved = ok("snapshot", "--json").json
    assert (saved["number"], saved["level"]) == (3, "confidential")
    assert identity in (store() / "project.json").read_text("utf-8")


def test_list_path_gives_the_snapshots_in_which_it_changed(project):
    for content in ["a", "a", "b", None, "b"]:
        write_tree(project, {"file": content}) if content else os.unlink("file")
        snapshot()
    changes = [(one["number"], one["change"]) for one in listed("file")]
    assert changes == [(5, "added"), (4, "removed"), (3, "modified"), (1, "added")]
    assert [one["number"] for one in listed(MEMORY)] == [1]
    assert fp("list", "nothing").code == 1


def test_show_prints_a_file_as_it_is_from_any_folder(project, monkeypatch):
    data = b"\xff\x00\r\n" + TOKEN.encode()
    write_tree(project, {"src/raw": data, "node_modules/a": ""})
    snapshot("m6", "-m", "a note")
    assert all(part in ok("show").out for part in ("m6", "a note", "M5 完了。", "node_modules"))
    monkeypatch.chdir("src")
    assert ok("show", "m6", "raw").raw == ok("show", "m6", "src/raw").raw == data
    result = fp("show", "m6", "readme.md")
    assert (result.code, "README.md" in result.err) == (1, True)


def test_diff_puts_the_context_first_and_masks_secrets(project):
    snapshot("one")
    edits = {"README.md": f"# App\nkey {TOKEN}\n", MEMORY: CONTEXT[MEMORY] + "- zip も使う\n"}
    write_tree(project, {**edits, ".a": b"\0\1", ".git/HEAD": "x"})
    os.utime("src/main.py")
    snapshot("two")
    for refs in (["one"], ["one", "two"]):
        changes = ok("diff", *refs, "--json").json["changes"]
        assert [one["path"] for one in changes] == [MEMORY, ".a", "README.md"]
        output = ok("diff", *refs, "--patch").out
        assert "+ decision: zip も使う" in output
        assert "@@ -1,1 +1,2 @@\n # App\n+key " in output
        assert (TOKEN in output, "(binary)" in output) == (False, True)
    assert TOKEN in ok("diff", "one", "-p", "--reveal", "--only", "README.md").out
    assert "No changes" in ok("diff").out


def matches(*arguments):
    found = ok("search", "--json", *arguments).json["matches"]
    return [(one["text"], [held["number"] for held in one["snapshots"]]) for one in found]


def test_search_shows_each_line_once_and_ranks_old_unlabelled_ones_lower(project, clock):
    for date, label, line in [
        ("2025-01-01", [], "古い ＳＱＬ の案"),
        ("2025-02-01", ["kept"], "sql: labelled"),
        ("2025-03-01", [], "SQL: newest"),
        ("2025-03-02", [], "SQL: newest"),
    ]:
        clock(date)
        write_tree(project, {MEMORY: f"# Memory\n{line}\n", "code.py": "sql in code"})
        snapshot(*label)
    assert matches("sql") == [
        ("sql: labelled", [2]),
        ("SQL: newest", [4, 3]),
        ("古い ＳＱＬ の案", [1]),
    ]
    assert ("sql in code", [4, 3, 2, 1]) in matches("sql", "--all-files")
    assert fp("search", "absent").code == 1


def test_search_knows_when_each_line_entered_a_growing_log(project):
    for turn in range(3):
        with open(LOG, "a") as log:
            log.write("filler\n" * 400_000 + f"needle {turn}\n")
        snapshot()
    assert matches("needle") == [("needle 0", [3, 2, 1]), ("needle 1", [3, 2]), ("needle 2", [3])]
    lines = [one["line"] for one in ok("search", "needle", "--json").json["matches"]]
    assert lines == [400_002, 800_003, 1_200_004]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_search_reads_notes_however_they_were_saved(project, encoding):
    write_tree(project, {MEMORY: "見出し\r\n一覧表を作る\r\n".encode(encoding)})
    snapshot()
    assert matches("一覧表") == [("一覧表を作る", [1])]


def test_shell_completion_offers_labels(project):
    snapshot("before-m6")
    words = {"COMP_WORDS": "friendpack restore be", "COMP_CWORD": "2"}
    env = {**os.environ, **words, "_FRIENDPACK_COMPLETE": "complete_bash"}
    assert spawn(env=env).out.split() == ["before-m6"]
