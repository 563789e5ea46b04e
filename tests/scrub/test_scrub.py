"""`scrub` takes a value out of the context and every moment, and changes nothing else."""

import base64
import gzip
import hashlib
import json
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
import zstandard

from friendpack.archive.frames import unpack_frame
from friendpack.archive.pooled import read_list
from friendpack.archive.write.pooled import FRAME
from friendpack.project.find import find_project
from tests.support.pasted import (
    MASK,
    contents_of_moments,
    converse,
    files_holding,
    record,
    saved_paths_holding,
)
from tests.support.programs import fp, need, ok, run, unprivileged
from tests.support.setups import git
from tests.support.steps import FORMATS, TOKEN, noise, user_settings
from tests.support.trees import LOG, write_tree

PASSWORD = "mK4v" + "T/z8qLp2w"
OTHER = TOKEN[:-8] + TOKEN[:-9:-1]
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c" + bytes(40)


@pytest.fixture
def pasted(home, project):
    """Three checkpoints, of which the last two have the key."""
    converse(home, project, "Hello")
    ok("checkpoint")
    path = converse(home, project, f"Use {TOKEN} for the release")
    ok("checkpoint")
    converse(home, project, "Thanks")
    ok("checkpoint")
    return path


def scrub(*arguments, code=0):
    done = fp("scrub", "--yes", "--json", *arguments)
    assert done.code == code, done
    return done.json


def left(document):
    return {
        (each["path"].replace("\\", "/").rpartition("/")[2], each["reason"])
        for each in document["remaining"]
    }


def masked(contents):
    return {
        number: {path: data.replace(TOKEN.encode(), MASK.encode()) for path, data in files.items()}
        for number, files in contents.items()
    }


def cards():
    return [
        (each.name, each.number, each.label, each.created)
        for each in find_project().store.moments()
    ]


def fingerprint_of(rule):
    findings = fp("audit", "--with-agents", "--json").json["findings"]
    return next(finding["fingerprint"] for finding in findings if rule in finding["rule"])


@pytest.mark.parametrize("encrypted", [False, True])
def test_every_moment_keeps_all_but_the_value(home, project, encrypted):
    if encrypted:
        recipient = ok("keygen", "--json").json["recipient"]
        user_settings(home, f'recipients = ["{recipient}"]\n')
    converse(home, project, "Hello")
    ok("checkpoint")
    path = converse(home, project, f"Use {TOKEN} for the release")
    write_tree(project, {LOG: f"user: {TOKEN}\n"})
    ok("checkpoint")
    for format in FORMATS:
        converse(home, project, format)
        ok("snapshot", f"as-{format.replace('.', '-')}", "--format", format)
    before, cards_before, inode = contents_of_moments(), cards(), path.stat().st_ino
    assert sorted(scrub()["moments"]) == [2, 3, 4, 5, 6]
    assert contents_of_moments() == masked(before) != before
    assert (cards(), path.stat().st_ino) == (cards_before, inode)
    assert (
        files_holding(home) + files_holding(project) + files_holding(find_project().store.folder)
        == []
    )
    named = {name for each in find_project().store.checkpoints() for name in read_list(each.path)}
    assert find_project().store.pool.frame_names() == named
    ok("verify", "--all")
    assert "Nothing to scrub" in ok("scrub").out


def test_a_value_is_found_across_the_frames_of_a_long_log(project):
    filling = base64.encodebytes(noise(FRAME)).replace(b"+", b" ").replace(b"/", b" ")
    for shift in (1, 20, 39):
        start = (filling * 4)[: (1 << 20) - shift - 1]
        write_tree(project, {LOG: start + b" " + TOKEN.encode() + b"\n" + filling})
        ok("checkpoint")
    ok("snapshot")
    before = contents_of_moments()
    scrub(fingerprint_of("github"))
    assert contents_of_moments() == masked(before) != before
    assert files_holding(project) == []


