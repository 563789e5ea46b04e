"""Predict what `docker build` sends as its context, and which of that reaches the image."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from friendpack.entry import Skip, Source, Why, ancestors
from friendpack.language import N_
from friendpack.reason import Reason
from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.docker.ignore import DockerIgnore, cleaned, compiled
from friendpack.routes.drafts import Drafts, globs
from friendpack.routes.manifests import raw_lines
from friendpack.routes.route import Carried, Shipment, context_among
from friendpack.settings.read import Route
from friendpack.sources.combined import Chain
from friendpack.sources.git.objects import EveryObject

BUILDKIT, CLASSIC = "buildkit", "classic"
CONTEXT_ONLY = N_("the build context, not the image")
"""The place of a file that the builder gets and no instruction copies."""

_OBJECTS = ".git/objects"


def dockerfiles(root: Path) -> list[Path]:
    """List the Dockerfiles at the root, the default one first."""
    names = ("Dockerfile", "dockerfile", "Containerfile", "Dockerfile.*", "*.[Dd]ockerfile")
    matches = (path for name in names for path in sorted(root.glob(name)))
    return [path for path in matches if path.is_file() and path.suffix != ".dockerignore"]


def ignore_files(root: Path, dockerfile: Path | None, tool: str | None = None) -> list[Path]:
    """List the ignore files that the builder may obey, or would if they were there.

    The classic builder knows no file of the Dockerfile's own, so unless `tool` tells which builder
    it is, both count.
    """
    if not tool and dockerfile and dockerfile.name == "Containerfile":
        tool = "podman"
    names = [".containerignore", ".dockerignore"] if tool == "podman" else [".dockerignore"]
    usual = _first_file(root / name for name in names) or root / ".dockerignore"
    own = _first_file(Path(f"{dockerfile}{name}") for name in names) if dockerfile else None
    if own is None or tool == CLASSIC:
        return [usual]
    return [own] if tool == BUILDKIT else [own, usual]


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next(filter(Path.is_file, paths), None)


def is_context(root: Path) -> bool:
    return bool(dockerfiles(root)) or (root / ".dockerignore").is_file()


def carried(
    root: Path,
    tool: str | None,
    dockerfile: Path | None = None,
    ignore_file: Path | None = None,
    only_copied: bool = False,
) -> Carried:
    """With `only_copied`, leave out the files that the builder gets and the image does not."""
    dockerfile = dockerfile or next(iter(dockerfiles(root)), None)
    obeyed = [ignore_file] if ignore_file else ignore_files(root, dockerfile, tool)
    readings = [DockerIgnore(raw_lines(file)) for file in obeyed]
    shipment = Shipment(root)
    sources = _copied_sources(dockerfile)
    copies = [compiled(source) for source in sources]

    def prunes(folder: str) -> bool:
        if only_copied and not _may_copy_from(folder, sources):
            return True
        return folder == _OBJECTS or all(rules.prunes(folder) for rules in readings)

    def ignores(path: str) -> bool:
        return all(rules.ignores(path) for rules in readings)

    shipment.files = {path: path for path in shipment.walk(prune=prunes) if not ignores(path)}
    in_context = set(shipment.files)
    # The builder gets these two wherever they lie, and whatever the ignore file says.
    for file in filter(None, [dockerfile, *filter(Path.is_file, obeyed)]):
        name = os.path.relpath(file.parent.resolve() / file.name, root)
        shipment.add_listed([name.replace(os.sep, "/")])
    is_copied = cache(lambda path: _is_copied(path, copies))
    copied = {path for path in in_context if is_copied(path.rpartition("/")[0]) or is_copied(path)}
    if only_copied:
        own = os.path.realpath(dockerfile) if dockerfile else None
        shipment.files = {
            path: disk for path, disk in shipment.files.items() if path in copied or disk == own
        }
    shipment.places = {path: CONTEXT_ONLY for path in shipment.files if path not in copied}
    source: Source = shipment
    sample_objects = (f"{_OBJECTS}/pack/pack-0.pack", f"{_OBJECTS}/00/0")
    if (root / _OBJECTS).is_dir() and not all(map(ignores, sample_objects)):
        if _is_copied(_OBJECTS, copies):
            source = Chain([shipment, EveryObject(root / ".git")])
        else:
            shipment.skips.append(Skip(_OBJECTS, Why.EXCLUDED, Reason.GIT_OBJECTS))
    why = _explanation(obeyed[-1], context_among(shipment.files), copied)
    return Carried(Route.DOCKER, source, exact=False, why=why, paths=tuple(shipment.files))


def _explanation(ignore_file: Path, context: list[str], copied: set[str]) -> Explanation | None:
    if not context:
        return None
    cause = Cause.NOT_IN_IGNORE_FILE if ignore_file.is_file() else Cause.NO_DOCKERIGNORE
    return Explanation(cause, ignore_file.name, in_image=len(copied.intersection(context)))


def _is_copied(path: str, copies: Sequence[re.Pattern[str]]) -> bool:
    places = filter(None, (path, *ancestors(path)))
    return any(copy.fullmatch(place) for place in places for copy in copies)


def _may_copy_from(folder: str, sources: Sequence[str]) -> bool:
    top = folder.partition("/")[0]
    firsts = [source.partition("/")[0] for source in sources]
    return any("**" in first or compiled(first).fullmatch(top) for first in firsts)


def _copied_sources(dockerfile: Path | None) -> list[str]:
    """List what COPY and ADD take from the context, in any stage. What is unknown takes it all."""
    if dockerfile is None or not dockerfile.is_file():
        return ["**"]
    sources = [source for line in _instructions(dockerfile) for source in _sources_of(line)]
    return ["**" if source == "." or re.search("[$\"']", source) else source for source in sources]


def _sources_of(instruction: str) -> list[str]:
    copy = re.fullmatch(r"(?:COPY|ADD)\s+((?:--\S+\s+)*)(.*)", instruction, re.IGNORECASE)
    if not copy:
        return []
    options, operands = copy.groups()
    if "--from=" in options:
        return []
    words = operands.split()
    with suppress(ValueError, TypeError, RecursionError):
        words = list(map(str, json.loads(operands)))
    return [cleaned(word) for word in words[:-1] if not word.startswith("<<")]


def _instructions(dockerfile: Path) -> list[str]:
    lines = [line.strip("\ufeff \t") for line in raw_lines(dockerfile)]
    backtick = any(re.fullmatch(r"#\s*escape\s*=\s*`", line, re.IGNORECASE) for line in lines[:3])
    kept = "\n".join(line for line in lines if line and not line.startswith("#"))
    return kept.replace("`\n" if backtick else "\\\n", " ").split("\n")


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    obeyed = {path for dockerfile in dockerfiles(root) for path in ignore_files(root, dockerfile)}
    lines = [re.sub(r"^([#!])", r"/\1", line) for line in globs(holders)]
    for path in sorted(obeyed or {root / ".dockerignore"}):
        # A line for a folder does not undo a `!` line for something in it.
        reopens = any(line.lstrip("\ufeff \t").startswith("!") for line in raw_lines(path))
        contents = [f"{line}/**" for line in lines] if reopens else []
        drafts.add_lines(path, lines + contents)
