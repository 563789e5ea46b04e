"""Where the user reads Japanese, all that is for a person is in it, and nothing else changes."""

import errno
import io
import json
import os
import plistlib
import re
import string

import pytest
from babel.messages.mofile import read_mo

from friendpack import language
from friendpack.cli.app import GROUPS
from friendpack.entry import failed
from friendpack.errors import FriendpackError, explain
from friendpack.report import style
from friendpack.user_language import preferred_on_macos, reads_japanese
from tests.agents.test_hooks import shell
from tests.manual import catalogue
from tests.support.programs import spawn
from tests.support.steps import TOKEN
from tests.support.trees import write_tree

KANA = re.compile("[ぁ-んァ-ン]")
OUT_OF_DATE = "Run `make translations`, and translate what it adds."


@pytest.fixture
def japanese(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "ja")
    language.use_users_language()


def fields(template):
    parts = string.Formatter().parse(template)
    return {(name, form) for _text, name, form, _conversion in parts if name}


def strings(compiled):
    """Without the header, which names Babel's version."""
    return {str(each.id): each.string for each in read_mo(io.BytesIO(compiled)) if each.id}


def test_the_catalogue_has_each_template_and_no_other():
    read = catalogue.read()
    listed = {message.id for message in read if message.id}
    assert listed ^ catalogue.messages().keys() == set(), OUT_OF_DATE
    assert strings(catalogue.MO.read_bytes()) == strings(catalogue.compiled(read)), OUT_OF_DATE


def test_each_translation_has_its_fields_and_fits_an_old_console():
    for message in filter(lambda message: message.id, catalogue.read()):
        english = message.id[1] if message.pluralizable else message.id
        translation = message.string[0] if message.pluralizable else message.string
        assert (bool(translation), message.fuzzy) == (True, False), english
        if re.search(r"\{\w+(:\S+)?\}", english):
            assert fields(translation) == fields(english), english
        assert translation.encode("cp932").decode("cp932") == translation


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "ja_JP.UTF-8"}, True),
        ({"LANG": "ja_JP.UTF-8", "LANGUAGE": "en"}, False),
        ({"LANG": "ja_JP.UTF-8", "LC_ALL": "C.UTF-8"}, False),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "ja_JP.SJIS"}, True),
        ({"LANGUAGE": "fr:ja:en"}, True),
        ({"LANGUAGE": "en_GB:ja"}, False),
        ({"LANG": "de_DE.UTF-8"}, False),
    ],
)
def test_gettexts_variables_choose_the_language(monkeypatch, variables, expected):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert reads_japanese() is expected


def test_the_setting_of_macos_is_read(home):
    assert preferred_on_macos() == []
    settings = plistlib.dumps({"AppleLanguages": ["ja-JP", "en-JP"]}, fmt=plistlib.FMT_BINARY)
    write_tree(home, {"Library/Preferences/.GlobalPreferences.plist": settings})
    assert preferred_on_macos() == ["ja-JP", "en-JP"]


@pytest.mark.parametrize("words", [[], ["restore"], ["hooks"], ["hooks", "install"]], ids=str)
def test_help_is_japanese_and_fits_the_screen(japanese, words):
    lines = spawn(*words, "-h").out.splitlines()
    assert max(map(style.width, lines)) <= 100
    assert not [line for line in lines if re.search(r"\b(the|and|Usage|Options|Example)\b", line)]
    assert words or all(name in "".join(lines) for names in GROUPS.values() for name in names)


def test_findings_errors_and_complaints_are_japanese(project, japanese):
    write_tree(project, {"a.py": f"token = '{TOKEN}'\n"})
    for arguments in (["audit"], ["restore", "nothing"], ["list", "--lisst"], ["status"]):
        done = spawn(*arguments)
        assert KANA.search(done.out + done.err), arguments
        assert not re.search(r"\b(the|is|No such|Revoke|block|warn)\b", done.out + done.err), (
            arguments
        )


def test_the_systems_common_errors_are_japanese(japanese):
    error = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "a.txt")
    assert explain(error).message == "ディスクに空き容量がありません: a.txt"


def test_a_console_in_cp932_shows_it(project, japanese):
    done = spawn("status", env={**os.environ, "PYTHONIOENCODING": "cp932"})
    assert KANA.search(done.raw.decode("cp932"))
    assert b"\\u" not in done.raw


def test_what_programs_and_models_read_is_the_same(project, monkeypatch):
    write_tree(project, {"a.py": f"token = '{TOKEN}'\n", "a.7z": b"7z\xbc\xaf\x27\x1c" + bytes(40)})

    def outputs():
        commands = (
            ["audit", "--json"],
            ["audit", "--sarif"],
            ["show", "a/../..", "--json"],
            ["brief"],
        )
        denial = json.dumps(shell("scp a.py web:", project)["hookSpecificOutput"])
        return [denial, *(spawn(*arguments).raw for arguments in commands)]

    english = outputs()
    monkeypatch.setenv("LANGUAGE", "ja")
    assert outputs() == english


def test_a_stored_reason_is_english(japanese):
    message = language._("frame {name} is missing").format(name="a1")
    assert KANA.search(message)
    assert failed("a", FriendpackError(message, "")).reason == "frame a1 is missing"
    assert language.from_english("frame a1 is missing") == message
