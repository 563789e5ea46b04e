import base64
import gzip
import io
import json
import random
import re

import pytest

from friendpack.scan.decode.base64_hex import BASE64_TRIGGER
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import MARGIN, WINDOW, detect
from friendpack.settings.read import Settings
from tests.support.hits import hits, redacted, values
from tests.support.text_layers import TEXTUAL, WRAPPINGS, is_json
from tests.support.tokens import expand, token


def kinds():
    """The first example of every rule for a kind of token."""
    for rule in load_rules().bundled:
        if rule.check in ("token", "near", "jwt") and rule.pattern:
            yield rule, rule.examples[0]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_kind_of_token_is_found_once_in_every_wrapping(wrapping):
    missed = []
    for rule, example in kinds():
        text, value = expand(example, wrapping)
        data = WRAPPINGS[wrapping](text)
        found = hits(data)
        # A value in folded base64 is on the line that its first digit is on.
        lines = range(3, data.count(b"\n") + 1) if "folded" in wrapping else [3]
        if [(hit.value, hit.line in lines) for hit in found] != [(value.encode(), True)]:
            missed.append((rule.id, text, [(hit.rule.id, hit.value, hit.line) for hit in found]))
            continue
        clean = redacted(data, found)
        assert value not in values(clean), rule.id
        if "utf-16" not in wrapping and is_json(data):
            json.loads(clean.split(b"\n")[2])
    assert missed == []


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "template",
    [
        'DB_PASSWORD="«{password}»"',
        "パスワードは «{password}» です",
        '{"api_key": "«{hex:32}»"}',
        "postgres://app:«{alnum:14}»@db.example.com/app",
        "Authorization: Bearer «{alnum:32}» ",
        "-----BEGIN {}PRIVATE KEY-----\n{base64:64}\n{base64:64}\n-----END PRIVATE KEY-----",
    ],
)
def test_secrets_known_by_their_setting_are_found_in_every_wrapping(template, wrapping):
    text, value = expand(template, 1)
    data = WRAPPINGS[wrapping](f"# as agreed with the team: {text}")
    assert values(data) == [value]


def test_a_replacement_keeps_utf_16_readable():
    for codec in ("utf-16-le", "utf-16-be"):
        data = f"\ufeff😀上{token()}下\n".encode(codec)
        assert redacted(data, hits(data)).decode(codec) == "\ufeff😀上[REDACTED:github-token:1]下\n"


def test_an_escape_before_an_address_is_not_taken_for_its_first_letter():
    address = expand("{lower:6}@{lower:6}.jp")[0]
    data = json.dumps([f"to\n{address}", f"あ{address}", f"\x1b[1m{address}"]).encode()
    marker = "[REDACTED:email:1]"
    clean = redacted(data, hits(data, personal=True))
    assert json.loads(clean) == [f"to\n{marker}", f"あ{marker}", f"\x1b[1m{marker}"]


def test_folded_base64_gives_the_line_on_which_the_value_starts():
    text = "# nothing of note here\n" * 10 + f"{token()}\n{token(seed=1)}\n"
    assert [hit.line for hit in hits(base64.encodebytes(text.encode()))] == [5, 5]


@pytest.mark.parametrize("template", ["AKIA{BASE32:16}", "password={lower:7}{digit:4}"])
def test_the_shortest_base64_is_found_at_every_alignment(template):
    texts = ["=" * (seed % 3) + expand(template, seed)[0] for seed in range(300)]
    assert all(re.search(BASE64_TRIGGER, base64.b64encode(text.encode())) for text in texts)


def test_a_token_is_found_amid_binary_data():
    noise = random.Random(0).randbytes(5000)
    data = b"\0\0\0" + noise + b"user" + token().encode() + b"\1" + noise
    data += f" {token(seed=1)} ".encode("utf-16-le") + noise
    assert [(hit.value.decode(), hit.line) for hit in hits(data)] == [
        (token(), None),
        (token(seed=1), None),
    ]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
