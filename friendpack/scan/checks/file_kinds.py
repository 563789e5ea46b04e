"""Tell from a file's path how it writes values, and whether it holds samples."""

import re
from enum import Enum, auto

from friendpack import lazy

_LOCK_FILE = lazy.pattern(
    r"(?i)[.-]lock(?:file|\.json|\.ya?ml|\.hcl)?$|(?:^|/)go(?:\.work)?\.sum$|\.resolved$"
)
_PROGRAM = lazy.pattern(
    rb"\x7fELF|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe|MZ\x90\0|\0asm|.[\x0c-\x0f]\r\n.\0\0\0", re.DOTALL
)


def is_program(head: bytes) -> bool:
    return bool(_PROGRAM.match(head))


def is_lock_file(path: str) -> bool:
    """Whether it pairs the names of packages, which may hold any word, with checksums."""
    return bool(_LOCK_FILE.search(path))


class FileKind(Enum):
    CREDENTIALS = auto()
    """A file whose job is to hold them: any value counts, however weak."""
    SETTINGS = auto()
    NOTES = auto()
    """Context, and text of no known kind."""
    CODE = auto()
    """Where a bare word is a variable."""
    PROGRAM = auto()
    """Compiled. Its messages lie end to end, and read as sentences that nobody wrote."""


_CODE = frozenset(
    b"""py pyi pyx pyc js mjs cjs jsx ts mts cts tsx map vue svelte rb php go rs java kt kts scala
    swift c h cc cpp hpp m mm cs fs vb dart lua pl pm r ex exs erl hs clj groovy zig css scss
    ino so dll dylib exe o a class wasm node po mo""".split()
)
_SETTINGS = frozenset(
    b"""env ini cfg conf config cnf properties toml yaml yml json xml plist tf tfvars hcl sh bash
    zsh fish ps1 bat cmd service""".split()
)
_SAMPLE_FOLDER = lazy.pattern(
    r"(?:^|/)t/|(?:^|[/_.-])(?:tests?|testing|testdata|specs?|fixtures?|mocks?|examples?"
    r"|samples?|demos?|docs?(?:[_-]src)?|documentation|tutorials?|bench(?:es|marks?)?|locales?|i18n"
    r"|dist-info|egg-info)_{0,2}/"
)
_SAMPLE_NAME = lazy.pattern(
    r"(?:^|[_.-])(?:example|sample|template|dist)(?:[_.-]|$)|\.d\.[mc]?ts$|\.rst$"
    r"|^(?:readme|changelog|changes|history|news|conftest|contributing|pkg-info|metadata)(?:\.|$)"
)
_PACKAGE = lazy.pattern(
    r"(?:(?<=/)|^)(?:com|org|net|io|jp|de|dev)/(?:co/)?examples?/(?:[^/]+/)*|(?<=main/)(?:java|kotlin|scala)/(?:[^/]+/)*"
)
_TEST_NAME = lazy.pattern(r"(?i)(?:^|[/_.-])(?:tests?|spec|mock)[_.-][^/]*$|(?-i:Tests?)\.\w+$")
_TEMPLATE = lazy.pattern(r"(?i)[._-](?:example|sample|template|tmpl|dist|defaults?)(?:\.\w+)?$")
_OPENS_DEFINITION = lazy.pattern(rb"(?:[)\]]|-> \S+|class \w+):\s+r?\Z")
_ONLY_COMMENTS = lazy.pattern(rb"(?:#[^\n]*\n|\s)*r?")
_LONGEST_DOCSTRING = 30_000


def outside_package(path: str) -> str:
    """Leave out the folders that only spell a package's name, as `com/example/` does."""
    return _PACKAGE.sub("", path)


def is_sample(path: str, kind: FileKind = FileKind.NOTES) -> bool:
    """Whether it is a test, an example or a manual."""
    if kind is FileKind.CODE and _TEST_NAME.search(path):
        return True
    path = outside_package(path).lower()
    return bool(_SAMPLE_NAME.search(path.rpartition("/")[2]) or _SAMPLE_FOLDER.search(path))


def is_template(path: str) -> bool:
    """Whether it is meant to be shared and copied, as `.env.example` is."""
    return bool(_TEMPLATE.search(path))


def in_documentation(data: bytes, position: int) -> bool:
    """Whether that point of a program is in a docstring or a block comment."""
    line = data[max(0, position - 200) : position].rpartition(b"\n")[2]
    if line.lstrip().startswith((b"* ", b">>> ", b"/// ", b"//! ", b"#   ", b"//\t")):
        return True
    quotes = data.rfind(b'"""', max(0, position - _LONGEST_DOCSTRING), position)
    if quotes < 0:
        return False
    before = data[max(0, quotes - 2000) : quotes]
    return bool(
        _OPENS_DEFINITION.search(before[-100:])
        or (quotes < 2000 and _ONLY_COMMENTS.fullmatch(before))
    )


def kind_of(path: str, *, credentials: bool, context: bool) -> FileKind:
    extension = path.rpartition(".")[2].lower().encode(errors="replace")
    if credentials and is_sample(path) and not context:
        return FileKind.CODE if extension in _CODE else FileKind.SETTINGS
    if credentials:
        return FileKind.CREDENTIALS
    if extension in _CODE:
        return FileKind.CODE
    return FileKind.SETTINGS if extension in _SETTINGS and not context else FileKind.NOTES
