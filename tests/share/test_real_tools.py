"""Draw layouts, ignore files and flags, run the real tool offline, and check that each file that it
sent was audited. Every file holds a token of its own.
"""

import gzip
import json
import os
import random
import shlex
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from friendpack.review.gate import BlockedError
from friendpack.scan.match.stream import fingerprint
from friendpack.share.guard.check import guard
from tests.support.hits import hits
from tests.support.leaks import PUBLIC, commit, git, repository, token
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, need, ok, run
from tests.support.trees import Link, write_tree

pytestmark = not_on_windows("has none of these tools in the test environment")
SEEDS = range(int(os.getenv("TOOL_SEEDS", "4")))
PATHS = [
    "a.js",
    "b.md",
    ".env",
    "notes/設計.md",
    "lib/a.js",
    "lib/b.md",
    "lib/deep/c.log",
    "lib/.friend/ai-interaction.log",
    ".friend/ai-interaction.memory.md",
    "dist/x.js",
    "docs/lib/a.js",
    "LICENSE.md",
    "node_modules/m/i.js",
]
PATTERNS = (
    "*.md lib lib/ /lib **/deep .friend *.log !*.md !lib/b.md docs/* a.js /a.js dist/** .* notes"
)
PACKERS = {
    "npm": ("npm publish", "npm pack --offline --pack-destination {out}"),
    "pnpm": ("pnpm publish", "pnpm pack --pack-destination {out}"),
    "yarn": ("yarn publish", "yarn pack --offline --filename {out}/a.tgz"),
    "yarn4": ("yarn npm publish", "yarn pack --out {out}/a.tgz"),
    "bun": ("bun publish", "bun pm pack --destination {out}"),
}


class Drawn:
    def __init__(self, seed, folder):
        self.rng, self.out = random.Random(seed), write_tree(folder / "out", {})
        self.tokens = {path: token(number) for number, path in enumerate(PATHS)}
        files = {path: f"// {self.tokens[path]}\n" for path in self.rng.sample(PATHS, 11)}
        os.chdir(write_tree(folder / "app", {**PUBLIC, **files}))

    def patterns(self, *, negated=True):
        return self.rng.sample(
            [p for p in PATTERNS.split() if negated or p[0] != "!"], self.rng.randint(1, 4)
        )

    def ignore_files(self, *names):
        write_tree(
            ".", {name: "\n".join(self.patterns()) for name in names if self.rng.random() < 0.6}
        )

    def check(self, guarded, real=None):
        reviews = []
        with suppress(BlockedError):
            guard(shlex.split(guarded), Path.cwd(), bool, dry_run=True, announce=reviews.extend)
        audited = {f.fingerprint for review in reviews for f in review.report.findings}
        run(*shlex.split((real or guarded).replace("{out}", str(self.out))))
        sent = self.sent()
        missed = [
            p
            for p, t in self.tokens.items()
            if t.encode() in sent and fingerprint(hits(t)[0], "") not in audited
        ]
        assert missed == []
        assert any(self.out.iterdir()) or guarded.startswith("r")

    def sent(self):
        if (self.out / "HEAD").exists():
            return run("git", "-C", self.out, "cat-file", "--batch-all-objects", "--batch")
        files = (path.read_bytes() for path in self.out.rglob("*") if path.is_file())
        return b"".join(
            gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in files
        )


@pytest.fixture(params=SEEDS)
def drawn(request, tmp_path):
    return Drawn(f"{request.node.name}", tmp_path)


@pytest.mark.parametrize("tool", PACKERS)
def test_javascript_packagers(drawn, tool, tmp_path, monkeypatch):
    if tool == "yarn4":
        write_tree(tmp_path / "bin", {"yarn": Link(need("yarn4"))})
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        write_tree(
            ".", {"yarn.lock": "", ".yarnrc.yml": "enableTelemetry: false\nenableNetwork: false\n"}
        )
    manifest = {"name": "app", "version": "1.0.0", "main": drawn.rng.choice(["a.js", "dist/x.js"])}
    manifest |= {"files": drawn.patterns()} if drawn.rng.random() < 0.5 else {}
    write_tree(".", {"package.json": json.dumps(manifest)})
    drawn.ignore_files(".gitignore", ".npmignore", "lib/.npmignore", "lib/.gitignore")
    if drawn.rng.random() < 0.5:
        write_tree(".", {f"{name}/.gitignore": "*" for name in (".friend", "notes", "lib/deep")})
    drawn.check(*PACKERS[tool])


