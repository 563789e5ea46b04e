"""The programs that may publish. An agent's hook reads this list, so it imports nothing."""

PUBLISHING = {
    program: frozenset(verbs.split())
    for programs, verbs in {
        "npm pnpm yarn bun deno lerna cargo uv poetry pdm hatch flit maturin": "publish",
        "docker podman": "build push",
        "git gem": "push",
        "twine": "upload",
    }.items()
    for program in programs.split()
}
"""The verbs by which a command line plainly publishes, even if it cannot be read in full."""
