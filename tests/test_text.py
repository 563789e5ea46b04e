"""Text in the encodings that people save it in."""

import pyrage
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from friendpack import text
from tests.support.programs import ok
from tests.support.steps import snapshot


@given(st.text(), st.sampled_from([1, 700]))
@example("tar→zip", 1)
@example("Ünïcödé pass", 700)
def test_valid_utf8_is_always_read_as_utf8(words, times):
    data = (words * times).encode()
    assert text.decode(data) == data.decode("utf-8-sig")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp932"])
def test_other_encodings_give_the_same_text(encoding):
    assert text.decode("決定①: tar→zip\r\n".encode(encoding)) == "決定①: tar→zip\r\n"


def test_a_passphrase_file_opens_what_was_encrypted_with_its_misreading(project, tmp_path):
    (tmp_path / "words").write_bytes("Ünïcödé pass\n".encode())
    misread = "Ünïcödé pass".encode().decode("cp932")
    old = tmp_path / "old.tar.zst.age"
    old.write_bytes(pyrage.passphrase.encrypt(snapshot().read_bytes(), misread))
    assert ok("show", old, "README.md", "--passphrase-file", tmp_path / "words").out == "# App\n"


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "iso2022_jp"])
def test_a_note_is_found_in_each_japanese_encoding(project, encoding):
    (project / ".friend/memo.md").write_bytes("# memo\n締め日は二十五日\n".encode(encoding))
    assert "締め日は二十五日" in ok("search", "締め日").out


@pytest.mark.parametrize("words", ["ﾒﾓ", "ﾃﾞｰﾀ.txt", "ｶﾌﾞｼｷｶﾞｲｼｬ ﾔﾏﾀﾞ"])
def test_half_width_kana_are_not_taken_for_euc(words):
    assert text.decode(words.encode("cp932")) == words
