"""Settings as people save and mistype them."""

import pytest

from friendpack import find_project
from tests.support.programs import fp
from tests.support.steps import user_settings
from tests.support.trees import write_tree

CLEAN = '# 社外秘の案件\nlevel = "confidential"\nroutes = ["git"]\n'


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "cp932")),
        CLEAN.replace("\n", "\r\n"),
        'LEVEL = "Confidential"\nRoutes = "GIT"',
        'level = " ｃｏｎｆｉｄｅｎｔｉａｌ "\nroutes = ["git"]',
    ],
)
def test_a_file_gives_the_same_however_it_was_saved(project, saved):
    found = find_project(write_tree(project, {"friendpack.toml": saved}))
    assert (found.level, found.settings.routes) == ("confidential", ("git",))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('levle = "public"', "Did you mean `level`"),
        ('level = "pubic"', "Did you mean `public`"),
        ("level = public", "line 1"),
        ("level = 3", "level"),
        ('level = "public"\nLevel = "private"', "twice"),
        ('store = "/tmp"', "~/.friend/friendpack.toml"),
        ('approved-destinations = ["x:"]', "~/.friend/friendpack.toml"),
        ('[[allow]]\nreason = "why"', "`fingerprint` or a `path`"),
        ('[doctor]\nlevel = "isolated"', "unknown key `level`"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * (2 << 20), "larger than"),
        (b"\x81\xff\x81", "not text"),
    ],
    ids=range(12),
)
def test_a_mistake_is_one_line_with_its_file_and_changes_nothing(project, tmp_path, content, words):
    write_tree(project, {"friendpack.toml": content})
    result = fp("snapshot")
    assert (result.code, result.err.count("\n"), words in result.err) == (2, 2, True)
    assert str(project / "friendpack.toml") in result.err
    assert not (tmp_path / "store").exists()


def test_the_root_wins_over_the_user_and_one_project_over_all(project, home, tmp_path, monkeypatch):
    monkeypatch.delenv("FRIENDPACK_STORE")
    assert find_project().store.is_relative_to(home)
    own = f"[projects.'{project}']\nstore = '~/own'\nlevel = 'isolated'\nprivate_terms = ['b']"
    user_settings(home, f"store = 'all'\nprivate_terms = ['a']\n{own}")
    found, other = find_project(), find_project(write_tree(tmp_path / "other", {}))
    assert (found.store.parent, other.store.parent) == (home / "own", home / "all")
    assert (found.level, found.settings.private_terms) == ("isolated", ("a", "b"))
    assert find_project(write_tree(project, {"friendpack.toml": CLEAN})).level == "confidential"
