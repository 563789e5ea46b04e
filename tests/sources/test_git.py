"""Git's routes hold what git would carry, and never pass over anything in silence."""

import hashlib
import os
import subprocess

import pytest

from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.routes.route import context_among
from friendpack.sources.git.commits import History, Outgoing, push_remote, read_updates
from friendpack.sources.git.ignore import git_ignored
from friendpack.sources.git.index import Addable, Staged
from friendpack.sources.tree import Tree
from tests.support.setups import commit, files_of, git
from tests.support.trees import LOG, Link, write_tree

ZERO = "0" * 40


@pytest.fixture
def repo(tmp_path):
    """One commit, which the remote `origin` has."""
    root = tmp_path / "repo"
    git(tmp_path, "init", "-q", root)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    commit(root, {"old.txt": "old"}, "Start")
    git(root, "remote", "add", "origin", tmp_path / "remote.git")
    git(root, "push", "-qu", "origin", "main")
    return root


def read(source):
    """Each file that is yielded, as its path, its bytes and its place."""
    found = []
    for entry in source:
        if isinstance(entry, Entry) and entry.kind is Kind.FILE:
            with source.open(entry) as stream:
                found.append((entry.path, stream.read(), entry.place))
    return found


def versions(source):
    return [
        (path, data) for path, data, _ in read(source) if not path.endswith(("message)", "name)"))
    ]


def skips(source):
    return [(one.path, one.why) for one in source if isinstance(one, Skip)]


def lose(root, revision):
    name = git(root, "rev-parse", revision)
    (root / ".git/objects" / name[:2] / name[2:]).unlink()


def test_staged_reads_the_index_and_not_the_work_tree(repo):
    write_tree(repo, {"new.txt": "staged", "later.txt": "x"})
    git(repo, "add", "new.txt")
    git(repo, "add", "--intent-to-add", "later.txt")
    write_tree(repo, {"new.txt": "cleaned"})
    assert versions(Staged(repo, changes_only=True)) == [("new.txt", b"staged")]
    assert {("new.txt", b"staged"), ("old.txt", b"old")} <= set(versions(Staged(repo)))


def test_the_first_commit_changes_everything(tmp_path):
    root = write_tree(tmp_path / "new", {"a": "1"})
    git(root, "init", "-q")
    assert read(Outgoing(root)) == read(History(root)) == []
    git(root, "add", "a")
    assert versions(Staged(root, changes_only=True)) == [("a", b"1")]


def test_a_hooks_variables_are_honoured_in_a_linked_work_tree(repo, tmp_path, monkeypatch):
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    root = write_tree(tmp_path / "linked/sub", {"only.txt": "1"})
    monkeypatch.chdir(root.parent)
    monkeypatch.setenv("GIT_DIR", "../repo/.git/worktrees/linked")
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))
    git(".", "add", "sub")
    assert versions(Staged(root)) == [("only.txt", b"1")]


def test_git_has_tracked_and_addable_files_and_what_only_the_index_holds(repo):
    commit(repo, {"ignored.txt": "tracked"})
    write_tree(repo, {".gitignore": "ignored*", "ignored2": "x", "a": "staged", "same": "s"})
    git(repo, "add", "a", "same")
    write_tree(repo, {"a": "cleaned"})
    (repo / "old.txt").unlink()
    assert sorted(read(Addable(repo))) == [
        (".gitignore", b"ignored*", None),
        ("a", b"cleaned", None),
        ("a", b"staged", "the index"),
        ("ignored.txt", b"tracked", None),
        ("old.txt", b"old", "the index"),
        ("same", b"s", None),
    ]


def test_a_push_holds_what_was_added_and_removed_marked_or_copied(repo):
    first = commit(repo, {"gone": "secret", ".gitattributes": "* -diff", LOG: "old"})
    (repo / "gone").unlink()
    commit(repo)
    assert [one for one in read(Outgoing(repo)) if not one[0].startswith("(")] == [
        (LOG, b"old", f"commit {first[:7]}"),
        (".gitattributes", b"* -diff", f"commit {first[:7]}"),
        ("gone", b"secret", f"commit {first[:7]}"),
    ]
    git(repo, "push", "-q")
    assert read(Outgoing(repo)) == []


def test_a_merge_brings_its_own_changes_and_not_what_the_remote_has(repo):
    git(repo, "branch", "side")
    commit(repo, {"pushed": "p"})
    git(repo, "push", "-q")
    git(repo, "switch", "-q", "side")
    commit(repo, {"side": "s"})
    git(repo, "merge", "-q", "--no-commit", "main")
    commit(repo, {"evil": "only in the merge", "old.txt": "changed"})
    expected = [("side", b"s"), ("evil", b"only in the merge"), ("old.txt", b"changed")]
    assert versions(Outgoing(repo)) == expected


