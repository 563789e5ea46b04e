"""The three-way merge: against git's, and in each encoding."""

import codecs
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from friendpack.keep.compare.merge import merged
from friendpack.keep.compare.patch import MAX_FILE
from tests.support.programs import need

BASE = "一つ\nturn\nthree\nfour\nfive\n"
OURS = "一つ\nturn\nthree\nfour\nユーザー\n"
THEIRS = "一つ\nもとの行\nthree\nfour\nfive\n"
RESULT = "一つ\nもとの行\nthree\nfour\nユーザー\n"
FORMS = [
    (b"", "utf-8", "\n"),
    (codecs.BOM_UTF8, "utf-8", "\r\n"),
    (b"", "cp932", "\r\n"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    (codecs.BOM_UTF32_LE, "utf-32-le", "\n"),
]


def saved(text: str, form: tuple[bytes, str, str]) -> bytes:
    bom, encoding, end = form
    return bom + text.replace("\n", end).encode(encoding)


@pytest.mark.parametrize("form", FORMS)
def test_the_result_is_saved_as_ours_is(form: tuple[bytes, str, str]) -> None:
    for base_form in FORMS:
        for their_form in FORMS:
            result = merged(saved(BASE, base_form), saved(OURS, form), saved(THEIRS, their_form))
            assert result == saved(RESULT, form)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result"),
    [
        (b"T\nb\r\nc\n", b"T\nb\r\nU\n", b"a\r\nb\r\nc\n", b"a\r\nb\r\nU\n"),
        (b"T\nb\nc", b"T\nb\nU", b"a\nb\nc", b"a\nb\nU"),
        (b"a\nb\nT", b"U\nb\nT\n", b"a\nb\nc", b"U\nb\nc\n"),
        (b"a\nb\nc\nT\n", b"U\nb\nc\nT\n", b"a\nb\nc", b"U\nb\nc"),
        (b"a\nb\nc", b"U\nb\nc", b"a\nb\nc\nd\n", b"U\nb\nc\nd\n"),
        (b"T\nb\nT2\n", b"a\nb\nT2\n", b"a\nb\nc\n", b"a\nb\nc\n"),
        (b"b\nc\n", b"b\nU\n", b"\x82\xa0\nb\nc\n", b"\x82\xa0\nb\nU\n"),
        (
            b"T\n\xfa\x5c\nc\n",
            b"T\n\xfa\x5c\nU\n",
            b"\x87\x90\n\xed\x40\nc\n",
            b"\x87\x90\n\xfa\x5c\nU\n",
        ),
        (b"", b"", b"a\n", b"a\n"),
    ],
    ids=[
        "mixed ends",
        "no last end",
        "last end added",
        "last end comes off",
        "last end comes back",
        "half undone by hand",
        "only theirs is Shift_JIS",
        "two spellings in Shift_JIS",
        "emptied",
    ],
)
def test_merges(base: bytes, ours: bytes, theirs: bytes, result: bytes) -> None:
    assert merged(base, ours, theirs) == result


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        (b"a\n", b"b\n", b"c\n"),
        (b"a\nb\n", b"a\nU\n", b"T\nb\n"),
        (b"x\nx\nx\nx\n", b"x\nx\nx\nU\nx\n", b"x\nx\nx\n"),
        (b"a\nb\n\0\n", b"a\nb\n\0\nU\n", b"T\nb\n\0\n"),
        (BASE.encode(), OURS.encode("cp932"), THEIRS.replace("行", "😀").encode()),
        (b"T\nb\nc\n", "T\nb\né\n".encode(), "école\nb\nc\n".encode("latin-1")),
    ],
    ids=["same line", "touching", "ambiguous", "binary", "not encodable", "not Shift_JIS"],
)
def test_gives_up(base: bytes, ours: bytes, theirs: bytes) -> None:
    assert merged(base, ours, theirs) is None


def test_gives_up_on_a_file_that_is_too_large() -> None:
    assert merged(b"a\n", b"a\n", b"a" * (MAX_FILE + 1)) is None


def test_merges_thousands_of_changes_among_repeated_lines() -> None:
    def version(first: str, second: str) -> bytes:
        return "".join(f"{first}\n\nf{n}\n{second}\n\ng{n}\n" for n in range(5000)).encode()

    assert merged(version("a", "b"), version("U", "b"), version("a", "T")) == version("U", "T")


def random_line(chance: random.Random, repeated: float) -> str:
    if chance.random() < repeated:
        return chance.choice(["\n", "}\n", "pass\n", "return\n"])
    return f"line {chance.getrandbits(48)}\n"


def edited(chance: random.Random, base: list[str], repeated: float) -> list[str]:
    lines = list(base)
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(lines))
        end = start + chance.randint(0, 3)
        removed = lines[start:end]
        lines[start:end] = [random_line(chance, repeated) for _ in range(chance.randint(0, 3))]
        if chance.random() < 0.15:
            moved_to = chance.randint(0, len(lines))
            lines[moved_to:moved_to] = removed
    return lines


def compare_with_git(folder: Path, repeated: float, seeds: range) -> Counter[str]:
    counts: Counter[str] = Counter()
    for seed in seeds:
        chance = random.Random(seed)
        lines = [random_line(chance, repeated) for _ in range(chance.randint(3, 80))]
        versions = [lines, edited(chance, lines, repeated), edited(chance, lines, repeated)]
        base, ours, theirs = ("".join(version).encode() for version in versions)
        for name, data in {"base": base, "ours": ours, "theirs": theirs}.items():
            (folder / name).write_bytes(data)
        command = [need("git"), "merge-file", "-p", "ours", "base", "theirs"]
        git = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        result = merged(base, ours, theirs)
        if result is not None:
            added = Counter(ours.splitlines()) - Counter(base.splitlines())
            if added - Counter(result.splitlines()):
                counts["dropped"] += 1
        if git.returncode == 0:
            counts["git merged"] += 1
            if result is None:
                counts["gave up"] += 1
            elif result != git.stdout:
                counts["disagreed"] += 1
    return counts


@pytest.mark.parametrize(
    ("repeated", "most_given_up"), [(0, 0.02), (0.4, 0.15), (0.9, 0.35), (1, 0.5)]
)
def test_agrees_with_git_and_keeps_what_the_user_added(
    tmp_path: Path, repeated: float, most_given_up: float
) -> None:
    counts = compare_with_git(tmp_path, repeated, range(700, 1000))
    assert counts["disagreed"] == 0
    assert counts["dropped"] == 0
    assert counts["git merged"] > 100
    assert counts["gave up"] <= most_given_up * counts["git merged"]
