"""Tell the transfers that send nothing: a dry run, and one to this very machine."""

import ipaddress
import os
import re
from pathlib import Path

from friendpack.policy.destination import remote_name
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN, Transfer
from friendpack.routes.uploads import CURL_OPTIONS
from friendpack.share.guard.copiers.rsync import VALUED_OPTIONS
from friendpack.share.guard.shell import Command
from friendpack.system.synced_folders import synced_place

# Yarn 1 takes --dry-run and publishes all the same, and `gsutil cp -n` means "do not overwrite".
_DRY_RUNS = {
    **dict.fromkeys(names("git rsync rclone cargo"), ("-n", "--dry-run")),
    **dict.fromkeys(
        names("npm pnpm bun deno uv poetry gh gcloud azcopy wrangler firebase docker"),
        ("--dry-run",),
    ),
    **dict.fromkeys(("aws", "az"), ("--dryrun",)),
}
_VALUED = {"rsync": VALUED_OPTIONS, "git": names("-C -c -o"), "cargo": names("-F -j -p -Z")}
_SERVER_OPTIONS = names("--registry --endpoint-url --repository-url --publish-url")
_CURL_DETOURS = ("-K", "-x", "--config", "--connect-to", "--preproxy", "--proxy", "--resolve")
_ADDRESS = re.compile(r"\w+://|\[|localhost|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:[:/]|$)|\d+\.\d+\.\d+")
_HOST = re.compile(r"(?:\w+://)?(?:[^/?#]*@)?(\[[^\]]*\]|[^:/?#]*)")


def is_dry_run(command: Command) -> bool:
    if command.program == "gsutil":
        return "rsync" in command.words and "-n" in command.words
    arguments = split(command.words[1:], _VALUED.get(command.program, ()))
    is_undone = arguments.has("--no-dry-run") or "false" in arguments.operands
    return arguments.has(*_DRY_RUNS.get(command.program, ())) and not is_undone


def goes_to_loopback(command: Command) -> bool:
    """Tell by the addresses that the command line names, before any operand is looked at."""
    words = command.words[1:]
    if command.program in ("curl", "wget"):
        valued = CURL_OPTIONS | {"--url"} if command.program == "curl" else names("-O -o -T -t")
        addresses = _web_addresses(split(words, valued))
    elif command.program in ("docker", "podman") and words[:1] == ["push"]:
        addresses = [word for word in words[-1:] if "/" in word]
    else:
        addresses = split(words, _SERVER_OPTIONS).values(*_SERVER_OPTIONS)
    return bool(addresses) and all(map(is_loopback, addresses))


def _web_addresses(arguments: Arguments) -> list[str]:
    """An operand after an unlisted option may be that option's value, and counts by its form."""
    if arguments.has(*_CURL_DETOURS):
        return []
    operands = [
        word
        for at, word in enumerate(arguments.operands)
        if at not in arguments.doubtful or _ADDRESS.match(word) or word.startswith(UNSEEN)
    ]
    return operands + arguments.values("--url")


def is_loopback(address: str) -> bool:
    """Take a URL, `host:path` or a bare host."""
    match = _HOST.match(address)
    host = match[1].strip("[]").lower() if match else ""
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return False
    return number.is_loopback or number.is_unspecified


def local_folder(transfer: Transfer) -> Path | None:
    """Give the destination, if it is on this machine and nothing carries it elsewhere."""
    place = transfer.destination
    if not place or remote_name(place) or UNSEEN in place:
        return None
    path = Path(os.path.realpath(place))
    return None if synced_place(path) else path
