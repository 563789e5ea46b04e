"""A synced folder is known by its client's settings, a marker, its name or its mount."""

import json
import sqlite3
from contextlib import closing

import pytest

from friendpack.report.synced import evidence_text, exclusion_text
from friendpack.system.synced_folders import synced_place
from tests.support.platforms import not_on_windows
from tests.support.trees import Link, write_tree

NEXTCLOUD = "Nextcloud/ownCloud"
SYNCTHING = (
    '<folder id="a" label="A" path="~/R&amp;D"/><defaults><folder id="" path="~"/></defaults>'
)


def told(path, **options):
    found = synced_place(path, **options)
    return found and (found.provider, found.certain)


@pytest.mark.parametrize(
    ("files", "folder", "expected"),
    [
        ({".dropbox/info.json": '{"business": {"path": "HOME/仕事"}}'}, "仕事", ("Dropbox", True)),
        ({".dropbox/info.json": '{"personal": {"path": "HOME/box"}}'}, "box2", None),
        ({".dropbox/info.json": "[1"}, "work", None),
        ({"work/.dropbox": "{}"}, "work", ("Dropbox", False)),
        ({}, "Dropbox (Personal)", ("Dropbox", False)),
        ({}, "code/dropbox", None),
        ({}, "OneDrive - 株式会社", ("OneDrive", False)),
        ({}, "onedrive-client", None),
        ({".config/onedrive/config": 'sync_dir = "~/cloud"'}, "cloud", ("OneDrive", True)),
        ({}, "Library/CloudStorage/OneDrive-Personal", ("OneDrive", True)),
        ({}, "Library/CloudStorage/GoogleDrive-a@example.com", ("Google Drive", True)),
        ({}, "Library/CloudStorage/Box-Box", ("Box", True)),
        ({"AppData/Local/Box Sync/sync_root_folder.txt": "HOME/b\r\n"}, "b", ("Box", True)),
        ({}, "Library/Mobile Documents/com~apple~CloudDocs", ("iCloud Drive", True)),
        ({}, "Library/Mobile Documents/com~apple~CloudDocs/code.nosync", None),
        (
            {"Library/Mobile Documents/com~apple~CloudDocs/Documents": None},
            "Documents",
            ("iCloud Drive", False),
        ),
        ({}, "Documents", None),
        ({"work/.sync_0a1b2c3d4e5f.db": ""}, "work", (NEXTCLOUD, True)),
        (
            {".config/Nextcloud/nextcloud.cfg": "0\\Folders\\1\\localPath=HOME/\\x4ed5\\x4e8b/\n"},
            "仕事",
            (NEXTCLOUD, True),
        ),
        ({"work/.stfolder": None}, "work", ("Syncthing", True)),
        ({".local/state/syncthing/config.xml": SYNCTHING}, "R&D", ("Syncthing", True)),
        ({".local/state/syncthing/config.xml": SYNCTHING}, "other", None),
        ({"work/.sync/IgnoreList": ""}, "work", ("Resilio Sync", False)),
        ({"work/.megaignore": ""}, "work", ("MEGA", False)),
    ],
)
def test_providers(home, files, folder, expected):
    write_tree(
        home, {name: one and one.replace("HOME", home.as_posix()) for name, one in files.items()}
    )
    assert told(home / folder / "app/not-there-yet") == expected


def test_a_link_is_resolved_and_the_evidence_and_exclusion_are_given(home):
    write_tree(home, {"shared/.stfolder": None, "shared/app": None, "app": Link("shared/app")})
    found = synced_place(home / "app")
    assert evidence_text(found) == f"{home}/shared has .stfolder"
    assert ".stignore" in exclusion_text(found)


def test_onedrives_variable(home, monkeypatch):
    monkeypatch.setenv("OneDriveCommercial", str(home / "work"))
    assert told(home / "work/app") == ("OneDrive", True)
    assert exclusion_text(synced_place(home / "work/app")) is None


def test_google_drives_mirrored_folders(home):
    folder = write_tree(home / "Library/Application Support/Google/DriveFS", {})
    with closing(sqlite3.connect(folder / "root_preference_sqlite.db")) as database, database:
        database.execute("CREATE TABLE roots (last_seen_absolute_path)")
        database.execute("INSERT INTO roots VALUES (?)", [str(home / "code")])
    assert told(home / "code/app") == ("Google Drive", True)
    (folder / "root_preference_sqlite.db").write_text("damaged")
    assert told(home / "code/app") is None


def mounted(tmp_path, *mounts):
    lines = [f"9 1 0:9 / {tmp_path}/{point} rw shared:1 - {rest}\n" for point, rest in mounts]
    (tmp_path / "mountinfo").write_text(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\nodd\n" + "".join(lines)
    )
    return {"mount_table": tmp_path / "mountinfo"}


@not_on_windows("has no table of mounts")
@pytest.mark.parametrize(
    ("mount", "expected"),
    [
        ("nfs4 files:/export rw", ("a network mount", True)),
        ("cifs //files/share rw", ("a network mount", True)),
        ("fuse.sshfs files: rw", ("a network mount", True)),
        ("fuse.rclone drive: rw", ("a network mount", True)),
        (r"9p drvfs rw,aname=drvfs;path=UNC\files\share;uid=1", ("a network mount", True)),
        ("vboxsf share rw", ("a virtual machine's share", False)),
        ("fuseblk /dev/sdb1 rw", None),
    ],
)
def test_mounts(tmp_path, mount, expected):
    table = mounted(tmp_path, (r"my\040disk", mount), (r"my\040disk/local", "tmpfs tmpfs rw"))
    assert told(tmp_path / "my disk/app", **table) == expected
    assert told(tmp_path / "my disk/local/app", **table) is None
    assert told(tmp_path / "my disk2/app", **table) is None


@not_on_windows("has no table of mounts")
@pytest.mark.parametrize(
    "mount", [r"9p C:\134 rw,aname=drvfs;path=C:\;uid=1000", r"drvfs C:\134 rw,case=off"]
)
def test_wsl_applies_the_checks_of_windows(tmp_path, mount):
    table = mounted(tmp_path, ("win", mount))
    settings = json.dumps({"personal": {"path": "C:\\Users\\me\\Work"}})
    profile = write_tree(tmp_path / "win/Users/me", {"AppData/Local/Dropbox/info.json": settings})
    assert told(profile / "work/app", **table) == ("Dropbox", True)
    assert told(profile / "OneDrive/ドキュメント/app", **table) == ("OneDrive", False)
    assert told(profile / "code/app", **table) is None