@pytest.mark.parametrize("edge", [WINDOW - 2 * MARGIN, WINDOW - MARGIN, WINDOW])
def test_a_token_across_a_read_boundary_is_found_once(edge, codec):
    width = 2 if codec == "utf-16" else 1
    for shift in (-41, -20, -1, 0, 1):
        lines = (edge // width + shift) // 100 - 1
        lead = ("." * 99 + "\n") * lines
        text = lead.ljust(edge // width + shift) + token() + "\n" * 300_000 + token(seed=1)
        found = hits(text.encode(codec))
        assert [hit.line for hit in found] == [lines + 1, lines + 300_001]
        assert found[0].end - found[0].start == 40 * width


def test_short_reads_change_nothing():
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(7)

    found = detect(Trickle(f"a\n{token()}\n".encode("utf-16")), load_rules())
    assert [(hit.value.decode(), hit.line) for hit in found] == [(token(), 2)]


def test_a_token_deep_in_one_long_run_of_base64_is_found_once():
    text = "word " * 1_000_000
    assert values(base64.b64encode(f"{text}{token()} {text}".encode())) == [token()]


@pytest.mark.parametrize("size", [100, 1_700_000])
@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.encodebytes(data).decode(),
        lambda data: json.dumps(base64.encodebytes(data).decode()).replace("/", "\\/"),
        lambda data: base64.urlsafe_b64encode(data).decode(),
        bytes.hex,
    ],
    ids=["line", "folded", "json", "url-safe", "hex"],
)
def test_an_encoded_container_is_handed_over_whole(encode, size):
    packed = gzip.compress(random.Random(0).randbytes(size), mtime=0)
    seen = []
    hits(f"one\ntwo {encode(packed)}\nthe end\n", on_container=seen.append)
    assert [(embedded.data == packed, embedded.line) for embedded in seen] == [(True, 2)]


def test_random_data_is_not_a_finding():
    noise = random.Random(1).randbytes(1_500_000)
    forms = (noise, base64.encodebytes(noise), base64.urlsafe_b64encode(noise), noise.hex())
    assert [hits(form, personal=True) for form in forms] == [[]] * 4


@pytest.mark.parametrize("wrapping", TEXTUAL)
def test_ordinary_text_is_not_a_finding_in_any_wrapping(wrapping):
    text = "Explain the token handling, and whether password = getpass() is logged. トークンの話"
    assert hits(WRAPPINGS[wrapping](text), personal=True) == []


@pytest.mark.parametrize("setting", ["use@", "2@", "token_@", "key/@/x", "old-@ new"])
@pytest.mark.parametrize(
    "kind",
    [
        "aws-access-key",
        "google-api-key",
        "gitlab-token",
        "huggingface-token",
        "xai-api-key",
        "openrouter-api-key",
        "sendgrid-api-key",
        "age-secret-key",
        "jwt",
        "discord-bot-token",
        "crates-io-token",
    ],
)
def test_a_token_may_touch_a_word(kind, setting):
    assert values(setting.replace("@", token(kind))) == [token(kind)]


@pytest.mark.parametrize("word", ["task-{hex:32}", "feature_{alnum:30}", "hotkey-{hex:32}"])
def test_the_end_of_a_word_is_not_a_prefix(word):
    assert values(expand(word)[0]) == []


@pytest.mark.parametrize("kind", ["github-token", "huggingface-token", "stripe-secret-key"])
def test_markdown_escapes_do_not_hide_a_token(kind):
    text = token(kind).replace("_", "\\_")
    assert values(text) == values(json.dumps([text])) == [token(kind)]


def test_a_database_clients_history_is_read_with_its_spaces():
    text, value = expand(r"ALTER\040USER\040app\040IDENTIFIED\040BY\040'«{password}»';")
    assert values(text) == [value]


def test_a_value_inside_a_run_of_escaped_japanese_is_removed_alone():
    rules = load_rules(Settings(private_terms=("山田商事",)))
    data = json.dumps("明日は山田商事へ行きます" * 40).encode()
    clean = json.loads(redacted(data, hits(data, rules)))
    assert clean == "明日は[REDACTED:private-term:1]へ行きます" * 40


def test_every_kind_of_token_is_found_at_every_alignment():
    """Hyperscan reads in blocks, and has been seen to miss a match at one length of the input."""
    missed = []
    for rule, example in kinds():
        text, value = expand(example, "alignment")
        for shift in range(64):
            data = b"\n" * shift + text.encode()
            if value.encode() not in [hit.value for hit in hits(data)]:
                missed.append((rule.id, shift))
    assert not missed
