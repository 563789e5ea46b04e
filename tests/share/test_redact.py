"""`redact`, and what `pack --redact` does with a value that it has met once."""

import base64
import gzip
import json
import re
import sqlite3
import tarfile
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.support.programs import fp, ok
from tests.support.setups import commit, git
from tests.support.steps import TOKEN
from tests.support.trees import LOG, write_tree

PASSWORD = "Vx7q" + "Lm29sKpd41"
CARD = "45395787" + "63621486"


def packed(*arguments):
    result = fp("pack", "--redact", "--yes", "-o", "../out.tar", *arguments)
    assert result.code in (0, 3), result.err
    assert PASSWORD not in result.out + result.err
    with tarfile.open("../out.tar") as archive:
        return {
            m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive if m.isfile()
        }


def test_a_pipe_and_a_file_come_out_redacted(project):
    words = f"key {TOKEN}\r\nDB_PASSWORD={PASSWORD}\r\nuse {PASSWORD} there\r\n"
    clean = "key [REDACTED:github-token:1]\r\nDB_PASSWORD={0}\r\nuse {0} there\r\n"
    clean = clean.format("[REDACTED:password-assignment:1]")
    assert ok("redact", stdin=words.encode()).raw.decode() == clean
    Path("in.txt").write_bytes(words.encode("utf-16"))
    ok("redact", "in.txt", "-o", "out.txt")
    assert Path("out.txt").read_bytes().decode("utf-16") == clean
    assert fp("redact", "in.txt", "-o", "in.txt").code == 2
    assert Path("in.txt").read_bytes() == words.encode("utf-16")


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(TOKEN.encode()),
        b"7z\xbc\xaf\x27\x1c" + bytes(40),
        b"\xff\xd8\xff " + TOKEN.encode(),
    ],
    ids=["gzip", "7z", "jpeg"],
)
def test_nothing_is_written_of_what_cannot_be_read_or_changed(project, data):
    result = fp("redact", "-o", "out", stdin=data)
    assert (result.code, result.raw, Path("out").exists()) == (1, b"", False)
    assert fp("redact", stdin=data).raw == b""


@pytest.mark.parametrize(
    ("name", "parse", "words"),
    [
        (
            "a.toml",
            tomllib.loads,
            "password = 8392{}0174\ncards = [{card}, 1] # x\nnote = '{token}'\n",
        ),
        ("a.json", json.loads, '{{"card": {card}, "a": "{card}, \\" {token}", "b": [{card}]}}'),
        ("a.yml", yaml.safe_load, "a: {token}\nb: {token} and more\nc: [x-{token}, 1]\n"),
        ("a.yml", yaml.safe_load, "a: {token}\nb:\n  - {card} # mine\n"),
    ],
)
def test_a_valid_document_stays_valid(project, name, parse, words):
    Path(name).write_text(words.format("", card=CARD, token=TOKEN))
    result = ok("redact", name).out
    assert parse(result).keys() == parse(Path(name).read_text("utf-8")).keys()
    assert not re.search(rf"{TOKEN}|\d{{8}}", result)
    assert not isinstance(parse(result).get("a"), list)


def test_a_known_secret_leaves_in_no_encoding_container_or_name(project):
    line = f"connect alice {PASSWORD} ok\n"
    files = {
        "plain.txt": line,
        "wide.txt": line.encode("utf-16"),
        "short.b64": base64.b64encode(PASSWORD.encode()),
        "hex.txt": PASSWORD.encode().hex(),
        "run.log.gz": gzip.compress(line.encode()),
        f"dump-{PASSWORD}.txt": "a",
    }
    write_tree(project, {".env": f"DB_PASSWORD={PASSWORD}\n", **files})
    with closing(sqlite3.connect("app.db")) as database, database:
        database.execute("CREATE TABLE t (a)")
        database.execute("INSERT INTO t VALUES (?)", [line])
    held = packed()
    assert held.keys() == {"README.md", "src/main.py", *list(files)[:4]}
    assert all(b"REDACTED" in held[name].replace(b"\0", b"") for name in list(files)[:4])


def test_a_name_is_replaced_wherever_it_stands_for_the_person(project):
    log = [
        "cd /Users/hkuroda/app; ls -l: -rw-r--r--  1 hkuroda  staff  212 a.txt",
        r"data is in C:\Users\Lena Brandt\dev, ask Brandt",
        "Author: Haruka Kuroda <h.kuroda@" + "kuroda-seiki.co.jp>, Kuroda-san",
        "送付先は 〒153-0051 東京都目黒区上目黒4-17-9 です",
        "/home/mark/x and mark@build: mark the line, in benchmarks too",
    ]
    session = ".claude/projects/-Users-hkuroda-app/s.jsonl"
    write_tree(
        project, {LOG: "\n".join(log), session: '{"a":"x\\nhkuroda"}\n', "go.mod": "hkuroda/app"}
    )
    held = packed("--context", "all")
    assert held.pop("go.mod") == b"hkuroda/app"
    everything = ("\n".join(held).encode() + b"".join(held.values())).decode()
    assert not re.search(r"(?i)kuroda|brandt|lena|4-17-9|mark[/@]", everything)
    assert "mark the line, in benchmarks too" in everything
    assert sum(name.endswith("/s.jsonl") for name in held) == 1


def test_tracked_settings_with_no_secret_stay_in_a_pack(project):
    git(project, "init", "-q")
    commit(
        project,
        {
            ".npmrc": "package-lock=false\n",
            ".flaskenv": "FLASK_APP=app\n",
            "web/.npmrc": f"_authToken={TOKEN}",
        },
    )
    write_tree(project, {".env": "DEBUG=1\n"})
    assert packed().keys() == {"README.md", "src/main.py", ".npmrc", ".flaskenv"}


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "show --files",
        "show --json",
        "diff @1",
        "diff @1 -p",
        "diff @1 --json",
        "restore @1 -n",
        "search Vx7 --all-files",
        "search hi --all-files",
    ],
)
def test_no_command_prints_a_secret_that_is_a_name_or_a_whole_file(project, command):
    ok("snapshot")
    write_tree(project, {f"{TOKEN}.txt": "hi\n", ".vault_pass": f"{PASSWORD}\n"})
    ok("snapshot")
    shown = ok(*command.split()).out
    assert TOKEN not in shown
    assert PASSWORD not in shown
    if not command.startswith("restore"):
        revealed = ok(*command.split(), "--reveal").out
        assert TOKEN in revealed or PASSWORD in revealed
