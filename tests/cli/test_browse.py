"""The browser, driven by Textual's pilot at 80×24."""

import asyncio
import os
from pathlib import Path

import pytest
from textual.app import App

from friendpack.archive.manifest import Occasion
from friendpack.cli.browser.app import Browser
from friendpack.cli.browser.dialog import Dialog
from friendpack.cli.browser.reading import read_for
from friendpack.crypto.keys import Keys
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.find import find_project
from friendpack.project.stored import stored_projects
from tests.support.conversations import claude_talk
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok
from tests.support.stand_in import StandIn
from tests.support.steps import TOKEN, listed, shown, snapshot
from tests.support.trees import CONTEXT, MEMORY, SUMMARY, read_tree, write_tree
from tests.turns.files import LINES, by_hand, turns


def drive(start, *steps):
    """Each step is keys to press, and then text to wait for on the screen."""

    async def run():
        app = Browser(start, lambda project: Keys())
        async with app.run_test(size=(80, 24)) as pilot:
            for keys, wanted in steps:
                await pilot.press(*keys)
                for _ in range(500):
                    await pilot.pause(0.02)
                    screen = "\n".join(
                        strip.text for strip in app.screen._compositor.render_strips()
                    )
                    if wanted in screen:
                        break
                assert wanted in screen, screen
            return isinstance(app.screen, Dialog), screen

    return asyncio.run(run())


@pytest.fixture
def history(project):
    write_tree(project, {"app/[id].tsx": "old"})
    snapshot()
    saved = read_tree(project)
    edits = {
        SUMMARY: "SQLite を試した。\n",
        MEMORY: "lost",
        "README.md": "new",
        "app/[id].tsx": "new",
    }
    write_tree(project, edits)
    snapshot()
    return saved


def test_a_snapshot_is_found_and_restored_without_typing_its_name(project, history):
    drive(
        find_project(),
        ([], "SQLite を試した。"),
        (["down"], "保存は tar で行う"),
        (["ctrl+r"], "[y/N]"),
        (["y"], "Restored."),
        (["enter"], "[safety]"),
    )
    assert read_tree(project) == history
    ok("undo", "--yes")
    assert Path(MEMORY).read_text("utf-8") == "lost"


def test_typing_filters_and_one_key_restores_the_context(project, history):
    _, screen = drive(find_project(), ([*"完了"], "保存は tar で行う"))
    assert "@2" not in screen
    drive(find_project(), ([*"完了"], "保存は"), (["ctrl+t"], "[y/N]"), (["y"], "Restored."))
    assert [Path(p).read_text("utf-8") for p in (MEMORY, "README.md")] == [CONTEXT[MEMORY], "new"]


def test_one_file_is_restored_and_no_means_no(project, history):
    choose = [(["down"], "保存は"), (["tab", "tab", *"tsx"], "app/[id].tsx"), (["ctrl+o"], "[y/N]")]
    in_dialog, _ = drive(find_project(), *choose, (["n"], "1 of 4"))
    assert (in_dialog, len(listed())) == (False, 2)
    drive(find_project(), *choose, (["y"], "Restored."))
    assert [Path(p).read_text("utf-8") for p in ("app/[id].tsx", MEMORY)] == ["old", "lost"]


def test_outside_a_project_it_starts_from_all_of_them(project, history, tmp_path):
    ok("-C", write_tree(tmp_path / "日記", {SUMMARY: "別の話\n"}), "snapshot")
    steps = [(["enter"], "別の話"), (["escape"], "most recent"), (["down", "enter"], "SQLite")]
    drive(stored_projects(), *steps)


def test_it_needs_a_terminal(project):
    assert fp("browse").code == 2


def test_the_ledger_and_prompts_filter_and_enter_reads_a_diff_or_a_conversation(project, history):
    claude_talk(project, "about the heron")
    take_checkpoint(
        find_project(), bool, Occasion(cause="prompt", agent="claude", prompt="add a walrus")
    )
    _, screen = drive(find_project(), ([*"保存は"], "Since then"), ([], f"{shown(1)} ("))
    assert "@2" not in screen
    drive(find_project(), ([*"保存は"], "tar で行う"), (["tab", "tab", *"tsx", "enter"], "+new"))
    to_the_talk = [
        (["tab", "tab"], "Nothing has changed since."),
        (["tab", *"heron"], "1 of 2"),
        (["enter"], "## User"),
    ]
    drive(find_project(), ([*"walrus"], "Since then: no changes"), *to_the_talk)


needs_sh = not_on_windows("has no sh for the stand-in agent")


@pytest.fixture
def two_turns(project):
    """t1 spoils a.txt, t2 adds a file and t3 only talks. Then the user edits a.txt."""
    write_tree(project, {"a.txt": LINES})
    ok("hooks", "install", "--agent", "claude", "--yes")
    agent = StandIn(project, dict(os.environ))
    agent.prompt("整理して [b]")
    agent.edit("a.txt", "line 5\n", "spoilt\n")
    agent.stop()
    agent.prompt("add a key")
    agent.write("key.txt", f"key = {TOKEN}\n")
    agent.stop()
    agent.prompt("just talk")
    agent.stop()
    turns()
    by_hand("a.txt", "line 30\n", "mine\n")


@needs_sh
def test_it_opens_on_the_turns_and_one_key_undoes_the_chosen_one(two_turns):
    snapshot("t2")
    _, screen = drive(find_project(), ([], "+key = "))
    assert ("整理して [b]" in screen, "just talk" in screen) == (True, False)
    assert TOKEN[-12:] not in screen
    choose = [([], "+key = "), (["down"], "+spoilt"), (["ctrl+z"], "Undo t1")]
    drive(find_project(), *choose, (["n"], "+spoilt"))
    assert "spoilt" in Path("a.txt").read_text()
    again = [(["enter"], "+spoilt"), (["ctrl+z"], "undone already")]
    drive(find_project(), *choose, (["y"], "Undone."), *again)
    assert Path("a.txt").read_text() == LINES.replace("line 30\n", "mine\n")
    assert Path("key.txt").exists()


@needs_sh
def test_typing_filters_the_turns_and_a_collision_is_named(two_turns):
    by_hand("a.txt", "spoilt\n", "mended\n")
    nothing = [([*"zzz"], "No turn matches."), (["ctrl+z", "escape"], "+key = ")]
    collide = [([*"a.txt"], "+spoilt"), (["ctrl+z"], "Nothing was undone.")]
    _, screen = drive(find_project(), *nothing, *collide)
    assert "Not undone: a.txt" in screen
    assert "mended" in Path("a.txt").read_text()


@needs_sh
def test_the_moments_lie_behind_the_turns_and_a_restore_names_what_it_discards(two_turns):
    oldest = [(["enter"], "+key = "), (["tab"], "Ledger"), (["down"] * 12, f"{shown(1)} (")]
    plan = [(["ctrl+r"], "This discards 2 later turns."), ([], "This discards hand edits")]
    drive(stored_projects(), *oldest, *plan, (["n"], "Ledger"), (["escape"], "+key = "))


def test_what_is_read_after_the_user_has_quit_is_not_shown():
    async def read_before_and_after():
        app = App()
        async with app.run_test():
            assert await read_for(app, str, 1) == "1"
        with pytest.raises(asyncio.CancelledError):
            await read_for(app, str, 2)

    asyncio.run(read_before_and_after())
