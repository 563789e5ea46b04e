import base64
import errno
import gzip
import io
import os

import pytest

from friendpack.entry import Entry, Skip, Why
from friendpack.scan.audit import audit
from friendpack.scan.location import Location
from friendpack.scan.match.rules import load_rules
from friendpack.scan.unwrap import Unwrapper
from friendpack.settings.read import Personal
from friendpack.sources.tree import Tree
from tests.support.programs import fp
from tests.support.trees import CONTEXT, LOG, MEMORY, STATE, SUMMARY, Link, write_tree
from tests.support.wrappings import audited, only, tar, token, zipped

TOKEN = token()
MAIL = "taro.yamada" + "@gmail.com"
GPTEL = "\n<!-- Local Variables: -->\n<!-- gptel--" + "bounds: ((1 . 2)) -->\n<!-- End: -->\n"


class Streams:
    """A source with nothing on disk. A value is a file's bytes, or the error of opening it."""

    def __init__(self, files, *skips):
        self.files, self.skips = files, skips

    def __iter__(self):
        yield from (Entry(path, size=9, place="commit 1a2b3c4") for path in self.files)
        yield from self.skips

    def open(self, entry):
        if isinstance(data := self.files[entry.path], OSError):
            raise data
        return io.BytesIO(data)


def classes(findings):
    return sorted((one.path, one.category) for one in findings)


def test_context_is_found_and_shared_instructions_are_not(tmp_path):
    root = write_tree(tmp_path / "a", {**CONTEXT, "AGENTS.md": "Be brief.", "node_modules/a": "a"})
    done = []
    report = audit(Tree(root), load_rules(), progress=done.append)
    expected = [(LOG, "log"), (MEMORY, "memory"), (STATE, "state"), (SUMMARY, "summary")]
    assert classes(report.findings) == expected
    assert [skip.path for skip in report.left_out] == ["node_modules"]
    assert (report.files, report.bytes) == (5, sum(done))


def test_a_prefix_classes_and_fingerprints_a_subfolder_as_the_project_would(tmp_path):
    whole = audited(tmp_path / "a", {".friend/note.md": TOKEN})
    part = audited(tmp_path / "a/.friend", {}, prefix=".friend/")
    assert classes(part) == [("note.md", "memory"), ("note.md", "secret")]
    assert [one.fingerprint for one in part] == [one.fingerprint for one in whole]


@pytest.mark.parametrize("size", [1, 30_000, 1_000_000])
def test_a_signature_at_the_end_makes_a_transcript(tmp_path, size):
    chat = f"{MAIL}\n{'words ' * size}{GPTEL}"
    assert classes(audited(tmp_path / "a", {"a.md": chat})) == [
        ("a.md", "log"),
        ("a.md", "personal"),
    ]
    assert only("log", audited(tmp_path / "b", {"a.gz": gzip.compress(chat.encode(), 1)}))


def test_personal_data_counts_in_context_or_by_setting(tmp_path):
    files = dict.fromkeys(["a.txt", "docs/USER.md", "bot/USER.md", "bot/SOUL.md"], MAIL)
    found = only("personal", audited(tmp_path / "a", files))
    assert [one.path for one in found] == ["bot/SOUL.md", "bot/USER.md"]
    assert len(only("personal", audited(tmp_path / "a", {}, personal=Personal.EVERYWHERE))) == 4


def test_a_marker_is_honoured_in_source_and_never_in_context(tmp_path):
    line = f"{TOKEN}  # friendpack:allow\n"
    files = {
        "a.py": line,
        "docs/tools.md": line,
        LOG: line,
        "chat.md": line + GPTEL,
        ".friend/old.zip": zipped({"a.py": line}),
    }
    found = only("secret", audited(tmp_path / "a", files))
    assert {one.path: one.marked for one in found} == {
        path: path in ("a.py", "docs/tools.md") for path in files
    }


def test_a_secret_in_a_name_or_a_link_is_found_once_and_never_shown(tmp_path):
    folder, target, member, skipped = (token(seed) for seed in range(4))
    files = {
        f"{folder}/CLAUDE.local.md": "a",
        f"{folder}/b\n.txt": "a",
        f"{skipped}/node_modules/a": "a",
        "link": Link(f"../{target}"),
        "x.tar": tar({f".friend/{member}.md": b"a"}),
    }
    report = audit(Tree(write_tree(tmp_path / "a", files)), load_rules())
    assert len(only("secret", report.findings)) == 4
    assert len(only("memory", report.findings)) == 2
    assert not any(value in repr(report) for value in (folder, target, member, skipped))


def test_what_cannot_be_read_is_unscanned_and_keeps_its_class():
    files = {LOG: OSError(errno.EACCES, os.strerror(errno.EACCES)), "a.zip": zipped({"b": TOKEN})}
    source = Streams(files, Skip("locked", Why.UNREAD, "permission denied"))
    assert [(one.path, one.inner, one.rule) for one in audit(source, load_rules()).findings] == [
        ("locked", None, "unreadable"),
        (LOG, "commit 1a2b3c4", "friend-log"),
        (LOG, "commit 1a2b3c4", "unreadable"),
        ("a.zip", "commit 1a2b3c4 > b", "github-token"),
    ]


def test_an_editors_dangling_lock_is_nothing(tmp_path):
    assert audited(tmp_path / "a", {".friend/.#ai-interaction.log": Link("nowhere")}) == ()


@pytest.mark.parametrize(
    ("flood", "rules"),
    [(TOKEN, ["github-token"] * 5 + ["past-limit"]), (MAIL, ["email"] * 5 + ["github-token"])],
)
def test_a_flood_of_findings_is_cut_off_and_hides_no_secret(flood, rules):
    source = Streams({LOG: f"{flood}\n".encode() * 9 + TOKEN.encode()})
    location = Location.of(LOG, "", None, personal=False)
    result = Unwrapper(load_rules(), most_findings=5).file(Entry(LOG), source.open, location)
    assert [one.rule for one in result.findings] == rules


@pytest.mark.parametrize(("layers", "category"), [(8, "secret"), (12, "unscanned")])
def test_base64_past_the_limit_is_not_called_clean(tmp_path, layers, category):
    data = f"token: {TOKEN}".encode()
    for _ in range(layers):
        data = base64.b64encode(data)
    (tmp_path / "deep.txt").write_bytes(data)
    result = fp("audit", "deep.txt", "--for", "publish", "--json")
    assert result.code == 1
    assert {one["category"] for one in result.json["findings"]} == {"boundary", category}