def test_messages_and_tags_of_every_kind_go_out(repo):
    commit(repo, message="Subject\n\nIn the body")
    git(repo, "tag", "-am", "Inner tag", "inner")
    git(repo, "tag", "-am", "Outer tag", "outer", "inner")
    git(repo, "tag", "blob", git(repo, "hash-object", "-w", "--stdin", input=b"loose"))
    git(repo, "tag", "tree", "HEAD^{tree}")
    found = read(Outgoing(repo, revisions=["outer", "blob", "tree"]))
    assert [(path, data.split(b"\n")[0]) for path, data, _ in found] == [
        ("(tag message)", b"Outer tag"),
        ("(tag message)", b"Inner tag"),
        ("(tagged file)", b"loose"),
        ("old.txt", b"old"),
        ("(commit message)", b"Subject"),
        ("(branch or tag name)", b"refs / tags / outer"),
    ]
    assert found[-2][1].split(b"\n")[2] == b"In the body"


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        ("refs/heads/main {new} refs/heads/main {old}", ["new"]),
        ("refs/heads/main {new} refs/heads/topic " + ZERO, ["new"]),
        # The remote is at a commit that we lack, so it may have been rewritten.
        ("refs/heads/main {new} refs/heads/main " + "1" * 40, ["old.txt", "new"]),
        ("(delete) " + ZERO + " refs/heads/main {old}", []),
        # The remote lacks a branch that we track, so our idea of it is out of date.
        ("refs/heads/main {new} refs/heads/main " + ZERO, ["old.txt", "new"]),
    ],
)
def test_ref_pairs_say_what_the_remote_lacks(repo, pair, expected):
    old = git(repo, "rev-parse", "HEAD")
    updates = read_updates(pair.format(old=old, new=commit(repo, {"new": "n"})) + "\n")
    assert [path for path, _ in versions(Outgoing(repo, "origin", updates=updates))] == expected


def test_what_one_remote_has_says_nothing_of_another(repo):
    git(repo, "remote", "add", "public", "../public.git")
    assert versions(Outgoing(repo, "public")) == [("old.txt", b"old")]
    git(repo, "config", "remote.pushDefault", "public")
    assert push_remote(repo) == "public"


def test_bad_revisions_and_pairs_are_errors(repo, tmp_path):
    with pytest.raises(FriendpackError, match="no revision `--all`"):
        list(Outgoing(repo, revisions=["--all"]))
    with pytest.raises(FriendpackError, match="not the ref pairs"):
        read_updates("main --all main x\n")
    with pytest.raises(FriendpackError, match="not a git repository"):
        list(Staged(tmp_path / "home"))


def test_a_replaced_commit_is_read_as_it_would_be_pushed(repo):
    real = commit(repo, {"hidden": "secret"})
    git(repo, "replace", real, "HEAD~")
    assert versions(Outgoing(repo)) == [("hidden", b"secret")]


def test_history_reads_each_blob_once_and_names_each_context_path(repo):
    commit(repo, {"copy.txt": "old", LOG: "old"})
    for number in "12":
        write_tree(repo, {"old.txt": f"stash {number}"})
        git(repo, "stash", "-q")
    git(repo, "switch", "-q", "--detach")
    commit(repo, {"detached": "d"})
    assert sorted(versions(History(repo))) == [
        (LOG, b"old"),
        ("detached", b"d"),
        ("old.txt", b"old"),
        ("old.txt", b"stash 1"),
        ("old.txt", b"stash 2"),
    ]


@pytest.mark.parametrize("ref", ["refs/heads/entire/checkpoints/v1", "refs/entire/checkpoints/ab"])
def test_transcripts_kept_in_refs_are_context(repo, ref):
    git(repo, "switch", "-q", "--orphan", "scratch")
    git(repo, "update-ref", ref, commit(repo, {"ab/cdef/0/full.jsonl": "{}"}))
    git(repo, "switch", "-q", "main")
    git(repo, "branch", "-qD", "scratch")
    for source in (History(repo), Outgoing(repo, revisions=[ref])):
        assert context_among(files_of(source)) == ["entire/checkpoints/ab/cdef/0/full.jsonl"]


def test_a_project_in_a_subfolder(repo):
    commit(repo, {"apps/[a]/mine": "m", "apps/a/other": "o", "top": "t"})
    root = repo / "apps/[a]"
    assert versions(Addable(root)) == versions(Staged(root)) == [("mine", b"m")]
    assert [path for path, _ in versions(Outgoing(root))] == ["mine", "../a/other", "../../top"]


def test_an_lfs_pointer_stands_for_its_content(repo):
    digest = hashlib.sha256(b"real").hexdigest()
    commit(repo, {"big": f"version https://example.com/spec/v1\noid sha256:{digest}\nsize 4\n"})
    assert skips(Outgoing(repo)) == [("big", Why.UNREAD)]
    write_tree(repo / ".git/lfs/objects", {f"{digest[:2]}/{digest[2:4]}/{digest}": "real"})
    assert versions(Outgoing(repo)) == [("big", b"real")]


