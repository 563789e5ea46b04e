"""The reader of each publishing program's command line."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from friendpack.routes import cargo, uploads
from friendpack.routes.docker import command as docker
from friendpack.routes.npm import command as npm
from friendpack.routes.python import command as python
from friendpack.routes.transfer import Transfer

Reader = Callable[[Sequence[str], Path], Transfer | None]
"""Given a program's arguments and the folder it runs in: what it would send, if anything."""

READERS: dict[str, Reader] = {
    **{tool: partial(npm.read, tool) for tool in ("npm", "pnpm", "yarn", "bun")},
    **{tool: partial(docker.read, tool) for tool in ("docker", "podman")},
    "cargo": cargo.read_command,
    "twine": python.twine,
    "uv": python.uv,
    "poetry": python.poetry,
    "gh": uploads.gh,
    "curl": uploads.curl,
    **dict.fromkeys(("vercel", "vc"), uploads.vercel),
    **dict.fromkeys(("netlify", "netlify-cli", "ntl"), uploads.netlify),
}
