"""Read which images a command of Docker Compose would build."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import names, split
from friendpack.routes.manifests import Table, raw_lines
from friendpack.routes.transfer import Package, Transfer
from friendpack.settings.read import Audience, Route

_VALUED = names("""
    -e -f -p -t -u -v -w --build-arg --env-file --file --profile --progress --project-directory
    --project-name --pull --scale --timeout
""")
_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def read(program: str, words: Sequence[str], folder: Path) -> Transfer | None:
    if program in ("docker", "podman") and words[:1] == ["compose"]:
        words = words[1:]
    elif program not in ("docker-compose", "podman-compose"):
        return None
    arguments = split(words, _VALUED)
    verb, *wanted = arguments.operands or [""]
    is_sure = verb == "build" or arguments.has("--build")
    if verb not in ("build", "up", "run", "create") or arguments.has("--no-build"):
        return None
    files = [folder / name for name in arguments.values("-f", "--file")] or _usual_files(folder)
    if not files:
        return None
    base = arguments.last("--project-directory")
    services = _services(files)
    chosen = _with_dependencies(services, wanted[:1] if verb == "run" else wanted)
    root = folder / base if base else files[0].parent
    packages = [package for name in chosen for package in _built(services[name], root)]
    if not packages:
        return None
    return Transfer(
        f"compose {verb}",
        Audience.PUBLISH,
        packages=list(dict.fromkeys(packages)),
        passage=Passage.COPY if arguments.has("--push") else Passage.BUILD,
        builds_image=True,
        # Without --build, Compose builds only an image that it does not have.
        is_rough=not is_sure,
    )


def _usual_files(folder: Path) -> list[Path]:
    for place in (folder, *folder.parents):
        for file in (place / name for name in _FILES):
            if file.is_file():
                return list(filter(Path.is_file, [file, file.with_stem(f"{file.stem}.override")]))
    return []


def _services(files: Sequence[Path]) -> dict[str, Table]:
    import yaml

    services: dict[str, Table] = {}
    for file in files:
        try:
            # Compose has tags of its own, such as !reset, which this loader takes as plain values.
            document = yaml.load("\n".join(raw_lines(file)), yaml.BaseLoader)
        except yaml.YAMLError:
            continue  # Compose itself stops at such a file.
        listed = document.get("services") if isinstance(document, dict) else None
        for name, service in listed.items() if isinstance(listed, dict) else ():
            if isinstance(service, dict):
                services[name] = services.get(name, {}) | _merged(service)
    return services


def _merged(service: Table) -> Table:
    """Apply YAML's merge key."""
    bases = service.get("<<", [])
    merged: Table = {}
    for base in reversed(bases if isinstance(bases, list) else [bases]):
        merged |= base if isinstance(base, dict) else {}
    return merged | service


def _with_dependencies(services: dict[str, Table], wanted: Sequence[str]) -> list[str]:
    chosen = [name for name in wanted or services if name in services]
    for name in chosen:
        needed = services[name].get("depends_on") or ()
        chosen += [other for other in services if other in needed and other not in chosen]
    return chosen


def _built(service: Table, root: Path) -> Iterator[Package]:
    build = service.get("build")
    if not build:
        return
    settings = build if isinstance(build, dict) else {"context": build}
    context = Path(os.path.normpath(root / str(settings.get("context", "."))))
    dockerfile = context / str(settings.get("dockerfile", "Dockerfile"))
    yield Package(context, Route.DOCKER, "docker", dockerfile)
