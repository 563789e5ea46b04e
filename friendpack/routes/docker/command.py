"""Read the command line of docker or podman."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import names, split
from friendpack.routes.transfer import Package, Sent, Transfer, Unknown, matching
from friendpack.settings.read import Audience, Route

_DOCKER = names("-c -H -l --config --context --host --log-level --tlscacert --tlscert --tlskey")


_BUILD = names("""
    -c -f -m -o -t --add-host --allow --annotation --attest --build-arg --build-context --builder
    --cache-from --cache-to --call --cgroup-parent --file --iidfile --label --memory --metadata-file
    --network --no-cache-filter --output --platform --progress --secret --shm-size --ssh --tag
    --target --ulimit
""")


_BUILD_SWITCHES = names("""
    --check --compress --debug --force-rm --load --no-cache --provenance --pull --push --quiet --rm
    --sbom --squash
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
    if tool == "podman" and given.operands == verb:
        given.operands.append(".")
    context = given.exactly(len(verb) + 1, f"{tool} build")[-1]
    named = given.last("-f", "--file")
    others = [one.partition("=")[2] for one in given.values("--build-context")]
    packages = [
        Package(folder / one, Route.DOCKER, tool) for one in others if os.path.isdir(folder / one)
    ]
    dockerfile = folder / named if named and named != "-" else None
    files, unknown = [], _PIPED_DOCKERFILE if named == "-" else None
    if context == "-":
        unknown = Unknown("the context comes from standard input", "Give a folder as the context.")
    elif os.path.exists(folder / context) or not remote_name(context):
        packages.insert(0, Package(matching(context, folder)[0], Route.DOCKER, tool, dockerfile))
    elif dockerfile and dockerfile.is_file():
        files.append(Sent(dockerfile))
    outputs = ",".join(given.values("-o", "--output"))
    pushed = given.has("--push") or re.search(r"type=registry|push=true", outputs)
    passage = Passage.COPY if pushed else Passage.BUILD
    return Transfer(
        f"{tool} build", Audience.PUBLISH, files, packages, unknown=unknown, passage=passage
    )
