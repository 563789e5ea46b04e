"""Each command's whole output: stdout, stderr and the exit code.

`test_NAME` is compared with outputs/NAME.txt. To write those files afresh, run these tests with
UPDATE_OUTPUTS=1, and then read `git diff` as you would any other change.
"""

import difflib
import gzip
import os
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from friendpack.cli.app import GROUPS
from friendpack.keep.snapshot import save
from tests.support.conversations import claude_memory, claude_talk
from tests.support.leaks import PUBLIC, commit, repository, tarball, token
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok, run, spawn, unprivileged
from tests.support.recording import Recording, call_hook
from tests.support.setups import CRATE, PACKAGE, pyproject
from tests.support.steps import flip, listed, noise, store
from tests.support.trees import CONTEXT, LOG, MEMORY, STATE, SUMMARY, Link, write_tree

pytestmark = not_on_windows("prints other paths and numbers")

OUTPUTS = Path(__file__).parent / "outputs"
APP = {**CONTEXT, "README.md": "# App\n", "src/main.py": "a = 1\n"}
NOTES = "# Project Memory\n\n## 決定事項\n" + "".join(
    f"- 設計 {number}: 保存は tar で行い、復元の前に必ず確認する。\n" for number in range(30)
)
LATER = {
    MEMORY: "# Project Memory\n\n## 決定事項\n- 保存は zip で行う\n\n## 未解決\n- 暗号化は?\n",
    SUMMARY: "# Session Summary\n\nM6 完了。\n\n## 次にやること\n- M7 の設計\n- 試験\n",
    "src/main.py": "a = 2\n",
    "src/new.py": "b = 1\n",
}
LEAK = {"src/config.py": f'TOKEN = "{token()}"\n'}
ADDRESS = "hanako.yamada" + "@" + "kaisha.co.jp"
CONFIDENTIAL = {"friendpack.toml": 'level = "confidential"\n'}
ISOLATED = {"friendpack.toml": 'level = "isolated"\n'}
_FOLDER_LENGTH = 150


@pytest.fixture
def record(tmp_path, home, monkeypatch):
    """A Recording, in a small project, with nothing of this machine that could show."""
    # Some files hold the project's path, so its length must not depend on the test runner.
    folder = tmp_path / ("x" * (_FOLDER_LENGTH - len(str(tmp_path))))
    umask = os.umask(0o022)
    monkeypatch.chdir(write_tree(folder / "app", APP))
    programs = write_tree(tmp_path / "programs", {})
    for name in ("git", "setpriv"):
        if path := shutil.which(name):
            (programs / name).symlink_to(path)
    for name in ("NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("FRIENDPACK_STORE", str(home / "store"))
    monkeypatch.setenv("GIT_TEMPLATE_DIR", str(write_tree(tmp_path / "template", {})))
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-05-01T09:00:00Z")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-05-01T09:00:00Z")
    with pytest.MonkeyPatch.context() as zone:
        zone.setenv("TZ", "UTC0")
        time.tzset()
        yield Recording(folder)
    time.tzset()
    os.umask(umask)


def compared(scenario):
    """Make a test of a function that records commands."""
    path = OUTPUTS / f"{scenario.__name__.removeprefix('test_')}.txt"

    def test(record):
        scenario(record)
        actual = record.text()
        if os.environ.get("UPDATE_OUTPUTS") == "1":
            path.write_text(actual, "utf-8")
        expected = path.read_text("utf-8")
        if actual != expected:
            sides = (expected.splitlines(), actual.splitlines())
            lines = difflib.unified_diff(*sides, path.name, "actual", n=4, lineterm="")
            pytest.fail("\n".join(lines), pytrace=False)

    return test


def snapshot_at(record, moment, line="snapshot"):
    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromisoformat(moment).replace(tzinfo=UTC)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(save, "datetime", Stopped)
        ok(*record.arguments(line))
    record.remark(f"friendpack {line}, on {moment}")


def tar(files):
    """Not compressed, so that its size is the same everywhere."""
    return gzip.decompress(tarball(files))


def many(count, name="data/{:02}.txt"):
    return {name.format(number): f"{number}\n" for number in range(count)}


def git_project(record):
    """Enter a new repository, whose `origin` is a folder beside it."""
    remote = repository(record.folder / "repo")
    record.remark("A repository with one clean commit")
    return remote


def committed(record, files):
    commit(files)
    record.remark(f"Commit {', '.join(files)}")


def use_key(record):
    """Make a key that friendpack does not find by itself, and a file of its public half."""
    key = ok("keygen", "-o", record.folder / "key", "--json").json
    write_tree(record.folder, {"key.pub": key["recipient"] + "\n"})
    record.remark("friendpack keygen -o ../key, whose public half is in ../key.pub")


