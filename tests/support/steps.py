"""Steps that many tests of snapshots take."""

import os
import random
from pathlib import Path

from friendpack import find_project
from tests.support.platforms import WINDOWS
from tests.support.programs import ok

FORMATS = ["tar.zst", "tar.gz", "tar", "zip"]
TOKEN = "gh" + "p_" + "".join(random.Random(5).choices("abcdefghJKLMNPQRS23456789", k=36))


def snapshot(*arguments):
    return Path(ok("snapshot", "--json", *arguments).json["archive"])


def listed(*arguments):
    return ok("list", "--json", *arguments).json["snapshots"]


def held(ref="latest"):
    return {
        one["path"] for one in ok("show", ref, "--json").json["entries"] if one["kind"] != "dir"
    }


def store():
    return find_project().store


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def set_mtime(path, ns):
    os.utime(path, ns=(ns, ns), follow_symlinks=os.utime not in os.supports_follow_symlinks)


def user_settings(home, content):
    (home / ".friend").mkdir(exist_ok=True)
    (home / ".friend/friendpack.toml").write_bytes(content.encode())


def shown(number):
    """A moment's number as this system prints it."""
    return str(number) if WINDOWS else f"@{number}"
