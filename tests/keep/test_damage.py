"""Damaged, hand-made and hostile archives."""

import io
import os
import random
import struct
import tarfile
import zipfile
from itertools import accumulate
from pathlib import Path

import pytest
import zstandard

from friendpack.archive.frames import read_index
from tests.support.platforms import WINE
from tests.support.programs import fp, ok, run
from tests.support.steps import FORMATS, flip, held, listed, noise, snapshot
from tests.support.trees import CONTEXT, MEMORY, read_tree, write_tree


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_or_a_flipped_bit_anywhere_is_damage_and_changes_nothing(project, format):
    archive = snapshot("--format", format)
    whole = archive.read_bytes()
    write_tree(project, {"README.md": "edited"})
    before, rng = read_tree(project), random.Random(0)
    cuts = {0, 1, len(whole) - 1, *rng.sample(range(len(whole)), 25)}
    if format == "tar.zst":
        cuts.update(accumulate(frame.size for frame in read_index(archive).frames))
    elif format == "tar":
        cuts.update(range(0, len(whole), 512))
    elif format == "zip":
        cuts.update(info.header_offset for info in zipfile.ZipFile(archive).infolist())
    flips = rng.sample(range(len(whole)), 60)
    for kind, offset in [*(("cut", at) for at in cuts), *(("flip", at) for at in flips)]:
        archive.write_bytes(whole[:offset] if kind == "cut" else whole)
        if kind == "flip":
            flip(archive, offset)
        for command in (["verify"], ["restore", "--yes"]):
            result = fp(*command)
            assert (result.code, "damaged" in result.out + result.err) == (1, True), (kind, offset)
    assert (read_tree(project), len(listed())) == (before, 1)


@pytest.mark.parametrize("format", ["tar.zst", "tar", "zip"])
def test_verify_names_the_damaged_file_and_the_others_still_restore(project, format):
    write_tree(project, {"big": noise(5 << 20)})
    archive = snapshot("--format", format)
    flip(archive, 2 << 20)
    write_tree(project, {MEMORY: "lost", "big": "newer"})
    result = fp("verify", "--json")
    assert (result.code, result.json["archives"][0]["damaged_files"]) == (1, ["big"])
    assert fp("restore", "--yes", "--only", "big").code == 1
    ok("restore", "--yes", "--only", MEMORY)
    assert [Path(path).read_text("utf-8") for path in (MEMORY, "big")] == [CONTEXT[MEMORY], "newer"]


def test_a_tar_zst_that_lost_its_end_still_gives_single_files(project):
    write_tree(project, {"big": noise(9 << 20)})
    archive = snapshot()
    os.truncate(archive, 6 << 20)
    write_tree(project, {MEMORY: "lost"})
    assert fp("restore", "--yes", "--only", "src").code == 1
    ok("restore", "--yes", "--only", MEMORY)
    assert (Path(MEMORY).read_text("utf-8"), Path("src/main.py").exists()) == (
        CONTEXT[MEMORY],
        True,
    )


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    manifest = {"app/.friendpack-manifest.json": b'{"format_version": 99}'}
    result = fp("show", make_tar(tmp_path / "new.tar", manifest))
    assert (result.code, "Upgrade" in result.err) == (2, True)


def make_tar(path, members):
    """Values are bytes, or a tar type and a link target."""
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def test_nothing_is_written_outside_the_target(tmp_path):
    outside = write_tree(tmp_path / "outside", {"file": "mine"})
    before = read_tree(outside)
    members = {
        "good": b"ok",
        "../outside/up": b"",
        f"{outside}/absolute": b"",
        "door": (tarfile.SYMTYPE, str(outside)),
        "door/through": b"",
        "a/" * 500_000 + "deep": b"",
        "hard": (tarfile.LNKTYPE, str(outside / "file")),
    }
    result = fp("restore", make_tar(tmp_path / "bad.tar", members), "--to", "out", "--json")
    written = ["good"] if WINE else ["door", "good"]
    assert (result.code, len(result.json["skipped"])) == (3, len(members) - len(written))
    assert (read_tree(outside), sorted(os.listdir("out"))) == (before, written)


def test_a_hand_made_archive_restores_shows_and_diffs(project, tmp_path):
    os.link("README.md", "second")
    run("tar", "czf", "app-20260521-before-m6.tar.gz", "app/", cwd=tmp_path)
    archive, saved = tmp_path / "app-20260521-before-m6.tar.gz", read_tree(project, metadata=False)
    assert "no manifest" in ok("restore", archive, "--to", tmp_path / "out").err
    assert read_tree(tmp_path / "out", metadata=False) == saved
    assert ok("show", archive, "second").out == ok("show", archive, "README.md").out == "# App\n"
    write_tree(project, {MEMORY: "lost"})
    assert [one["path"] for one in ok("diff", archive, "--json").json["changes"]] == [MEMORY]
    ok("restore", archive, "--yes")
    assert read_tree(project, metadata=False) == saved


def test_an_archive_of_the_context_folder_alone_keeps_that_folder(project, tmp_path):
    run("tar", "cf", tmp_path / "context.tar", ".friend")
    assert held(tmp_path / "context.tar") == set(CONTEXT)
    write_tree(project, {MEMORY: "lost"})
    ok("restore", tmp_path / "context.tar", "--yes")
    assert (Path(MEMORY).read_text("utf-8"), Path("README.md").exists()) == (CONTEXT[MEMORY], True)


def test_a_file_that_was_never_an_archive_is_not_called_damaged(project):
    result = fp("show", MEMORY)
    assert (result.code, "show latest PATH" in result.err) == (2, True)


def test_an_archive_past_the_size_limit_is_refused_before_it_is_read(tmp_path):
    info = tarfile.TarInfo("bomb")
    info.size = 1 << 40
    (tmp_path / "bomb.tar.zst").write_bytes(zstandard.compress(info.tobuf() + bytes(1 << 20)))
    result = fp("restore", "bomb.tar.zst", "--to", "out")
    assert (result.code, "limit" in result.err, os.path.exists("out")) == (2, True, False)


@pytest.mark.parametrize("format", ["tar.zst", "zip"])
def test_an_archive_past_the_limit_on_entries_is_refused(tmp_path, format):
    members = (tarfile.TarInfo("a").tobuf() * 1000,) * 1001
    end = struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, 45, 45, 0, 0, 1 << 20, 1 << 20, 0, 0)
    with open(f"bomb.{format}", "wb") as file:
        file.writelines(
            [b"PK\3\4", end, b"PK\6\7"] if format == "zip" else map(zstandard.compress, members)
        )
    result = fp("show", f"bomb.{format}")
    assert (result.code, "1,000,000 entries" in result.err) == (2, True)
