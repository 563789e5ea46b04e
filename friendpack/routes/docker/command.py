"""Read the command line of docker or podman."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import names, split
from friendpack.routes.docker.context import BUILDKIT, CLASSIC, ignore_files
from friendpack.routes.manifests import ask
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import Package, Sent, Transfer, Unknown, matching, widened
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


_PIPED_DOCKERFILE = Unknown("the Dockerfile comes from standard input", "Give -f a file.")


def read(tool: str, words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(split(words, _DOCKER, stop=True).operands, _BUILD, _BUILD_SWITCHES)
    verb = next((one for one in _BUILD_VERBS if given.operands[: len(one)] == one), None)
    if verb is None:
        return None
    named = given.last("-f", "--file")
    if tool == "podman" and given.operands == verb:
        given.operands.append(os.path.dirname(named or "") or ".")
    context = given.exactly(len(verb) + 1, f"{tool} build")[-1]
    ignore_file = folder / chosen if (chosen := given.last("--ignorefile")) else None
    others = [one.partition("=")[2] for one in given.values("--build-context")]
    packages = [
        Package(folder / one, Route.DOCKER, tool) for one in others if os.path.isdir(folder / one)
    ]
    dockerfile = folder / named if named and named != "-" else None
    files, unknown = [], _PIPED_DOCKERFILE if named == "-" else None
    if context == "-":
        unknown = Unknown("the context comes from standard input", "Give a folder as the context.")
    elif os.path.exists(folder / context) or not remote_name(context):
        root = matching(context, folder)[0]
        builder = _builder(tool, verb, root, dockerfile)
        packages.insert(
            0, Package(root, Route.DOCKER, builder, dockerfile, ignore_file=ignore_file)
        )
        if root.is_file():
            files.append(Sent(packages.pop(0).folder))
    elif dockerfile and dockerfile.is_file():
        files.append(Sent(dockerfile))
    outputs = ",".join(given.values("-o", "--output"))
    pushed = given.has("--push") or re.search(r"type=registry|push=true", outputs)
    passage = Passage.COPY if pushed else Passage.BUILD
    transfer = Transfer(
        f"{tool} build", Audience.PUBLISH, files, packages, unknown=unknown, passage=passage
    )
    return widened(transfer, given.strange(_BUILD, _BUILD_SWITCHES), *(p.folder for p in packages))


def _builder(tool: str, verb: list[str], root: Path, dockerfile: Path | None) -> str:
    """Docker is asked only if the answer matters. Without buildx it uses the classic builder."""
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
