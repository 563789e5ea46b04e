import pytest

from friendpack.context.catalogue import (
    content_rules,
    context_content,
    context_holder,
    context_paths,
    kept_context,
    path_rules,
)
from friendpack.finding import Category
from tests.support.trees import LOG, write_tree


def rule_of(example, question=None):
    paths = example.split(" + ")
    return context_paths(paths, rule_of=question).get(paths[0])


@pytest.mark.parametrize("rule", path_rules(), ids=lambda rule: rule.id)
def test_each_path_rule_matches_its_examples_at_any_depth_and_in_any_case(rule):
    assert rule.remedy
    assert rule.examples
    assert rule.counter_examples
    for example in rule.examples:
        deeper = " + ".join(f"a/下/{path}" for path in example.split(" + "))
        question = None if rule.private else kept_context
        assert [rule_of(one, question).id for one in (example, example.upper(), deeper)] == [
            rule.id
        ] * 3
    for example in rule.counter_examples:
        found = rule_of(example)
        assert found is None or (found.id == "friend-note" != rule.id), example


@pytest.mark.parametrize("rule", content_rules(), ids=lambda rule: rule.id)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_content_rule_matches_its_examples_however_they_are_saved(rule, encoding, newline):
    def judge(example):
        return context_content("snapshots/a.txt", example.replace("\n", newline).encode(encoding))

    assert {judge(example) for example in rule.examples} == {rule}
    assert {judge(example) for example in rule.counter_examples} == {None}


def test_ids_are_distinct():
    ids = [rule.id for rule in path_rules() + content_rules()]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "copy",
    [
        "{stem}.{suffix}~",
        "{stem}.{suffix}.~12~",
        "#{stem}.{suffix}#",
        ".{stem}.{suffix}.swp",
        "{stem}.{suffix}.bak",
        "{stem}.{suffix}.bak-20260501",
        "{stem}.bak.{suffix}",
        "{stem}.{suffix}.orig~",
        "{stem}.{suffix}.1.gz",
        "{stem} (laptop's conflicted copy 2026-05-01).{suffix}",
        "{stem} (PC の競合コピー 2026-05-01).{suffix}",
        "{stem}.sync-conflict-20260501-090000-ABCDEFG.{suffix}",
        "{stem}_conflict-20260501-090000.{suffix}",
        "{stem}-DESKTOP-1A2B3C.{suffix}",
        "{stem} 2.{suffix}",
        "{stem} (1).{suffix}",
        "{stem} - コピー.{suffix}",
        "{stem} copy 2.{suffix}",
        "Copy of {stem}.{suffix}",
    ],
)
@pytest.mark.parametrize("name", ["ai-interaction.log", "CLAUDE.local.md", "SOUL.md"])
@pytest.mark.parametrize("folder", ["", ".friend/"])
def test_a_copy_has_the_class_of_its_original_but_is_no_growing_record(copy, name, folder):
    stem, _, suffix = name.rpartition(".")
    found = rule_of(folder + copy.format(stem=stem, suffix=suffix))
    assert found.category == rule_of(folder + name).category
    assert not found.append_only


def test_the_log_only_grows():
    assert rule_of(LOG).append_only
    assert rule_of(LOG).category is Category.LOG


def test_evidence_may_lie_on_disk_when_only_some_files_are_named(tmp_path):
    write_tree(tmp_path, {"bot/memory/2026-05-01.md": "", "docs/index.md": ""})
    paths = ["bot/MEMORY.md", "docs/MEMORY.md"]
    assert list(context_paths(paths)) == []
    assert list(context_paths(paths, tmp_path)) == ["bot/MEMORY.md"]


@pytest.mark.parametrize(
    ("path", "holder"),
    [
        (LOG, ".friend"),
        ("web/.Friend.bak/repository/a.md", "web/.Friend.bak"),
        (".specstory/history/a/b.md", ".specstory/history"),
        (f".claude/worktrees/fix/{LOG}", ".claude/worktrees"),
        (".claude/settings.local.json", ".claude/settings.local.json"),
        ("notes/chat.md", "notes/chat.md"),
    ],
)
def test_the_holder_is_the_widest_thing_that_is_only_context(path, holder):
    assert context_holder(path) == holder