def eventually(attempt):
    """Wait for what a hook's worker does in the background."""
    deadline = time.monotonic() + 120
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@compared
def test_help(record):
    record.each("", "-h", "--version")
    for names in GROUPS.values():
        record.each(*(f"{name} -h" for name in names))
    record.each("hooks install -h", "hooks remove -h")


@compared
def test_usage_errors(record):
    record.with_json("snapshoot", "list --frobnicate")
    record.each(
        *["xyzzy", "search", "hooks", "guard", "-C ../nowhere list", "audit --for everyone"],
        *["audit --json --sarif", "audit <tmp>/nowhere", "audit --via npm", "audit --via git"],
        *["snapshot -o a.7z", "snapshot -o README.md", "snapshot -o -", "snapshot -o ../a.tar.age"],
        *[
            "snapshot -o ../a.zip --format tar",
            "snapshot -o <tmp>/nowhere/a.zip",
            "snapshot latest",
        ],
        *["snapshot @1", "snapshot --all -o ../a.zip", "snapshot --all --global"],
        *["snapshot --passphrase", "snapshot --encrypt-to nobody", "snapshot --sign README.md"],
        *["snapshot --passphrase-file ../nowhere", "checkpoint --watch --json -n", "browse"],
        *["restore --context-only --no-context", "restore --all --to ../out", "prune"],
        *["prune 1 --keep-last 1", "prune --everything --keep-last 1", "prune --keep-last -1"],
        *["sync", "sync --pull", "sync ../disk --project app", "verify latest --all", "search ''"],
        *["hooks install", "hooks install --agent claud", "hooks install --agent nobody"],
    )


@compared
def test_settings_errors(record):
    for content in [
        'level = "secret"',
        'levl = "public"',
        "level = 3",
        'store = "elsewhere"',
        'routes = ["gti"]',
        "[[allow]]\nreason = 'no path'",
        "[[allow]]\npath = 'a'",
        "[[rules]]\nid = 'mine'",
        "[remotes]\norigin = 'all'",
        "doctor.disable = ['shrank']",
    ]:
        write_tree(".", {"friendpack.toml": content})
        record.remark(f"friendpack.toml: {content.replace(os.linesep, '; ')}")
        record("doctor" if "doctor" in content else "audit -q")


@compared
def test_empty_store(record):
    record.with_json("status", "list", "list --all", "show", "doctor", "journal", "transcript")
    record.each("diff", "restore", "undo", "verify", "verify --all", "search tar", "search xyzzy")
    record.each("prune --keep-last 1", "prune --everything", "sync ../disk", "snapshot --all")
    record.each("restore --all", "list README.md", "list --checkpoints", "status --global")
    record.enter(write_tree(record.folder / "bare", {"a.txt": "a\n"}))
    record.each("status", "doctor", "brief", "transcript", "snapshot --context-only", "snapshot")


@compared
def test_init(record):
    record.enter(write_tree(record.folder / "new", {"src/a.txt": "a\n"}))
    record.with_json("init -n", "init")
    record.each("init --yes", "init --yes", "init --level confidential -n")
    record.each("init --level confidential --yes", "init --level public", "init --level public -y")
    record.enter("src")
    record.each("init -n", "init --here --level isolated --yes --json", "status")
    record.enter("..")
    record.with_json("status")
    record("init --adopt ../nowhere --yes")
    record.enter(Path.home())
    record("init --yes")


@compared
def test_snapshot(record):
    record.with_json("snapshot -n")
    record.each("snapshot", "snapshot before-m6 -m 'The parser works' --json", "snapshot -q")
    record.with_json("snapshot --if-changed")
    record.each("snapshot --context-only", "snapshot --context-only -n", "snapshot before-m6")
    record.each("snapshot zipped --format zip", "snapshot -o ../out.tar.gz")
    record.each("snapshot kept --from 1", "snapshot --from 1 -n", "snapshot --exclude src -n")
    record.write({"node_modules/a/index.js": "", ".friendpackignore": "*.tmp\n", "a.tmp": ""})
    os.mkfifo("pipe")
    record.remark("mkfifo pipe")
    record.with_json("snapshot -n", "snapshot skips")
    record.each("show", "list")
    record.write(many(12, "{:02}.tmp"))
    record.each("snapshot -n", "snapshot more", "show")
    write_tree(Path.home(), {".friend/foundation.md": "# Foundation\n"})
    record.each("snapshot --global", "list --global", "status --global", "doctor --global")


@compared
def test_unreadable_files(record):
    record.prepare("snapshot")
    record.write({"src/main.py": "a = 22\n"})
    os.chmod("src/main.py", 0)
    record.remark("chmod 0 src/main.py")
    for line in ["restore --yes", "snapshot", "checkpoint", "audit -q", "pack --yes --redact"]:
        record.add(f"friendpack {line}", unprivileged(*record.arguments(line)))
    record("show")


