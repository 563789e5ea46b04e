"""`friendpack allow`."""

import tomllib
from pathlib import Path

import pytest

from tests.support.leaks import tarball, token
from tests.support.programs import fp
from tests.support.trees import LOG, SUMMARY, Link, write_tree

SETTINGS = Path("friendpack.toml")


def secret_in(path):
    findings = fp("audit", path, "--json").json["findings"]
    return next(one for one in findings if one["category"] == "secret")


def exceptions():
    return tomllib.loads(SETTINGS.read_text("utf-8"))["allow"]


def test_a_fingerprint_from_the_text_allows_its_finding_after_lines_move(project):
    write_tree(project, {"src/a.py": f"send('{token()}')\n"})
    fingerprint = fp("audit", "src").out.splitlines()[0].split()[-1].rstrip("]")
    assert "the next audit lists it" in fp("allow", fingerprint, "--reason", "revoked").err
    write_tree(project, {"src/a.py": f"\n\nsend('{token()}')\n"})
    result = fp("audit", "src")
    assert result.code == 0
    assert "1 finding: 1 allowed" in result.out
    assert "(revoked)" in result.out
    write_tree(project, {"src/a.py": f"send('{token(1)}')\n"})
    assert fp("audit", "src").code == 1


def test_a_path_accepts_the_class_and_only_a_rule_accepts_the_secret(project):
    assert fp("-C", "src", "allow", "../.friend", "--reason", "open notebook").code == 0
    assert fp("audit").code == 0
    write_tree(project, {LOG: token()})
    assert fp("audit").code == 1
    fp("allow", LOG, "--rule", secret_in(LOG)["rule"], "--reason", "revoked")
    assert fp("audit").code == 0


def test_a_path_holds_inside_the_projects_built_archive(project):
    write_tree(project, {"dist/app-1.0.tar.gz": tarball({f"app-1.0/{SUMMARY}": "# Summary\n"})})
    assert fp("audit", "dist").code == 3
    fp("allow", SUMMARY, "--reason", "our changelog")
    assert fp("audit", "dist").code == 0


def test_an_audience_and_a_last_day_limit_it(project):
    fp("allow", ".friend", "--reason", "review", "--for", "share", "--until", "2999/1/31")
    assert (fp("audit").code, fp("audit", "--for", "publish").code) == (0, 1)
    SETTINGS.write_text(SETTINGS.read_text("utf-8").replace("2999-01-31", "2001-01-31"))
    result = fp("audit")
    assert result.code == 3
    assert "has run out: .friend for share until 2001-01-31: review" in result.out


def test_allowing_again_renews_rather_than_repeats(project):
    fp("allow", LOG, "--reason", "first", "--until", "2999-01-01")
    fp("allow", LOG, "--reason", "second")
    assert fp("allow", LOG, "--reason", "second", "--json").json["changed"] is False
    assert exceptions() == [{"path": LOG, "reason": "second"}]
    assert len(fp("journal", "--json").json["decisions"]) == 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("codec", "bom"),
    [
        ("utf-8", ""),
        ("utf-8", "\ufeff"),
        ("utf-16-le", "\ufeff"),
        ("utf-16-be", "\ufeff"),
        ("cp932", ""),
    ],
)
def test_the_file_keeps_its_comments_encoding_and_line_ends(project, codec, bom, end):
    written = (
        bom
        + f'# 表示の設定{end}Level = "Public"  # 公開{end}{end}[remotes]{end}origin = "share"{end}'
    )
    SETTINGS.write_bytes(written.encode(codec))
    reason = '議事録を "公開" する 🍣'
    assert fp("allow", LOG, "--reason", reason).code == 0
    saved = SETTINGS.read_bytes()
    assert saved.startswith(written.encode(codec))
    assert saved.decode(codec).count("\n") == saved.decode(codec).count(end)
    assert fp("audit", LOG, "--json").json["findings"][0]["exception"] == reason


@pytest.mark.parametrize(
    "written",
    [
        'allow = [{ path = "a", reason = "b" }]  # mine\n',
        '[[Allow]]\nPath = "a"  # mine\nreason = "b"',
        '[[allow]]\npath = "a"\nreason = "b"\n\n# mine\n[doctor]\ndisable = []\n',
    ],
)
def test_it_adds_to_exceptions_written_by_hand(project, written):
    SETTINGS.write_text(written)
    assert fp("allow", LOG, "--reason", "why").code == 0
    assert "# mine" in SETTINGS.read_text("utf-8")
    assert fp("audit", LOG).code == 0


def test_a_path_through_a_linked_context_folder(tmp_path):
    write_tree(tmp_path, {"notes/ai-interaction.log": "hello\n", "app/.friend": Link("../notes")})
    assert fp("-C", "app", "allow", LOG, "--reason", "why").code == 0
    assert fp("audit", "app").code == 0


def test_an_exception_for_the_user_wide_context_holds_nowhere_else(project, home):
    write_tree(home, {".friend/foundation.md": "# Me\n"})
    assert fp("allow", "--global", home / ".friend", "--reason", "why").code == 0
    assert (fp("audit", "--global").code, fp("audit").code) == (0, 3)


def test_a_secret_given_by_mistake_is_neither_shown_nor_kept(project, tmp_path):
    assert token() not in fp("allow", token(), "--reason", "why").err
    result = fp("allow", LOG, "--reason", f"{token()} is revoked")
    kept = [SETTINGS, *(tmp_path / "store").glob("*/journal.jsonl")]
    assert [token() in one for one in (result.out, *map(Path.read_text, kept))] == [False] * 3


@pytest.mark.parametrize(
    "arguments",
    [
        [LOG],
        [LOG, "--reason", " "],
        ["nowhere", "--reason", "why"],
        ["..", "--reason", "why"],
        ["\udc95*.txt", "--reason", "why"],
        [LOG, "--reason", "why", "--until", "tomorrow"],
        [LOG, "--reason", "why", "--until", "2001-01-01"],
        [LOG, "--reason", "why", "--rule", "githib"],
    ],
)
def test_bad_input_changes_nothing(project, arguments):
    assert fp("allow", *arguments).code == 2
    assert not SETTINGS.exists()


def test_a_dry_run_changes_nothing(project):
    assert fp("allow", LOG, "--reason", "why", "--dry-run").out.startswith("Would allow")
    assert not SETTINGS.exists()
