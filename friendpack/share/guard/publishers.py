"""Read the command lines that publish a package or build an image."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Passage
from friendpack.routes.cargo import MANIFEST as CARGO_MANIFEST
from friendpack.routes.manifests import read_table, section, strings
from friendpack.routes.npm.package import MANIFEST as NPM_MANIFEST
from friendpack.settings.read import Audience, Route
from friendpack.share.guard.arguments import Arguments, names, split
from friendpack.share.guard.transfer import Package, Sent, Transfer, Unknown, matching

_NODE = names("""
    -C -F -w --access --auth-type --cache --cwd --dir --filter --globalconfig --loglevel --message
    --new-version --otp --prefix --provenance-file --publish-branch --registry --scope --tag
    --userconfig --workspace
""")
_NODE_SWITCHES = names("""
    --dry-run --force --foreground-scripts --ignore-scripts --json --no-git-checks --non-interactive
    --provenance --quiet --recursive --silent --verbose --workspaces
""")
_TWINE = names("""
    -c -i -p -r -u --cert --client-cert --comment --config-file --identity --password --repository
    --repository-url --sign-with --username
""")
_UV = names("""
    -p -t -u --allow-insecure-host --cache-dir --check-url --color --config-file --directory --index
    --keyring-provider --password --project --publish-url --token --trusted-publishing --username
""")
_CARGO = names("""
    -C -F -j -p -Z --color --config --exclude --features --index --jobs --manifest-path --package
    --registry --target --target-dir --token
