"""What disks and operating systems refuse, hide or keep differently."""

import errno
import mmap
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from friendpack import atomic
from friendpack.crypto.keys import new_identity
from friendpack.system import disks
from friendpack.system.disks import openable
from tests.support.platforms import not_on_windows, only_on
from tests.support.programs import fp, ok
from tests.support.steps import held, noise, snapshot
from tests.support.trees import Link, read_tree, write_tree


def refuse(monkeypatch, name, number=errno.EPERM, when=lambda *arguments: True):
    real = getattr(os, name)

    def call(*arguments, **keywords):
        if when(*map(str, arguments)):
            raise OSError(number, os.strerror(number))
        return real(*arguments, **keywords)

    monkeypatch.setattr(os, name, call)
    monkeypatch.setattr(os, "supports_follow_symlinks", {*os.supports_follow_symlinks, call})


@not_on_windows("needs a privilege to make links")
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("call", "what"), [("symlink", "a link"), ("chmod", "its mode"), ("utime", "its time")]
)
def test_a_refusal_costs_that_one_thing(project, tmp_path, monkeypatch, call, what, in_place):
    write_tree(project, {"link": Link("README.md")})
    snapshot()
    (project / "link").unlink()
    write_tree(project, {"link": "now a file", "README.md": "edited"})
    refuse(monkeypatch, call, errno.EOPNOTSUPP)
    result = fp("restore", "--yes", *([] if in_place else ["--to", tmp_path / "out"]))
    root = project if in_place else tmp_path / "out"
    assert (result.code, f"refused {what}" in result.err) == (3, True)
    assert (root / "README.md").read_text("utf-8") == "# App\n"
    if in_place and call == "symlink":
        assert (root / "link").read_text("utf-8") == "now a file"


def test_a_name_that_the_disk_refuses_costs_that_name(project, tmp_path, monkeypatch):
    write_tree(project, {"odd/inside": "x", "odd.txt": "y"})
    snapshot()
    for call in ("mkdir", "open"):
        refuse(monkeypatch, call, errno.EINVAL, lambda path, *_: "odd" in os.path.basename(path))
    result = fp("restore", "--to", tmp_path / "out", "--json")
    assert (result.code, [skip["path"] for skip in result.json["skipped"]]) == (
        3,
        ["odd", "odd.txt"],
    )
    assert (tmp_path / "out/README.md").exists()


def test_a_write_through_an_open_map_is_saved(project):
    write_tree(project, {"db": noise(10_000)})
    with open("db", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:3] = b"one"
        time.sleep(0.05)
        snapshot()
        mapped[:3] = b"two"
    ok("snapshot", "--if-changed")
    assert ok("show", "latest", "db").raw[:3] == b"two"


def test_an_edit_that_keeps_size_and_time_is_saved(project):
    snapshot()
    before = os.stat("README.md").st_mtime_ns
    write_tree(project, {"README.md": "# Ppa\n"})
    os.utime("README.md", ns=(before, before))
    snapshot("--if-changed")
    assert ok("show", "latest", "README.md").out == "# Ppa\n"


@pytest.mark.parametrize(
    ("files", "saved"),
    [
        (["api/main.py", "api/lib/python3.12/site-packages/x.py"], ["api/main.py"]),
        (["tools/bin/deploy.sh", "tools/Lib/site-packages/x.py"], ["tools/bin/deploy.sh"]),
        ([".venv/bin/tool.py", ".venv/lib/python3.12/site-packages/x.py"], []),
        (["py312/bin/pytest", "py312/lib/python3.12/site-packages/x.py"], []),
    ],
)
def test_source_beside_a_virtual_environment_is_kept(project, files, saved):
    top = files[0].partition("/")[0]
    write_tree(project, dict.fromkeys([*files, f"{top}/pyvenv.cfg"], "x"))
    snapshot()
    assert sorted(held().intersection(files)) == saved


def test_undo_after_a_change_of_case(project):
    snapshot()
    for old, new in [("README.md", "readme.md"), ("src", "SRC")]:
        # Wine ignores a rename that changes only the case.
        Path(old).rename("between").rename(new)
    before = read_tree(project, metadata=False)
    ok("restore", "--yes")
    assert {"README.md", "src"} <= set(os.listdir())
    ok("undo", "--yes")
    assert read_tree(project, metadata=False) == before