def test_cargo(drawn):
    rule = drawn.rng.choice(["", "include", "exclude"])
    chosen = f"{rule} = {json.dumps(drawn.patterns() + ['/src'] * (rule == 'include'))}" * bool(
        rule
    )
    write_tree(
        ".",
        {"Cargo.toml": f'[package]\nname = "app"\nversion = "1.0.0"\n{chosen}\n', "src/lib.rs": ""},
    )
    drawn.ignore_files(".gitignore", "lib/.gitignore")
    if drawn.rng.random() < 0.5:
        run("git", "init", "-q")
        run("git", "add", "-A")
    drawn.check(
        "cargo publish --allow-dirty",
        "cargo package --offline --allow-dirty --no-verify --target-dir {out}",
    )


@pytest.mark.parametrize("tool", ["rsync", "rclone"])
def test_copiers(drawn, tool):
    write_tree(
        ".", {"lib/linked": Link("../notes"), "../list": "\n".join(drawn.patterns(negated=False))}
    )
    kinds = (
        ["--exclude", "--include"]
        if tool == "rsync"
        else [drawn.rng.choice(["--exclude", "--include"])]
    )
    flags = [f"{drawn.rng.choice(kinds)}={pattern}" for pattern in drawn.patterns(negated=False)]
    flags += drawn.rng.sample(
        [f"{kinds[0]}-from=../list", "-v", *["-L"] * Path("notes").exists()], 1
    )
    start = (
        ["rsync", drawn.rng.choice(["-a", "-aR", "-rm", "-aC"])]
        if tool == "rsync"
        else ["rclone", "copy"]
    )
    drawn.check(
        shlex.join([*start, *flags, drawn.rng.choice([".", "lib", "lib/"]), str(drawn.out)])
    )


def test_git(drawn):
    run("git", "init", "-q", "--bare", drawn.out)
    run("git", "init", "-q")
    run("git", "remote", "add", "origin", drawn.out)
    commit({"README.md": "a"})
    for number, path in enumerate(p for p in PATHS if os.path.exists(p)):
        run("git", "checkout", "-q", "-B", drawn.rng.choice(["main", "topic", "side"]))
        commit({path: Path(path).read_bytes()})
        drawn.rng.random() < 0.3 and run("git", "tag", "-am", "note", f"v{number}")
    run("git", "config", "push.default", drawn.rng.choice(["current", "matching"]))
    ways = [
        "--all",
        "--tags origin HEAD",
        "--mirror",
        "--follow-tags origin HEAD~2:refs/heads/x",
        "origin refs/heads/*:refs/heads/*",
    ]
    drawn.check(f"git push {drawn.rng.choice(ways)}")


def test_docker(drawn, monkeypatch):
    class Daemon(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Api-Version", "1.45")
            self.send_header("Ostype", "linux")
            self.end_headers()

        def do_HEAD(self):
            self.do_GET()

        def do_POST(self):
            with (drawn.out / "context.tar").open("wb") as file:
                while size := int(self.rfile.readline(), 16):
                    file.write(self.rfile.read(size + 2)[:size])
            self.do_GET()

    write_tree(
        ".",
        {"Dockerfile": "FROM scratch\nCOPY . /\n", "lib/Dockerfile": "FROM scratch\nCOPY . /\n"},
    )
    drawn.ignore_files(".dockerignore", "Dockerfile.dockerignore", "lib/.dockerignore")
    with HTTPServer(("127.0.0.1", 0), Daemon) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DOCKER_BUILDKIT", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        try:
            drawn.check(f"docker build {drawn.rng.choice(['.', '-f lib/Dockerfile .', 'lib'])}")
        finally:
            server.shutdown()


@pytest.mark.parametrize("manager", ["husky", "lefthook"])
def test_the_check_outlasts_a_hook_managers_own_install(tmp_path, manager):
    repository(tmp_path / "app")
    write_tree(
        ".",
        {"lefthook.yml": "pre-commit:\n  commands:\n    a:\n      run: 'true'\n"}
        if manager == "lefthook"
        else {},
    )
    install = [manager, *["install"] * (manager == "lefthook")]
    run(*install)
    ok("hooks", "install")
    run(*install)
    write_tree(".", {"key.txt": token()})
    run("git", "add", "key.txt")
    assert "github-token" in git("commit", "-m", "Leak").stderr
    assert all(ok("status", "--json").json["git_hooks"].values())


def test_git_lfs_uploads_nothing_before_a_block(tmp_path):
    need("git-lfs")
    remote = repository(tmp_path / "app")
    run("git", "remote", "set-url", "origin", remote.as_uri())
    run("git", "lfs", "install", "--local")
    ok("hooks", "install")
    commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "large", "key.txt": token()})
    assert git("push", "origin", "main").returncode
    assert not list(remote.glob("lfs/objects/*/*/*"))


def test_a_git_hook_that_has_gone_is_noticed(tmp_path):
    repository(tmp_path / "app")
    ok("hooks", "install")
    os.unlink(".git/hooks/pre-push")
    assert "has lost git's pre-push hook" in fp("doctor").out