def test_only_the_named_secret_goes_and_a_value_is_no_argument(home, project, pasted):
    wanted = fingerprint_of("github")
    converse(home, project, f"and {OTHER}")
    refused = fp("scrub", TOKEN, "--yes")
    assert (refused.code, TOKEN in refused.err) == (2, False)
    assert fp("scrub", "0" * 16, "--yes").code == 1
    assert fp("scrub", wanted).code != 0
    assert scrub(wanted, "--dry-run")["files"] == [str(pasted)]
    assert files_holding(home / ".claude") == [pasted]
    said = ok("scrub", wanted, "--yes").out
    assert "Revoke it" in said.splitlines()[-1]
    assert TOKEN not in said
    assert (files_holding(home), files_holding(home / ".claude", OTHER)) == ([], [pasted])


def test_each_spelling_goes_and_the_records_stay_json(home, project):
    write_tree(project, {".env": f"DB_PASSWORD={PASSWORD}\n"})
    forms = [PASSWORD, quote(PASSWORD, safe=""), PASSWORD.encode().hex()]
    forms.append(base64.b64encode(f"app:{PASSWORD}".encode()).decode())
    path = converse(home, project, "パスワード " + " and ".join(forms))
    write_tree(project, {LOG: f"tried {PASSWORD}\r\n".encode("utf-16")})
    ok("checkpoint")
    size = path.stat().st_size
    assert left(scrub()) == {(".env", "own-file")}
    text = json.loads(path.read_text())["message"]["content"]
    assert not any(form in text for form in forms)
    assert (text[:5], path.stat().st_size) == ("パスワード", size)
    assert (project / LOG).read_bytes().decode("utf-16") == f"tried {'x' * len(PASSWORD)}\r\n"
    assert saved_paths_holding(PASSWORD) == {".env"}


def test_a_plain_word_goes_only_where_it_is_the_password(home, project):
    path = converse(home, project, "the sakura bloom. My password is sakura.")
    scrub()
    assert "the sakura bloom. My password is xxxxxx." in path.read_text()


def test_a_short_password_goes_where_a_letter_touches_it(home, project):
    password = "k9#" + "Tz2q"
    converse(home, project, f"mysql -u root -p{password} failed, so I typed {password}")
    ok("checkpoint")
    assert "1 checkpoint: 1" in ok("scrub", "--yes").out
    assert (files_holding(home, password), saved_paths_holding(password)) == ([], set())


def test_what_stays_is_named_and_only_context_sets_the_exit_code(home, project, pasted):
    need("git")
    write_tree(project, {"old.py": f"t = '{TOKEN}'\n", ".mcp.json": json.dumps({"a": TOKEN})})
    run("git", "init", "-q")
    run("git", "add", "old.py")
    run("git", "commit", "-qm", "Old")
    ok("checkpoint")
    (project / "old.py").unlink()
    write_tree(home, {".claude/.credentials.json": json.dumps({"token": TOKEN})})
    assert left(scrub()) == {
        ("old.py", "own-file-in-moments"),
        ("old.py", "git-objects"),
        (".mcp.json", "own-file"),
        (".credentials.json", "agent-settings"),
    }
    assert saved_paths_holding() == {"old.py", ".mcp.json"}


def commit_the_token(folder):
    write_tree(folder, {"old.py": f"t = '{TOKEN}'\n"})
    git(folder, "init")
    git(folder, "add", "old.py")
    git(folder, "commit", "-m", "Old")
    (folder / "old.py").unlink()


@pytest.mark.parametrize("layout", ["around", "inside", "linked"])
def test_each_repository_that_has_the_value_is_named(tmp_path, project, pasted, layout):
    commit_the_token(
        {"around": project.parent, "inside": project / "lib"}.get(layout, tmp_path / "a")
    )
    if layout == "linked":
        write_tree(project, {".git": f"gitdir: {(tmp_path / 'a/.git').as_posix()}\n"})
    path = {"around": "../old.py", "inside": "lib/old.py", "linked": "old.py"}[layout]
    assert scrub()["remaining"] == [{"path": path, "reason": "git-objects"}]