@compared
def test_checkpoint(record):
    record.with_json("checkpoint -n", "checkpoint")
    record.each("checkpoint", "checkpoint -n", "list", "status", "show")
    record.write(LATER)
    record.remove("README.md")
    record("checkpoint --json")
    record.write({LOG: CONTEXT[LOG] + "more\n"})
    record("checkpoint")
    record.write(many(12))
    record.each("checkpoint -q", "snapshot kept --from @-1")
    record.with_json("list", "status")
    record.each("list --checkpoints", "list src/main.py", "show @-1", "diff @-2", "diff 1 2")
    record.each("restore @-1 -n", "restore @-9", "verify --all", "search zip", "prune 1 2 -n")
    record.settings("checkpoint_limit_mb = 1")
    record.write({"big": bytes(2_000_000)})
    record("checkpoint")


@compared
def test_finding(record):
    record.prepare("snapshot before-m6 -m 'The parser works'")
    record.with_json("diff", "status")
    record.write({**LATER, "logo.png": b"\0\1", "link": Link("README.md"), "empty": None})
    os.chmod("README.md", 0o755)
    record.remove(STATE)
    record.with_json("diff", "diff --patch --only src")
    record.each("diff --patch", "diff --only nowhere", "status")
    record.prepare("snapshot after-m6", "snapshot --context-only")
    record.with_json("list", "list src/new.py", "show before-m6", "show 1 README.md")
    record.each("list nowhere", "list .friend", "list --all", "show", "show 2 --files", "show 3")
    record.each("show 2 src", "show 2 link", "show 2 src/mian.py", "show before-m7", "show 99")
    record.each("show 20", "show README.md", "show ../nowhere.tar", "diff 1 2", "diff 2 3")
    record.with_json("search tar", "search xyzzy")
    record.each("search '保存 行う'", "search 'a =' --all-files", "search 設計 --all")
    record.write({MEMORY: f"# Project Memory\n\n## 決定事項\n- use {token()}\n", **many(30)})
    record.each("diff", f"diff -p --only {MEMORY}", "search use", "status")


@compared
def test_restore(record):
    record.prepare("snapshot before-m6")
    record.with_json("restore")
    record.write({**LATER, ".friend/new.md": "# New\n"})
    record.remove("README.md")
    record.with_json("restore -n", "restore")
    for flags in ["--only src", "--context-only", "--no-context", "--keep-new", "--missing"]:
        record(f"restore -n {flags}")
    record.each("restore --only nowhere", "restore before-m6 --yes", "list", "show 2", "undo")
    record.with_json("undo -n")
    record.each("undo --yes", "undo --yes --json", "undo -q -y", "restore --only README.md -y")
    record.each("restore --yes --json", "restore --to ../out -n", "restore --to ../out")
    record.each("restore --to ../out", "restore --to ../other --json", "restore --to README.md")
    record.write(many(40))
    os.chmod("README.md", 0o600)
    os.utime("src/main.py", (0, 0))
    record.remark("chmod 600 README.md, and touch src/main.py")
    record.each("restore -n", "restore --yes --quiet")


@compared
def test_restore_leaves_alone(record):
    inner = {f"inner/{MEMORY}": "# Inner\n", "inner/a.txt": "a\n", ".git/HEAD": "one\n"}
    record.write({**inner, **PUBLIC, "a.tmp": "a\n"})
    record.prepare("snapshot --exclude '*.tmp'")
    record.write({**CONFIDENTIAL, ".git/HEAD": "two\n", "inner/a.txt": "b\n", "a.tmp": "b\n"})
    record.write({"node_modules/a/index.js": "", ".friendpackignore": "*.md\n", "README.md": ""})
    record.prepare("snapshot -o own.tar")
    record.with_json("restore 1 -n")
    record.each("restore 1 -n --with-git --with-nested", "restore 1 -n --only friendpack.toml")
    record.each("diff 1", "restore 1 --yes")
    record.remove("friendpack.toml")
    record.each("restore 1 -n", "status")


@compared
def test_other_tools_archives(record):
    record.write({"../old.tar": tar({"app/README.md": "# Old\n", "app/a.txt": "a\n"})})
    record.write({"../bad.tar": tar({"good": "a\n", "../up": "b\n"})})
    record.with_json("show ../old.tar", "verify ../old.tar")
    record.each("diff ../old.tar", "restore ../old.tar -n", "audit ../old.tar")
    record.each("restore ../old.tar --to ../out", "restore ../bad.tar --to ../bad")
    record.write({"../cut.tar": Path("../old.tar").read_bytes()[:1200]})
    record.each("verify ../cut.tar", "show ../cut.tar")