def test_a_submodule_is_named(repo):
    git(repo, "clone", "-q", ".", "inner")
    assert skips(Addable(repo)) == [("inner", Why.EXCLUDED)]
    commit(repo)
    for source in (Addable(repo), Staged(repo), Outgoing(repo), History(repo)):
        assert skips(source) == [("inner", Why.EXCLUDED)]


def test_a_lost_blob_is_unread_and_a_lost_tree_is_an_error(repo):
    commit(repo, {"a": "lost", "folder/b": "b"})
    lose(repo, "HEAD:a")
    assert skips(Outgoing(repo)) == skips(Staged(repo)) == [("a", Why.UNREAD)]
    lose(repo, "HEAD:folder")
    with pytest.raises(FriendpackError, match="git failed"):
        list(Outgoing(repo))


def test_a_blob_cut_short_is_an_error(repo):
    commit(repo, {"a": os.urandom(300_000), "b": "b"})
    name = git(repo, "rev-parse", "HEAD:a")
    stored = repo / ".git/objects" / name[:2] / name[2:]
    stored.chmod(0o644)
    os.truncate(stored, 200_000)
    with pytest.raises(FriendpackError, match="git failed"):
        list(Outgoing(repo))
    with pytest.raises(OSError, match="stopped in the middle"):
        read(Outgoing(repo))


def test_a_shallow_clone_says_what_it_lacks(repo, tmp_path):
    commit(repo, {"old.txt": "new"})
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    assert skips(History(tmp_path / "shallow")) == [("(earlier commits)", Why.UNREAD)]
    assert skips(Outgoing(tmp_path / "shallow")) == []


def test_a_partial_clone_fetches_nothing_and_says_what_it_lacks(repo, tmp_path):
    commit(repo, {"old.txt": "new", "z": "z"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "partial")
    root = tmp_path / "partial"
    packs = sorted(os.listdir(root / ".git/objects/pack"))
    assert skips(History(root)) == [("old.txt", Why.UNREAD)]
    assert versions(History(root)) == [("old.txt", b"new"), ("z", b"z")]
    assert sorted(os.listdir(root / ".git/objects/pack")) == packs


def test_no_configured_command_runs(repo, tmp_path):
    commit(repo, {".gitattributes": "* filter=x diff=x\n", "a": "1"})
    write_tree(repo, {"b": "2"})
    git(repo, "add", "b")
    write_tree(repo, {"a": "3"})
    keys = "core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv diff.external"
    for key in keys.split():
        git(repo, "config", key, f"touch {tmp_path}/ran; cat")
    sources = [Addable(repo), Staged(repo, changes_only=True), Outgoing(repo), History(repo)]
    assert all(map(read, [*sources, Tree(repo, git_ignored(repo))]))
    assert not (tmp_path / "ran").exists()
    subprocess.run(["git", "status"], cwd=repo, capture_output=True, stdin=subprocess.DEVNULL)
    assert (tmp_path / "ran").exists()


IGNORING = {
    ".gitignore": "*.log\nbuild/\n/top\n!keep.log\n",
    "sub/.gitignore": "!mine.log\nlocal\n",
    "build/.gitignore": "!back\n",
    **dict.fromkeys(["a.log", "keep.log", "top", "local", "x.global", "build/back"], ""),
    **dict.fromkeys(["sub/top", "sub/mine.log", "sub/b.log", "sub/deep/local", "sub/build"], ""),
    "link": Link("build"),
}


def kept(root):
    return {path for path in files_of(Tree(root, git_ignored(root))) if ".git/" not in path}


def test_what_is_ignored_is_the_same_with_a_repository_and_without(tmp_path, home):
    write_tree(home, {".config/git/ignore": "*.global\n"})
    root = write_tree(tmp_path / "plain", IGNORING)
    without = kept(root)
    git(root, "init", "-q")
    assert without == kept(root) == set(git(root, "ls-files", "-o", "--exclude-standard").split())
    git(root, "add", "-f", "build/back")
    write_tree(root, {".git/info/exclude": "top\n"})
    assert kept(root) == without - {"sub/top"} | {"build/back"}
    assert kept(root / "sub") == {".gitignore", "mine.log", "build"}


@pytest.mark.parametrize("own", [{".git/config": ""}, {".git": "gitdir: /gone"}])
def test_ignore_files_count_beside_a_broken_repository(tmp_path, own):
    root = write_tree(tmp_path / "plain", {**own, ".gitignore": "a", "a": "", "b": ""})
    assert kept(root) - {".git"} == {".gitignore", "b"}


def test_a_project_that_the_repository_around_it_ignores_stands_alone(repo):
    write_tree(repo, {".gitignore": "*", "app/.gitignore": "a", "app/a": "", "app/b": ""})
    assert kept(repo / "app") == {".gitignore", "b"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_an_ignore_file_counts_however_it_was_saved(tmp_path, encoding):
    lines = ".env\r\n秘密/\r\n".encode(encoding)
    root = write_tree(tmp_path / "plain", {".gitignore": lines, ".env": "", "秘密/a": "", "b": ""})
    assert kept(root) == {".gitignore", "b"}
