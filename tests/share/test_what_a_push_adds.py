"""A push answers for what it adds, at the URL that it goes to. No remote is ever contacted."""

import os
from pathlib import Path

import pytest

from friendpack.entry import Entry
from friendpack.policy.levels import Action
from friendpack.share.guard.commits import review_push
from friendpack.sources.combined import Chain
from friendpack.sources.git.commits import Outgoing
from friendpack.sources.git.repository import Repository
from friendpack.sources.tree import Listing
from tests.support.leaks import commit, git, repository, token
from tests.support.programs import fp, run
from tests.support.trees import LOG, write_tree

OLD, NEW = "git@git.example.com:me/app.git", "git@git.example.com:me/public.git"


def login(password="Summer" + "2025!"):
    return f'login(user="ann", password="{password}")\n'


START = {"app.py": login(), "keys.txt": token() + "\n", LOG: "hello\n"}


@pytest.fixture
def remote(tmp_path):
    remote = repository(tmp_path / "app")
    commit(START)
    run("git", "push", "-qu", "origin", "main")
    return remote


def action(*pending):
    top = Path.cwd().resolve()
    source = Chain([Outgoing(top, "origin", urls=["../app.git"]), Listing(top, pending)])
    reviews = review_push(Repository(top), source, "origin", ["../app.git"])
    return max((review.verdict.action for review in reviews), key=lambda action: action.severity)


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    ("files", "passes"),
    [
        ({"app.py": "import os\n" + login(), "keys.txt": f"Ours:\n{token()}\n"}, True),
        ({"app.py": login("Winter" + "2026!")}, False),
        ({"app.py": login().strip() + "; " + login("Winter" + "2026!")}, False),
        ({"keys.txt": f"{token()}\n{token(1)}\n"}, False),
        ({"other.txt": token()}, False),
        ({LOG: "hello\nagain\n"}, False),
        ({"app.py": "\n" + login(), "friendpack.toml": 'level = "confidential"\n'}, False),
    ],
)
def test_only_the_same_value_in_the_same_file_is_excused(remote, files, passes, is_committed):
    if is_committed:
        commit(files)
        assert (action() is Action.ALLOW) == passes
    else:
        write_tree(".", files)
        assert (action(*files) is Action.ALLOW) == passes


def test_a_password_that_was_changed_and_changed_back_stops_the_push(remote):
    commit({"app.py": login("Winter" + "2026!")})
    commit({"app.py": login()})
    assert action() is not Action.ALLOW


def test_the_guard_and_the_hook_pass_it_and_the_audit_lists_it(remote):
    assert fp("hooks", "install").code == 0
    commit({"keys.txt": f"Ours:\n{token()}\n"})
    done = fp("audit", "--via", "push", "--for", "publish")
    assert done.code == 3  # The level asks, and the token does not block.
    assert "(the remote already has it)" in done.out
    assert fp("guard", "--dry-run", "--", "git", "push").code == 0
    assert git("push", "-q").returncode == 0


def test_an_amended_commit_is_compared_with_the_one_that_it_replaces(remote):
    commit({"more.txt": token(1)})
    run("git", "push", "-q")
    run("git", "commit", "-q", "--amend", "-m", "Reworded")
    assert action() is Action.ALLOW


def test_a_project_inside_the_repository_is_compared_with_its_own_files(tmp_path):
    repository(tmp_path / "app")
    commit({"in/friendpack.toml": "", "in/a.txt": token(), "a.txt": token(1)})
    run("git", "push", "-qu", "origin", "main")
    commit({"in/a.txt": "\n" + token()})
    assert action() is Action.ALLOW
    commit({"in/a.txt": token(1)})
    assert action() is Action.BLOCK


def is_whole(**options):
    outgoing = Outgoing(Path.cwd(), "origin", **options)
    return "README.md" in [entry.path for entry in outgoing if isinstance(entry, Entry)]


def set_url(*arguments):
    run("git", "remote", "set-url", *arguments)


def test_a_url_that_was_seen_before_keeps_its_refs_to_itself(remote):
    set_url("origin", OLD)
    assert not is_whole()
    assert is_whole(urls=[NEW])
    set_url("origin", "https://ann@git.example.com/me/app")
    assert not is_whole()
    set_url("origin", NEW)
    assert is_whole()
    assert is_whole()
    set_url("origin", OLD)
    assert not is_whole()
    set_url("--push", "origin", NEW)
    assert is_whole()


@pytest.mark.parametrize("record", ["clone", "fetch"])
def test_gits_own_records_show_that_the_url_changed(remote, tmp_path, record):
    if record == "clone":
        run("git", "clone", "-q", "-b", "main", remote, tmp_path / "clone")
        os.chdir(tmp_path / "clone")
        commit({"a.txt": "a\n"})
        run("git", "push", "-q")
    else:
        run("git", "fetch", "-q")
    set_url("origin", NEW)
    assert is_whole()


def test_a_fetch_from_the_new_url_makes_the_refs_count_again(remote):
    assert not is_whole()
    set_url("origin", NEW)
    assert is_whole()
    head = run("git", "rev-parse", "HEAD").decode().strip()
    write_tree(".git", {"FETCH_HEAD": f"{head}\t\tbranch 'main' of git.example.com:me/public\n"})
    assert not is_whole()


def test_a_fetch_from_another_remote_is_no_change_of_url(remote):
    run("git", "remote", "add", "upstream", remote)
    run("git", "fetch", "-q", "upstream")
    set_url("origin", OLD)
    assert not is_whole()


def test_history_names_a_repository_inside_even_if_git_ignores_it(tmp_path):
    repository(tmp_path / "app")
    commit({".gitignore": "ignored/\n"})
    for name in ("inner", "ignored/deep"):
        run("git", "init", "-q", name)
    left_out = fp("audit", "--via", "history", "--json").json["left_out"]
    assert sorted(skip["path"] for skip in left_out) == ["ignored/deep", "inner"]
