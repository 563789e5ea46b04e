import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from friendpack.errors import FriendpackError
from friendpack.scan.mask import mask
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import fingerprint, preview
from friendpack.settings.read import Settings, UserRule
from tests.support.hits import hits, redacted, values
from tests.support.text_layers import WRAPPINGS
from tests.support.tokens import expand, token

PASSWORD, OTHER_PASSWORD = (expand("{password}", seed)[0] for seed in (0, 1))


def with_terms(*terms):
    return load_rules(Settings(private_terms=terms))


def with_rule(pattern, rule_id="own", **fields):
    return load_rules(Settings(rules=(UserRule(id=rule_id, pattern=pattern, **fields),)))


def test_a_known_kind_beats_a_generic_one():
    (hit,) = hits(f"Authorization: Bearer {token()}")
    assert hit.rule.id == "github-token"


def test_a_password_that_holds_a_token_is_removed_whole():
    data = f'password = "{PASSWORD}/{token()}"'.encode()
    assert redacted(data, hits(data)) == b'password = "[REDACTED:github-token:1]"'


def test_personal_data_is_looked_for_only_when_asked():
    text = expand("{lower:8}@{lower:8}.jp")[0]
    assert (values(text), values(text, personal=True)) == ([], [text])


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("{}  # friendpack:allow", True),
        ("{} // gitleaks:allow", True),
        ("{}  # pragma: allowlist secret", True),
        ("# pragma: allowlist nextline secret\n{}", True),
        ("# friendpack:allow\n{}\n# friendpack:allow", False),
    ],
)
def test_an_inline_marker_covers_its_own_line(text, marked, codec):
    assert [hit.marked for hit in hits(text.format(token()).encode(codec))] == [marked]


def test_the_fingerprint_of_a_token_follows_its_value():
    first, again, other = hits(f"{token()}\n\n  {token()} {token(seed=1)}")
    assert fingerprint(first, "a") == fingerprint(again, "b") != fingerprint(other, "a")


def test_the_fingerprint_of_a_guessable_value_owes_nothing_to_it():
    text = f"DB_PASSWORD={PASSWORD}\nDB_PASSWORD={OTHER_PASSWORD}\nFTP_PASSWORD={PASSWORD}"
    first, changed, other_key = hits(text)
    assert fingerprint(first, "a") == fingerprint(changed, "a")
    assert len({fingerprint(first, "a"), fingerprint(first, "b"), fingerprint(other_key, "a")}) == 3


def test_no_preview_shows_more_than_a_quarter_of_a_value():
    for rule in load_rules().bundled:
        name = rule.files[0].replace("*", "x") if rule.files else ""
        for hit in hits(expand(rule.examples[0])[0], name=name, personal=True):
            assert len(preview(hit).rstrip("*")) <= len(hit.value) / 4


def test_a_preview_shows_a_prefix_and_nothing_of_a_password():
    found = hits(f"{token()} password={PASSWORD}")
    assert [preview(hit) for hit in found] == ["ghp_********", "********"]


def test_masking_keeps_the_lines_and_the_other_text():
    text = f"鍵 {token()}\n{token('private-key')}\nend \udc80"
    assert mask(text) == "鍵 ghp_********\nPRIVATE KEY ****\n\n\nend \udc80"


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_private_terms_are_found_in_every_wrapping(wrapping):
    rules = with_terms("Blue Heron", "山田ガス")
    data = WRAPPINGS[wrapping]("for the project BLUE HERON, paid by 山田ガス since May")
    found = hits(data, rules)
    assert [(hit.rule.id, hit.value.decode()) for hit in found] == [
        ("private-term", "BLUE HERON"),
        ("private-term", "山田ガス"),
    ]


