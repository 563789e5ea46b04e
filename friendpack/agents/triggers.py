"""Tell at a glance whether a shell command may destroy work or publish it.

A false alarm costs only a short wait, so this goes by words and leaves parsing to the audit.
"""

from friendpack.system.publishers import PUBLISHING

_BREAKS = str.maketrans(dict.fromkeys(";&|()<>`{}\"'\n$", " "))
_JOINS = str.maketrans("", "", "\"'\\")
_REMOVERS = "rm rmdir unlink shred truncate rimraf trash del erase rd remove-item clear-content"
_DESTRUCTIVE = {
    **dict.fromkeys(_REMOVERS.split(), ""),
    "git": "clean reset checkout restore stash switch rebase worktree filter-branch filter-repo",
    "find": "-delete",
    "rsync": "--delete --delete-after --delete-before --delete-during --del",
    "rclone": "sync move delete purge",
    **dict.fromkeys(("make", "cargo", "mvn", "gradle", "gradlew"), "clean distclean"),
}
_IN_SCRIPTS = ("rmtree", "rmSync", "os.remove")
# Any other word after `git` may be an alias.
_HARMLESS_GIT = """add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean
    clone commit config describe diff fetch for-each-ref fsck gc grep help init log ls-files
    ls-remote ls-tree merge merge-base mv pull rebase reflog remote reset restore rev-list rev-parse
    revert rm shortlog show show-ref stash status switch symbolic-ref tag version worktree"""
_LIFTING = ("allow", "hooks", "prune", "init", "--yes", "-y", "restore")


def _words(command: str) -> list[str]:
    """With quotes both as breaks and as nothing, so that `g"it"` is seen too."""
    words = f"{command.translate(_BREAKS)} {command.translate(_JOINS).translate(_BREAKS)}".split()
    return [_program(word) for word in words]


def _program(word: str) -> str:
    if word.startswith("-"):
        return word.partition("=")[0]
    name = word.replace("\\", "/").rpartition("/")[2].lower().partition("@")[0]
    return name.removesuffix(".exe").removesuffix(".cmd")


def may_destroy(command: str) -> bool:
    words = set(_words(command))
    verbs = (_DESTRUCTIVE[word].split() for word in words & _DESTRUCTIVE.keys())
    return any(not verb or words.intersection(verb) for verb in verbs) or any(
        call in command for call in _IN_SCRIPTS
    )


def may_publish(command: str) -> bool:
    """Or lift a gate."""
    ordered = _words(command)
    words = set(ordered)
    for program in words & PUBLISHING.keys():
        if not PUBLISHING[program] or not words.isdisjoint(PUBLISHING[program]):
            return True
    if "curl" in words and ("@" in command or "<" in command or any(map(_uploads, words))):
        return True
    if "friendpack.toml" in words or "FRIENDPACK_" in command or "hookspath" in command.lower():
        return True
    if "friendpack" in words and not words.isdisjoint(_LIFTING):
        return True
    harmless = _HARMLESS_GIT.split()
    return any(
        _git_verb(ordered[at + 1 :]) not in (None, *harmless)
        for at, word in enumerate(ordered)
        if word == "git"
    )


def _uploads(word: str) -> bool:
    return word.startswith("--up") or (word[:1] == "-" and word[:2] != "--" and "T" in word)


def _git_verb(words: list[str]) -> str | None:
    rest = iter(words[:20])
    for word in rest:
        if word in ("-C", "-c"):
            next(rest, None)
        elif not word.startswith("-"):
            return word
    return None
