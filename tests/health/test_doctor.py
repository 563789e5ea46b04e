"""Each kind of damage is noticed, outlives pruning, and is undone by the printed command."""

import gzip
import os
import shlex
import shutil
import time
from pathlib import Path

import pytest

from tests.support.programs import fp, ok, unprivileged
from tests.support.steps import listed, snapshot, user_settings
from tests.support.trees import CONTEXT, LOG, MEMORY, STATE, SUMMARY, read_tree, write_tree

EXAMPLE = Path(__file__).parents[2] / "examples/kakeibo"
NOTES = "# Project Memory\n\n## 決定事項\n" + "".join(
    f"- 設計 {n}: 保存は tar で行い、復元の前に必ず確認する。\n" for n in range(90)
)
VAULT = "snapshots/2026-05-01.md"
CONFLICT = ".friend/ai-interaction.memory.sync-conflict-20260521-101500-ABCDEFG.md"
GOOD = {
    MEMORY: NOTES,
    VAULT: "---\ndecay_score: 1.0\n---\nWhat we knew that day.\n",
    "MEMORY.md": NOTES,
    f"nested/{MEMORY}": NOTES,
    "memory/2026-05-01.md": "# That day\n",
}

DAMAGE = [
    ("missing", {MEMORY: None}),
    ("missing", {SUMMARY: None}),
    ("missing", {LOG: None}),
    ("emptied", {SUMMARY: "\n"}),
    ("emptied", {MEMORY: bytes(len(NOTES.encode()))}),
    ("shrunk", {MEMORY: "- 了解しました\n"}),
    ("shrunk", {"MEMORY.md": "ok\n"}),
    ("encoding", {MEMORY: NOTES.encode("cp932")}),
    ("encoding", {MEMORY: NOTES.encode("utf-16")}),
    ("encoding", {MEMORY: NOTES.encode()[:-3]}),
    ("double-encoding", {MEMORY: NOTES.encode().decode("cp932", "replace")}),
    ("double-encoding", {SUMMARY: CONTEXT[SUMMARY].encode().decode("cp932", "ignore")}),
    ("double-encoding", {MEMORY: NOTES.encode().decode("cp1252", "replace")}),
    ("double-encoding", {MEMORY: NOTES + "caf\xe9 au lait".encode().decode("latin-1")}),
    ("question-marks", {MEMORY: NOTES.encode("ascii", "replace")}),
    ("question-marks", {SUMMARY: CONTEXT[SUMMARY].encode("ascii", "replace")}),
    ("state", {STATE: '{"turns": 1'}),
    ("state", {STATE: ""}),
    ("append-only", {LOG: CONTEXT[LOG].replace("09", "10") + "more\n"}),
    ("append-only", {LOG: ""}),
    ("append-only", {VAULT: GOOD[VAULT].replace("knew", "wish we had known")}),
    ("conflict-markers", {MEMORY: f"{NOTES}<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> other\n"}),
    ("conflict-copy", {CONFLICT: NOTES, MEMORY: NOTES + "- theirs\n"}),
    ("conflict-copy", {".friend/ai-interaction.summary (PC の競合コピー 2026-05-21).md": "a"}),
    ("conflict-copy", {".friend/ai-interaction.memory-DESKTOP-AB12CD3.md": "a"}),
    ("conflict-copy", {".friend/ai-interaction.memory 2.md": "a"}),
    ("emptied", {f"nested/{MEMORY}": ""}),
    ("unsynced-edits", {".friend/_errors.md": "- could not push\n"}),
]


def apply(root, changes):
    for path, content in changes.items():
        (root / path).unlink() if content is None else write_tree(root, {path: content})


def notes(severity="warning", *arguments):
    result = fp("doctor", "--json", *arguments)
    warned = any(note["severity"] == "warning" for note in result.json["notes"])
    assert result.code == (3 if warned else 0)
    return [note for note in result.json["notes"] if note["severity"] == severity]


def checks(severity):
    return [note["check"] for note in notes(severity)]


@pytest.mark.parametrize(("check", "changes"), DAMAGE)
def test_damage_is_named_kept_from_prune_and_undone(project, check, changes):
    write_tree(project, GOOD)
    snapshot()
    good = read_tree(project, metadata=False)
    snapshot()
    apply(project, changes)
    for _ in range(3):
        assert ok("snapshot").err.count("\n") == 1
    ok("prune", "--keep-last", "1", "--yes")
    assert [one["number"] for one in listed()] == [5, 2]
    assert checks("warning") == [check]
    (command,) = (line for line in fp("doctor").out.splitlines() if "friendpack restore" in line)
    assert notes()[0]["hint"].endswith(command.strip())
    ok(*shlex.split(command)[1:], "--yes")
    assert read_tree(project, metadata=False) == good
    assert (notes(), ok("snapshot").err) == ([], "")


@pytest.mark.parametrize("start", ["- one line\n", NOTES.encode().decode("cp932", "replace")])
def test_the_last_good_copy_is_found_behind_many_edits_of_the_damage(project, start):
    write_tree(project, {MEMORY: NOTES})
    snapshot()
    for turn in range(20):
        write_tree(project, {MEMORY: start + "- later\n" * turn})
        snapshot("--context-only")
    assert notes()[0]["last_good"] == "@1"


def test_without_the_key_prune_still_keeps_the_copy_from_before_a_loss(project, home, tmp_path):
    key = ok("keygen", "-o", tmp_path / "key", "--json").json
    user_settings(home, f'recipients = ["{key["recipient"]}"]')
    for memory in (NOTES, NOTES + "- more\n", "ok\n", "ok\n"):
        write_tree(project, {MEMORY: memory})
        snapshot()
    ok("prune", "--keep-last", "1", "--yes")
    assert [one["number"] for one in listed()] == [4, 2]
    assert "no-key" in checks("advice")
    assert notes("warning", "-i", key["identity"])[0]["last_good"] == "@2"


