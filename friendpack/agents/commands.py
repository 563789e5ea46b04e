"""Tell at a glance whether a shell command only reads, and which paths it may name.

A command that is not recognised costs one look at the files, so this takes only the plainest.
"""

_READERS = """ls cat head tail wc grep egrep fgrep rg find tree stat du df pwd cd echo printf which
    diff cmp nl cut tr jq sort sed basename dirname realpath readlink true sleep git
    dir Get-ChildItem Get-Content Get-Location Select-String Test-Path"""
_READING_GIT = "status log diff show blame ls-files rev-parse"
# The options by which a program of that list writes, or runs another.
_WRITING_OPTIONS = {
    "find": ("-delete", "-exec", "-ok", "-fprint", "-fls"),
    "rg": ("--pre", "--hostname-bin"),
    "git": ("--output", "--ext-diff"),
    "sort": ("--o", "--compress"),
}
_WRITES_WITH_O = ("sort", "tree")
_DISCARDS = (" 2>&1", " 2>/dev/null", " 2> /dev/null", " >/dev/null", " > /dev/null")
_UNREADABLE = frozenset("<>$`(){}&\r")
_SEPARATORS = str.maketrans(dict.fromkeys("|;", "\n"))
_NO_QUOTES = str.maketrans("", "", "\"'\\")
_BREAKS = str.maketrans(dict.fromkeys(";&|()<>`\"'=,", " "))
_HOME_SPELLINGS = ("${HOME}", "$HOME", "$env:USERPROFILE", "%USERPROFILE%")
_MOST_PATHS = 200


def only_reads(command: str) -> bool:
    """Quotes are ignored, so a command is cut in at least the places where a shell cuts it."""
    line = f"{command} ".replace("&&", ";").replace(";", " ;").replace("|", " |")
    for discard in _DISCARDS:
        line = line.replace(discard + " ", " ")
    if not _UNREADABLE.isdisjoint(line):
        return False
    parts = [part.split() for part in line.translate(_SEPARATORS).split("\n")]
    options = [word for word in line.translate(_NO_QUOTES).split() if word.startswith("-")]
    return all(_reads(words, options) for words in parts if words)


def _reads(words: list[str], options: list[str]) -> bool:
    """`options` are those of the whole line, since a quoted `|` may have cut some off."""
    program, *arguments = words
    if program not in _READERS.split():
        return False
    if any(option.startswith(_WRITING_OPTIONS.get(program, ())) for option in options):
        return False
    if program in _WRITES_WITH_O:
        return not any("o" in option for option in options)
    if program == "git":
        return bool(arguments) and arguments[0] in _READING_GIT.split()
    if program == "sed":
        return _prints_lines(arguments, options)
    return True


def _prints_lines(arguments: list[str], options: list[str]) -> bool:
    """Take only `sed -n 10,20p FILE`, since a script of sed's can write files."""
    if options != ["-n"] or arguments[:1] != ["-n"] or len(arguments) < 2:
        return False
    return arguments[1].strip("'\"").lstrip("0123456789,") == "p"


def possible_paths(command: str) -> list[str]:
    """List the words that may lead out of the working folder, and each quoted text as a whole."""
    for spelling in _HOME_SPELLINGS:
        command = command.replace(spelling, "~")
    words = command.replace("\\ ", "\0").translate(_BREAKS).split()
    words = [word.replace("\0", " ") for word in words]
    words += command.split('"')[1::2] + command.split("'")[1::2]
    # Without its quotes, `"$HOME"/app` is one path again.
    words += command.replace('"', "").translate(_BREAKS).split()
    paths = [word for word in dict.fromkeys(words) if _may_be_path(word)]
    return paths[:_MOST_PATHS]


def _may_be_path(word: str) -> bool:
    return bool(word) and not word.startswith("-") and len(word) < 1024 and "\n" not in word