@compared
def test_verify(record):
    record.write({"big": noise(100_000)})
    record.prepare("snapshot one --format tar")
    record.with_json("verify")
    record.prepare("snapshot two --format tar", "snapshot three --format tar")
    record.each("verify --all", "verify -q", "verify --signers README.md")
    newest, middle, _ = (Path(snapshot["archive"]) for snapshot in listed())
    flip(newest, 50_000)
    os.truncate(middle, 50_000)
    record.remark("Flip a bit in @3, and cut @2")
    record.write(LATER)
    record.with_json("verify --all")
    record.each("restore --yes", "restore --yes --only src", "list", "search tar", "sync ../disk")
    record("prune --keep-last 1 --include-labelled -n")


@compared
def test_prune(record):
    for day in ["01-10", "02-10", "03-02", "03-10", "03-17", "03-18"]:
        write_tree(".", {"day.txt": day})
        snapshot_at(record, f"2026-{day} 12:00", "snapshot m1" if day == "02-10" else "snapshot")
    snapshot_at(record, "2026-03-18 13:00", "snapshot --context-only")
    record.each("status", "show 2026-03", "show 2026-01")
    record.prepare("restore 5 --yes")
    record.with_json("prune --keep-last 1 -n")
    record("prune --keep-last 1 --keep-daily 2 --keep-weekly 2 --keep-monthly 3 -n")
    record.each("prune --keep-last 0 --include-labelled -n", "prune --keep-last 9")
    record.each("prune --keep-last 4", "prune --keep-last 4 --yes", "prune 3", "prune 99")
    record.with_json("prune 3 4 -n")
    record.prepare("sync ../disk", "checkpoint", "pack")
    record.each("prune 3 --yes", "prune 5 -n", "prune --keep-last 1 --yes --json")
    record.with_json("prune --everything -n")
    record.each("prune --everything", "prune --everything --yes", "list")


@compared
def test_sync(record):
    record.prepare("snapshot one")
    record.with_json("sync ../disk -n")
    record.each("sync ../disk", "sync", "sync --json", "status")
    record.prepare("snapshot two", "snapshot three")
    record.write(LATER)
    record.prepare("checkpoint")
    record.each("status", "sync -n", "sync", "sync src", "sync README.md", "sync nas:backup")
    os.truncate(next((record.folder / "disk").glob("*/*-one.tar.zst")), 100)
    record.remark("Cut the copy of @1")
    record.each("sync ../disk -n", "sync ../disk")
    record.write(LEAK)
    record.prepare("snapshot leaky")
    record.each("sync", "sync --yes", "journal")
    record.write(CONFIDENTIAL)
    record.prepare("snapshot closed")
    record.with_json("sync")
    record.write(ISOLATED)
    record("sync")
    record.settings(f'approved_destinations = ["{record.folder}/disk"]')
    record.each("sync --yes", "snapshot -o ../out.tar")


@compared
def test_pull(record):
    record.prepare("snapshot one", "snapshot two", "sync ../disk")
    record("sync ../disk --pull")
    os.unlink(listed()[0]["archive"])
    record.remark("Delete @2")
    record.with_json("sync --pull -n")
    record("sync --pull")
    record.enter(write_tree(record.folder / "blog", {MEMORY: "# Blog\n"}))
    record.prepare("snapshot first", "sync ../disk")
    shutil.rmtree(Path.home() / "store")
    record.remark("A new machine, with an empty store")
    record.enter(write_tree(record.folder / "new", {}))
    record.each("sync ../nowhere --pull", "sync ../disk --pull", "sync ../disk --pull --project x")
    record.each("sync ../disk --pull --project app", "status", "restore")
    shutil.rmtree(Path.home() / "store")
    record.remark("Another new machine")
    record.enter(write_tree(record.folder / "all", {"other.txt": ""}))
    record.each("sync ../disk --pull --all -n", "sync ../disk --pull --all", "restore --all -n")
    record.each("restore --all", "restore --all --yes")


@compared
def test_many_projects(record):
    record.prepare("snapshot one")
    record.enter(write_tree(record.folder / "blog", {MEMORY: "# Blog\n\n- tar\n"}))
    record.prepare("snapshot first")
    record.with_json("list --all", "snapshot --all --if-changed", "doctor --all")
    record.each("search tar --all", "sync ../disk --all", "prune --all --keep-last 1")
    os.rename(record.folder / "app", record.folder / "moved")
    record.remark("mv ../app ../moved")
    record.each("list --all", "snapshot --all -n", "-C ../app list", "-C ../app snapshot")
    record("-C ../moved list")
    shutil.rmtree(record.folder / "moved")
    record.remark("rm -r ../moved")
    record.each("-C ../moved status", "-C ../moved restore -n")
    record.enter(write_tree(record.folder / "copy/moved", {MEMORY: "# Other\n"}))
    record.each("list", "restore", "status", "init --adopt ../../moved -n")
    record.each("init --adopt ../../moved", "init --adopt ../../moved --yes", "list")


