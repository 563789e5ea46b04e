import bz2
import gzip
import io
import json
import lzma
import os
import random
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from functools import partial

import pytest

from friendpack.crypto.age import decrypt
from friendpack.crypto.keys import Keys
from friendpack.scan import unwrap
from friendpack.scan.containers.content import IN_MEMORY
from tests.support.platforms import WINDOWS
from tests.support.programs import fp, run
from tests.support.trees import LOG, read_tree, write_tree
from tests.support.wrappings import (
    KINDS,
    WRAPPINGS,
    audited,
    database,
    docx,
    only,
    pdf,
    tar,
    token,
    zipped,
    zstd,
)

TOKEN = token()
TEXT = f"one\ntwo\nuse {TOKEN} here\n".encode()
NOISE = random.Random(0).randbytes(IN_MEMORY + 99)


@pytest.fixture
def scan(tmp_path):
    return lambda data, **options: audited(tmp_path / "tree", {"file": data}, **options)


def summary(findings):
    """How many secrets there are, and the rules of what was not read."""
    return len(only("secret", findings)), [one.rule for one in only("unscanned", findings)]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_each_kind_of_token_is_found_once_in_each_container(tmp_path, wrapping):
    wrap, inner, has_lines = WRAPPINGS[wrapping]
    planted = {kind: token(wrapping, kind) for kind in KINDS}
    files = {
        kind: wrap(f"one\ntwo\nuse {value} here\n".encode()) for kind, value in planted.items()
    }
    findings = audited(tmp_path / "tree", files)
    assert [(one.path, one.category, one.inner, one.line) for one in findings] == [
        (kind, "secret", inner, 3 if has_lines else None) for kind in sorted(KINDS)
    ]
    assert not any(value in repr(findings) for value in planted.values())


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_container_of_harmless_text_is_clear(scan, wrapping):
    assert scan(WRAPPINGS[wrapping][0](b"one\ntwo\nnothing of any interest is here\n")) == ()


