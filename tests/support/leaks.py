"""What the tests of the gates plant, and the repositories and programs that they plant it for."""

import io
import os
import random
import string
import subprocess
import tarfile
from pathlib import Path

from tests.support.programs import need, run
from tests.support.trees import write_tree

PUBLIC = {"friendpack.toml": 'level = "public"\n'}


def token(seed=0):
    letters = random.Random(seed).choices(string.ascii_letters + string.digits, k=36)
    return "gh" + "p_" + "".join(letters)


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return packed.getvalue()


def user_settings(content):
    write_tree(Path.home(), {".friend/friendpack.toml": content})


def git(*arguments, **options):
    """A git command that may fail."""
    command = [need("git"), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120, **options
    )


def commit(files, message="Work"):
    """Commit files in the current folder, past any hook."""
    write_tree(".", files)
    run("git", "add", "-f", "--", *files)
    run("git", "commit", "-q", "--no-verify", "-m", message)


def repository(folder):
    """Enter a new repository with one clean commit, and return its empty bare `origin`."""
    remote = folder.with_name(folder.name + ".git")
    run("git", "init", "-q", "--bare", remote)
    run("git", "init", "-q", folder)
    os.chdir(folder)
    run("git", "remote", "add", "origin", remote)
    commit({"README.md": "# App\n"})
    return remote


def refs_in(remote):
    return run("git", "-C", remote, "for-each-ref", "--format=%(refname)").decode().split()