@compared
def test_encryption(record):
    record.each("keygen -o ../first", "keygen -o ../first", "keygen -o ../second --json")
    use_key(record)
    record("snapshot one --encrypt-to ../key.pub -n")
    record("snapshot one --encrypt-to ../key.pub -m 'A note'")
    record.with_json("list", "show", "verify")
    record.each("show -i ../first", "show -i README.md", "show -i ../key", "list -i ../key")
    record.each("verify --all", "verify -i ../key", "search tar", "doctor", "list README.md")
    record.write(LATER)
    record.each("status", "diff -i ../key", "restore --yes", "restore -i ../key --yes", "undo -y")
    record.settings(f'recipients = ["{record.folder}/key.pub"]')
    record.write({"README.md": "# New\n"})
    record.each("checkpoint", "list", "sync ../disk", "prune --keep-last 0 -n", "prune 1 -n")
    record.each("pack -o ../pack.zip.age", "audit ../pack.zip.age")
    record("audit ../pack.zip.age -i ../key")
    record.settings("")
    record.prepare("snapshot plain")
    record.each("sync ../vault --encrypt-to ../key.pub", "sync ../disk", "status")


@compared
def test_doctor(record):
    good = {MEMORY: NOTES, SUMMARY: CONTEXT[SUMMARY], LOG: CONTEXT[LOG], STATE: CONTEXT[STATE]}
    record.write(good)
    record.prepare("snapshot good", "sync ../disk")
    record.with_json("doctor")
    for name, files in {
        "Empty the summary": {SUMMARY: "\n"},
        "Shorten the memory": {MEMORY: "- 了解しました\n"},
        "Save the memory as Shift_JIS": {MEMORY: NOTES.encode("cp932")},
        "Save the memory as UTF-16": {MEMORY: NOTES.encode("utf-16")},
        "Cut the memory in a character": {MEMORY: NOTES.encode()[:-3]},
        "Encode the memory twice": {MEMORY: NOTES.encode().decode("cp932", "replace")},
        "Save the memory as ASCII": {MEMORY: NOTES.encode("ascii", "replace")},
        "Cut the state": {STATE: '{"turns": 1'},
        "Rewrite the log": {LOG: CONTEXT[LOG].replace("09", "10")},
        "Leave a conflict": {MEMORY: f"{NOTES}<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> other\n"},
    }.items():
        write_tree(".", {**good, **files})
        record.remark(name)
        record("doctor")
    record.write({MEMORY: "", ".friend/ai-interaction.memory 2.md": "a"})
    record.write({".friend/_errors.md": "- could not push\n"})
    record.remove(SUMMARY, LOG)
    record.with_json("doctor", "status")
    record.each("doctor -q", "snapshot", "checkpoint", "snapshot", "prune --keep-last 1 -n")
    record.prepare("restore good --yes")
    record("restore 2 -n")


@compared
def test_doctors_advice(record):
    os.utime("README.md", (0, 0))
    record.write({MEMORY: NOTES * 6 + "- We currently use tar.\n[a](gone.md) [[Nowhere]]\n"})
    record.write({"blog/package.json": "{}", "solver/Cargo.toml": ""})
    record.with_json("doctor")
    record.prepare("snapshot")
    record.each("doctor", "doctor -q")


@compared
def test_audit(record):
    record.with_json("audit", "audit src")
    record.each("audit --for sync", "audit --for publish", "audit -q", "audit --fail-on block")
    record.each("audit src -q", f"audit {SUMMARY}", "audit src --sarif")
    record("audit -", stdin=f"key {token()}\n")
    record.write({**LEAK, "old.tar": tar({"a.txt": token(1)}), "node_modules/a/a.js": ""})
    record.write({LOG: f"user: {token()} and {ADDRESS}\n", "cut.zip": b"PK\3\4" + bytes(40)})
    record.with_json("audit")
    record.each("audit --sarif", "audit --for publish --all", "audit --for sync", "audit src")
    record.write({"src/marked.py": f'A = "{token(2)}"  # friendpack:allow\n'})
    record.write({f"src/keys/{number:02}.txt": token(number + 3) for number in range(28)})
    record("audit src")
    record.remove("src", "old.tar", "cut.zip", LOG)
    record.write({f"client/{MEMORY}": "# Client\n", "client/friendpack.toml": "level='isolated'"})
    record("audit -q")
    record.remove("client")
    record.write(CONFIDENTIAL)
    record.each("audit -q", "audit -q --for sync", "audit -q --for publish")
    record.prepare("snapshot -o closed.tar")
    record.write(PUBLIC)
    record("audit -q")


