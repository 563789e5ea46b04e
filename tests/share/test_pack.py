import base64
import getpass
import html
import io
import json
import os
import re
import socket
import subprocess
import tarfile
import zipfile
from urllib.parse import quote, unquote

import pyrage
import pytest

from tests.support.platforms import WINDOWS
from tests.support.programs import at_terminal, fp, need, run
from tests.support.trees import CONTEXT, LOG, MEMORY, STATE, SUMMARY, Link, read_tree, write_tree
from tests.support.wrappings import KINDS, WRAPPINGS, token, zipped

TOKEN = token()
MARKER = "[REDACTED:github-token:1]"
MAIL = "taro.yamada" + "@gmail.com"
PLAIN = ["README.md", "src/main.py"]


def pack(*options, code=0):
    result = fp("pack", "--json", *options)
    assert result.code == code, result.err
    return result.json


def contents(document):
    with zipfile.ZipFile(document["archive"]) as archive:
        names = (name for name in archive.namelist() if not name.endswith("/"))
        return {name.removeprefix("app/"): archive.read(name) for name in names}


def reasons(document):
    return {skip["path"]: skip["reason"] for skip in document["skipped"]}


@pytest.mark.parametrize("repository", [False, True])
def test_a_pack_leaves_out_what_is_private_and_says_why(project, repository):
    files = {
        ".gitignore": "build/\n*.tmp\n",
        "build/out/a.o": "a",
        "src/.gitignore": "!keep.tmp\n",
        "src/keep.tmp": "a",
        "x.tmp": "a",
        ".env": "A=1\n",
        ".env.example": "A=\n",
        "notes.txt": "# aider chat started at 2026-05-01\n",
        "old.zip": zipped({f"app/{LOG}": "a"}),
        "node_modules/a": "a",
        "empty": None,
    }
    write_tree(project, files)
    if repository:
        run("git", "init", "-q")
    before = read_tree(project)
    document = pack()
    assert read_tree(project) == before
    assert not document["archive"].startswith(str(project))
    kept = [*PLAIN, ".gitignore", "src/.gitignore", "src/keep.tmp", ".env.example"]
    assert sorted(contents(document)) == sorted(kept)
    assert "app/empty/" in zipfile.ZipFile(document["archive"]).namelist()
    assert document["files"] == len(kept)
    assert reasons(document) == {
        **dict.fromkeys([*CONTEXT, "notes.txt"], "context"),
        **dict.fromkeys(["build", "x.tmp"], "ignored by git"),
        ".env": "credentials",
        "old.zip": "holds context",
        "node_modules": "regenerable",
        **({".git": "git's history"} if repository else {}),
    }


@pytest.mark.parametrize(
    ("choice", "added"), [("notes", [MEMORY, SUMMARY]), ("all", [MEMORY, SUMMARY, LOG, STATE])]
)
def test_context_goes_in_though_git_ignores_it_but_only_on_a_yes(project, choice, added):
    write_tree(project, {".gitignore": ".friend/\n.gitignore\n"})
    assert "--yes" in pack("--context", choice, code=1)["error"]["hint"]
    assert sorted(contents(pack("--context", choice, "--yes"))) == sorted(PLAIN + added)
    assert (
        "blocked" in pack("--context", choice, "--for", "publish", "-y", code=1)["error"]["message"]
    )


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("n", 1)])
def test_the_question_at_a_terminal(project, tmp_path, answer, code):
    output = tmp_path / "a.zip"
    result = at_terminal("pack", "--context", "notes", "-o", output, answers=[("[y/N]", answer)])
    assert (result.code, output.exists()) == (code, code == 0)


