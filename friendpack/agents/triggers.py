"""Tell at a glance whether a shell command may destroy work or publish it.

A false alarm costs a short wait, or a question while saving is broken. So this goes by words, and
leaves parsing to the gate.
"""

import os

from friendpack.system.publishers import SENDERS

_BREAKS = str.maketrans(dict.fromkeys(";&|()<>`{}\"'\n$", " "))
_JOINS = str.maketrans("", "", "\"'\\")
_COMMAND_ENDS = str.maketrans(dict.fromkeys(";&|()`", "\n"))
_SHELLS = ("sh", "bash", "zsh", "pwsh", "powershell", "cmd", "eval", "xargs")
_ONLY_MENTION = "echo printf grep egrep rg cat ls man which type write-host write-output #"
_HAVE_THEIR_OWN_RM = "git docker podman compose container image network npm pnpm yarn bun cargo"
_FOLDER_REMOVERS = "rm rmdir rd del erase ri remove-item"
_REMOVERS = f"{_FOLDER_REMOVERS} unlink shred srm truncate rimraf trash clear-content"
# The words of which one makes each program destroy. With none, it always does.
_DESTRUCTIVE = {
    **dict.fromkeys(_REMOVERS.split(), ""),
    "find": "-delete",
    "rsync": """--del --delete --delete-after --delete-before --delete-delay --delete-during
        --delete-excluded --remove-source-files""",
    "rclone": "sync move delete deletefile purge",
    "robocopy": "mir purge move mov",
    "hg": "purge revert strip --clean",
    "svn": "revert --remove-unversioned",
    **dict.fromkeys(("make", "cargo", "mvn", "gradle", "gradlew"), "clean distclean"),
}
_DESTRUCTIVE_GIT = {
    **dict.fromkeys(("clean", "checkout", "restore", "stash", "rm", "rebase", "prune"), ""),
    **dict.fromkeys(("filter-branch", "filter-repo"), ""),
    **dict.fromkeys(("merge", "cherry-pick", "revert", "am"), "--abort"),
    "reset": "--hard --merge",
    "switch": "-f --force --discard-changes",
    "worktree": "remove",
    "branch": "-D",
    "reflog": "expire delete",
    "gc": "--prune",
    "submodule": "deinit -f --force",
    "checkout-index": "-f --force",
    "read-tree": "-u",
}
# The words of which one makes such a verb harmless, unless one of `_INSISTING` is there too.
_SPARING_GIT = {
    "clean": "-n -nd -dn -ndx -nxd -xdn --dry-run",
    "checkout": "-b --orphan",
    "restore": "--staged -S",
    "stash": "list show create",
    "rm": "--cached",
}
_INSISTING = ("-f", "--force", "--worktree", "-W")
_IN_SCRIPTS = "rmtree rmSync unlinkSync fs.rm( os.remove .unlink( rm_rf remove_tree ]::Delete("
# Any other word after `git` may be an alias.
_HARMLESS_GIT = """add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean
    clone commit config describe diff fetch for-each-ref fsck gc grep help init log ls-files
    ls-remote ls-tree merge merge-base mv pull rebase reflog remote reset restore rev-list rev-parse
    revert rm shortlog show show-ref stash status switch symbolic-ref tag version worktree"""
_SEND_ONLY_IF_FED = {"curl", "ssh", "nc"}
_MANIFESTS = {
    "npm pnpm yarn bun": ("package.json",),
    "make gmake": ("GNUmakefile", "makefile", "Makefile"),
}
_LEAD_ELSEWHERE = "cd -C -f -w --cwd --dir --directory --file --filter --prefix --workspace"
_SCRIPT_ENDS = (".sh", ".bash", ".ps1")
_PATH_STARTS = ("./", "../", "bin/", "script", ".\\")
_MOST_SCRIPTS = 30
_LONGEST_SCRIPT = 1 << 20
_LIFTING = ("allow", "hooks", "prune", "scrub", "init", "--yes", "-y", "restore", "setup")


def _words(command: str) -> list[str]:
    """With quotes both as breaks and as nothing, so that `g"it"` is seen too."""
    words = f"{command.translate(_BREAKS)} {command.translate(_JOINS).translate(_BREAKS)}".split()
    return [_program(word) for word in words]


def _program(word: str) -> str:
    if word.startswith("-"):
        return word.partition("=")[0]
    name = word.replace("\\", "/").rpartition("/")[2].lower().partition("@")[0]
    return name.removesuffix(".exe").removesuffix(".cmd")


