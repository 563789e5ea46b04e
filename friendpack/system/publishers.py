"""The programs that may publish. An agent's hook reads this list, so it imports nothing."""

_NPM = "pu pub publ publi publis publish"


def _by_program(rows: dict[str, str]) -> dict[str, frozenset[str]]:
    return {
        program: frozenset(verbs.split())
        for programs, verbs in rows.items()
        for program in programs.split()
    }


PUBLISHING = _by_program(
    {
        "npm": _NPM,
        "pnpm yarn bun deno lerna cargo uv poetry pdm hatch flit maturin": "publish",
        "docker podman buildah": "build push buildx bud --push",
        "git gem": "push",
        "twine": "upload",
        "gh": "gist release repo",
        "netlify netlify-cli ntl": "deploy",
        "rclone": "copy copyto move moveto sync bisync rcat",
        "scp rsync vercel vc": "",
    }
)
"""The verbs by which a command line may publish. With none, the program may do so by itself."""

SENDERS = PUBLISHING | _by_program(
    {
        "gh": "gist release repo pr issue api",
        "docker podman": "build push buildx --push compose",
        "docker-compose podman-compose": "build push up run create",
        "aws": "cp mv sync put-object update-function-code create-function",
        "gcloud gsutil azcopy": "cp mv rsync scp copy sync deploy submit",
        "az": "upload upload-batch sync copy deploy",
        "wrangler firebase fly flyctl": "deploy publish put launch hosting:channel:deploy",
        "hf huggingface-cli": "upload upload-large-folder",
        "wget": "--body-file --post-file",
        "kubectl": "cp",
        "curl gh-pages ssh nc mail mailx mutt sendmail": "",
    }
)
"""Those, and the others that the agents' gate reads."""
