"""What a project's credential files hold is a secret wherever else it appears."""

import base64
import zipfile
from pathlib import Path

import pytest

from friendpack.project import known
from friendpack.project.find import find_project
from friendpack.project.masker import Masker
from tests.support.programs import fp, ok, run
from tests.support.steps import user_settings
from tests.support.trees import LOG, SUMMARY, write_tree

PASSWORD = "mK4v" + "Tz8qLp2w"
OTHER = "Rq7x" + "Wn3bHs9d"


@pytest.fixture
def with_env(project):
    return write_tree(project, {".env": f"DB_PASSWORD={PASSWORD}\n", ".gitignore": ".env\n"})


def findings_in(path, *arguments):
    findings = fp("audit", "--json", *arguments).json["findings"]
    return [finding for finding in findings if finding["path"] == path]


def values():
    return {value.value.decode() for value in known.known_values(find_project())}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("docs/server.md", f"then type {PASSWORD}\n"),
        ("tests/test_db.py", f'password = "{PASSWORD}"\n'),
        (".env.example", f"DB_PASSWORD={PASSWORD}\n"),
        ("a.txt", base64.b64encode(f"x{PASSWORD}".encode()).decode()),
    ],
)
def test_it_blocks_in_any_file_when_only_that_is_staged(with_env, path, content):
    write_tree(with_env, {path: content})
    run("git", "init", "-q")
    run("git", "add", path)
    (finding,) = findings_in(path, "--via", "staged")
    assert (finding["action"], finding["confidence"]) == ("block", "high")


def test_nothing_that_is_printed_or_stored_can_test_a_guess(with_env, tmp_path, shared_cache):
    def finding_for(password):
        write_tree(with_env, {".env": f"DB_PASSWORD={password}\n", "a.md": f"use {password}\n"})
        return findings_in("a.md")

    finding_for(OTHER + "x")
    cached = set(shared_cache.rglob("*"))
    (finding,) = finding_for(PASSWORD)
    assert finding_for(OTHER) == [finding]
    assert finding["title"] == "secret that .env holds"
    assert set(shared_cache.rglob("*")) == cached


def test_the_credential_files_own_finding_stays_as_it_is(with_env):
    (finding,) = findings_in(".env")
    assert "holds" not in finding["title"]
    ok("allow", finding["fingerprint"], "--reason", "a throwaway database")
    assert values() == set()


def test_settings_and_stock_or_short_values_are_not_known(project):
    settings = """\
DB_HOST=db-1.shop.acme.io
DB_PORT=54320001
API_URL=https://api2.acme.io/v1
MODEL=gpt-4o-mini-2024-07-18
DB_NAME=shopfront_dev2
DB_PASSWORD=shopfront_dev2
REDIS_PASSWORD=postgres
ADMIN_PASSWORD=x7Kq2
SECRET_KEY=your-secret-key-here
"""
    write_tree(
        project,
        {
            ".env": settings,
            ".env.example": f"DB_PASSWORD={OTHER}\n",
            "node_modules/a/.env": f"DB_PASSWORD={OTHER}\n",
            "apps/web/.env.local": f"SMTP_PASSWORD={PASSWORD}\n",
        },
    )
    assert values() == {PASSWORD}


def test_the_search_is_bounded_and_starts_where_the_user_is(project, monkeypatch):
    write_tree(project, {f"a/b/{name}": "" for name in "uvwxyz"})
    write_tree(project, {"a/b/c/.env": f"DB_PASSWORD={PASSWORD}\n"})
    monkeypatch.setattr(known, "MOST_NAMES", 20)
    write_tree(project, {f"big/{number}": "" for number in range(20)})
    assert values() == set()
    monkeypatch.chdir(project / "a/b/c")
    assert values() == {PASSWORD}


@pytest.mark.parametrize(
    "command",
    [["search", "migrated"], ["status"], ["list"], ["show"], ["diff", "1", "--patch"], ["brief"]],
)
def test_no_command_prints_it(with_env, command):
    ok("snapshot")
    write_tree(with_env, {SUMMARY: f"Migrated with {PASSWORD} today.\n"})
    ok("snapshot")
    printed = fp(*command).out
    assert "Migrated with" in printed
    assert PASSWORD not in printed


