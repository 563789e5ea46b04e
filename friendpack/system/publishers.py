"""The programs that may publish. An agent's hook reads this list, so it imports nothing."""

_NPM = "pu pub publ publi publis publish"

PUBLISHING = {
    program: frozenset(verbs.split())
    for programs, verbs in {
        "npm": _NPM,
        "pnpm yarn bun deno lerna cargo uv poetry pdm hatch flit maturin": "publish",
        "docker podman buildah": "build push buildx bud --push",
        "git gem": "push",
        "twine": "upload",
        "gh": "gist release repo",
        "netlify netlify-cli ntl": "deploy",
        "rclone": "copy copyto move moveto sync bisync rcat",
        "scp rsync vercel vc": "",
    }.items()
    for program in programs.split()
}
"""The verbs by which a command line may publish. With none, the program may do so by itself."""