""")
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
_WHICH_PACKAGES = Unknown(
    "the packages that it would publish are not known",
    "Guard the command in each package's own folder.",
)
_PIPED_DOCKERFILE = Unknown("the Dockerfile comes from standard input", "Give -f a file.")


def node(tool: str, words: Sequence[str]) -> Transfer | None:
    """npm, pnpm or yarn."""
    # pnpm's -w takes no value.
    given = split(words, _NODE - {"-w"} if tool == "pnpm" else _NODE, _NODE_SWITCHES)
    # npm takes any unambiguous start of a verb.
    at = next((at for at, word in enumerate(given.operands) if _is_publish(word, tool)), None)
    if at is None:
        return None
    before = [word for n, word in enumerate(given.operands[:at]) if n not in given.doubtful]
    chosen = given.values("-w", "--workspace", "-F", "--filter")
    if tool == "yarn" and before[:1] == ["workspace"]:
        chosen, before = before[1:2], before[2:]
    if before and (tool, before) != ("yarn", ["npm"]):
        return None
    command = f"{tool} publish"
    start = Path(given.last("-C", "--dir", "--cwd", "--prefix") or ".")
    targets = [
        path
        for n, word in enumerate(given.operands)
        if n > at and not _is_a_value(word, doubtful=n in given.doubtful)
        for path in matching(word.removeprefix("file:"), Path() if tool == "npm" else start)
    ]
    files = [Sent(path) for path in targets if not path.is_dir()]
    folders = [path for path in targets if path.is_dir()]
    if not targets:
        folders = [_nearest(start, NPM_MANIFEST)]
        if chosen or given.has("--workspaces", "-r", "--recursive") or "-ws" in words:
            folders = _choose(_node_members(folders[0]), chosen)
    packages = [
        Package(folder, Route.NPM, tool, runs_scripts=_runs_scripts(folder, given))
        for folder in folders
    ]
    unknown = None if files or packages else _WHICH_PACKAGES
    return Transfer(command, Audience.PUBLISH, files, packages, unknown=unknown)


def twine(words: Sequence[str]) -> Transfer | None:
    verb, *patterns = split(words, _TWINE).operands or [""]
    return _upload("twine upload", patterns, Path()) if verb == "upload" and patterns else None


def uv(words: Sequence[str]) -> Transfer | None:
    given = split(words, _UV)
    verb, *patterns = given.operands or [""]
    folder = Path(given.last("--directory") or ".")
    return _upload("uv publish", patterns or ["dist/*"], folder) if verb == "publish" else None


def cargo(words: Sequence[str]) -> Transfer | None:
    given = split([word for word in words if not word.startswith("+")], _CARGO)
    if given.operands[:1] != ["publish"]:
        return None
    start = Path(given.last("-C") or ".")
    manifest = given.last("--manifest-path")
    folder = (start / manifest).parent if manifest else _nearest(start, CARGO_MANIFEST)
    folders, chosen = [folder], given.values("-p", "--package")
    if chosen or given.has("--workspace") or "package" not in read_table(folder / CARGO_MANIFEST):
        members = _cargo_members(folder)
        left_out = given.values("--exclude")
        folders = _choose(
            {name: at for name, at in members.items() if name not in left_out}, chosen
        )
    packages = [Package(one, Route.CARGO) for one in folders]
    unknown = None if packages else _WHICH_PACKAGES
    return Transfer("cargo publish", Audience.PUBLISH, packages=packages, unknown=unknown)


def docker(tool: str, words: Sequence[str]) -> Transfer | None:
    """docker or podman."""
    given = split(split(words, _DOCKER, stop=True).operands, _BUILD, _BUILD_SWITCHES)
    verb = next((one for one in _BUILD_VERBS if given.operands[: len(one)] == one), None)
    if verb is None:
        return None
    if tool == "podman" and given.operands == verb:
        given.operands.append(".")
    context = given.exactly(len(verb) + 1, f"{tool} build")[-1]
    named = given.last("-f", "--file")
    others = [one.partition("=")[2] for one in given.values("--build-context")]
    packages = [Package(Path(one), Route.DOCKER, tool) for one in others if os.path.isdir(one)]
    dockerfile = Path(named).absolute() if named and named != "-" else None
    files, unknown = [], _PIPED_DOCKERFILE if named == "-" else None
    if context == "-":
        unknown = Unknown("the context comes from standard input", "Give a folder as the context.")
    elif os.path.exists(context) or not remote_name(context):
        packages.insert(0, Package(matching(context)[0], Route.DOCKER, tool, dockerfile))
    elif dockerfile and dockerfile.is_file():
        files.append(Sent(dockerfile))
    outputs = ",".join(given.values("-o", "--output"))
    pushed = given.has("--push") or re.search(r"type=registry|push=true", outputs)
    passage = Passage.COPY if pushed else Passage.BUILD
    return Transfer(
        f"{tool} build", Audience.PUBLISH, files, packages, unknown=unknown, passage=passage
    )


def _upload(command: str, patterns: Sequence[str], folder: Path) -> Transfer:
    paths = [path for pattern in patterns for path in matching(pattern, folder)]
    return Transfer(command, Audience.PUBLISH, [Sent(path) for path in dict.fromkeys(paths)])


def _is_a_value(word: str, *, doubtful: bool) -> bool:
    """Even a switch may be followed by `true` or `false`."""
    return (doubtful or word in ("true", "false")) and not os.path.lexists(word)


def _is_publish(word: str, tool: str) -> bool:
    return word == "publish" or (tool == "npm" and len(word) > 1 and "publish".startswith(word))


def _runs_scripts(folder: Path, given: Arguments) -> bool:
    ignored = given.has("--ignore-scripts") and "false" not in given.operands
    # npm 10 runs `prepare` in spite of --ignore-scripts.
    return not ignored or "prepare" in section(read_table(folder / NPM_MANIFEST), "scripts")


def _nearest(start: Path, name: str) -> Path:
    start = start.resolve(strict=True)
    found = next((up for up in (start, *start.parents) if (up / name).is_file()), None)
    if found is None:
        raise FriendpackError(f"there is no {name} in or above {start}", "Run it in the package.")
    return found


def _choose(members: dict[str, Path], chosen: Sequence[str]) -> list[Path]:
    """Those named, by name or by folder, or all. None at all if one of them is not found."""
    known = {**{str(path.resolve()): path for path in members.values()}, **members}
    found = [known.get(one) or known.get(os.path.realpath(one)) for one in chosen or members]
    return [path for path in found if path] if all(found) else []


def _node_members(folder: Path) -> dict[str, Path]:
    package = read_table(folder / NPM_MANIFEST)
    if isinstance(package.get("workspaces"), dict):
        patterns = strings(package["workspaces"], "packages")
    else:
        patterns = strings(package, "workspaces")
    folders = _members(folder, patterns, NPM_MANIFEST)
    return {read_table(one / NPM_MANIFEST).get("name", str(one)): one for one in folders}


def _cargo_members(folder: Path) -> dict[str, Path]:
    patterns = strings(section(read_table(folder / CARGO_MANIFEST), "workspace"), "members")
    packages = {
        one: section(read_table(one / CARGO_MANIFEST), "package")
        for one in [folder, *_members(folder, patterns, CARGO_MANIFEST)]
    }
    return {package.get("name", str(one)): one for one, package in packages.items() if package}


def _members(folder: Path, patterns: Sequence[str], name: str) -> list[Path]:
    found = (path for pattern in patterns for path in folder.glob(f"{pattern}/{name}"))
    return sorted(
        {path.parent for path in found if "node_modules" not in path.relative_to(folder).parts}
    )
