"""Read the command line of docker or podman."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.causes import Unknown
from friendpack.routes.docker.context import BUILDKIT, CLASSIC, ignore_files
from friendpack.routes.manifests import ask
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import Package, Sent, Transfer, matching, widened
from friendpack.settings.read import Audience, Route
from friendpack.system.disks import WINDOWS

_DOCKER = names("-c -H -l --config --context --host --log-level --tlscacert --tlscert --tlskey")
_BUILD = names("""
    -c -f -m -o -t --add-host --allow --annotation --attest --build-arg --build-context --builder
    --cache-from --cache-to --call --cgroup-parent --file --ignorefile --iidfile --label --memory
    --metadata-file --network --no-cache-filter --output --platform --progress --secret --shm-size
    --ssh --tag --target --ulimit
""")
_BUILD_SWITCHES = names("""
    --check --compress --debug --force-rm --load --no-cache --provenance --pull --push --quiet --rm
    -D -q --layers --sbom --squash
""")
_BUILD_VERBS = (
    ["build"],
    ["buildx", "build"],
    ["buildx", "b"],
    ["image", "build"],
    ["builder", "build"],
)


def read(tool: str, words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(split(words, _DOCKER, stop=True).operands, _BUILD, _BUILD_SWITCHES)
    verb = next((verb for verb in _BUILD_VERBS if arguments.operands[: len(verb)] == verb), None)
    if verb is None:
        return None
    named = arguments.last("-f", "--file")
    if tool == "podman" and arguments.operands == verb:
        arguments.operands.append(os.path.dirname(named or "") or ".")
    context = arguments.exactly(len(verb) + 1, f"{tool} build")[-1]
    dockerfile = folder / named if named and named != "-" else None
    unknown = Unknown.PIPED_DOCKERFILE if named == "-" else None
    files, packages = [], _extra_contexts(tool, arguments, folder)
    if context == "-":
        unknown = Unknown.PIPED_CONTEXT
    elif os.path.exists(folder / context) or not remote_name(context):
        root = matching(context, folder)[0]
        if root.is_file():
            files.append(Sent(root))
        else:
            builder = _builder(tool, verb, root, dockerfile)
            ignore_name = arguments.last("--ignorefile")
            ignore_file = folder / ignore_name if ignore_name else None
            main = Package(root, Route.DOCKER, builder, dockerfile, ignore_file=ignore_file)
            packages.insert(0, main)
    elif dockerfile and dockerfile.is_file():
        files.append(Sent(dockerfile))
    passage = Passage.COPY if _pushes(arguments) else Passage.BUILD
    transfer = Transfer(
        f"{tool} build",
        Audience.PUBLISH,
        files,
        packages,
        unknown=unknown,
        passage=passage,
        builds_image=True,
    )
    doubt = arguments.unknown_option(_BUILD, _BUILD_SWITCHES)
    return widened(transfer, doubt, *(package.folder for package in packages))


def _extra_contexts(tool: str, arguments: Arguments, folder: Path) -> list[Package]:
    """List the folders that `--build-context NAME=FOLDER` adds."""
    places = [folder / value.partition("=")[2] for value in arguments.values("--build-context")]
    return [Package(place, Route.DOCKER, tool) for place in places if os.path.isdir(place)]


def _pushes(arguments: Arguments) -> bool:
    outputs = ",".join(arguments.values("-o", "--output"))
    return arguments.has("--push") or "type=registry" in outputs or "push=true" in outputs


def _builder(tool: str, verb: list[str], root: Path, dockerfile: Path | None) -> str:
    """Tell which builder runs, or return `tool` if that is not known.

    Docker is asked only if the answer matters. Without buildx it uses the classic builder.
    """
    if tool != "docker" or len(ignore_files(root, dockerfile or root / "Dockerfile", tool)) == 1:
        return tool
    if verb[0] == "buildx" or os.getenv("DOCKER_BUILDKIT", "").lower() in ("1", "t", "true"):
        return BUILDKIT
    if os.getenv("DOCKER_BUILDKIT"):
        return CLASSIC
    with suppress(CannotCheckError):
        if not WINDOWS and "/buildx " in ask("docker", ["buildx", "version"], root, {}):
            return BUILDKIT
    return tool