@pytest.mark.parametrize("wrapping", [name for name in WRAPPINGS if "base64" not in name])
def test_no_cut_or_flipped_bit_makes_a_reader_fail(tmp_path, wrapping):
    whole, rng = WRAPPINGS[wrapping][0](TEXT), random.Random(wrapping)
    files = {f"cut{n}": whole[: rng.randrange(len(whole) // 2, len(whole))] for n in range(5)}
    for number in range(20):
        flipped = bytearray(whole)
        flipped[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        files[f"flip{number}"] = bytes(flipped)
    reported = {one.path for one in audited(tmp_path / "tree", files)}
    # What is left of an appended zip is only bytes at the end of a picture.
    assert wrapping == "appended zip" or reported >= {f"cut{n}" for n in range(5)}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda files: gzip.compress(tar(files), 1),
        lambda files: zstd(tar(files)),
        tar,
        zipped,
    ],
    ids=["tar.gz", "tar.zst", "tar", "zip"],
)
def test_what_comes_before_a_cut_is_still_reported(scan, wrap):
    findings = scan(wrap({LOG: TEXT, "noise": NOISE[:900_000]})[:600_000])
    assert [(one.inner, one.line) for one in only("secret", findings)] == [(LOG, 3)]
    assert [one.inner for one in only("log", findings)] == [LOG]
    assert set(summary(findings)[1]) == {"damaged"}


@pytest.mark.parametrize(
    "start",
    [
        b"PK\3\4",
        b"\x1f\x8b\x08",
        b"%PDF-1.7",
        b"SQLite format 3\0",
        b"\x28\xb5\x2f\xfd",
        b"BZh91AY&SY",
    ],
)
def test_a_file_that_merely_starts_like_a_container_is_scanned_as_bytes(scan, start):
    findings = scan(start + b" " + TEXT)
    assert summary(findings) == (1, ["damaged"])
    assert only("secret", findings)[0].line == 3


def named_gzip(name):
    with gzip.GzipFile(name, "wb", fileobj=(out := io.BytesIO())) as file:
        file.write(b"a")
    return out.getvalue()


def zip_with(**fields):
    info = zipfile.ZipInfo("a")
    for field, value in fields.items():
        setattr(info, field, value)
    return zipped({info: "a"})


def zip_with_unlisted_member():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {"a": b"a", "deleted": TEXT * 2, "b": b"b"}.items():
            archive.writestr(name, data.replace(TOKEN.encode(), b"", 1))
        del archive.filelist[1]
    return out.getvalue()


def updated_pdf():
    """The stream that holds the token belongs to no page, as after an edit."""
    body, _, end = pdf("harmless").rpartition(b"startxref")
    old = b"99 0 obj\n<</Filter/FlateDecode>>\nstream\n%s\nendstream\nendobj\n"
    return body + old % zlib.compress(b"BT (%s) Tj ET " % TOKEN.encode() * 9) + b"startxref" + end


PASSED_OVER = {
    "gzip name": named_gzip(TOKEN),
    "after gzip": gzip.compress(b"a") + TEXT,
    "after xz": lzma.compress(b"a") + TEXT,
    "after bzip2": bz2.compress(b"a") + TEXT,
    "after zstd": zstd(b"a") + TEXT,
    "zstd skippable frame": zstd(b"a")
    + b"\x50\x2a\x4d\x18"
    + len(TEXT).to_bytes(4, "little")
    + TEXT,
    "tar comment": gzip.compress(tar({"a": b"a"}, pax_headers={"comment": TOKEN})),
    "tar padding": gzip.compress(
        tar({"a": b"a"}).replace(b"a" + bytes(511), (b"a " + TEXT).ljust(512, b"\0"))
    ),
    "after tar": gzip.compress(tar({"a": b"a"}) + TEXT),
    "zip comment": zipped({"a": "a"}, comment=TEXT),
    "member comment": zip_with(comment=TEXT),
    "extra field": zip_with(extra=b"zz" + len(TEXT).to_bytes(2, "little") + TEXT),
    "before zip": TEXT + zipped({"a": "a"}),
    "after zip": zipped({"a": "a"}) + TEXT,
    "gzip after zip": zipped({"a": "a"}) + gzip.compress(TEXT),
    "unlisted member": zip_with_unlisted_member(),
    "office attribute": zipped({"a.xml": f'<w:document><w:x link="{TOKEN}"/></w:document>'}),
    "after pdf": pdf("a") + TEXT,
    "zip after pdf": pdf("a") + zipped({"a": TEXT}),
    "old pdf stream": updated_pdf(),
    "after sqlite": database("a") + gzip.compress(TEXT),
    "sqlite schema": database("a", setup=f"CREATE VIEW v AS SELECT '{TOKEN}'"),
}


@pytest.mark.parametrize("where", PASSED_OVER)
def test_bytes_that_a_reader_passes_over_are_scanned(scan, where):
    assert len(only("secret", scan(PASSED_OVER[where]))) == 1


def test_a_zip_that_was_updated_in_place_is_not_damaged(scan):
    """pip's bundled wheel has been shipped with an old member and directory left in it."""
    old = zipped({"a": "a", "old": TEXT})
    with zipfile.ZipFile(file := io.BytesIO(old), "a") as archive:
        del archive.filelist[1]
        archive.start_dir = len(old)
        archive.writestr("new", "b")
    assert [(one.inner, one.category) for one in scan(file.getvalue())] == [("old", "secret")]


def test_a_row_is_whole_wherever_its_overflow_pages_cut_it(scan):
    tokens = [token(seed) for seed in range(120)]
    rows = [
        f"{'.' * (300 + 9 * n)} {value} {'.' * (1800 - 7 * n)}" for n, value in enumerate(tokens)
    ]
    findings = scan(database(*rows, setup="PRAGMA page_size = 512"))
    assert [one.inner for one in findings] == [f"table messages, row {n + 1}" for n in range(120)]


def test_a_live_log_and_free_pages_are_read_and_nothing_is_written_beside_them(tmp_path):
    (folder := tmp_path / "tree").mkdir()
    name = "a b#.db" if WINDOWS else "a b?.db"
    insert = "INSERT INTO {} VALUES ('user', ?, 'model')"
    with closing(sqlite3.connect(folder / name, isolation_level=None)) as live:
        live.executescript(
            "PRAGMA secure_delete = OFF; PRAGMA journal_mode = WAL; CREATE TABLE big (a);"
            "CREATE TABLE kept (a, b, c); CREATE TABLE dropped (a, b, c)"
        )
        live.execute("INSERT INTO big VALUES (zeroblob(?))", [IN_MEMORY])
        for value in ["." * 3000] * 3 + [token("dropped")]:
            live.execute(insert.format("dropped"), [value])
        live.executescript("DROP TABLE dropped; PRAGMA wal_checkpoint(TRUNCATE)")
        live.execute("PRAGMA wal_autocheckpoint = 0")
        for number in range(150):
            live.execute(insert.format("kept"), [token(number) + " " * (number * 31)])
            live.execute(
                insert.format("kept"), [" " * (4000 + number) + token(-1 - number) + " " * 4000]
            )
        before = read_tree(folder)
        findings = audited(folder, {})
        assert read_tree(folder) == before
    found = [(one.path, one.inner) for one in findings]
    assert found == [(name, "free pages")] + [(f"{name}-wal", "write-ahead log")] * 300


def test_a_columns_name_tells_that_its_value_is_a_password(scan):
    setup = (
        "CREATE TABLE users (name, password); INSERT INTO users VALUES ('a', 'Tq7!" + "vLx92#mZ')"
    )
    assert [one.inner for one in scan(database(setup=setup))] == ["table users, row 1"]


@pytest.mark.parametrize(
    "wrap", [lambda data: zipped({"n": NOISE, "a": data}), partial(database, NOISE * 9)]
)
def test_a_large_container_in_a_container_leaves_no_plaintext_on_disk(scan, monkeypatch, wrap):
    written = []

    class Watched(io.BytesIO):
        def close(self):
            written.append(self.getvalue())

    monkeypatch.setattr(tempfile, "TemporaryFile", Watched)
    assert summary(scan(tar({"big": wrap(TEXT)}))) == (1, [])
    assert len(written[0]) > IN_MEMORY
    assert NOISE[9000:9032] not in written[0]


def test_what_real_programs_encrypt_is_unscanned(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (plain := tmp_path / "plain").write_bytes(TEXT)
    run("age-keygen", "-o", key := tmp_path / "key")
    run("age", "-e", "-i", key, "-o", tree / "age", plain)
    run("age", "-e", "-a", "-i", key, "-o", tree / "armoured-age", plain)
    run("zip", "-j", "-P", "pw", tree / "a.zip", plain)
    for name, options in {"gpg": [], "armoured-gpg": ["-a"]}.items():
        gpg = ["--batch", "--no-autostart", "--s2k-count", "65536", "--passphrase", "pw", *options]
        run("gpg", *gpg, "-o", tree / name, "-c", plain)
    office = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1024) + "EncryptedPackage".encode(
        "utf-16-le"
    )
    findings = audited(tree, {"pdf": pdf(TOKEN, password="pw"), "office": office})
    assert {one.path: one.rule for one in findings} == dict.fromkeys(os.listdir(tree), "encrypted")

    findings = audited(tree, {}, unlock=partial(decrypt, keys=Keys([key], None, None, None)))
    opened = [(one.path, one.category, one.line) for one in findings if "age" in one.path]
    assert opened == [("age", "secret", 3), ("armoured-age", "secret", 3)]


@pytest.mark.parametrize(
    "start", [b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07\x01\0", b"\x04\x22\x4d\x18"]
)
def test_an_unknown_container_is_unscanned_and_its_bytes_are_still_read(scan, start):
    assert summary(scan(start + b" " + TEXT)) == (1, ["unknown-container"])


def test_nesting_is_followed_to_the_limit_and_no_further(scan):
    data = TEXT
    for _ in range(unwrap.MAX_DEPTH):
        data = zipped({"a": data})
    assert summary(scan(data)) == (1, [])
    assert summary(scan(zipped({"a": data})))[1] == ["past-limit"]


def test_expansion_stops_at_the_limit(scan, monkeypatch):
    monkeypatch.setattr(unwrap, "FREE_EXPANSION", 8 << 20)
    zeros = bytes(4 << 20)
    for bomb in (gzip.compress(zeros) * 500, zstd(zeros) * 5000):
        assert summary(
            scan(gzip.compress(TEXT) + bomb if bomb[0] == 31 else zstd(TEXT) + bomb)
        ) == (1, ["past-limit"])
    assert summary(scan(zipped({"big": zeros * 4, "a": TEXT}))) == (1, ["past-limit"])
    assert summary(scan(zstd(tar({"a": NOISE * 3, "b": TEXT})))) == (1, [])


def test_context_is_classed_inside_archives(scan):
    members = {
        f"pkg-1.0/{LOG}": b"a",
        "pkg-1.0/SOUL.md": b"a",
        "pkg-1.0/USER.md": b"a",
        "pkg-1.0/docs/user.md": b"write to taro.yamada" + b"@gmail.com",
        "pkg-1.0/chat.gz": gzip.compress(b"# aider chat started at 2026-05-01\n"),
    }
    assert [(one.inner, one.category) for one in scan(gzip.compress(tar(members)))] == [
        (f"pkg-1.0/{LOG}", "log"),
        ("pkg-1.0/SOUL.md", "memory"),
        ("pkg-1.0/USER.md", "memory"),
        ("pkg-1.0/chat.gz", "log"),
    ]


@pytest.mark.parametrize("format", ["tar.zst", "tar.gz", "zip"])
def test_a_snapshot_in_the_tree_is_reported_for_what_it_holds(project, home, tmp_path, format):
    write_tree(project, {"a.txt": TEXT})
    write_tree(home, {".friend/foundation.md": "Be exact."})
    (tree := tmp_path / "tree").mkdir()
    assert fp("snapshot", "--format", format, "-o", tree / "own").code == 0
    assert fp("snapshot", "--format", format, "-o", tree / "wide", "--global").code == 0
    assert sorted({(one.path, one.category) for one in audited(tree, {})}) == [
        *(("own", category) for category in ("log", "memory", "secret", "state", "summary")),
        ("wide", "memory"),
    ]


def test_a_release_has_the_fingerprints_of_the_tree_that_it_was_built_from(tmp_path):
    files = {
        "tests/a.txt": TEXT,
        "dist/p-1.0.tar.gz": gzip.compress(tar({"p-1.0/tests/a.txt": TEXT})),
        "dist/p-1.1-py3-none-any.whl": zipped({"tests/a.txt": TEXT}),
    }
    findings = audited(tmp_path / "tree", files)
    assert (len(findings), len({one.fingerprint for one in findings})) == (3, 1)


@pytest.mark.parametrize(
    "bundle",
    [
        'This file is a merged representation of it all.\n<file path="{}">\na\n</file>',
        "This file is a merged representation of a subset.\n\n## File: {}\n```\na\n```\n",
        json.dumps(
            {"s": {"h": "This file is a merged representation of it"}, "files": {"@": ""}}, indent=2
        ),
    ],
)
def test_a_repomix_bundle_is_reported_for_the_context_that_it_copied(scan, bundle):
    def holding(path):
        return scan(bundle.replace("{}", path).replace("@", path))

    assert [(one.inner, one.category) for one in holding(LOG)] == [(LOG, "log")]
    assert holding("src/main.py") == ()


def test_a_token_in_an_office_file_counts_once_for_each_time_it_is_written(scan):
    assert summary(scan(docx(TEXT * 2))) == (2, [])
