"""A secret in a prompt is told to the user, and only the user may scrub it."""

import hashlib
import io
import json
import subprocess
import sys

import pytest

from friendpack.agents.registry import AGENTS
from friendpack.agents.triggers import may_publish
from friendpack.cli.hook.pasted import notice_for
from friendpack.cli.hook.secret_signs import ends_of, may_hold_secret
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import detect, fingerprint
from friendpack.share.agent_gate.gate import objection_to
from friendpack.share.agent_gate.lifts import Lift
from tests.support.tokens import expand

BODY = hashlib.sha256(b"pasted").hexdigest()
KEY = "sk_" + "live_" + "Qw7ZrT" + BODY[:12] + "XmK4pV"
PASSWORD = "Vq7" + "xK2m" + "Lp9z"


def test_the_hook_tells_the_user_and_stops_nothing(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    hook = [sys.executable, "-c", "from friendpack.cli.hook.entry import main; main()", "claude"]
    payload = json.dumps({"cwd": str(tmp_path / "project"), "prompt": f"キーは {KEY} です"})
    [hit] = detect(io.BytesIO(KEY.encode()), load_rules())
    command, shown = f"`friendpack scrub {fingerprint(hit, 'any.jsonl')}`", ""
    for event in ["prompt", *["stop"] * 50]:  # On a slow machine, a later hook shows it.
        output = subprocess.check_output([*hook, event], input=payload, text=True)
        answer = json.loads(output or "{}")
        assert set(answer) <= {"systemMessage"}
        shown += answer.get("systemMessage", "")
        if command in shown:
            break
    [line] = [line for line in shown.splitlines() if command in line]
    assert hit.rule.title in line
    assert "revoke" in line
    assert KEY not in shown


def test_a_fingerprint_that_depends_on_the_place_is_left_out():
    prompt = f"use postgres://app:{PASSWORD}@db.acme-corp.io/app and {KEY}"
    notice = notice_for(prompt, load_rules())
    assert "2 secrets" in notice
    assert "`friendpack scrub`" in notice
    assert PASSWORD not in notice


@pytest.mark.parametrize("prompt", ["Fix src/components/UserProfile.tsx", "テストを直して", ""])
def test_an_ordinary_prompt_needs_no_rules(prompt):
    assert not may_hold_secret(prompt)


def test_a_commit_and_an_address_are_no_secrets():
    assert notice_for(f"Revert {BODY[:40]}, and tell mika@acme-corp.io", load_rules()) is None


def test_a_huge_prompt_is_read_at_its_ends_and_no_word_is_cut():
    assert ends_of(f"{KEY} {'a1' * 2_000_000} {PASSWORD}").split() == [KEY, PASSWORD]


@pytest.mark.parametrize("command", ["friendpack scrub", "friendpack scrub --all 0123456789abcdef"])
def test_scrubbing_lifts_a_gate_unless_it_is_a_dry_run(command, tmp_path):
    assert may_publish(command)
    objection = objection_to(AGENTS["claude"], command, tmp_path, lambda: None)
    assert list(objection.lifts) == [Lift.SCRUB_HISTORY]
    assert objection_to(AGENTS["claude"], f"{command} --dry-run", tmp_path, lambda: None) is None


def test_the_quick_test_lets_every_providers_token_through_to_the_rules():
    rules = load_rules()
    examples = [example for rule in rules.bundled if not rule.generic for example in rule.examples]
    prompts = [expand(example)[0] for example in examples]
    skipped = [prompt for prompt in prompts if not may_hold_secret(prompt)]
    assert [prompt for prompt in skipped if notice_for(prompt, rules)] == []