def test_long_paths_and_read_only_files(project):
    deep = "/".join(["d" * 60] * 5)
    os.makedirs(openable(f"{project}/{deep}"))
    Path(openable(f"{project}/{deep}/note.")).write_text("deep")
    snapshot()
    os.unlink(openable(f"{project}/{deep}/note."))
    write_tree(project, {"locked": "x", "README.md": "edited"})
    for name in ("locked", "README.md"):
        os.chmod(name, 0o444)
    ok("restore", "--yes")
    assert Path(openable(f"{project}/{deep}/note.")).read_text("utf-8") == "deep"
    assert (os.path.exists("locked"), Path("README.md").read_text("utf-8")) == (False, "# App\n")


@only_on("win32", "only Windows cannot replace a file that is open")
def test_a_file_held_open_is_named_before_anything_is_removed(project):
    snapshot()
    write_tree(project, {"README.md": "edited", "new": "x"})
    with open("README.md"):
        result = fp("restore", "--yes")
    assert (result.code, "README.md: another program holds it open" in result.out) == (3, True)
    assert not os.path.exists("new")


def test_a_disk_without_modes_gives_safe_ones_and_no_changes(project, monkeypatch):
    snapshot()
    for path in ("README.md", "src"):
        os.chmod(path, 0o777)
    monkeypatch.setitem(disks._traits, project.stat().st_dev, disks.Traits(False, False))
    assert ok("diff", "--json").json["changes"] == []
    snapshot()
    assert {entry["mode"] for entry in ok("show", "--json").json["entries"]} == {0o644, 0o755}


def test_a_temporary_file_goes_when_its_lock_is_free(project, tmp_path):
    elsewhere = write_tree(tmp_path / "elsewhere", {})
    script = "from friendpack import atomic; import os, sys\n"
    script += "with atomic.temporary(sys.argv[1]) as path: path.mkdir(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, elsewhere], check=True)
    assert os.listdir(elsewhere)
    with atomic.temporary(project) as live:
        live.write_text("in use")
        snapshot()
        atomic.sweep(project)
        assert (os.listdir(elsewhere), live.read_text("utf-8")) == ([], "in use")


@pytest.mark.parametrize("end", [bytes(1024) + b"stray", bytes(512) + b"stale" * 500])
def test_a_tar_with_stray_bytes_restores_with_a_warning(tmp_path, end):
    info = tarfile.TarInfo("app/a.txt")
    info.size = 2
    write_tree(tmp_path, {"old.tar": info.tobuf() + b"hi".ljust(512, b"\0") + end})
    result = fp("restore", "old.tar", "--to", "out")
    assert (result.code, "other data follows" in result.err) == (3, True)
    assert Path("out/a.txt").read_text("utf-8") == "hi"


def test_an_archive_that_became_utf16_is_refused_with_that_cause(project, tmp_path):
    write_tree(tmp_path, {"a.tar.zst": snapshot().read_bytes().decode("cp437").encode("utf-16")})
    assert "UTF-16" in fp("restore", tmp_path / "a.tar.zst", "--yes").err


def test_unusable_keys_are_named_and_the_others_used(project, tmp_path):
    secret, public = new_identity()
    keys = {"public": f"age1yubikey1qqqq\n{public}\n", "secret": f"AGE-PLUGIN-X-1\n{secret}\n"}
    write_tree(tmp_path, keys)
    assert "public:1" in ok("snapshot", "--encrypt-to", tmp_path / "public").err
    assert "secret:1" in ok("verify", "-i", tmp_path / "secret").err


def test_absurd_work_for_a_passphrase_is_refused(tmp_path):
    head = f"age-encryption.org/v1\n-> scrypt {'A' * 22} 40\n{'A' * 43}\n--- {'A' * 43}\n"
    write_tree(tmp_path, {"a.tar.age": head + "x" * 64, "pass": "words"})
    assert "more work" in fp("verify", "a.tar.age", "--passphrase-file", "pass").err


def test_settings_in_another_letter_case_hold(project):
    write_tree(project, {"friendpack.TOML": 'level = "isolated"'})
    assert ok("status", "--json").json["level"] == "isolated"
    os.rename("friendpack.TOML", "friendpack.toml.txt")
    assert "Rename it" in fp("status").err
