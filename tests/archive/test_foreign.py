"""Archives as other tools make them."""

import io
import os
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard

from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok, run
from tests.support.trees import Link, read_tree, write_tree

FILES = {
    "README.md": "# App\n",
    "ソース/表.txt": "日本語\n",
    "empty": "",
    # Too long for the name field of a tar header.
    f"{'long-' * 12}/{'name-' * 12}.txt": "long\n",
}


def unflagged_zip(path, files, encoding):
    """A zip as Windows Explorer or the Finder writes it: names in `encoding`, with no flag."""
    names = {name: bytes([65 + n]) * len(name.encode(encoding)) for n, name in enumerate(files)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(names[name].decode())
            info.create_system = 0 if encoding == "cp932" else 3
            archive.writestr(info, content)
    data = path.read_bytes()
    for name, placeholder in names.items():
        data = data.replace(placeholder, name.encode(encoding))
    path.write_bytes(data)
    return path


def tar_bytes(files, format=tarfile.PAX_FORMAT, mtime=0):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=format, encoding="utf-8") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(f"app/{name}")
            info.size, info.mtime = len(content.encode()), mtime
            archive.addfile(info, io.BytesIO(content.encode()))
    return packed.getvalue()


def assert_restores(archive, files):
    """Every command that reads an archive must find just these files in it."""
    archive = Path(archive).absolute()
    ok("restore", archive, "--to", "out")
    expected = write_tree("expected", files)
    assert read_tree("out", metadata=False) == read_tree(expected, metadata=False)
    first = next(iter(files))
    assert ok("show", archive, f"./{first}").raw == (expected / first).read_bytes()
    assert ok("-C", "out", "diff", archive, "--json").json["changes"] == []
    assert ok("audit", archive, "--json").json["findings"] == []
    ok("verify", archive)


@not_on_windows("has none of these programs")
@pytest.mark.parametrize(
    "command",
    [
        "tar -cf archive app",
        "tar -czf archive ./app",
        "tar -cf archive -C app .",
        "bsdtar --format pax -cf archive app",
        "bsdtar --format ustar -cjf archive app",
        "bsdtar --format gnutar -cJf archive app",
        "bsdtar --format zip -cf archive app",
        "zip -qry archive.zip app",
        "zip -qryD -Z bzip2 archive.zip app",
        # -fz forces ZIP64.
        "zip -qry -fz archive.zip app",
    ],
)
def test_what_the_usual_programs_write(tmp_path, command):
    files = {**FILES, "link": Link("README.md")}
    write_tree("app", files)
    run(*command.split(), env={**os.environ, "LC_ALL": "C.UTF-8"})
    (archive,) = tmp_path.glob("archive*")
    assert_restores(archive, files)


@not_on_windows("has no GNU tar")
@pytest.mark.parametrize(
    "options",
    [
        "--format=gnu",
        "--format=posix --sparse-version=0.1",
        "--format=posix --sparse-version=1.0",
    ],
)
def test_a_sparse_member_comes_back_with_its_zeros(options):
    if b"GNU" not in run("tar", "--version"):
        pytest.skip("this tar is not GNU's")
    with open(write_tree("app", FILES) / "holes", "wb") as file:
        file.seek(1 << 20)
        file.write(b"middle")
        file.truncate(2 << 20)
    run("tar", "--sparse", *options.split(), "-cf", "a.tar", "app")
    if os.path.getsize("a.tar") > 1 << 20:
        pytest.skip("this disk keeps no holes")
    assert_restores("a.tar", {"holes": Path("app/holes").read_bytes(), **FILES})


@not_on_windows("keeps no time before 1970")
@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT], ids=["pax", "gnu"])
def test_a_time_before_1970_is_kept(format):
    Path("a.tar").write_bytes(tar_bytes(FILES, format, mtime=-86400))
    assert_restores("a.tar", FILES)
    assert os.stat("out/README.md").st_mtime == -86400


def test_old_ant_s_tar_ends_with_one_empty_block_and_leftovers():
    files = {"a.txt": "a\n"}
    member = tar_bytes(files, tarfile.GNU_FORMAT)[:1024]
    Path("a.tar").write_bytes((member + bytes(512)).ljust(tarfile.RECORDSIZE, b"x"))
    result = fp("restore", "a.tar", "--to", "out")
    assert (result.code, "other data follows" in result.err) == (3, True)
    assert Path("out/a.txt").read_bytes() == b"a\n"


def test_zstd_in_several_frames_with_skippable_ones_between():
    data = tar_bytes(FILES)
    skippable = struct.pack("<II", 0x184D2A50, 4) + b"skip"
    frames = [zstandard.compress(data[start : start + 700]) for start in range(0, len(data), 700)]
    Path("a.tar.zst").write_bytes(skippable + skippable.join(frames) + skippable)
    assert_restores("a.tar.zst", FILES)


def test_winzip_s_unicode_path_field_gives_the_name(tmp_path):
    name, stored = "€ für Öl.txt", "_ für Öl.txt".encode("cp437")
    field = struct.pack("<BI", 1, zlib.crc32(stored)) + name.encode()
    placeholder = "A" * len(stored)
    info = zipfile.ZipInfo(placeholder)
    info.create_system, info.extra = 0, struct.pack("<HH", 0x7075, len(field)) + field
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(info, "1")
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), stored))
    assert_restores(path, {name: "1"})


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_cp932_names_keep_the_characters_whose_second_byte_is_a_backslash(tmp_path, separator):
    files = {"ソース/表①.txt": "1", "メモ.txt": "2"}
    members = {f"家計簿/{name}".replace("/", separator): data for name, data in files.items()}
    assert_restores(unflagged_zip(tmp_path / "a.zip", members, "cp932"), files)


def test_the_finder_s_own_folder_is_left_out_and_hides_no_top_folder(tmp_path):
    members = {"app/tar→zip.txt": "1", "__MACOSX/app/._tar→zip.txt": "2", "__MACOSX/._app": "3"}
    assert_restores(unflagged_zip(tmp_path / "a.zip", members, "utf-8"), {"tar→zip.txt": "1"})
