"""The manual against the product: each guide's commands run, and each link leads somewhere."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.manual import flags, rule_list
from tests.support.conversations import claude_talk
from tests.support.platforms import not_on_windows
from tests.support.programs import BIN
from tests.support.steps import TOKEN

REPOSITORY = Path(__file__).parents[1]
GUIDES = sorted((REPOSITORY / "docs/guides").glob("*.md"))
# A comment before a block sets the scene.
STEPS = re.compile(r"^<!-- (.*?) -->$|^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(path):
    blocks = (block for _, block in STEPS.findall(path.read_text("utf-8")))
    return [line.partition("  #")[0] for block in blocks for line in block.splitlines()]


@not_on_windows("has no pseudo-terminal for a test")
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guides_commands_do_what_it_says(guide, home, tmp_path):
    project = shutil.copytree(REPOSITORY / "examples/kakeibo", home / "kakeibo")
    talk = claude_talk(project, f"Move to SQLite? The key is {TOKEN}")
    talk.rename(talk.with_name(f"5f0c{talk.name[4:]}"))
    script = []
    for scene, block in STEPS.findall(guide.read_text("utf-8")):
        for line in (scene or block).replace("/mnt/", f"{tmp_path}/").splitlines():
            command, _, code = line.partition("  # exits ")
            if command == "friendpack setup":
                command += " --yes"  # Its offer of a copy takes no "y" for an answer.
            script.append(f"{command}; [ $? = {code or 0} ] || exit {len(script) + 1}")
    ours, theirs = os.openpty()
    os.write(ours, b"y\n" * 20)
    env = {k: v for k, v in os.environ.items() if k != "FRIENDPACK_STORE"}
    env["PATH"] = f"{BIN}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        ["sh", "-c", "\n".join(script)], cwd=project, env=env, stdin=theirs, capture_output=True
    )
    os.close(ours)
    os.close(theirs)
    print(output := (done.stdout + done.stderr).decode())
    assert done.returncode == 0, script[done.returncode - 1]
    assert TOKEN not in output


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_the_japanese_guide_has_the_same_commands(guide):
    assert commands(guide.parent / "ja" / guide.name) == commands(guide) != []


def test_every_link_leads_to_a_file_and_a_heading():
    for path in [*REPOSITORY.glob("README*"), *REPOSITORY.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            target = path.parent / name if name else path
            assert target.exists(), (path.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    path.name,
                    anchor,
                )


def test_the_list_of_rules_is_up_to_date():
    written = (REPOSITORY / "docs/rule-list.md").read_text("utf-8")
    assert written == rule_list.page(), "Run `make docs`."


def test_the_page_of_flags_is_up_to_date():
    assert (REPOSITORY / "docs/flags.md").read_text("utf-8") == flags.page(), "Run `make docs`."
