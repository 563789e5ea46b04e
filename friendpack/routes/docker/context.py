"""Predict what `docker build` sends as its context, and which of that reaches the image."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from friendpack.entry import Skip, Source, Why, ancestors
from friendpack.reason import Reason
from friendpack.routes.drafts import Drafts, globs
from friendpack.routes.manifests import raw_lines
from friendpack.routes.route import THEM, CannotCheckError, Carried, Shipment, context_among
from friendpack.settings.read import Route
from friendpack.sources.combined import Chain
from friendpack.sources.git.objects import EveryObject

BUILDKIT, CLASSIC = "buildkit", "classic builder"
CONTEXT_ONLY = "the build context, not the image"

_OBJECTS = ".git/objects"
_EXACT_WAY = "For the image's exact contents, audit the archive that `docker save` writes."
_TOKEN = re.compile(r"\*\*/?|\[\^?(?:\\.|[^\]\\])+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**": ".*", "**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


class DockerIgnore:
    """The lines of a .dockerignore, which look like git's and mean something else."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        self._exceptions: list[str] = []
        self._folders: dict[str, list[bool]] = {}
        for line in (one.removeprefix("\ufeff") for one in lines):
            if line.startswith("#") or not (line := line.strip()):
                continue
            pattern = _clean(line.removeprefix("!").strip())
            self._rules.insert(0, (_compile(pattern), not line.startswith("!")))
            if line.startswith("!"):
                self._exceptions.append(re.split(r"[*?\[\\]", pattern)[0])

    def ignores(self, path: str) -> bool:
        paths = [path, *ancestors(path)]
        last = next((drops for one, drops in self._rules if any(map(one.fullmatch, paths))), False)
        return last and (not self._exceptions or self._while_walking(path)[0])

    def _while_walking(self, path: str) -> tuple[bool, list[bool]]:
        """As a builder decides on its way down. Gives also which lines matched, for what lies
        below.

        It does not try a line that would change nothing for a folder, so that line does not count
        for the files in it either.
        """
        folder = path.rpartition("/")[0]
        if folder and folder not in self._folders:
            self._folders[folder] = self._while_walking(folder)[1]
        is_dropped, matched = False, []
        for number, (pattern, drops) in enumerate(reversed(self._rules)):
            matches = bool(folder and self._folders[folder][number]) or (
                drops != is_dropped and bool(pattern.fullmatch(path))
            )
            matched.append(matches)
            is_dropped = drops if matches else is_dropped
        return is_dropped, matched

    def prunes(self, folder: str) -> bool:
        """Whether nothing below a folder can be sent. An exception can bring files back."""
        below = folder + "/"
        reachable = any(below.startswith(one) or one.startswith(below) for one in self._exceptions)
        return not reachable and self.ignores(folder)


def dockerfiles(root: Path) -> list[Path]:
    """Those at the root, the default one first."""
    names = ("Dockerfile", "dockerfile", "Containerfile", "Dockerfile.*", "*.[Dd]ockerfile")
    found = (path for name in names for path in sorted(root.glob(name)))
    return [path for path in found if path.is_file() and path.suffix != ".dockerignore"]


def ignore_files(root: Path, dockerfile: Path | None, tool: str | None = None) -> list[Path]:
    """Those that the builder may obey, or would if they were there.

    The classic builder knows no file of the Dockerfile's own, so unless `tool` tells which builder
    it is, both count.
    """
    podman = tool == "podman" if tool else bool(dockerfile and dockerfile.name == "Containerfile")
    names = [".containerignore", ".dockerignore"] if podman else [".dockerignore"]
    usual = next((root / name for name in names if (root / name).is_file()), root / names[-1])
    own = [path for name in names if dockerfile and (path := Path(f"{dockerfile}{name}")).is_file()]
    if not own or tool == CLASSIC:
        return [usual]
    return own[:1] if tool == BUILDKIT else [own[0], usual]


def is_context(root: Path) -> bool:
    return bool(dockerfiles(root)) or (root / ".dockerignore").is_file()


