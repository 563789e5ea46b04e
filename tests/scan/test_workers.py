import base64
import gzip
import os
import random
import subprocess
import sys
import threading
from functools import partial
from operator import itemgetter

import pytest

from friendpack.crypto.age import decrypt
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.report.wording import preview
from friendpack.scan import tasks, workers
from friendpack.scan.audit import audit
from friendpack.scan.framed import members_of
from friendpack.scan.match.rules import load_rules
from friendpack.sources.tree import Tree
from tests.scan.test_audit import Streams
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, run
from tests.support.steps import TOKEN, flip, noise, snapshot
from tests.support.trees import LOG, write_tree
from tests.support.wrappings import audited, only, token

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="there is only one core")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(workers, "_BATCH", 1)


@pytest.mark.parametrize("newline", ["\n", " "])
def test_ranges_give_what_one_pass_gives(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(tasks, "RANGE", 200_000)
    rng = random.Random(0)
    pieces = [f"{'some words ' * rng.randrange(20)}{token(n)}{newline}" for n in range(6000)]
    pieces[1000] = base64.b64encode(f"{'a b ' * 60_000}{token('deep')}".encode()).decode() + " "
    text = "".join(pieces).encode()
    findings = audited(tmp_path / "a", {"big.log": text})
    whole = audit(Streams({"big.log": text}), load_rules()).findings
    assert len(whole) == 6000
    assert [(one.line, one.fingerprint) for one in findings] == [
        (one.line, one.fingerprint) for one in whole
    ]


class Patient:
    """A tree that holds this process back at its end, until a worker has done what is wanted."""

    def __init__(self, root, wanted):
        self.tree, self.wanted = Tree(root), wanted

    def __iter__(self):
        yield from self.tree
        self.wanted()


def test_a_worker_finds_the_same_and_leaves_encrypted_files_to_the_keys(tmp_path, small_batches):
    root = write_tree(tmp_path / "a", {f"{n:02}": f"\n{token(n)}" for n in range(20)})
    run("age-keygen", "-o", key := tmp_path / "key")
    run("age", "-e", "-i", key, "-o", root / "00.age", root / "00")
    unlock = partial(decrypt, keys=Keys([key], None, None, None))
    batches = threading.Semaphore(0)
    source = Patient(root, lambda: [batches.acquire(timeout=60) for _ in range(21)])
    report = audit(source, load_rules(), unlock=unlock, progress=lambda done: batches.release())
    assert [(one.path, one.line) for one in report.findings] == [
        (name, 2) for name in sorted(os.listdir(root))
    ]


@not_on_windows("has no named pipe in the file system")
def test_what_a_dead_worker_held_is_unscanned(tmp_path, monkeypatch, small_batches):
    os.mkfifo(took := tmp_path / "took")
    dying = tmp_path / "python"
    dying.write_text(
        f"#!{sys.executable}\nimport os, pickle, sys\n"
        "take = lambda: pickle.load(sys.stdin.buffer)\n"
        "take(), take(), os.write(1, pickle.dumps('ready')), take()\n"
        f"open({str(took)!r}, 'w').close()\n"
    )
    dying.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(dying))
    root = write_tree(tmp_path / "a", {f"{n:02}": token(n) for n in range(20)})
    findings = audit(Patient(root, took.read_bytes), load_rules()).findings
    assert [one.path for one in findings] == sorted(os.listdir(root))
    assert "process" in preview(only("unscanned", findings)[0])


def test_if_no_worker_can_start_this_process_does_it_all(tmp_path, monkeypatch, small_batches):
    monkeypatch.setattr(sys, "executable", "false")
    findings = audited(tmp_path / "a", {f"{n:02}": token(n) for n in range(20)})
    assert len(only("secret", findings)) == len(findings) == 20


def test_an_unguarded_script_runs_once_and_the_audited_folder_is_not_imported(tmp_path):
    trap = "open('imported', 'w')"
    root = write_tree(tmp_path / "a", {"pickle.py": trap, "big": "some words\n" * 6_000_000})
    (script := tmp_path / "script.py").write_text(
        "from pathlib import Path\n"
        "from friendpack.scan.audit import audit\n"
        "from friendpack.scan.match.rules import load_rules\n"
        "from friendpack.sources.tree import Tree\n"
        "open('../runs', 'a').write('x')\n"
        "print(audit(Tree(Path()), load_rules()).findings)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=root).strip() == b"()"
    assert (tmp_path / "runs").read_text("utf-8") == "x"
    assert not (root / "imported").exists()


def test_a_snapshot_read_by_its_index_gives_what_reading_it_through_does(project):
    log = (
        f"user: the key is {TOKEN}\n"
        + "filler, and more of it\n" * 1_200_000
        + f"/home/hanako {TOKEN}"
    )
    files = {
        LOG: log,
        "noise": noise(3 << 20),
        "a.gz": gzip.compress(TOKEN.encode()),
        f"{TOKEN}/x": "",
    }
    write_tree(project, files)
    archive = snapshot()
    assert members_of(Entry(archive.name, size=archive.stat().st_size, disk=str(archive)))
    by_index = fp("audit", archive, "--json").json["findings"]
    through = fp("audit", "-", "--json", stdin=archive.read_bytes()).json["findings"]
    fields = itemgetter("inner", "line", "rule")
    assert sorted(map(fields, by_index), key=str) == sorted(map(fields, through), key=str)
    flip(archive, archive.stat().st_size // 2)
    assert "unscanned" in {f["category"] for f in fp("audit", archive, "--json").json["findings"]}