@compared
def test_routes(record):
    git_project(record)
    record.write({**CONTEXT, "package.json": PACKAGE % "", "Dockerfile": "COPY . /app\n"})
    record.write({**pyproject("hatchling"), "Cargo.toml": CRATE % "", "toy/__init__.py": ""})
    for route in ["git", "staged", "push", "history", "npm", "python", "cargo", "docker"]:
        record(f"audit --via {route}")
    record("audit --via npm --json")
    record.with_json("protect -n")
    record.each("protect", "protect --yes", "protect", "protect --json", "audit --via git")
    committed(record, {**LEAK, MEMORY: CONTEXT[MEMORY]})
    record.each("audit --via push", "audit --via history --sarif", "protect --yes")
    record.enter(record.folder / "app")
    record("protect")


@compared
def test_allow(record):
    record.write(LEAK)
    fingerprint = fp("audit", "src", "--json").json["findings"][0]["fingerprint"]
    record.with_json(f"allow {fingerprint} --reason 'A revoked key' -n")
    record.each(*[f"allow {fingerprint} --reason 'A revoked key'"] * 2)
    record(f"allow {SUMMARY} --for publish --until 2099-01-31 --reason 'Our changelog'")
    record.each("allow src --rule github-token --reason Tests --json", "allow '*.md' --reason Ours")
    record.each("allow src", "allow src --reason ''", "allow src --reason a --until 2001-01-01")
    record.each("allow src --reason a --until soon", "allow src --reason a --rule github-tokn")
    record.each("allow nowhere --reason a", "allow ../outside --reason a", "audit")
    record.with_json("journal --last 1")
    record("journal")
    with open(store() / "journal.jsonl", "a") as journal:
        journal.write("{torn\n")
    record.remark("Tear the journal's last line")
    record("journal --last 1")
    expired = f"[[allow]]\nfingerprint = '{fingerprint}'\nreason = 'Old'\nuntil = 2001-01-01\n"
    record.write({"friendpack.toml": expired})
    record("audit src")


@compared
def test_pack(record):
    record.with_json("pack -n")
    record.each("pack", "pack -o ../a.zip --json", "pack --context notes", "pack --for publish")
    record.each("pack --context all --for publish", *["pack --context notes --yes"] * 3)
    record.write({**LEAK, ".env": f"KEY={token(1)}\n", ".gitignore": "*.tmp\n", "a.tmp": ""})
    record.write({"out": Link("../secret"), "old.tar": tar({"a.txt": token(2)})})
    record.with_json("pack", "pack --redact -n")
    record.each("pack --redact -o ../b.tar.gz", "pack --redact -q", "pack -o ../a.zip")
    record.prepare("snapshot")
    record.write(CONFIDENTIAL)
    record.each("pack --from latest --redact", "journal")


@compared
def test_brief_and_redact(record):
    record.with_json("brief")
    write_tree(Path.home(), {".friend/foundation.md": "# Foundation\n\nBe brief.\n"})
    record.write({f"inner/{MEMORY}": f"# Inner\n\n- use {token()}, and ask {ADDRESS}\n"})
    record.write({f"inner/{SUMMARY}": b"\0\1"})
    record.prepare("snapshot")
    record.each("-C inner brief --with-parent --with-global --check", "brief latest -q")
    record.write({**LEAK, "old.tar": tar({"a.txt": token(1)})})
    record.with_json("redact src/config.py", "redact README.md")
    record.each(*["redact src/config.py -o ../clean.py"] * 2, "redact old.tar", "redact src")
    record("redact", stdin=f"{token()} {token(1)} {ADDRESS}\n")
    record.write(CONFIDENTIAL)
    record.each("brief", "transcript friend")


@compared
def test_agents_context(record):
    root = Path.cwd()
    memory = claude_memory(root, NOTES)
    first = claude_talk(root, "ログは JSON で出す", f"use {token()}")
    claude_talk(root, "Add a test", number=2)
    record.remark("Claude Code has a memory and two conversations")
    record.each("snapshot -n", "snapshot", "status", "show", "audit --with-agents -q")
    first.unlink()
    memory.write_text("")
    record.remark("It deletes the first conversation, and empties its memory")
    record.with_json("transcript", f"transcript {first.stem[:8]}", "search ログ")
    record.each("transcript friend", "transcript 0", "transcript xyzzy", "transcript README.md")
    record.each("doctor", "diff", "restore -n", "restore --only .friendpack-agents -n")
    record.each("snapshot", "prune --keep-last 1 -n", "restore 1 --to ../out")
    record.each("restore 1 --only .friendpack-agents --yes", "undo -n")
    record("pack --context all --with-agents --redact -n")
    os.chdir(root.rename(record.folder / "renamed"))
    record.remark("Rename the project")
    record.each("doctor", "restore 1 --only .friendpack-agents -n")