@pytest.mark.parametrize("command", [["list"], ["list", "--json"], ["show"], ["show", "--json"]])
def test_a_note_is_masked_once_its_value_is_known(project, command):
    ok("snapshot", "-m", f"tried {PASSWORD}")
    write_tree(project, {".env": f"DB_PASSWORD={PASSWORD}\n"})
    assert "tried ********" in ok(*command).out


def test_a_hooks_masking_knows_it(with_env):
    assert Masker(find_project()).mask_quickly(f"db up -x{PASSWORD}") == "db up -x********"


@pytest.mark.parametrize("label", [PASSWORD, "blue-heron", "acme_12ab"])
def test_a_label_is_checked_by_every_rule(with_env, home, label):
    rules = '[[rules]]\nid = "acme"\npattern = "acme_[0-9a-f]{4}"\n'
    if label != PASSWORD:
        user_settings(home, f'private_terms = ["Blue Heron"]\n{rules}')
    assert "the label holds a secret" in fp("snapshot", label).err


def test_a_broken_rule_stops_no_snapshot(with_env, home):
    user_settings(home, '[[rules]]\nid = "acme"\npattern = "("\n')
    ok("snapshot", "first", "-m", f"with {PASSWORD}")
    assert find_project().store.snapshots()[0].note == "with ********"


def packed(*arguments):
    ok("pack", "--yes", "-o", "../out.zip", *arguments)
    with zipfile.ZipFile("../out.zip") as pack:
        files = [name for name in pack.namelist() if not name.endswith("/")]
        return {name.removeprefix("app/"): pack.read(name).decode() for name in files}


def test_a_pack_is_blocked_by_it_or_redacts_it(with_env):
    write_tree(with_env, {"README.md": f"use {PASSWORD}\n"})
    assert fp("pack", "--yes").code == 1
    assert packed("--redact")["README.md"].startswith("use [REDACTED:")


def test_a_pack_replaces_a_login_in_any_file_but_keeps_the_author(project):
    licence = "Copyright hkuroda, github.com/hkuroda/app\n"
    output = '{"text": "saved to /home/hkuroda/out.csv for bo@kuroda-seiki.jp"}'
    write_tree(project, {LOG: "cd /home/hkuroda/app\n", "LICENSE": licence, "a.ipynb": output})
    files = packed("--redact")
    assert files["LICENSE"] == licence
    assert files["a.ipynb"] == output.replace("hkuroda", "[REDACTED:home-folder:1]")


def test_a_pack_leaves_out_editors_copies_that_git_does_not_track(project):
    copies = ["a.txt~", "#a.txt#", "src/.a.txt.swp", "a.txt.bak", "~$a.docx", "a.txt.~2~"]
    write_tree(project, dict.fromkeys([*copies, "tracked.bak", "c#", "save.py"], "old"))
    run("git", "init", "-q")
    run("git", "add", "tracked.bak")
    assert set(packed()) == {"README.md", "src/main.py", "tracked.bak", "c#", "save.py"}


@pytest.mark.parametrize(
    ("name", "is_replaced"),
    [("Haruka Kuroda", True), ("黒田 遥", True), ("hkuroda", True), ("Test User", False)],
)
def test_gits_name_for_the_user_is_redacted(project, name, is_replaced):
    run("git", "config", "--global", "user.name", name)
    Path("blame.txt").write_bytes(f"a1b2c3d ({name} 2026-01-01 1) import os\n".encode())
    assert (name not in ok("redact", "blame.txt").out) == is_replaced


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('MAIL_APP_PASSWORD="{}"', "qhzt wmvb " + "krpd lxne"),
        ("STORE_PASSPHRASE='{}'", "rainy day " + "in kyoto 9"),
        ("BASIC_AUTH=staging:{}", "orange" + "Kettle5"),
    ],
)
def test_a_phrase_and_the_password_of_a_login_are_known(project, line, value):
    write_tree(project, {".env": line.format(value) + "\n", "a.md": f"tried {value} today\n"})
    assert [finding["action"] for finding in findings_in("a.md")] == ["block"]
    assert value not in Masker(find_project()).mask_quickly(f"tried {value} today")


@pytest.mark.parametrize("label", ["fix-{}", "{}-fix"])
def test_a_label_may_not_join_one_to_a_word(project, label):
    value = "hanabi" + "2024"
    write_tree(project, {".env": f"SMTP_PASS={value}\n"})
    assert Masker(find_project()).holds_secret(label.format(value))
