"""Decisions, questions and next steps, from notes as people write them."""

import pytest

from friendpack.health.ledger.read import Ledger, parse
from tests.support.programs import ok
from tests.support.steps import listed, snapshot
from tests.support.trees import MEMORY, SUMMARY, write_tree

JAPANESE = (
    "# 記録\n\n概要。\n\n## 決定事項\n- 甲\n  - 理由\n## 未決定の事項\n1. 乙\n## 次作業\n丙\n"
)
EXPECTED = Ledger(["概要。", "甲", "理由"], ["甲"], ["乙"], ["丙"])


@pytest.mark.parametrize(
    "note",
    [
        JAPANESE,
        JAPANESE.replace("\n", "\r\n"),
        JAPANESE.replace("## ", "＃＃\u3000").replace("- 甲", "・甲"),
        JAPANESE.replace("## ", "##"),
        "---\ntitle: x\n---\n" + JAPANESE,
        "概要。\n\n**決定事項**\n- 甲\n  - 理由\n\n【未解決事項】\n- 乙\n\n次にやること：\n- 丙\n",
    ],
)
def test_japanese_headings_and_their_kin(note):
    assert parse([note]) == EXPECTED


def test_english_headings_task_boxes_and_code():
    note = (
        "KEY DECISIONS\n---\n### Storage\n* Use **tar**\n\n## Open questions\n- None\n"
        "## Next.js\n- not a task\n- [ ] Write docs\n- [x] Ship\n```\n## TODO\n- quoted\n```\n"
        "Next step: review\n"
    )
    ledger = parse([note])
    found = (ledger.decisions, ledger.questions, ledger.next_steps, ledger.done)
    assert found == (["Use tar"], [], ["Write docs", "review"], ["Ship"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_notes_read_the_same_however_they_were_saved(project, encoding):
    write_tree(project, {SUMMARY: JAPANESE.encode(encoding), MEMORY: ""})
    snapshot()
    assert (listed()[0]["summary"], listed()[0]["next_step"]) == ("概要。", "丙")
    assert ok("status", "--json").json["ledger"] == ok("show", "--json").json["ledger"]


def test_notes_with_no_headings_fall_back_to_their_opening_lines(tmp_path):
    write_tree(tmp_path / "p", {"MEMORY.md": "one\ntwo\n", "SOUL.md": "", f"in/{SUMMARY}": "other"})
    assert ok("-C", "p", "status").out.endswith("Summary:\n  one\n  two\n")


def test_diff_says_what_came_and_went(project):
    snapshot()
    write_tree(
        project, {MEMORY: "## 決定事項\n- zip にする\n", SUMMARY: "- [x] M6 の設計\n- [ ] 実装\n"}
    )
    assert ok("diff").out.splitlines()[:5] == [
        "Ledger:",
        "  + decision: zip にする",
        "  - decision: 保存は tar で行う",
        "  + task: 実装",
        "  + done: M6 の設計",
    ]


def test_a_heading_that_says_the_opposite_is_not_taken_at_its_keyword():
    titles = ["却下した方針", "Not decided", "解決済みの課題", "Resolved questions", "完了条件"]
    note = "".join(f"## {title}\n- {title}\n" for title in titles)
    ledger = parse([note + "## 決定事項\n| 日付 | 内容 |\n|---|---|\n| 5/1 | tar |\n"])
    assert (ledger.decisions, ledger.questions, ledger.done) == (["5/1 — tar"], ["Not decided"], [])