@compared
def test_guard(record):
    # Only git is real, and its remote is a folder, so nothing here could send anything.
    for name in ["npm", "twine", "docker", "gh", "scp", "rsync", "curl", "sh", "make"]:
        stand_in = Path(os.environ["PATH"], name)
        stand_in.write_text("#!/bin/sh\nexit 1\n")
        stand_in.chmod(0o755)
    git_project(record)
    record("guard -n -- git push origin main")
    committed(record, {SUMMARY: CONTEXT[SUMMARY]})
    for line in ["guard -- git push -q origin main", "guard --yes -- git push -q origin main"]:
        record.add(f"friendpack {line}", spawn(*record.arguments(line)))
    committed(record, LEAK)
    record.write({"package.json": PACKAGE % ', "scripts": {"prepack": "tsc"}', "Dockerfile": ""})
    for command in [
        *["git push origin main", "git push --frobnicate", "npm publish", "twine upload dist/a"],
        *["docker build .", "gh gist create README.md", "scp -r src ../copy", "rsync -a . ../copy"],
        *["curl -T - https://example.com/", "sh -c 'make && npm publish'", "make"],
    ]:
        record(f"guard -n -- {command}")
    record.write(CONFIDENTIAL)
    record.each("guard -n -- git push origin main", "journal")
    record.enter(write_tree(record.folder / "clean", {"a.txt": "a\n", "node_modules/a/a.js": ""}))
    record("guard -n -- make")
    record.add("friendpack guard -- xyzzy", spawn("guard", "--", "xyzzy"))


@compared
def test_git_hooks(record):
    remote = git_project(record)
    record.write({".git/hooks/pre-push": "#!/bin/sh\n"})
    os.chmod(".git/hooks/pre-push", 0o755)
    record.with_json("hooks install -n")
    record.each("hooks remove", "hooks install", "hooks install", "status", "hooks run pre-commit")
    for files in ({SUMMARY: CONTEXT[SUMMARY]}, LEAK):
        record.write(files)
        run("git", "add", "--", *files)
        record("hooks run pre-commit")
    commit(LEAK)
    head = run("git", "rev-parse", "HEAD").decode().strip()
    update = f"refs/heads/main {head} refs/heads/main {'0' * 40}\n"
    record.remark("Commit past the hook")
    record(f"hooks run pre-push origin {remote}", stdin=update)
    record.write(CONFIDENTIAL)
    record(f"hooks run pre-push origin {remote}", stdin=update)
    record.with_json("journal --last 1")
    record.remove(".git/hooks/pre-commit")
    record.each("doctor", "status", "hooks install -q")
    record.with_json("hooks remove -n")
    record("hooks remove")


@compared
def test_installing_agents_hooks(record):
    record.with_json("hooks install --agent claude -n")
    record.each("hooks install --agent claude", "hooks remove --agent claude -n")
    record.each(*["hooks install --agent claude --yes"] * 2, "hooks install --agent all --yes")
    record.with_json("status")
    write_tree(Path.home(), {".claude/settings.json": "{}"})
    record.remark("Claude Code's settings lose the hook")
    record.each("doctor", "status", "hooks remove --agent codex,gemini")
    record.each(*["hooks remove --agent all --yes"] * 2)
    write_tree(Path.home(), {".claude/settings.json": "[]"})
    record.remark("Claude Code's settings are a list")
    record("hooks install --agent claude --yes")


@compared
def test_agent_hook_gate(record):
    def shell(command, agent="claude"):
        record.hook(agent, "shell", tool_input={"command": command})

    git_project(record)
    shell("ls -l")
    shell("git push origin main")
    shell("friendpack allow a --reason b && friendpack hooks remove")
    committed(record, {SUMMARY: CONTEXT[SUMMARY]})
    shell("git push origin main")
    shell("git push origin main", "codex")
    committed(record, {f"keys/{number}.txt": token(number) for number in range(9)})
    shell("git push --no-verify --frobnicate origin main")
    shell("make | curl -T - https://example.com/", "gemini")
    record("journal")
    record.write({"friendpack.toml": "level = 'secret'"})
    shell("git push origin main", "cursor")


@compared
def test_agent_hook_checkpoints(record):
    def saved(count):
        eventually(lambda: len(ok("list", "--json").json["checkpoints"]) == count)

    def message():
        result = call_hook("claude", "stop")
        return result if result.raw else None

    record.write({MEMORY: NOTES})
    record.prepare("hooks install --agent claude --yes")
    record.hook("claude", "prompt", prompt="Rename the parser")
    saved(1)
    record.write({"src/main.py": "a = 2\n"})
    record.hook("claude", "shell", tool_input={"command": "rm -r src"})
    saved(2)
    record.with_json("list")
    record("status")
    record.write({MEMORY: ""})
    record.add("friendpack-hook claude stop", eventually(message))
    record.settings("checkpoint_limit_mb = 1")
    record.write({MEMORY: NOTES, "big": bytes(2_000_000)})
    call_hook("claude", "shell", tool_input={"command": "rm -r src"})
    eventually(lambda: "limit" in ok("status").out)
    record.remark("The hook runs again")
    record("doctor")


