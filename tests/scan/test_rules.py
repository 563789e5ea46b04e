import re
import tomllib

import pytest

from friendpack import bundled
from friendpack.finding import Category
from friendpack.scan.checks.registry import CHECKS
from friendpack.scan.match.rules import load_rules
from tests.support.hits import hits, redacted
from tests.support.tokens import expand

FILES = [
    p for p in sorted((bundled.policies() / "rules").glob("*.toml")) if "context" not in p.name
]
IDS = [rule["id"] for path in FILES for rule in tomllib.loads(path.read_text("utf-8"))["rules"]]


@pytest.mark.parametrize("rule_id", IDS)
def test_a_rule_finds_its_examples_and_not_its_counter_examples(rule_id):
    (rule,) = (rule for rule in load_rules().bundled if rule.id == rule_id)
    name = rule.files[0].replace("*", "x") if rule.files else ""
    options = {
        "name": name,
        "personal": rule.category is Category.PERSONAL or rule.traits.in_context,
    }
    assert rule.examples
    assert rule.counter_examples
    for seed in range(5):
        for example in rule.examples:
            text, value = expand(example, seed)
            data = text.encode("utf-8", "surrogateescape")
            found = hits(data, **options)
            (hit,) = (hit for hit in found if hit.rule is rule)
            if not hit.whole_file:
                assert data[hit.start : hit.end] == hit.value == value.encode()
                assert hits(redacted(data, found), **options) == []
        for counter_example in rule.counter_examples:
            assert hits(expand(counter_example, seed)[0], **options) == []


def test_rules_are_well_formed():
    rules = load_rules().bundled
    assert sum(rule.category is Category.SECRET for rule in rules) >= 120
    assert {rule.check for rule in rules} == set(CHECKS)
    for rule in rules:
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", rule.id)
        assert rule.remedy.endswith(".")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_rule_files_hold_no_secret_themselves(path):
    assert hits(path.read_bytes(), name=f"policies/rules/{path.name}") == []
