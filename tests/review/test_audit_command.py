"""`friendpack audit`, as its users run it."""

import os
import re
from pathlib import Path

import pytest

from friendpack.project.find import find_project
from friendpack.review.judge import review_path
from friendpack.store.record import Pending
from tests.support.leaks import PUBLIC, commit, repository, tarball, token, user_settings
from tests.support.platforms import WINDOWS
from tests.support.programs import fp, need, run
from tests.support.trees import CONTEXT, LOG, MEMORY, Link, write_tree


def seen(*arguments, **options):
    findings = fp("audit", "--json", *arguments, **options).json["findings"]
    return {(finding["path"], finding["category"]) for finding in findings}


def test_context_warns_for_share_blocks_for_publish_and_may_sync(project):
    assert [fp("audit", "--for", to).code for to in ("sync", "share", "Publish")] == [0, 3, 1]
    assert fp("audit").code == 3
    assert fp("audit", "--fail-on", "block").code == 0
    assert fp("audit", "--fail-on", "block", "--for", "publish").code == 1


def test_a_project_with_nothing_private_is_clear(tmp_path):
    root = write_tree(tmp_path / "clean", {"a.py": "a = 1\n"})
    assert fp("-C", root, "audit").out == (
        "Read 1 file (6 B), at level private.\nClear for share: nothing private was found.\n"
    )
    assert fp("audit", root, "-q") == (0, b"", "")
    assert os.listdir(root) == ["a.py"]


def test_the_whole_text_of_a_warning(project):
    assert re.sub(r"[0-9a-f]{16}", "FINGERPRINT", fp("audit", LOG).out).splitlines() == [
        f"{Path(LOG)}: warn: friend's conversation log [friend-log FINGERPRINT]",
        "",
        "Read 1 file (53 B), at level private. 1 finding: 1 to confirm.",
        "Warning for share: this includes conversation logs.",
        "  `friendpack protect` keeps the context out of git and packages.",
        "  `friendpack pack` makes an archive without it.",
        "  To accept a finding: `friendpack allow FINGERPRINT --reason TEXT`.",
    ]


@pytest.mark.parametrize("flags", [[], ["--all"], ["-q"], ["--json"], ["--sarif"]])
def test_a_pasted_key_blocks_and_is_in_no_output(project, flags):
    write_tree(project, {LOG: f"hello\nキーは{token()}です\n"})
    result = fp("audit", *flags)
    assert result.code == 1
    assert "github" in result.out
    assert token()[8:-4] not in result.out + result.err


def test_json_has_one_finding_for_each_occurrence(project):
    write_tree(project, {"src/a.py": f"\nsend('{token()}')\nsend('{token()}')\n"})
    document = fp("audit", "src", "--json").json
    head = [document[key] for key in ("schema", "verdict", "level", "audience")]
    assert head == [1, "block", "private", "share"]
    fields = ("path", "inner", "line", "category", "action")
    assert [[one[key] for key in fields] for one in document["findings"]] == [
        ["a.py", None, line, "secret", "block"] for line in (2, 3)
    ]


def test_sarif_places_each_result_and_names_its_rule(project):
    write_tree(project, {"src/設計 [1].py": f"\nsend('{token()}')\n"})
    fp("allow", MEMORY, "--reason", "on purpose")
    document = fp("audit", "--sarif", "--for", "publish").json
    assert document["version"] == "2.1.0"
    (only,) = document["runs"]
    rules, results = only["tool"]["driver"]["rules"], only["results"]
    assert all(rules[one["ruleIndex"]]["id"] == one["ruleId"] for one in results)
    by_uri = {
        one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]: one for one in results
    }
    secret = by_uri["src/%E8%A8%AD%E8%A8%88%20%5B1%5D.py"]
    assert secret["level"] == "error"
    assert secret["locations"][0]["physicalLocation"]["region"] == {"startLine": 2}
    assert MEMORY not in by_uri  # GitHub would open an alert even for a suppressed result.
    assert by_uri["friendpack.toml"]["level"] == "warning"


def test_500_findings_fit_two_screens(project):
    write_tree(project, {f"src/{n}.py": f"send('{token(n)}')\n" for n in range(500)})
    lines = fp("audit").out.splitlines()
    assert len(lines) < 50
    assert "Blocked for share: this includes 500 secrets." in lines
    assert fp("audit", "--all").out.count(": block: ") == 500


def test_one_secret_seen_forty_times_is_shown_once(project):
    write_tree(project, {LOG: f"use {token()}\n" * 20, "notes.txt": f"use {token()}\n" * 20})
    out = fp("audit").out
    assert out.count(": block: ") == 1
    assert f"also at {Path(LOG)}:2, {Path(LOG)}:3 and 37 more places" in out


