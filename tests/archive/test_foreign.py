"""Archives as other tools make them."""

import zipfile

import pytest

from tests.support.programs import ok
from tests.support.trees import read_tree, write_tree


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


def assert_restores(archive, files):
    ok("restore", archive, "--to", "out")
    expected = write_tree("expected", files)
    assert read_tree("out", metadata=False) == read_tree(expected, metadata=False)


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_cp932_names_keep_the_characters_whose_second_byte_is_a_backslash(tmp_path, separator):
    files = {"ソース/表①.txt": "1", "メモ.txt": "2"}
    members = {f"家計簿/{name}".replace("/", separator): data for name, data in files.items()}
    assert_restores(unflagged_zip(tmp_path / "a.zip", members, "cp932"), files)


def test_the_finder_s_own_folder_is_left_out_and_hides_no_top_folder(tmp_path):
    members = {"app/tar→zip.txt": "1", "__MACOSX/app/._tar→zip.txt": "2", "__MACOSX/._app": "3"}
    assert_restores(unflagged_zip(tmp_path / "a.zip", members, "utf-8"), {"tar→zip.txt": "1"})
