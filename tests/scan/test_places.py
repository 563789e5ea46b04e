"""A place lowers confidence and never silences. The cases are invented and model-labelled."""

import json
from pathlib import Path

import pytest

from friendpack.context.catalogue import context_content, possible_context
from friendpack.finding import Category, Confidence
from friendpack.scan.checks.hosts import is_outside
from friendpack.scan.mask import mask
from tests.support.hits import hits, values
from tests.support.programs import fp
from tests.support.tokens import expand
from tests.support.trees import LOG, write_tree

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()
]
RECORD = {"parentUuid": None, "message": {"content": [{"a": 1}, {"b": 2}]}, "sessionId": "1"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_case_gets_its_right_result(case):
    text, is_context = expand(case["input"])[0] + "\n", bool(possible_context(case["file"]))
    found = hits(text, name=case["file"], personal=is_context)
    confidences = {hit.confidence for hit in found if hit.rule.category is Category.SECRET}
    if case["right"] == "secret":
        assert confidences
    else:
        assert (Confidence.HIGH in confidences) == (case["right"] == "block")


@pytest.mark.parametrize("path", ["README.md", "tests/test_a.py", ".env.example", "docs/a.rst"])
@pytest.mark.parametrize(
    ("host", "confidence"),
    [("db.hollowbrook.co.uk", "high"), ("localhost", "low"), ("db.example.com", "low")],
)
def test_in_a_sample_the_host_decides(path, host, confidence):
    text = expand('DB_HOST = "%s"\nDB_PASSWORD = "{base36:16}"\n' % host)[0]  # noqa: UP031
    assert [hit.confidence for hit in hits(text, name=path)] == [confidence]


@pytest.mark.parametrize("value", ["password123", "wrong-password-1", "NewSecretKey42", "test1234"])
def test_a_placeholder_in_a_test_is_no_finding(value):
    assert values(f'login(password="{value}")', name="tests/test_a.py") == []


def test_which_hosts_are_outside():
    inside = b"localhost db 10.0.0.5 192.0.2.7 db.internal a.example.org your-host.com self.name"
    assert not any(map(is_outside, inside.split()))
    assert all(map(is_outside, b"8.8.4.4 smtp.office365.com db.hollowbrook.co.jp".split()))


def test_a_public_key_only_warns_even_in_a_conversation():
    write_tree("tree", {LOG: expand("user: {jwt:anon} and {jwt:service_role}\n")[0]})
    findings = fp("audit", "tree", "--json").json["findings"]
    assert sorted(f["action"] for f in findings if f["rule"] == "jwt") == ["block", "warn"]


def test_a_google_key_is_public_only_in_a_clients_settings():
    key = "AI" + expand("zaSy{alnum:33}")[0]
    client = f'{{ apiKey: "{key}",\n  authDomain: "shop.firebaseapp.com" }}'
    model = f'FIREBASE_AUTH_DOMAIN=shop.firebaseapp.com\nVITE_GEMINI_API_KEY="{key}"'
    assert [hits(text, name="a.ts")[0].confidence for text in (client, model)] == ["low", "high"]


@pytest.mark.parametrize("prefix", ["qx_", "acme_live_", "zk-", "Tok_", "ab1_v2_", "QRS-"])
@pytest.mark.parametrize("body", ["{alnum:24}", "{url:43}", "{hex:32}", "{base36:40}"])
@pytest.mark.parametrize(
    "place",
    [
        "user: try {}, please",
        "これ{}で",
        '{{"id":"1","text":"{}"}}',
        '{{"text":"a\\n{}\\u3067"}}',
        "run --with={}",
    ],
)
def test_a_prefixed_token_of_an_unknown_provider_is_found_in_context(prefix, body, place):
    token = prefix + expand(body)[0]
    assert values(place.format(token), personal=True) == [token]
    assert values(place.format(token), name="a.txt") == []
    assert token not in mask(place.format(token))


@pytest.mark.parametrize(
    "table",
    [
        "name , user , password , note\ndb , admin , {0} , a\nweb , dev , {1} , b\n",
        "     1→password,user\n     2→{0},admin\n     3→{1},dev\n",
        "     1\tname,user,password\n     2\tdb,admin,{0}\n     3\tweb,dev,{1}\n",
        "12:| user | password |\n13:|---|---|\n14:| a | {0} |\n15:| b | {1} |\n",
        "|user|password|\n|-|-|\n|a|{0}|\n|b|{1}|\n",
        "HOST  USER   PASSWORD\n----  ----   --------\ndb    admin  {0}\nweb   dev    {1}\n",
    ],
)
def test_a_table_is_read_whatever_its_spaces_or_line_numbers(table):
    passwords = [expand("Momiji#{digit:4}", seed)[0] for seed in (1, 2)]
    assert values(table.format(*passwords)) == passwords


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([RECORD, RECORD]),
        json.dumps([RECORD], indent=2),
        json.dumps(RECORD, indent=2),
        *(f"{comment}\n{json.dumps(RECORD)}\n" for comment in ("// a", "# a", "/* a\nb */")),
        f"# saved\n\n{json.dumps(RECORD)}\n{json.dumps(RECORD)}\n",
    ],
)
def test_a_transcript_is_known_as_an_array_or_behind_a_comment(text):
    write_tree("tree", {"chat.txt": text})
    assert context_content("chat.txt", text.encode()).id == "claude-code-transcript"
    assert fp("audit", "tree", "--for", "publish").code == 1


def test_a_piece_that_one_place_dismissed_is_judged_again_in_another():
    text = json.dumps({"code": 'password = "Welcome{}2024!"'.format("")})
    assert values(text, name="tests/a.json") == []
    assert values(text, name="a.json") == ["Welcome2024!"]  # friendpack:allow
