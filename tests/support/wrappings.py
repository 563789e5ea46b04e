"""Made-up tokens, and every container that the audit opens, built around a text."""

import base64
import bz2
import gzip
import io
import lzma
import random
import sqlite3
import string
import tarfile
import zipfile
import zlib
from contextlib import closing
from functools import partial

import zstandard
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from friendpack.finding import Category
from friendpack.scan.audit import audit
from friendpack.scan.match.rules import load_rules
from friendpack.sources.tree import Tree
from tests.support.trees import write_tree

_ALNUM = string.ascii_letters + string.digits
_SHAPES = {
    "github": ("gh" + "p_", _ALNUM, 36, ""),
    "anthropic": ("sk-" + "ant-api03-", _ALNUM, 93, "AA"),
    "aws": ("AK" + "IA", string.ascii_uppercase + "234567", 16, ""),
    "google": ("AI" + "zaSy", _ALNUM, 33, ""),
    "stripe": ("sk_" + "live_", _ALNUM, 24, ""),
    "npm": ("np" + "m_", _ALNUM, 36, ""),
    "database": ("postgres" + "://app:", _ALNUM, 18, "@db.internal/app"),
}
KINDS = list(_SHAPES)


def token(seed=0, kind="github"):
    start, alphabet, length, end = _SHAPES[kind]
    return start + "".join(random.Random(f"{kind}{seed}").choices(alphabet, k=length)) + end


def audited(folder, files, **options):
    return audit(Tree(write_tree(folder, files)), load_rules(), **options).findings


def only(category, findings):
    return [finding for finding in findings if finding.category is Category(category)]


def tar(files, **fields):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name).replace(deep=False)
            info.size = len(data)
            for field, value in fields.items():
                setattr(info, field, value)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED, comment=b""):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        archive.comment = comment
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def office(part, root, paragraph, run, data):
    """Each line is a paragraph, cut into runs of seven characters."""
    body = "".join(
        paragraph.format("".join(run.format(line[at : at + 7]) for at in range(0, len(line), 7)))
        for line in data.decode().splitlines()
    )
    return zipped({"[Content_Types].xml": "<Types/>", part: root.format(body)})


def pdf(text="", *, metadata=None, attachments=None, password=None):
    """Each line is drawn in two pieces, in a compressed stream."""
    writer = PdfWriter()
    page = writer.add_blank_page(900, 400)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    lines = "".join(f"[({line[:15]}) 1 ({line[15:]})] TJ 0 -20 Td " for line in text.splitlines())
    drawing = DecodedStreamObject()
    drawing.set_data(f"BT /F 9 Tf 9 380 Td {lines} ET".encode())
    page.replace_contents(drawing.flate_encode())
    writer.add_metadata(metadata or {})
    for name, data in (attachments or {}).items():
        writer.add_attachment(name, data)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(out := io.BytesIO())
    return out.getvalue()


def database(*values, setup=""):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"{setup}; CREATE TABLE messages (role, body, model)")
        connection.executemany("INSERT INTO messages VALUES ('user', ?, 'm')", zip(values))
        connection.commit()
        return connection.serialize()


zstd = zstandard.ZstdCompressor(write_checksum=True).compress
docx = partial(
    office,
    "word/document.xml",
    "<w:document><w:body>{}</w:body></w:document>",
    "<w:p>{}</w:p>",
    "<w:r><w:rPr><w:b/></w:rPr><w:t>{}</w:t></w:r>",
)

# How to wrap a text, the inner place that is then reported, and whether it keeps its lines.
WRAPPINGS = {
    "gzip": (gzip.compress, "gzip data", True),
    "gzip members": (lambda d: gzip.compress(d[:25]) + gzip.compress(d[25:]), "gzip data", True),
    "zstd": (zstd, "zstd data", True),
    "xz": (partial(lzma.compress, preset=0), "xz data", True),
    "bzip2": (bz2.compress, "bzip2 data", True),
    "zlib": (zlib.compress, "zlib data", True),
    "tar": (lambda d: tar({"a/b.txt": d}), "a/b.txt", True),
    "tar.gz": (lambda d: gzip.compress(tar({"a/b.txt": d})), "a/b.txt", True),
    "zip": (lambda d: zipped({"設計.txt": d}), "設計.txt", True),
    "stored zip": (lambda d: zipped({"a": d}, zipfile.ZIP_STORED), "a", True),
    "bzip2 zip": (lambda d: zipped({"a": d}, zipfile.ZIP_BZIP2), "a", True),
    "lzma zip": (lambda d: zipped({"a": d}, zipfile.ZIP_LZMA), "a", True),
    "appended zip": (lambda d: b"\x89PNG\r\n" + bytes(99) + zipped({"a": d}), "a", True),
    "first of two zips": (lambda d: zipped({"a": d}) + zipped({"b": "b"}), "a", True),
    "nested": (lambda d: zstd(tar({"x.whl": zipped({"a": d})})), "x.whl > a", True),
    "docx": (docx, "word/document.xml", False),
    "xlsx": (
        partial(office, "xl/sharedStrings.xml", "<sst>{}</sst>", "<si>{}</si>", "<r><t>{}</t></r>"),
        "xl/sharedStrings.xml",
        False,
    ),
    "pptx": (
        partial(
            office, "ppt/s.xml", "<p:sld>{}</p:sld>", "<a:p>{}</a:p>", "<a:r><a:t>{}</a:t></a:r>"
        ),
        "ppt/s.xml",
        False,
    ),
    "odt": (
        partial(
            office,
            "content.xml",
            "<office:text>{}</office:text>",
            "<text:p>{}</text:p>",
            "<text:span>{}</text:span>",
        ),
        "content.xml",
        False,
    ),
    "pdf": (lambda d: pdf(d.decode()), "page 1", False),
    "pdf that opens with no password": (lambda d: pdf(d.decode(), password=""), "page 1", False),
    "pdf metadata": (
        lambda d: pdf(metadata={"/Subject": "件名 " + d.decode()}),
        "PDF metadata or annotations",
        False,
    ),
    "pdf attachment": (
        lambda d: pdf(attachments={"a.gz": gzip.compress(d)}),
        "a.gz > gzip data",
        True,
    ),
    "sqlite": (lambda d: database("hello", d.decode()), "table messages, row 2", False),
    "utf-16 sqlite": (
        lambda d: database(d.decode(), setup="PRAGMA encoding = 'UTF-16'"),
        "table messages, row 1",
        False,
    ),
    "sqlite blob": (lambda d: database(zipped({"a": d})), "table messages, row 1 > a", True),
    "base64 of gzip": (
        lambda d: b"\n\n" + base64.b64encode(gzip.compress(d)),
        "encoded data > gzip data",
        True,
    ),
}