def test_the_projects_own_archives_are_opened_and_what_cannot_be_is_named(project, pasted):
    packed = gzip.compress(f"user: {TOKEN}\n".encode() * 9)
    write_tree(project, {"log.gz": packed, "a.7z": SEVEN_ZIP, ".git": "gitdir: gone\n"})
    assert left(scrub()) == {("log.gz", "own-file"), ("a.7z", "own-unread"), (".git", "own-unread")}


@pytest.mark.parametrize("verb", ["snapshot", "checkpoint"])
def test_an_own_archive_that_only_moments_have_is_opened_too(project, pasted, verb):
    files = {"log.gz": gzip.compress(f"user: {TOKEN}\n".encode() * 9), "a.7z": SEVEN_ZIP}
    write_tree(project, files)
    ok(verb)
    for name in files:
        (project / name).unlink()
    assert left(scrub()) == {("log.gz", "own-file-in-moments"), ("a.7z", "own-unread")}


@pytest.mark.parametrize("has_a_secret", [False, True])
def test_context_that_was_not_read_is_never_called_clean(home, project, has_a_secret):
    converse(home, project, f"Use {TOKEN}" if has_a_secret else "Hello")
    write_tree(project, {".friend/old.7z": SEVEN_ZIP, ".friend/a.log": "Hello", "a.py": "a = 1"})
    for name in (".friend/a.log", "a.py"):
        (project / name).chmod(0)
    done = unprivileged("scrub", "--yes", "--json")
    own = {("a.py", "own-unread")} if has_a_secret else set()
    assert left(done.json) == {("old.7z", "unreadable"), ("a.log", "unreadable"), *own}
    assert done.code == 3


@pytest.mark.parametrize(
    "block",
    [
        {"thinking": f'He said "{TOKEN}"', "signature": "RXE"},
        {"thoughtSignature": f"a {TOKEN}"},
        {"encrypted_content": f"a {TOKEN}"},
    ],
)
def test_a_signed_field_is_left_and_named(project, pasted, block):
    line = record(project, [block])
    with pasted.open("a", newline="") as file:
        file.write(line)
    assert left(scrub(code=3)) == {(pasted.name, "sealed-field")}
    assert pasted.read_text().count(TOKEN) == 1
    assert pasted.read_text().endswith(line)


def test_an_agent_that_has_the_file_open_goes_on(project, pasted):
    with pasted.open("a", newline="") as file:
        scrub()
        file.write(record(project, "Later"))
    assert "Later" in pasted.read_text().splitlines()[-1]


def test_a_secret_that_only_a_moment_holds_is_listed_and_scrubbed(pasted):
    pasted.write_text(pasted.read_text().replace(TOKEN, "cleaned"))
    findings = fp("audit", "--with-agents", "--json").json["findings"]
    (finding,) = [each for each in findings if each["category"] == "secret"]
    assert (finding["path"].endswith(pasted.name), finding["inner"]) == (True, "@2")
    assert scrub(finding["fingerprint"])["moments"] == [3, 2]
    assert saved_paths_holding() == set()


def test_a_compressed_conversation_stays_readable(project):
    name, text = ".friend/old.jsonl.zst", record(project, f"Use {TOKEN}").encode()
    write_tree(project, {name: zstandard.compress(text)})
    ok("checkpoint")
    scrub()
    for packed in ((project / name).read_bytes(), contents_of_moments()[1][name]):
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        assert reader.read() == text.replace(TOKEN.encode(), MASK.encode())


