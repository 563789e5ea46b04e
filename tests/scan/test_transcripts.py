"""One case a line in said_*.txt: a template as in the rules' examples, with \\n for a new line."""

import json
from pathlib import Path

import pytest

from friendpack.finding import Category
from tests.support.hits import hits, redacted
from tests.support.tokens import expand


def cases(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line.replace("\\n", "\n") for line in lines]


def transcripts(text):
    record = {"role": "user", "content": f"hi\n{text}\nthanks", "turn": "t1"}
    yield "chat.md", f"## User\n\n{text}\n\n## Assistant\nOK\n".encode()
    yield "chat.jsonl", json.dumps(record).encode()
    yield "chat.jsonl", json.dumps(record, ensure_ascii=False).encode()


def secrets(name, data):
    found = hits(data, name=name, personal=True)
    return [hit for hit in found if hit.rule.category is Category.SECRET]


@pytest.mark.parametrize("case", cases("said_secrets.txt"), ids=ascii)
def test_a_secret_is_found_and_can_be_redacted(case):
    text, value = expand(case, 3)
    for name, data in transcripts(text):
        found = secrets(name, data)
        assert len(found) == 1
        clean = redacted(data, found).decode()
        expected = text.replace(value, f"[REDACTED:{found[0].rule.id}:1]")
        assert expected in (json.loads(clean)["content"] if name.endswith("jsonl") else clean)
        assert secrets(name, clean) == []


@pytest.mark.parametrize("case", cases("said_harmless.txt"), ids=ascii)
def test_talk_about_secrets_is_not_a_finding(case):
    for name, data in transcripts(expand(case)[0]):
        assert secrets(name, data) == []


@pytest.mark.parametrize(
    "sentence", ["I changed the password from {} to {}.", "パスワードは {} か {} のどちらかです"]
)
def test_every_password_of_a_sentence_is_found(sentence):
    passwords = [expand("Momiji#{digit:4}", seed)[0] for seed in (1, 2)]
    for name, data in transcripts(sentence.format(*passwords)):
        assert [hit.value.decode() for hit in secrets(name, data)] == passwords


def test_the_rest_of_an_escape_is_not_taken_for_a_password():
    for name, data in transcripts("\x1b[0;37mThis is the password prompt\x1b[0m\n123Abcでログイン"):
        assert secrets(name, data) == []