ORDINARY = [
    {MEMORY: NOTES + "- 本当に必要??? 要検討。Why? Really??\n"},
    {MEMORY: NOTES[: len(NOTES) // 2]},
    {MEMORY: b"\xef\xbb\xbf" + NOTES.replace("\n", "\r\n").encode()},
    {
        MEMORY: NOTES
        + "- 文字化けの例は `縺薙ｓ縺ｫ縺｡縺ｯ` で、「縺」が多いときは二重変換を疑うこと。\n"
    },
    {MEMORY: NOTES + "```\n<<<<<<< HEAD\n=======\n>>>>>>> x\n```\nTitle\n=======\n"},
    {
        MEMORY: NOTES
        + "- Déjà vu à São Paulo: «\xa0été\xa0», Größe, AÇÃO, 薔薇、檸檬、躊躇、顰蹙、饂飩。\n"
    },
    {SUMMARY: "M6 started.\n", STATE: '{"turns": 13}', LOG: CONTEXT[LOG] + "more\n"},
    {LOG: "a new log\n", f"{LOG}.1": CONTEXT[LOG] + "more\n"},
    {VAULT: GOOD[VAULT].replace("1.0", "0.5") + "An addendum.\n"},
    {"memory/2026-05-01.md": None, "memory/2026-05-02.md": GOOD["memory/2026-05-01.md"]},
    {LOG: "", f"{LOG}.1.gz": gzip.compress(CONTEXT[LOG].encode())},
    {".friendpackignore": "*.log\n"},
]


@pytest.mark.parametrize("changes", ORDINARY)
def test_ordinary_editing_hears_nothing(project, changes):
    write_tree(project, GOOD)
    snapshot()
    apply(project, changes)
    assert (notes(), ok("snapshot", "-q").err, notes()) == ([], "", [])


def test_going_back_on_purpose_is_no_damage(project):
    snapshot("early")
    write_tree(project, {MEMORY: NOTES, LOG: CONTEXT[LOG] + "more\n", ".friend/new.md": "new"})
    snapshot()
    ok("restore", "early", "--yes")
    assert notes() == []
    write_tree(project, {MEMORY: ""})
    assert notes()[0]["last_good"] == "@1"


def test_notes_that_were_always_shift_jis_are_healthy(project):
    for more in ("", "- 追記\n"):
        write_tree(project, {MEMORY: (NOTES + more).encode("cp932")})
        assert ok("snapshot").err == ""


def test_the_example_project_hears_nothing_and_is_not_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "kakeibo"))
    snapshot()
    ok("sync", tmp_path / "disk")
    before = read_tree(tmp_path / "kakeibo")
    assert ok("doctor").out == "No damage found.\n"
    assert read_tree(tmp_path / "kakeibo") == before


def test_a_check_or_one_case_can_be_switched_off(project):
    write_tree(project, {MEMORY: NOTES})
    snapshot()
    write_tree(project, {MEMORY: "short\n"})
    for disabled, expected in [("shrunk@7", ["shrunk"]), ("shrunk@1", []), ("Shrunk", [])]:
        write_tree(project, {"friendpack.toml": f'doctor.disable = ["{disabled}"]'})
        assert checks("warning") == expected
    write_tree(project, {"friendpack.toml": 'doctor.disable = ["shrank"]'})
    assert "Did you mean `shrunk`" in fp("doctor").err
    assert fp("snapshot").code == 0


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({MEMORY: NOTES * 2}, ["budget"]),
        ({MEMORY: NOTES * 2, "friendpack.toml": "[doctor]\nmemory_budget_kb = 20"}, []),
        ({MEMORY: "- We currently use tar.\n"}, ["stale-wording"]),
        ({MEMORY: "- 現在の担当は基盤チーム\n"}, ["stale-wording"]),
        ({MEMORY: "- 2026-05 現在の方式\n## 2026年5月\n- 最近の話\n`currently`"}, []),
        ({SUMMARY: "Currently fine.", LOG: "最近", ".friend/2026-05-01.md": "最近"}, []),
        ({MEMORY: "[a](gone.md) [[Nowhere]]"}, ["broken-link"] * 2),
        (
            {MEMORY: "[a](../README.md#x) [b](src/main.py) [[readme|c]] [d](https://example.com)"},
            [],
        ),
        ({MEMORY: "[a](<設計 メモ.md>) [[設計 メモ#節]] `[[x]]`", "設計 メモ.md": ""}, []),
        ({MEMORY: 'Use [[ -f x ]] and df[["a", "b"]]'}, []),
        ({"one/.git/HEAD": "", "two/.git/HEAD": ""}, ["several-projects"]),
        ({"blog/package.json": "{}", "solver/Cargo.toml": ""}, ["several-projects"]),
        ({".git/HEAD": "", "blog/package.json": "{}", "solver/Cargo.toml": ""}, []),
    ],
)
def test_advice(project, changes, expected):
    write_tree(project, changes)
    assert checks("advice") == expected


def test_advice_on_snapshots_and_copies(project, tmp_path):
    os.utime("README.md", (time.time() - 9 * 86400,) * 2)
    assert checks("advice") == ["no-snapshot"]
    snapshot()
    assert checks("advice") == ["no-copy"]
    ok("sync", tmp_path / "disk")
    assert checks("advice") == []


def test_an_unreadable_context_is_a_warning_and_no_loss(project):
    snapshot()
    os.chmod(".friend", 0)
    result = unprivileged("doctor", "--json")
    os.chmod(".friend", 0o755)
    assert result.code == 3
    assert [note["check"] for note in result.json["notes"]] == ["unreadable", "no-copy"]