def test_places_are_written_from_the_current_folder_and_stay_text(project):
    write_tree(project, {"a\x1b[2J\n[id].txt": token()})
    assert "../a\\x1b[2J\\n[id].txt:1: block:" in fp("-C", "src", "audit").out


def test_a_subfolder_and_a_file_keep_their_class_and_fingerprint(project):
    def mark(*path):
        findings = fp("audit", "--json", *path).json["findings"]
        return next(one["fingerprint"] for one in findings if one["category"] == "log")

    assert ("ai-interaction.log", "log") in seen(".friend")
    assert mark() == mark(".friend") == mark(LOG)
    assert seen("src") == set()


def test_a_tools_folder_is_classed_outside_any_project(tmp_path):
    write_tree(tmp_path, {"work/.claude/projects/app/1.jsonl": "{}\n"})
    os.chdir("work")
    assert seen(".claude") == {("projects/app/1.jsonl", "log")}


def test_a_linked_context_folder_is_read(tmp_path):
    write_tree(tmp_path, {"notes/ai-interaction.log": "hello\n", "app/.friend": Link("../notes")})
    write_tree(tmp_path / "app", {"friendpack.toml": 'level = "isolated"'})
    assert seen("app") == {(".", "boundary"), (LOG, "log")}
    assert seen("app/.friend") == {(".", "boundary"), ("ai-interaction.log", "log")}


def test_the_home_folder_means_the_user_wide_context(home):
    write_tree(home, {".friend/foundation.md": "# Me\n", "other.txt": token(), "plain.txt": "a"})
    assert seen(home) == seen("--global") == {("foundation.md", "memory")}
    os.chdir(home)
    assert seen() == {("foundation.md", "memory")}
    assert seen("plain.txt") == seen("-", stdin=b"a") == set()


def test_standard_input(project):
    result = fp("audit", "-", stdin=f"a\n{token()}\n".encode())
    assert result.code == 1
    assert result.out.startswith("(stdin):2: block:")
    assert fp("audit", "-", stdin=tarball({"a.txt": token()})).code == 1
    assert fp("audit", "-", stdin=b"").code == 0


def test_what_is_left_out_is_named_with_its_flag(tmp_path):
    repository(tmp_path / "app")
    commit({"old.txt": token()})
    commit({"old.txt": "gone"})
    write_tree(".", {"node_modules/a/index.js": token(1)})
    result = fp("audit")
    assert result.code == 0
    assert (
        "Not read: .git/objects (--via history reads them); "
        "node_modules (regenerable; --everything reads them).\n"
    ) in result.out
    assert seen("--everything") == {("node_modules/a/index.js", "secret")}
    assert seen("--via", "history") == {("old.txt", "secret")}
    run("git", "remote", "set-url", "origin", f"https://{token(2)}@example.com/app.git")
    assert seen() == {(".git/config", "secret")}


def test_a_stricter_nested_project_keeps_its_level(tmp_path):
    repository(tmp_path / "app")
    nested = {"client/friendpack.toml": 'level = "confidential"', "client/src/a.py": "a = 1\n"}
    write_tree(".", {**PUBLIC, **nested, ".gitignore": "client/friendpack.toml\n"})
    assert seen() == seen("--via", "git") == {("client", "boundary")}
    write_tree(".", {".gitignore": "client\n"})
    assert fp("audit", "--via", "git").code == 0


def test_settings_inside_an_archive_are_not_obeyed(tmp_path):
    settings = 'level = "public"\n[[allow]]\npath = "."\nreason = "all"\n'
    inside = {f"pkg-1.0/{LOG}": "hello\n", "pkg-1.0/friendpack.toml": settings}
    write_tree(tmp_path, {"pkg.tar.gz": tarball(inside)})
    document = fp("audit", "pkg.tar.gz", "--for", "publish", "--json").json
    assert (document["verdict"], document["level"]) == ("block", "private")
    assert (document["findings"][-1]["path"], document["findings"][-1]["category"]) == (
        "pkg.tar.gz",
        "log",
    )


@pytest.mark.parametrize("form", ["tar.zst", "tar.gz", "zip"])
@pytest.mark.parametrize(("then", "now"), [("confidential", "public"), ("public", "confidential")])
def test_a_snapshot_goes_by_the_stricter_of_its_level_and_todays(project, form, then, now):
    write_tree(project, {"friendpack.toml": f'level = "{then}"'})
    archive = Path(fp("snapshot", "--format", form, "--json").json["archive"])
    write_tree(project, {"friendpack.toml": f'level = "{now}"'})
    copy = project.parent / "renamed.bin"
    copy.write_bytes(archive.read_bytes())
    assert fp("audit", copy, "--json").json["level"] == "confidential"
    assert fp("-C", project.parent, "audit", archive, "--json").json["level"] == "confidential"
    stored = fp("-C", project.parent, "audit", archive.parent, "--json").json
    assert (stored["level"] == "confidential") == (now == "confidential")


