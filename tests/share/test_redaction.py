import json
import textwrap
from urllib.parse import quote

import pytest

from tests.share.test_pack import contents, pack
from tests.support.programs import fp
from tests.support.tokens import expand, token
from tests.support.trees import LOG, MEMORY, write_tree

MARGINS = {
    "cat -n": lambda number, line: f"{number:6}\t{line}",
    "grep": lambda number, line: f"./deploy/certs/server.key-{number}-{line}",
    "arrow": lambda number, line: f"{number:6}→{line}",
    "quote": lambda _, line: f"> {line}",
    "comment": lambda _, line: f"# {line}",
    "diff": lambda _, line: f"\x1b[32m+{line}\x1b[m",
    "time": lambda number, line: f"2026-01-01T10:00:0{number}Z app-7d9f8b6c5d | {line}",
    "docker": lambda _, line: json.dumps({"log": f"{line}\n", "stream": "stdout"}),
    "string": lambda _, line: f'  "{line}\\n" +',
    "html": lambda _, line: f'<span class="line">{line}</span><br>',
}


def redacted(project, files):
    write_tree(project, files)
    packed = contents(pack("--context", "all", "--redact", "--yes"))
    return {path: packed[path].decode() for path in files}


@pytest.mark.parametrize("ended", [True, False])
def test_no_line_of_a_private_key_survives_whatever_stands_around_it(project, ended):
    files, bodies = {}, {}
    for name, margin in MARGINS.items():
        body = expand("{base64:64} {base64:64} {base64:64} {base64:18}==", name)[0].split()
        begin, end = (f"-----{word} EC PRIVATE KEY-----" for word in ("BEGIN", "END"))
        lines = [begin, *body, *([end] if ended else [])]
        text = "\n".join(margin(*pair) for pair in enumerate(lines, 1)) + "\n"
        files[f"{name}.txt"] = text + "the next words\n"
        files[f"{name}.jsonl"] = json.dumps({"text": text + "the next words"}) + "\n"
        bodies[name] = body
    for path, text in redacted(project, files).items():
        name, _, kind = path.partition(".")
        assert [line for line in bodies[name] if line[2:14] in text] == [], path
        assert "the next words" in text
        if kind == "jsonl" or name == "docker":
            records = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
            assert len(records) == files[path].count("\n") - (kind == "txt")


@pytest.mark.parametrize("kind", ["anthropic-api-key", "openai-api-key", "jwt"])
def test_a_wrapped_token_is_replaced_to_its_end(project, kind):
    lines = textwrap.wrap(f"export KEY={token(kind)}", 80, break_on_hyphens=False)
    text = "\n".join([*lines, "Thanks"])
    clean = redacted(project, {"a.txt": text, "a.json": json.dumps([text])})
    expected = f"export KEY=[REDACTED:{kind}:1]\nThanks"
    assert (clean["a.txt"], json.loads(clean["a.json"])) == (expected, [expected])


def test_tokens_in_a_list_stay_apart(project):
    text = "\n".join(token("anthropic-api-key", seed) for seed in (1, 2))
    expected = "[REDACTED:anthropic-api-key:1]\n[REDACTED:anthropic-api-key:2]"
    assert redacted(project, {"a.txt": text}) == {"a.txt": expected}


@pytest.mark.parametrize(
    ("template", "rule"),
    [
        ("DB_PASSWORD='«{password}\\Zq7»'", "password-assignment"),
        ("DB_PASSWORD='«{password}\\tq7»'", "password-assignment"),
        ("DB_PASSWORD=«{password}\\Zq7»", "password-assignment"),
        ("C:\\Users\\«山田太郎»\\Desktop", "home-folder"),
        ("~/.claude/projects/-Users-«{lower:6}»-work-app", "home-folder"),
    ],
)
def test_the_value_is_replaced_and_nothing_else(project, template, rule):
    text, value = expand(template)
    records = "".join(json.dumps([text], ensure_ascii=plain) + "\n" for plain in (True, False))
    clean = redacted(project, {MEMORY: text, LOG: records})
    expected = text.replace(value, f"[REDACTED:{rule}:1]")
    assert clean[MEMORY] == expected
    assert [json.loads(line) for line in clean[LOG].splitlines()] == [[expected]] * 2


@pytest.mark.parametrize("source", [".env", LOG])
def test_a_password_is_known_from_a_file_that_stays_behind(project, source):
    line, value = expand("DB_PASSWORD=«{letter:6}@{digit:4}»\n")
    note = f"I typed {value}, then {quote(value)}"
    write_tree(project, {source: line, MEMORY: note, "howto.txt": note})
    expected = "I typed {0}, then {0}".format("[REDACTED:password-assignment:1]")
    packed = contents(pack("--context", "notes", "--redact", "--yes"))
    assert packed[MEMORY].decode() == packed["howto.txt"].decode() == expected
    assert expected in fp("brief").out


def test_each_row_of_a_table_is_redacted_and_a_long_table_is_left_out(project):
    rows = [expand(f"user{number},{{password}}{number}\n")[0] for number in range(4000)]
    heading = "name,password\n"
    write_tree(project, {"a.csv": heading + "".join(rows[:3]), "b.csv": heading + "".join(rows)})
    packed = contents(json.loads(fp("pack", "--redact", "--json").out))
    expected = "".join(f"user{n}," + f"[REDACTED:password-column:{n + 1}]\n" for n in range(3))
    assert packed["a.csv"].decode() == heading + expected
    assert "b.csv" not in packed