@pytest.mark.parametrize("codec", ["utf-8", "cp932", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("written", ["ＢＬＵＥ　ｈｅｒｏｎ", "blue_heron", "BlueHeron", "山田ｶﾞｽ"])
def test_a_private_term_is_found_in_any_case_and_width(written, codec):
    data = f"次は{written}の件\n".encode(codec)
    (hit,) = hits(data, with_terms("Blue Heron", "山田ガス"))
    assert (hit.value.decode(), preview(hit)) == (written, "********")
    assert redacted(data, [hit]).decode(codec) == "次は[REDACTED:private-term:1]の件\n"


def test_a_short_term_is_not_found_inside_a_word():
    assert values("place ACE_URL aceHigh", with_terms("ace")) == ["ACE", "ace"]


def test_an_empty_term_is_refused():
    with pytest.raises(FriendpackError, match="private term number 2"):
        with_terms("heron", " ")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\bACME-\d{4,}\b", "xACME-1111 ACME-123456,ACME-7777", ["ACME-123456", "ACME-7777"]),
        (r"(?i)[a-z]+@corp", "to Taro@CORP", ["Taro@CORP"]),
        (r"^id \d+$", "id 1\nmy id 2\nid 3", ["id 1", "id 3"]),
        (r"社員[０-９]{3}", "は社員１２３４", ["社員１２３"]),
        (r"(a+)+b", "a" * 100_000 + " aab", ["aab"]),
    ],
    ids=["bounded", "open start", "anchored", "japanese", "backtracking"],
)
def test_a_users_rule_matches_leftmost_and_longest(pattern, text, expected):
    assert values(text, with_rule(pattern)) == expected


@pytest.mark.parametrize(
    ("pattern", "fields", "message"),
    [
        ("(open", {}, "pattern of rule `own` cannot be used: missing close parenthesis"),
        ("a*", {}, "it matches empty text"),
        (r"(?<=a)b", {}, "assertions are not supported"),
        (r"(a)\1", {}, "back-references are unsupported"),
        ("a" * 1001, {}, "over 1000 characters"),
        ("abc", {"examples": ("abc", "xyz")}, "does not match its example number 2"),
        ("abc", {"counter_examples": ("abc",)}, "matches its counter-example number 1"),
        ("abc", {"rule_id": "github-token"}, "is taken"),
        ("abc", {"rule_id": "a b"}, "is not a plain name"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rule_is_refused_with_its_cause(pattern, fields, message):
    with pytest.raises(FriendpackError, match=message):
        with_rule(pattern, **fields)


def test_rules_go_to_other_processes_and_threads():
    rules = pickle.loads(pickle.dumps(with_terms("heron")))
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: len(hits("heron " * 300, rules)), range(8))
    assert list(found) == [300] * 8


def count_in_new_process(cache):
    program = (
        "from friendpack.scan.match.rules import load_rules;"
        "from friendpack.settings.read import Settings;"
        "from tests.support.hits import hits; import sys;"
        "print(len(hits(sys.argv[1], load_rules(Settings(private_terms=('heron',))))))"
    )
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "PYTHONPATH": root}
    command = [sys.executable, "-c", program, f"heron {token()}"]
    return int(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="the cache is placed with XDG_CACHE_HOME")
def test_the_cache_holds_no_term_and_may_be_damaged_or_unwritable(tmp_path):
    assert count_in_new_process(tmp_path / "cache") == 2
    cached = (tmp_path / "cache/friendpack").iterdir()
    sound = {path: path.read_bytes() for path in cached if path.is_file()}
    assert {path.name.split("-")[0] for path in sound} == {"base64", "context", "rules", "secrets"}
    for path, data in sound.items():
        assert b"heron" not in data.lower()
        path.write_bytes(data[:500] + bytes(500) + data[1000:])
    assert count_in_new_process(tmp_path / "cache") == 2
    assert all(path.read_bytes()[500:1000] != bytes(500) for path in sound if "rules" in path.name)
    (tmp_path / "file").touch()
    assert count_in_new_process(tmp_path / "file") == 2


PIECES = [
    *(piece.encode() for piece in (token(), PASSWORD, "パスワードは", "「", "heron", "𠮷")),
    *(piece.encode("utf-16-le") for piece in (token(), "😀")),
    *b"""password = " ' \\ \\n \\u30d1 \\ud83d %2F &#47; &#0; \x1b[0m \0 \x83 \xff\xfe : @ ://
    c29tZSBwbGFpbiB0ZXh0IGhlcmU 4539""".split(),
    b"H4sI" + b"A" * 24,
    b"\n",
    b" ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_spans_are_in_order_apart_and_inside_any_input(data):
    found = hits(data, with_terms("heron"), personal=True, on_container=lambda _: None)
    edges = [edge for hit in found for edge in (hit.start, hit.end)]
    assert [0, *edges, len(data)] == sorted([0, *edges, len(data)])
    assert all(hit.start < hit.end for hit in found)