def test_a_secret_blocks_and_leaves_no_file(project, tmp_path):
    write_tree(project, {"src/a.py": f"key = '{TOKEN}'\n"})
    (out := tmp_path / "out").mkdir()
    result = fp("pack", "--yes", "-o", out / "a.zip")
    assert result.code == 1
    assert f"src{os.sep}a.py:1" in result.err
    assert "--redact" in result.err
    assert TOKEN not in result.out + result.err
    assert os.listdir(out) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_redaction_changes_nothing_but_the_value(project, encoding, newline):
    text = "表の鍵は{0}です\nagain: {0}\nother {1}\n".replace("\n", newline)
    write_tree(project, {"a.txt": text.format(TOKEN, token(1)).encode(encoding), "b.txt": TOKEN})
    document = pack("--redact")
    assert contents(document)["a.txt"] == text.format(MARKER, MARKER.replace("1", "2")).encode(
        encoding
    )
    assert contents(document)["b.txt"] == MARKER.encode()
    assert document["redacted"] == [{"path": "a.txt", "count": 3}, {"path": "b.txt", "count": 1}]


def test_json_stays_json(project, tmp_path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    key, card = (tmp_path / "key").read_text("utf-8"), int("4539" + "148803436467")
    record = {
        "say": f'"{TOKEN}"\n鍵{TOKEN}',
        "key": key,
        "card": card,
        "in": json.dumps({"card": card}),
    }
    notebook = {"cells": [{"outputs": [{"text": key.splitlines(keepends=True)}]}]}
    files = {STATE: json.dumps(record, indent=1), "a.ipynb": json.dumps(notebook, indent=1)}
    write_tree(project, {**files, LOG: f"{json.dumps(record)}\n" * 3})
    packed = contents(pack("--redact", "--context", "all", "--yes"))
    for text in (packed[STATE], packed["a.ipynb"], *packed[LOG].splitlines()):
        assert "REDACTED" in str(json.loads(text))
        assert not any(value in text.decode() for value in (TOKEN, key.split("\n")[2], str(card)))


def test_personal_data_is_redacted_in_context_only(project):
    write_tree(project, {MEMORY: f"連絡は {MAIL} へ", "AUTHORS": MAIL})
    packed = contents(pack("--redact", "--context", "notes", "--yes"))
    assert re.fullmatch(r"連絡は \[REDACTED:[\w-]+:1\] へ", packed[MEMORY].decode())
    assert packed["AUTHORS"] == MAIL.encode()


def test_a_password_goes_also_where_nothing_says_that_it_is_one(project):
    password = "Tq7v" + "Lx92mZp"
    write_tree(project, {"a.ini": f"password = {password}\n", MEMORY: f"I tried {password} twice"})
    packed = contents(pack("--redact", "--context", "notes", "--yes"))
    assert packed[MEMORY] == b"I tried %s twice" % packed["a.ini"].split()[-1] != password


def test_what_the_user_has_allowed_is_not_redacted(project):
    marked = f"a = '{TOKEN}'  # friendpack:allow\n"
    write_tree(project, {"a.py": f"{marked}b = '{token(1)}'\n"})
    assert contents(pack("--redact"))["a.py"].decode() == f"{marked}b = '{MARKER}'\n"


def test_what_cannot_be_redacted_is_left_out_and_named(project):
    files = {
        "a.zip": zipped({"a": TOKEN}),
        "a.bin": bytes(9) + TOKEN.encode() + bytes(9),
        "a.7z": b"7z\xbc\xaf\x27\x1c",
        f"{TOKEN}/a.txt": "a",
        "to-zip": Link("a.zip"),
    }
    write_tree(project, files)
    result = fp("pack", "--redact")
    assert result.code == 3
    assert all(name in result.out for name in ("a.zip", "a.bin", "a.7z", "/a.txt", "to-zip"))
    assert TOKEN not in result.out + result.err
    (project / "a.7z").unlink()
    assert sorted(contents(pack("--redact"))) == PLAIN


def test_an_archive_with_nothing_to_pack_is_named(project, tmp_path):
    write_tree(tmp_path, {"old.zip": zipped({LOG: "hello"})})
    assert pack("--from", "../old.zip", code=1)["error"]["message"] == "old.zip has nothing to pack"


def encoded(value):
    """The value in each text-level wrapping, one to a line."""
    sentence = f"トークンは {value} です"
    return [
        sentence,
        json.dumps({"text": f'say\n"{sentence}"'}),
        json.dumps(json.dumps({"text": f"鍵\n{value}\n"})),
        f"\x1b[32m{value}\x1b[0m",
        f"https://example.com/?next={quote(f'/a?t={value}&b', safe='')}",
        html.escape(f'<a b="{value}">'),
        base64.b64encode(sentence.encode()).decode(),
        base64.encodebytes(f"{'some words ' * 9}{sentence}\n".encode()).decode(),
    ]


def decodings(data):
    yield from (data.decode(codec, "replace") for codec in ("utf-8", "utf-16"))
    text = data.decode(errors="replace")
    yield html.unescape(unquote(text))
    for run_of in re.findall(r"[A-Za-z0-9+/\n]{24,}", text):
        digits = run_of.replace("\n", "")
        for skip in range(4):
            yield base64.b64decode(digits[skip:][: (len(digits) - skip) // 4 * 4]).decode("latin-1")


def test_no_planted_value_survives_in_any_wrapping(project, tmp_path):
    planted = {kind: token("pack", kind) for kind in KINDS}
    lines = "\n\n".join(line for value in planted.values() for line in encoded(value))
    listed = "".join(f"use {value} here\n" for value in planted.values())
    texts = {LOG: lines, "a.txt": lines, "wide.txt": listed.encode("utf-16")}
    boxes = {f"boxes/{name}": wrap(listed.encode()) for name, (wrap, _, _) in WRAPPINGS.items()}
    write_tree(project, texts | boxes)
    document = pack("--context", "all", "--redact", "--yes")

    run("unzip", "-q", document["archive"], "-d", out := tmp_path / "out")
    files = {str(p.relative_to(out / "app")): p.read_bytes() for p in out.rglob("*") if p.is_file()}
    assert sorted(files) == sorted({*PLAIN, *CONTEXT, *texts, "boxes/base64 of gzip"})
    assert files["boxes/base64 of gzip"].strip().startswith(b"[REDACTED:")
    secrets = [value.removesuffix("@db.internal/app")[-16:] for value in planted.values()]
    assert all(any(one in text for text in decodings(lines.encode())) for one in secrets)
    for name, data in files.items():
        assert not [one for text in decodings(data) for one in secrets if one in text], name

    def kingfisher(folder):
        flags = ["--no-validate", "--no-update-check", "--git-history", "none"]
        return subprocess.run([need("kingfisher"), "scan", folder, *flags], capture_output=True)

    assert kingfisher(project).returncode != 0
    assert (after := kingfisher(out)).returncode == 0, after.stdout.decode()


@pytest.mark.parametrize("format", ["zip", "tar", "tar.gz", "tar.zst"])
def test_the_same_files_give_the_same_bytes(project, format):
    write_tree(project, {"a.txt": TOKEN})
    first = pack("--redact", "--format", format)["archive"]
    os.utime(project / "README.md", (9, 9))
    second = pack("--redact", "--format", format)["archive"]
    assert first != second
    assert first.endswith(format)
    assert open(first, "rb").read() == open(second, "rb").read()  # noqa: SIM115


def test_a_pack_names_nothing_of_this_machine_or_of_what_was_left_out(project, tmp_path):
    links = {
        "in": "src/main.py",
        "via": "in",
        "abs": str(project / "src"),
        "up": "../x",
        "log": LOG,
    }
    write_tree(project, {name: Link(target) for name, target in links.items()})
    (project / "src/main.py").chmod(0o700)
    pack("-o", output := tmp_path / "a.tar")
    with tarfile.open(output) as archive:
        assert {one.name: one.linkname for one in archive if one.issym()} == {
            "app/in": "src/main.py",
            "app/via": "in",
        }
        assert archive.getmember("app/src/main.py").mode == 0o755
    words = re.findall(r"[\w/.-]+", output.read_bytes().decode())
    assert not {getpass.getuser(), socket.gethostname()} & set(words)
    assert not [word for word in words if str(tmp_path) in word or "friend" in word]


def test_a_linked_context_folder_stays_out(project):
    (project / ".friend").rename(project / "ai")
    write_tree(project, {".friend": Link("ai"), "ai/ideas.md": "a"})
    assert sorted(contents(pack())) == PLAIN


@pytest.mark.parametrize("format", ["tar.zst", "zip"])
def test_from_packs_a_snapshot_by_its_own_ignore_files(project, format):
    write_tree(project, {".gitignore": "*.tmp\n", "a.tmp": "a", "a.txt": TOKEN, ".git/HEAD": "a"})
    assert fp("snapshot", "old", "--format", format).code == 0
    write_tree(project, {".gitignore": "", "new.txt": "a", "README.md": "changed"})
    packed = contents(pack("--from", "old", "--redact"))
    assert sorted(packed) == [".gitignore", "README.md", "a.txt", "src/main.py"]
    assert (packed["README.md"], packed["a.txt"]) == (b"# App\n", MARKER.encode())


def test_a_confidential_project_goes_only_encrypted_and_age_opens_it(project, tmp_path):
    write_tree(project, {"friendpack.toml": 'level = "confidential"\n'})
    assert "only encrypted" in pack("--yes", code=1)["error"]["message"]
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := tmp_path / "key")
    document = pack("--encrypt-to", f"{key}.pub", "--sign", key)
    assert document["archive"].endswith(".zip.age")
    plain = run("age", "-d", "-i", key, document["archive"])
    assert zipfile.ZipFile(io.BytesIO(plain)).read("app/README.md") == b"# App\n"
    (signers := tmp_path / "signers").write_text("dev " + (tmp_path / "key.pub").read_text("utf-8"))
    check = ["-Y", "verify", "-n", "file", "-I", "dev", "-f", signers, "-s", document["signature"]]
    with open(document["archive"], "rb") as sealed:
        run("ssh-keygen", *check, stdin=sealed)

    write_tree(project, {"a.txt": TOKEN})
    assert "secret" in pack("--encrypt-to", f"{key}.pub", code=1)["error"]["message"]


def test_a_stricter_nested_project_or_snapshot_keeps_its_level(project):
    write_tree(project, {"inner/friendpack.toml": 'level = "isolated"\n'})
    assert "isolated" in pack("--yes", code=1)["error"]["message"]
    assert fp("snapshot").code == 0
    write_tree(project, {"inner/friendpack.toml": 'level = "private"\n'})
    pack()
    assert "isolated" in pack("--from", "latest", "--yes", code=1)["error"]["message"]


def test_an_unresolved_conflict_is_mentioned(project):
    write_tree(project, {MEMORY: "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"})
    result = fp("pack", "--context", "notes", "--yes")
    assert result.code == 0
    assert "conflict" in result.err


def test_a_passphrase_locks_the_pack(project, tmp_path):
    (secret := tmp_path / "words").write_text("合言葉 です\n", "utf-8")
    with open(pack("--passphrase-file", secret)["archive"], "rb") as sealed:
        plain = pyrage.passphrase.decrypt(sealed.read(), "合言葉 です")
    assert zipfile.ZipFile(io.BytesIO(plain)).read("app/README.md") == b"# App\n"


def test_a_dry_run_shows_the_same_plan_and_writes_nothing(project, tmp_path):
    write_tree(project, {"a.txt": TOKEN})
    options = ["--redact", "--context", "notes", "-o", tmp_path / "a.zip"]
    dry = pack(*options, "--dry-run")
    assert not (tmp_path / "a.zip").exists()
    assert dry == {**pack(*options, "--yes"), "archive": None}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "README.md"], "already exists"),
        (["-o", "../a.zip", "--format", "tar"], "not a name for"),
        (["-o", "../a.zip.age"], "encrypted"),
        (["-o", "../a.7z"], "does not write"),
        (["-o", "-"], "standard output"),
        (["-o", "../none/a.zip"], "not found" if WINDOWS else "no such file"),
        (["--sign", "README.md"], "not an SSH private key"),
        (["--for", "sync"], "share"),
    ],
)
def test_bad_options_stop_it_before_anything_is_written(project, tmp_path, options, words):
    before = read_tree(tmp_path, metadata=False)
    assert words in pack(*options, code=2)["error"]["message"]
    assert read_tree(tmp_path, metadata=False) == before
