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
