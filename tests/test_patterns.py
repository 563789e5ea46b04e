"""Ignore lines mean what they mean to git."""

import random
import subprocess

from friendpack.patterns import Patterns
from tests.support.programs import need, run
from tests.support.trees import write_tree

FILES = ["a.py", "b.txt", "d/a.py", "d/keep.txt", "d/e/a.py", "d/e/d", "e/d/b.txt", "e/x y", "#c"]
LINES = [
    *["*", "*/", "**", "**/", "*.py", "d", "d/", "/d", "d/**", "d/*", "d/**/", "**/d", "**/e/"],
    *["d/**/a.py", "d/keep.txt", "e", "/*.txt", "?.py", "[ab].*", "[!a].txt", "/*", "/*/", "*/*"],
    *["x y", "d ", "#c", "\\#c", "", "**/*", "d/e/", "/", "[z-a]", "d\\"],
]


def test_random_rule_sets_agree_with_git(tmp_path):
    root = write_tree(tmp_path / "repo", dict.fromkeys(FILES, ""))
    run("git", "init", "-q", root)
    rng = random.Random(1)
    for _ in range(300):
        lines = [rng.choice(["", "", "!"]) + rng.choice(LINES) for _ in range(rng.randint(1, 5))]
        (root / ".git/info/exclude").write_text("\n".join(lines) + "\n")
        command = [need("git"), "ls-files", "-zo", "--exclude-standard"]
        kept = set(subprocess.check_output(command, cwd=root, text=True).split("\0")[:-1])
        assert {path for path in FILES if not Patterns(lines).ignores(path)} == kept, lines


def test_a_name_stored_decomposed_matches_a_line_typed_composed():
    assert Patterns(["データ/"]).ignores("テ\u3099ータ/a.csv")
