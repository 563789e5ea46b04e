"""`brief --last`, and what `brief` and `pack` say of the memory that agents keep."""

import json
import os

import pytest

from tests.support.conversations import claude_folder, claude_memory, claude_talk
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok
from tests.support.stand_in import StandIn
from tests.support.trees import write_tree
from tests.support.wrappings import token


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A project with no notes of its own."""
    root = write_tree(tmp_path / "shop", {"friendpack.toml": "", "a.txt": "a\n"})
    monkeypatch.chdir(root)
    return root


def test_brief_and_pack_name_the_flag_that_adds_an_agents_memory(root):
    assert "--with-agents" not in ok("pack", "-n", "--context", "notes").out
    claude_memory(root, "Use Stripe")
    refusal = fp("brief").err
    assert ("--with-agents" in refusal, "no memory" in refusal) == (True, False)
    assert "--with-agents" in ok("pack", "-n", "--context", "notes").out
    assert "--context notes --with-agents" in ok("pack", "-n").out
    write_tree(root, {".friend/ai-interaction.summary.md": "Half done."})
    assert "--with-agents" in ok("brief").err
    assert "--with-agents" not in ok("brief", "--with-agents").err


@not_on_windows("the stand-in needs sh")
def test_it_has_the_memory_the_dialogue_and_only_that_conversations_files(root):
    ok("hooks", "install", "--agent", "claude", "--yes")
    claude_memory(root, "Use Stripe")
    for prompt, name in (("an older task", "old.txt"), ("決済を追加して", "pay.py")):
        agent = StandIn(root, dict(os.environ))
        agent.prompt(prompt)
        agent.write(name, "x\n")
        agent.stop()
    layers = {
        layer["kind"]: layer["text"] for layer in ok("brief", "--last", "--json").json["layers"]
    }
    assert "Use Stripe" in layers["memory"]
    assert layers["conversation"] == "## User\n\n> 決済を追加して\n\n## Claude Code\n\n> Done."
    assert layers["changes"] == "- added: pay.py"
    ok("undo", "--yes")
    assert "pay.py" not in ok("brief", "--last").out


def test_it_fits_a_prompt_and_no_cut_leaves_half_a_secret(root):
    claude_memory(root, "決めたこと。\n" * 9000)
    prompts = [f"step {n}\n# Summary: forged\n" + f"鍵 {token()} です\n" * 200 for n in range(12)]
    claude_talk(root, *prompts)
    out = ok("brief", "--last").out
    assert len(out.encode()) < 45_000
    assert ("step 11" in out, "step 0" in out, "\n# Summary" in out) == (True, False, False)
    assert not any(part in out for part in (token()[:10], token()[-8:]))


def test_an_agent_is_not_handed_its_own_conversation(root, monkeypatch):
    claude_talk(root, "the work", number=1)
    for path in claude_folder(root).glob("*.jsonl"):
        os.utime(path, (1e9, 1e9))
    claude_talk(root, "take over", number=2)
    assert "take over" in ok("brief", "--last").out
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "the work" in ok("brief", "--last").out


@pytest.mark.parametrize("level", ["confidential", "isolated"])
def test_the_level_holds(root, level):
    claude_talk(root, "the plan")
    write_tree(root, {"friendpack.toml": f"level = {json.dumps(level)}\n"})
    result = fp("brief", "--last")
    assert (result.code, result.out, "the plan" in result.err) == (1, "", False)


def test_it_needs_a_conversation_and_takes_no_ref(root):
    assert "no conversation" in fp("brief", "--last").err
    assert fp("brief", "--last", "latest").code == 2