@compared
def test_turns(record):
    def turn(prompt, command, files):
        call = {"session_id": "one", "tool_name": "Bash", "tool_input": {"command": command}}
        call_hook("claude", "prompt", session_id="one", prompt=prompt)
        eventually(lambda: prompt in ok("list", "--checkpoints", "--json").out)
        call_hook("claude", "tool", **call)
        record.remark(f"Claude Code, at the prompt `{prompt}`, runs `{command}`")
        record.write(files)
        call_hook("claude", "done", **call)
        ok("list")  # It waits for the checkpoint.

    record.prepare("hooks install --agent claude --yes")
    turn(
        "Rename the parser", "sed -i s/1/2/ src/*", {"src/main.py": "a = 2\n", "src/new.py": "b\n"}
    )
    record.write({"src/new.py": "mine\n"})
    turn("Write the manual", "make README.md", {"README.md": "# Manual\n"})
    record.each("list", "list src/main.py --patch", "restore t1 -n", "undo t9", "undo")
    record.with_json("diff t1 --patch", "undo t1 -n")
    record.each("undo t1 --yes", "undo t1 --yes", "show t2")
    record.hook("claude", "prompt", session_id="one", prompt="friendpack undo t2")
    record.hook("claude", "prompt", session_id="one", prompt="Go on")


@compared
def test_terminal(record):
    record.at_terminal("init", "y")
    record.at_terminal("snapshot before-m6")
    record.write(LATER)
    for line in ["diff --patch", "status", "search 保存", "show", "doctor"]:
        record.at_terminal(line)
    record.at_terminal("restore", "n")
    record.at_terminal("restore", "y")
    record.at_terminal("checkpoint")
    record.at_terminal("list")
    record.at_terminal("verify --all")
    record.at_terminal("prune 1", "n")
    record.at_terminal("pack --context all", "n")
    record.at_terminal("pack --context notes", "y")
    record.at_terminal("hooks install --agent codex", "n")
    record.write({**LEAK, MEMORY: ""})
    record.at_terminal("audit")
    record.at_terminal("doctor")


@compared
def test_options_that_exclude_each_other(record):
    record.each("audit ''", "audit src --global", "audit - --via git", "audit - --with-agents")
    record.each(
        "list src --all", "restore --keep-new --missing", "sync ../disk --pull --passphrase"
    )
    record("snapshot --encrypt-to nobody --passphrase")
    record.at_terminal("redact")


@compared
def test_long_lists(record):
    for number in range(24):
        write_tree(".", {"turn.txt": f"{number}\n"})
        ok("checkpoint")
    record.remark("Take 24 checkpoints")
    record.each("list", "search tar")
    record.write({**many(60, "{:02}.txt"), "outside": Link("../elsewhere")})
    record.each("snapshot", "show")
    record.remove(*many(60, "{:02}.txt"))
    record("restore")
    record.write({f"keys/{number:02}.txt": token(number) for number in range(60)})
    record.write({f"same/{number:02}.txt": token() for number in range(12)})
    record.write({"AGENTS.md": "# Agents\n"})
    record.each("audit keys", "audit same", "audit AGENTS.md")
    record.each("allow keys --rule github-token --reason Tests -q", "audit keys")


@compared
def test_newer_context_and_parents(record):
    record.prepare("snapshot", "sync ../disk")
    record.write(LATER)
    record.prepare("snapshot --context-only")
    record.each("status", "restore -n", "restore --to ../out", "restore --all -n")
    record.enter(write_tree(record.folder / "app/inner", {MEMORY: "# Inner\n"}))
    record.prepare("snapshot", "-C .. snapshot")
    record("prune --everything -n")


@compared
def test_synced_folders(record):
    record.enter(write_tree(record.folder / "Sync/app", {**APP, "../.stfolder": None}))
    record.with_json("audit --for sync")
    record.each("status", "protect -n", "snapshot", "snapshot -o ../out.tar")
    record.write({**LEAK, **CONFIDENTIAL})
    record.each("doctor", "snapshot -o ../closed.tar")


@compared
def test_damaged_checkpoints(record):
    record.prepare("checkpoint")
    for frame in (store() / "checkpoints/pool").iterdir():
        os.truncate(frame, 10)
    record.remark("Cut every frame")
    record.each("verify --all", "restore --yes", "checkpoint", "verify --all")
