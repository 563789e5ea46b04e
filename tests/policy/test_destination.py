"""Which places count as approved, and which as local."""

import pytest

from friendpack.policy.destination import destination_of
from friendpack.settings.read import Settings
from tests.support.trees import Link, write_tree


def described(place, *approved):
    return destination_of(place, Settings(approved_destinations=approved))


@pytest.mark.parametrize(
    ("place", "approved", "expected"),
    [
        ("nas:backup/app", "nas:backup", True),
        ("nas:backup/app", "nas:backup/", True),
        ("nas:backup", "nas:", True),
        ("nas:/srv/backup", "nas:/", True),
        ("nas:backups", "nas:backup", False),
        ("nas:backup/../other", "nas:backup", False),
        ("nas2:backup", "nas:", False),
        ("nas,host=other.example.com:backup", "nas:", False),
        ("other:me@nas:backup", "nas:", False),
        ("git@example.com:team/app.git", "https://Example.com/team", True),
        ("ssh://git@example.com/team/app.git/", "git@example.com:team/app", True),
        ("https://example.com/team/app-old", "https://example.com/team/app.git", False),
        ("https://example.com.example.net/team", "https://example.com", False),
        ("https://example.com@example.net/team", "https://example.com", False),
        ("https://example.com:8443/team", "https://example.com", False),
        ("ssh://git@example.com:2222/team/app.git", "ssh://example.com:2222/team", True),
    ],
)
def test_remotes_match_on_path_boundaries(place, approved, expected):
    destination = described(place, approved)
    assert (destination.approved, destination.local) == (expected, False)


def test_folders_match_on_path_boundaries_and_through_links(home):
    write_tree(home, {"disk/app": None, "disk2": None, "disk/out": Link("../disk2")})
    assert described(home / "disk/app/new", "~/disk").approved
    assert described((home / "disk/app").as_uri(), "~/disk").approved
    assert described("~/disk", "disk").local
    assert not described(home / "disk2", "~/disk").approved
    assert not described(home / "disk/out", "~/disk").approved
    assert not described(home / "disk", "").approved


def test_a_synced_folder_is_not_local(home):
    write_tree(home, {"Sync/.stfolder": None})
    destination = described(home / "Sync/backup", "~/Sync")
    assert (destination.approved, destination.local, destination.synced) == (
        True,
        False,
        "Syncthing",
    )


@pytest.mark.parametrize(
    "form",
    ["https://me:{}@example.com/app", "https://example.com/app?key={}", ':sftp,pass="{}":app'],
)
def test_a_name_holds_no_password(form):
    name = described(form.format("w0rds")).name
    assert name.endswith(":app")
    assert "w0rds" not in name
