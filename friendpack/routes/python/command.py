"""Read the command lines that upload Python packages."""

import glob
from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.arguments import names, split
from friendpack.routes.manifests import nearest
from friendpack.routes.transfer import Package, Sent, Transfer, matching
from friendpack.settings.read import Audience, Route

_TWINE = names("""
    -c -i -p -r -u --cert --client-cert --comment --config-file --identity --password --repository
    --repository-url --sign-with --username
""")
_UV = names("""
    -p -t -u --allow-insecure-host --cache-dir --check-url --color --config-file --directory --index
    --keyring-provider --password --project --publish-url --token --trusted-publishing --username
""")
_POETRY = names("""
    -C -P -p -r -u --cert --client-cert --directory --dist-dir --password --project --repository
    --username
""")


def twine(words: Sequence[str], folder: Path) -> Transfer | None:
    verb, *patterns = split(words, _TWINE).operands or [""]
    return _upload("twine upload", patterns, folder) if verb == "upload" and patterns else None


def uv(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, _UV)
    verb, *patterns = arguments.operands or [""]
    folder /= arguments.last("--directory") or "."
    return _upload("uv publish", patterns or ["dist/*"], folder) if verb == "publish" else None


def poetry(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, _POETRY)
    if arguments.operands[:1] != ["publish"]:
        return None
    folder /= arguments.last("-C", "--directory") or "."
    folder /= arguments.last("-P", "--project") or "."
    root = nearest(folder, "pyproject.toml")
    pattern = f"{glob.escape(arguments.last('--dist-dir') or 'dist')}/*"
    if not arguments.has("--build"):
        return _upload("poetry publish", [pattern], root)
    built = [Sent(root / name) for name in glob.glob(pattern, root_dir=root)]
    return Transfer("poetry publish", Audience.PUBLISH, built, [Package(root, Route.PYTHON)])


def _upload(command: str, patterns: Sequence[str], folder: Path) -> Transfer:
    paths = [path for pattern in patterns for path in matching(pattern, folder)]
    return Transfer(command, Audience.PUBLISH, [Sent(path) for path in dict.fromkeys(paths)])