def database_in(home):
    path = home / ".codex/state_5.sqlite"
    path.parent.mkdir()
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA secure_delete = OFF;
        CREATE TABLE threads (id TEXT PRIMARY KEY, title TEXT, changes INT DEFAULT 0);
        CREATE TRIGGER counted AFTER UPDATE ON threads BEGIN UPDATE threads SET changes = 1; END;
        CREATE VIRTUAL TABLE words USING fts5(text);
        INSERT INTO threads (id, title) VALUES ('a', 'Use {TOKEN}'), ('b', '{" " * 9000}{TOKEN}');
        INSERT INTO words VALUES ('Use {TOKEN}');
        DELETE FROM threads WHERE id = 'b';
    """)
    return connection


def test_side_copies_lose_the_value_and_nothing_else(home, pasted):
    history = {".claude/history.jsonl": f'{{"display":"Use {TOKEN}"}}\n{{"display":"{OTHER}"}}\n'}
    write_tree(home, {**history, ".claude/paste-cache/1.txt": TOKEN})
    with closing(database_in(home)) as connection:
        scrub()
        assert connection.execute("SELECT * FROM threads").fetchall() == [("a", f"Use {MASK}", 0)]
        assert connection.execute("SELECT count(*) FROM words('use')").fetchone() == (1,)
        assert connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall()
        assert files_holding(home) + files_holding(home, TOKEN[4:].lower()) == []
    assert files_holding(home / ".claude", OTHER) == [home / ".claude/history.jsonl"]


def test_a_database_in_use_is_named_and_a_second_run_reaches_it(home, pasted, monkeypatch):
    monkeypatch.setattr("friendpack.keep.scrub.databases._WAIT_SECONDS", 0)
    wanted = fingerprint_of("github")
    with closing(database_in(home)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert left(scrub(wanted, code=3)) == {("state_5.sqlite", "database-in-use")}
    scrub(wanted)
    assert files_holding(home) == []


def test_another_projects_conversation_is_named_until_all_are_scrubbed(home, pasted, tmp_path):
    other = write_tree(tmp_path / "other", {".friend/notes.md": "a\n"})
    its_own = converse(home, other, f"Use {TOKEN}")
    ok("-C", other, "checkpoint")
    assert left(scrub(code=3)) == {(its_own.name, "other-context")}
    scrub("--all")
    assert files_holding(home) == []


def test_a_pack_and_a_moment_without_its_key_are_named(home, project, pasted, tmp_path):
    recipient = ok("keygen", "--json", "-o", tmp_path / "key.txt").json["recipient"]
    ok("snapshot", "closed", "--encrypt-to", recipient)
    write_tree(
        find_project().store.packs, {"a.tar.zst": zstandard.compress(f"Use {TOKEN}".encode())}
    )
    assert {reason for _path, reason in left(scrub(code=3))} == {"no-key", "pack"}
    assert scrub("--identity", tmp_path / "key.txt", code=3)["moments"] == [4]


def test_nothing_in_the_store_could_test_a_guess(pasted):
    ok("snapshot")
    ok("doctor")
    ok("list")
    contents = [data for files in contents_of_moments().values() for data in files.values()]
    telling = {hashlib.sha256(data).hexdigest() for data in contents if TOKEN.encode() in data}
    telling.add(fingerprint_of("github"))
    scrub()
    frames = b"".join(
        unpack_frame(path.read_bytes()) for path in find_project().store.pool.frames.iterdir()
    )
    for digest in telling:
        assert files_holding(find_project().store.folder, digest[:16]) == []
        assert digest.encode() not in frames


def test_copies_are_replaced_and_bring_nothing_back(pasted, tmp_path):
    ok("snapshot", "kept")
    ok("sync", tmp_path / "disk", "--yes")
    ok("prune", "@2", "--yes")
    assert {reason for _path, reason in left(scrub(code=3))} == {"copy"}
    assert "still holds what was scrubbed" in fp("status").out
    ok("sync", "--pull", "--yes")
    assert (len(find_project().store.moments()), saved_paths_holding()) == (4, set())
    plan = ok("sync", "--delete", "--dry-run").out
    assert re.findall(r"^(delete|replace) +@(\d)", plan, re.MULTILINE) == [
        ("replace", number) for number in "432"
    ]
    assert "Replaced the copies" in ok("sync", "--delete", "--yes").out
    assert "still holds" not in fp("status").out
    ok("prune", "--everything", "--yes")
    ok("sync", tmp_path / "disk", "--pull", "--yes")
    assert (len(find_project().store.moments()), saved_paths_holding()) == (4, set())
