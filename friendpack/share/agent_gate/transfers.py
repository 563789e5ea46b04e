"""Find all that one of an agent's commands would send: by `guard`'s readers, and by its own."""

from collections.abc import Sequence
from dataclasses import replace

from friendpack.policy.verdict import Passage
from friendpack.project.find import find_project
from friendpack.routes import uploader_reader
from friendpack.routes.arguments import names, split
from friendpack.routes.docker import compose
from friendpack.routes.transfer import Transfer
from friendpack.settings.read import Audience
from friendpack.share.guard.readers import read
from friendpack.share.guard.shell import Command
from friendpack.sources.git.commits import push_remote
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.publishers import PUBLISHING


def transfers_of(command: Command, earlier: Sequence[Command]) -> list[Transfer]:
    """The files that they name need not exist yet."""
    program, words, folder = command.program, command.words[1:], command.folder
    uploaded = uploader_reader.read(program, words, folder)
    if uploaded and program == "gh":
        uploaded = _to_the_repository(command, uploaded)
    if uploaded and program in ("ssh", "nc") and not _has_input(command):
        uploaded = None
    transfers = [
        read(command, allows_absent=True),
        uploaded,
        compose.read(program, words, folder),
        _made_public(command),
        _pushed_image(command, earlier),
    ]
    return [_to_a_registry(transfer) for transfer in transfers if transfer]


def _pushed_image(command: Command, earlier: Sequence[Command]) -> Transfer | None:
    """An image is known if the same script builds it."""
    if command.program not in ("docker", "podman") or command.words[1:2] != ["push"]:
        return None
    for step in reversed(earlier):
        tags = split(step.words, names("-t --tag")).values("-t", "--tag")
        is_its_build = step.program == command.program and command.words[-1] in tags
        if is_its_build and (built := read(step, allows_absent=True)):
            return replace(built, command=f"{command.program} push", passage=Passage.COPY)
    return None


def _to_a_registry(transfer: Transfer) -> Transfer:
    """Like a git remote, a registry is not taken to be public."""
    is_pushed = transfer.builds_image and transfer.passage is Passage.COPY
    return replace(transfer, passage=Passage.PUSH) if is_pushed else transfer


def publishes_unread(command: Command) -> bool:
    """Tell whether it publishes by a verb for which there is no reader, such as `docker push`."""
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    if command.program in ("docker", "docker-compose", "podman", "buildah"):
        has_push_verb = "push" in operands[:2] and operands[0] not in ("run", "exec")
        return has_push_verb or "--push" in command.words
    if command.program == "git" or not operands:
        return False
    verb = operands[0]
    return verb in ("push", "publish") and verb in PUBLISHING.get(command.program, ())


def _has_input(command: Command) -> bool:
    return bool(command.feeders or command.reads or command.text)


def _to_the_repository(command: Command, transfer: Transfer) -> Transfer:
    """A text for GitHub goes where a push would, unless the command names another repository."""
    top = work_tree(command.folder.resolve())
    names_another = "api" in command.words[:2] or split(command.words, ()).has("-R", "--repo")
    remote = push_remote(top) if top and not names_another else None
    if not (top and remote):
        return transfer
    declared = find_project(top).settings.remotes.get(remote)
    return replace(
        transfer,
        audience=declared or Audience.PUBLISH,
        destination=Repository(top).ask("ls-remote", "--get-url", "--", remote),
        passage=Passage.COPY if declared is Audience.PUBLISH else Passage.PUSH,
        is_to_git_host=True,
    )


def _made_public(command: Command) -> Transfer | None:
    """Making a repository public publishes all its history."""
    if command.program != "gh":
        return None
    arguments = split(command.words[1:], names("-f -F --field --raw-field --visibility"))
    fields = arguments.values("-f", "-F", "--field", "--raw-field")
    by_api = not {"private=false", "visibility=public"}.isdisjoint(fields)
    by_edit = (
        arguments.operands[:2] == ["repo", "edit"] and arguments.last("--visibility") == "public"
    )
    if not (by_api or by_edit):
        return None
    if top := work_tree(command.folder.resolve()):
        return Transfer("gh repo edit", Audience.PUBLISH, histories=[top])
    return Transfer("gh repo edit", Audience.PUBLISH, whole=[command.folder])
