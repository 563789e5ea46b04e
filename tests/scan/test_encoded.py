"""Compressed or encoded data is decoded, or is named as unread. It is never called clear."""

import base64
import bz2
import gzip
import io
import lzma
import sqlite3
import tarfile
import zlib
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path

import brotli
import pytest
import zstandard

from friendpack.context.catalogue import content_rules
from tests.support.programs import fp
from tests.support.steps import TOKEN, noise
from tests.support.trees import write_tree

TEXT = f'token = "{TOKEN}"\n'.encode() + b"more text here\n" * 30
SCRIPT = b"#!/bin/sh\ntail -n +3 $0 | tar x; exit\n"


def png(*chunks):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    parts = [(b"IHDR", bytes(13)), *chunks, (b"IDAT", zlib.compress(b"\0\0")), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def tar(data):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as archive:
        info = tarfile.TarInfo("a.gz")
        info.size = len(data)
        archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def mail():
    message = EmailMessage()
    message.set_content(f"é {'w' * 60} {TOKEN} and the rest\n", cte="quoted-printable")
    return bytes(message)


HIDDEN = {
    **{f"zlib-{level}": zlib.compress(TEXT, level) for level in range(1, 10)},
    "zlib-small-window": zlib.compress(TEXT, wbits=10),
    "brotli": brotli.compress(TEXT),
    "brotli-large": brotli.compress(base64.encodebytes(noise(7 << 20)) + TEXT, quality=0),
    "ztxt": png((b"zTXt", b"Comment\0\0" + zlib.compress(TEXT))),
    "itxt": png((b"iTXt", b"Comment\0\1\0ja\0\0" + zlib.compress(TEXT))),
    "after-png": png() + gzip.compress(TEXT),
    "after-jpeg": b"\xff\xd8\xff\xe0\0" + noise(5000) + gzip.compress(TEXT),
    "script-gzip": SCRIPT + gzip.compress(TEXT),
    "script-xz": SCRIPT + lzma.compress(TEXT),
    "script-bzip2": SCRIPT + bz2.compress(TEXT),
    "script-zstd": SCRIPT + zstandard.compress(TEXT),
    "script-tar": SCRIPT + tar(gzip.compress(TEXT)),
    **{f"base64-zlib-{n}": base64.b64encode(zlib.compress(TEXT, n)) for n in (1, 3, 6, 9)},
    "base64-bzip2": base64.b64encode(bz2.compress(TEXT, 1)),
    "base64-tar": base64.encodebytes(tar(gzip.compress(TEXT))),
    "json-tar": b'{"data":"%s"}' % base64.b64encode(tar(gzip.compress(TEXT))),
    "mail": mail(),
}


def findings_of(name, data):
    write_tree("tree", {name: data})
    return [(f["category"], f["rule"]) for f in fp("audit", "tree", "--json").json["findings"]]


@pytest.mark.parametrize("kind", HIDDEN)
def test_a_token_is_found_under_each_layer(kind):
    assert findings_of("file", HIDDEN[kind]) == [("secret", "github-token")]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("app.js.br", brotli.compress(noise(300).hex().encode())[:40]),
        ("a.png", png((b"zTXt", b"Comment\0\0" + zlib.compress(noise(300))[:100]))),
        ("setup.sh", SCRIPT + b"7z\xbc\xaf\x27\x1c" + noise(100)),
        ("a.txt", base64.b64encode(b"Rar!\x1a\x07\0" + noise(100))),
    ],
    ids=["brotli", "png", "appended", "base64"],
)
def test_what_cannot_be_decoded_is_unscanned(name, data):
    assert [category for category, _ in findings_of(name, data)] == ["unscanned"]


def test_a_short_cut_fixture_and_random_bytes_are_no_findings():
    fixture = gzip.compress(b'{"name":"a small fixture"}')[:-5].hex()
    write_tree("tree", {f"{seed}.bin": noise(20_000, seed) for seed in range(200)})
    assert findings_of("test.js", f'send(Buffer.from("{fixture}", "hex"))') == []


@pytest.mark.parametrize(
    "rule", [r for r in content_rules() if not r.folders][:-1], ids=lambda r: r.id
)
def test_a_transcript_is_known_in_a_row_of_a_database(rule):
    Path("tree").mkdir()
    with closing(sqlite3.connect("tree/app.db")) as database, database:
        database.execute("CREATE TABLE store (value)")
        database.execute("INSERT INTO store VALUES (?)", [rule.examples[0] + "\n" * 60])
    assert findings_of("a.txt", "") == [("log", rule.id)]