def _simple_commands(command: str) -> list[list[str]]:
    """Cut a line into its commands' words, less those that only print or search for their words."""
    parts = [_words(part) for part in command.translate(_COMMAND_ENDS).split("\n")]
    if any(word in _SHELLS for words in parts for word in words):
        return parts
    return [words for words in parts if words and words[0] not in _ONLY_MENTION.split()]


def may_destroy(command: str) -> bool:
    if any(call in command for call in _IN_SCRIPTS.split()):
        return True
    if " of=" in command and "dd" in _words(command):
        return True
    return any(map(_destroys, _simple_commands(command)))


def _destroys(words: list[str]) -> bool:
    if words[:1] == ["git"] and _git_verb(words[1:]) in ("commit", "log", "grep", "tag"):
        return False
    for at, word in enumerate(words):
        if word == "git" and _git_destroys(words[at + 1 :]):
            return True
        is_verb = word == "rm" and at > 0 and words[at - 1] in _HAVE_THEIR_OWN_RM.split()
        if word in _DESTRUCTIVE and not is_verb and _has_any(words, _DESTRUCTIVE[word]):
            return True
    return False


def _git_destroys(words: list[str]) -> bool:
    verb = _git_verb(words)
    if verb not in _DESTRUCTIVE_GIT:
        return False
    is_spared = verb in _SPARING_GIT and _has_any(words, _SPARING_GIT[verb])
    if is_spared and not any(word in _INSISTING for word in words):
        return False
    return _has_any(words, _DESTRUCTIVE_GIT[verb])


def _has_any(words: list[str], wanted: str) -> bool:
    """True also if none is wanted."""
    return not wanted or not set(words).isdisjoint(wanted.split())


def may_delete_folder(command: str) -> bool:
    return any(map(_deletes_folder, filter(_destroys, _simple_commands(command))))


def _deletes_folder(words: list[str]) -> bool:
    if "rimraf" in words or "find" in words:
        return True
    if "git" in words and _has_any(words, "clean worktree"):
        return True
    if _has_any(words, "rmdir rd del erase") and _has_any(words, "s q"):  # cmd's `/s` and `/s/q`.
        return True
    return _has_any(words, _FOLDER_REMOVERS) and any(map(_recurses, words))


def _recurses(word: str) -> bool:
    option = word.lower()
    if option.startswith(("-rec", "--rec")):
        return True
    return option.startswith("-") and "r" in option and not option[1:].strip("dfiprvwx")


def may_send(command: str) -> bool:
    """Tell whether it names a program that sends, with a word that makes it do so."""
    words = set(_words(command))
    for program in words & SENDERS.keys() - _SEND_ONLY_IF_FED:
        if not SENDERS[program] or not words.isdisjoint(SENDERS[program]):
            return True
    if words & {"ssh", "nc"} and ("|" in command or "<" in command):
        return True
    names_data = any(mark in command for mark in ("@", "<", "$", "`"))
    return "curl" in words and (names_data or any(map(_uploads, words)))


def runs_sending_script(command: str, folder: str) -> bool:
    """Tell whether a script of the project that the command may run names such a program."""
    words = command.translate(_BREAKS).split()
    programs = set(_words(command))
    files = [word for word in words if word.endswith(_SCRIPT_ENDS) or word.startswith(_PATH_STARTS)]
    for runners, manifests in _MANIFESTS.items():
        if not programs.isdisjoint(runners.split()):
            present = [name for name in manifests if os.path.isfile(os.path.join(folder, name))]
            if not present or not programs.isdisjoint(_LEAD_ELSEWHERE.split()):
                return True
            files += present
    if not programs.isdisjoint(_SHELLS):
        files += words
    if files and "cd" in programs:
        return True
    return any(may_send(_start_of(os.path.join(folder, name))) for name in files[:_MOST_SCRIPTS])


def _start_of(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(_LONGEST_SCRIPT)
    except (OSError, ValueError):
        return ""
    is_script = text.startswith("#!") or path.lower().endswith((*_SCRIPT_ENDS, "file", ".json"))
    # In a Makefile, `@` and `-` stand right before a program's name.
    return text.replace("\0", "").replace("\t@", " ").replace("\t-", " ") if is_script else ""


def may_publish(command: str) -> bool:
    """Or lift a gate."""
    if may_send(command):
        return True
    ordered = _words(command)
    words = set(ordered)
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
