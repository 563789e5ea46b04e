"""Everything that holds files keeps the one contract of a Source."""

import pytest

from friendpack.archive.formats import Format
from friendpack.archive.read.open import open_archive
from friendpack.archive.write.write import write_archive
from friendpack.entry import Entry, Kind, Skip, ancestors
from friendpack.routes.registry import carried
from friendpack.settings.read import Route
from friendpack.sources.tree import Listing, Tree
from tests.support.platforms import byte_names
from tests.support.programs import need
from tests.support.setups import CRATE, PACKAGE, commit, git, pyproject
from tests.support.trees import write_tree

FILES = {
    "empty": b"",
    "big.bin": bytes(range(256)) * 1500,
    "toy/__init__.py": b"a = 1\r\n",
    "toy/lib.rs": b"\n",
    "toy/設計 [1].txt": "表\n".encode("cp932"),
    "README.md": b"# Toy",
    "package.json": (PACKAGE % "").encode(),
    "Cargo.toml": (CRATE % "").encode(),
    "pyproject.toml": pyproject("hatchling")["pyproject.toml"].encode(),
    ".dockerignore": b".git\n",
}
ODD_NAMES = {"-n": b"dash", **dict.fromkeys(byte_names(b"\x95\x5c.txt", b"two\nlines"), b"odd")}
KINDS = ["listing", *Route, *Format]


def make(kind, root):
    if kind == "listing":
        return Listing(root, [*FILES, *ODD_NAMES, "absent"])
    if isinstance(kind, Format):
        archive = root.parent / f"toy.{kind}"
        with archive.open("wb") as sink:
            write_archive(Tree(root), sink, kind, top="toy")
        return open_archive(archive)
    if kind in (Route.NPM, Route.CARGO):
        need(kind)
    git(root, "init", "-q")
    commit(root)
    return carried(root, kind).source


@pytest.mark.parametrize("kind", KINDS)
def test_the_contract(tmp_path, kind):
    files = FILES if kind in (Route.NPM, Route.CARGO, Format.ZIP) else FILES | ODD_NAMES
    source = make(kind, write_tree(tmp_path / "toy", files))

    held, order = {}, []
    for entry in source:
        if isinstance(entry, Skip):
            assert (kind, entry.path) == (Route.FOLDER, ".git/objects")
            order.append(entry.path)
            continue
        assert isinstance(entry, Entry)
        assert {"", ".", ".."}.isdisjoint(entry.path.split("/"))
        assert entry.kind is not Kind.DIR or all(entry.path not in ancestors(one) for one in order)
        order.append(entry.path)
        if entry.kind is Kind.FILE:
            with source.open(entry) as stream:
                data = stream.read()
            assert len(data) == entry.size
            held[entry.path] = data
    assert files.items() <= held.items()

    # A second pass is the same, whether files are left unopened or read only in part.
    assert [entry.path for entry in source] == order
    for entry in source:
        if isinstance(entry, Entry) and entry.kind is Kind.FILE:
            with source.open(entry) as stream:
                assert len(stream.read(3)) == min(3, entry.size)

    # A pass that is abandoned does not spoil the next.
    next(iter(source))
    assert [entry.path for entry in source] == order