def carried(
    root: Path, tool: str | None, dockerfile: Path | None = None, ignore_file: Path | None = None
) -> Carried:
    dockerfile = dockerfile or next(iter(dockerfiles(root)), None)
    obeyed = [ignore_file] if ignore_file else ignore_files(root, dockerfile, tool)
    readings = [DockerIgnore(raw_lines(file)) for file in obeyed]
    shipment = Shipment(root)

    def prunes(folder: str) -> bool:
        return folder == _OBJECTS or all(rules.prunes(folder) for rules in readings)

    def ignores(path: str) -> bool:
        return all(rules.ignores(path) for rules in readings)

    shipment.files = {path: path for path in shipment.walk(prune=prunes) if not ignores(path)}
    in_context = set(shipment.files)
    # The builder gets these two wherever they lie, and whatever the ignore file says.
    for file in filter(None, [dockerfile, *filter(Path.is_file, obeyed)]):
        name = os.path.relpath(file.parent.resolve() / file.name, root)
        shipment.add_listed([name.replace(os.sep, "/")])
    copies = _copies(dockerfile)

    def in_image(path: str) -> bool:
        return any(copy.fullmatch(one) for copy in copies for one in (path, *ancestors(path)))

    copied = set(filter(in_image, in_context))
    shipment.places = {path: CONTEXT_ONLY for path in shipment.files if path not in copied}
    source: Source = shipment
    if (root / _OBJECTS).is_dir() and not all(
        ignores(f"{_OBJECTS}/{name}") for name in ("pack/pack-0.pack", "00/0")
    ):
        if in_image(_OBJECTS):
            source = Chain([shipment, EveryObject(root / ".git")])
        else:
            shipment.skips.append(Skip(_OBJECTS, Why.EXCLUDED, Reason.GIT_OBJECTS))
    why = _why(obeyed[-1], [path in copied for path in context_among(shipment.files)])
    paths = tuple(shipment.files)
    return Carried(Route.DOCKER, source, False, why, paths, exact_way=_EXACT_WAY)


def _why(obeyed: Path, copied: list[bool]) -> str:
    if not copied:
        return ""
    cause = (
        f"{obeyed.name} does not name {THEM}" if obeyed.is_file() else "there is no .dockerignore"
    )
    if not any(copied):
        return f"{cause}; the builder gets {THEM}, though the image does not"
    return f"{cause}; COPY or ADD takes {THEM if all(copied) else sum(copied)} into the image"


def _copies(dockerfile: Path | None) -> list[re.Pattern[str]]:
    """What COPY and ADD take from the context, in any stage. What is unknown takes it all."""
    if dockerfile is None or not dockerfile.is_file():
        return [_compile("**")]
    sources = []
    for instruction in _instructions(dockerfile):
        found = re.fullmatch(r"(?:COPY|ADD)\s+((?:--\S+\s+)*)(.*)", instruction, re.IGNORECASE)
        if not found or "--from=" in found[1]:
            continue
        words = found[2].split()
        with suppress(ValueError, TypeError, RecursionError):
            words = list(map(str, json.loads(found[2])))
        sources += [_clean(word) for word in words[:-1] if not word.startswith("<<")]
    return [_compile("**" if one == "." or re.search("[$\"']", one) else one) for one in sources]


def _instructions(dockerfile: Path) -> list[str]:
    lines = [line.strip("\ufeff \t") for line in raw_lines(dockerfile)]
    backtick = any(re.fullmatch(r"#\s*escape\s*=\s*`", line, re.IGNORECASE) for line in lines[:3])
    kept = "\n".join(line for line in lines if line and not line.startswith("#"))
    return kept.replace("`\n" if backtick else "\\\n", " ").split("\n")


def _clean(pattern: str) -> str:
    return posixpath.normpath(pattern.replace(os.sep, "/")).lstrip("/") or "."


def _compile(pattern: str) -> re.Pattern[str]:
    tokens = _TOKEN.findall(pattern)
    pieces = []
    for number, token in enumerate(tokens, 1):
        if token == "**" and number < len(tokens) and (number > 1 or "*" in pattern[2:]):
            token = "**/"
        is_class = token.startswith("[")
        pieces.append(_WILDCARDS.get(token) or (token if is_class else re.escape(token[-1])))
    with suppress(re.error):
        if "[" not in tokens and "\\" not in tokens:
            return re.compile("".join(pieces), re.DOTALL)
    raise CannotCheckError(f"Docker would refuse the pattern `{pattern}`")


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    obeyed = {path for dockerfile in dockerfiles(root) for path in ignore_files(root, dockerfile)}
    lines = [re.sub(r"^([#!])", r"/\1", line) for line in globs(holders)]
    for path in sorted(obeyed or {root / ".dockerignore"}):
        # A line for a folder does not undo a `!` line for something in it.
        reopens = any(line.lstrip("\ufeff \t").startswith("!") for line in raw_lines(path))
        drafts.add_lines(path, lines + [f"{line}/**" for line in lines if reopens])