@pytest.mark.parametrize("form", ["tar.zst", "tar.gz", "zip"])
def test_a_snapshot_keeps_its_level_inside_another_projects_folder(tmp_path, form):
    write_tree(tmp_path, {"client/friendpack.toml": 'level = "confidential"', "site/old/a": "a"})
    assert fp("-C", "client", "snapshot", "-o", f"../site/old/copy.{form}").code == 0
    os.chdir(write_tree(tmp_path / "site", PUBLIC))
    assert seen() == {(f"old/copy.{form}", "boundary")}
    assert f"old/copy.{form} is a snapshot, and a confidential project" in fp("audit").out


@pytest.mark.parametrize(
    "line",
    [
        "audit",
        "allow . --reason a",
        "journal",
        "protect -n",
        "guard -n true",
        "hooks run pre-commit",
    ],
)
def test_an_interrupted_restore_is_mentioned(tmp_path, line):
    repository(tmp_path / "app")
    assert fp("snapshot").code == 0
    find_project().store.update(pending=Pending("a.tar.zst", "b.tar.zst", ""))
    assert fp(*line.split()).err.count("the restore of a.tar.zst was interrupted") == 1


def test_an_encrypted_archive_is_unscanned_without_its_key(project, tmp_path):
    from pyrage import encrypt, x25519

    key, other = x25519.Identity.generate(), x25519.Identity.generate()
    sealed = encrypt(tarball({"a.txt": token()}), [key.to_public()])
    write_tree(tmp_path, {"a.age": sealed, "key": str(key), "other": str(other)})
    assert seen("../a.age") == {("a.age", "unscanned")}
    assert seen("../a.age", "-i", "../key") == {("a.age", "secret")}
    assert fp("audit", "../a.age", "-i", "../key", "--for", "sync").code == 0
    assert "does not open it" in fp("audit", "../a.age", "-i", "../other").out


def test_the_routes_table_and_the_usual_routes(tmp_path):
    repository(tmp_path / "app")
    write_tree(".", {**CONTEXT, ".gitignore": ".friend\n", "Dockerfile": "FROM scratch\n"})
    result = fp("audit")
    assert result.code == 3
    assert re.search(r"git: +ships no context.*\n +docker: +ships 4 context files, ", result.out)
    write_tree(".", {"friendpack.toml": 'routes = ["git"]', "a.txt": token()})
    assert seen() == {("a.txt", "secret")}
    assert (LOG, "log") in seen("--via", "folder")
    write_tree(".", {"friendpack.toml": 'routes = ["git", "docker"]'})
    paths = [one["path"] for one in fp("audit", "--json").json["findings"]]
    assert (paths.count("a.txt"), paths.count(LOG)) == (1, 1)


def test_a_missing_tool_is_never_clear(tmp_path, monkeypatch):
    repository(tmp_path / "app")
    monkeypatch.setenv("PATH", "")
    assert {category for _, category in seen("--via", "git")} == {"unscanned"}
    assert "git:  could not check" in fp("audit").out


def test_a_synced_project_is_named_with_evidence_and_exclusion(project):
    write_tree(project.parent, {".stfolder": None})
    out = fp("audit").out
    assert re.search(r"The project .*lies in Syncthing \(.*\.stfolder.*\), so its context", out)
    assert ".stignore" in out
    assert fp("audit", "--json").json["synced"][0]["provider"] == "Syncthing"


def test_private_terms_come_from_the_users_settings(project):
    user_settings('private_terms = ["青い鳥計画"]')
    write_tree(project, {"src/a.py": "# 青い鳥計画\n"})
    assert [path for path, _ in seen("src")] == ["a.py"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        ["--via", "git"],
        ["README.md", "--via", "npm"],
        ["--for", "all"],
        ["pipe"],
        ["loop"],
        [""],
    ],
)
def test_bad_input_is_one_line_and_a_hint(project, arguments):
    if "git" in arguments:
        need("git")
    if not WINDOWS:
        os.mkfifo("pipe")
        os.symlink("loop", "loop")
    result = fp("audit", *arguments)
    assert (result.code, result.out) == (2, "")
    assert [line.split()[0] for line in result.err.splitlines()] == ["error:", "hint:"]
    assert "bug" not in result.err


def test_the_python_call_takes_plain_words(project):
    assert review_path(project, "publish").verdict.action == "block"
    assert review_path(str(project / "src"), via="folder").verdict.action == "allow"
