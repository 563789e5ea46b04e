"""Judge an agent's shell command: what it would publish, and whether it would lift a gate."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from friendpack.entry import Source, in_git_folder
from friendpack.errors import FriendpackError, LimitError, explain
from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import agents_project, find_project
from friendpack.reason import Reason
from friendpack.review.judge import Review, review
from friendpack.routes.arguments import names, split
from friendpack.routes.transfer import UNSEEN, Transfer
from friendpack.settings.read import FILE_NAME, Audience, Level, strictest
from friendpack.share.guard.check import read_through, review_transfer, runs_a_script
from friendpack.share.guard.git_push import GitLine, git_line
from friendpack.share.guard.shell import Command, commands_of
from friendpack.share.guard.wrappers import script_of, unwrap
from friendpack.sources.combined import Chain, Typed
from friendpack.sources.git.commits import History, sides
from friendpack.sources.git.ignore import git_ignored
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.sources.tree import Listing, Tree
from friendpack.system.publishers import PUBLISHING

_DEEPEST = 6
_CHANGERS = names("cp dd install ln mv perl python python3 rm sed tee truncate unlink")
_RUNNERS = names(
    "xargs find parallel watch ssh-agent npm pnpm yarn bun env op direnv doppler dotenv retry"
)


@dataclass
class Judged:
    reviews: list[tuple[str, Review]] = field(default_factory=list)
    """Each with the name of its command."""
    lifts: list[str] = field(default_factory=list)
    """What the script would do that is the user's to decide."""


def judge_script(script: str, folder: Path, on_publish: Callable[[], None]) -> Judged:
    """Nothing is run and nothing recorded. `on_publish` is told before the first audit starts."""
    judged, earlier = Judged(), list[Command]()
    for command in _flattened(commands_of(script, folder), 0):
        judged.lifts += _lifts(command)
        sends = command.program in PUBLISHING or command.program == "curl"
        if sends and any(map(agents_project, {folder, command.folder, *_named_folders(command)})):
            judged.reviews += _reviews(command, earlier, folder, on_publish)
        earlier.append(command)
    return judged


def _named_folders(command: Command) -> list[Path]:
    paths = (
        command.folder / word.rpartition("@")[2] for word in command.words[1:] if len(word) < 1000
    )
    return [path if os.path.isdir(path) else path.parent for path in paths if os.path.exists(path)]


def _flattened(commands: Iterable[Command], depth: int) -> Iterator[Command]:
    """Through wrappers, shells, git's aliases and `friendpack guard`."""
    if depth > _DEEPEST:
        raise LimitError("the command runs shells within shells too deeply", "Run it more plainly.")
    for command in commands:
        while inner := unwrap(command):
            command = inner
        words = command.words
        shell = runs_a_script(command) if command.program == "git" else None
        script = script_of(shell or command)
        if command.program == "friendpack" and "guard" in words:
            rest = split(words[words.index("guard") + 1 :], names("--for"), stop=True).operands
            inner = command._replace(words=rest, folder=_folder_of(command)) if rest else None
            found = list(_flattened([inner] if inner else [], depth + 1))
            is_known = any(c.program in PUBLISHING for c in found)
            yield from found if is_known else [command]
        elif script is not None:
            place = shell or command
            yield from _flattened(commands_of(script, place.folder, place.variables), depth + 1)
        else:
            yield command
            if command.program in _RUNNERS or UNSEEN in words[0]:
                yield from _flattened(_run_by(command), depth + 1)


def _run_by(command: Command) -> list[Command]:
    """What `xargs`, `find -exec`, `pnpm exec` and their like would start, with unknown
    additions.
    """
    words = command.words
    if command.program in PUBLISHING and not {"exec", "dlx", "x"}.intersection(words[:3]):
        return []
    if command.program == "env":
        return [
            c
            for word in words[1:]
            for c in commands_of(word.removeprefix("-S"), command.folder)
            if " " in word
        ]
    for at in range(1, len(words)):
        inner = command._replace(words=words[at:])
        if inner.program in (*PUBLISHING, "curl", "sh", "bash", "friendpack"):
            adds = command.program in ("xargs", "find", "parallel") or UNSEEN in words[0]
            own = [word.replace("{}", UNSEEN) for word in inner.words if word not in (";", "+")]
            return [inner._replace(words=[*own, *[UNSEEN] * (adds and UNSEEN not in "".join(own))])]
    return []


def _reviews(
    command: Command, earlier: list[Command], start: Path, on_publish: Callable[[], None]
) -> list[tuple[str, Review]]:
    verbs = PUBLISHING.get(command.program, frozenset())
    if {"--help", "--version"}.intersection(command.words):
        return []
    try:
        command, transfer = read_through(command)
        if transfer is None and not _sends_unread(command):
            return []
        on_publish()
        if transfer and not _stays_here(transfer, start):
            if transfer.pushes:
                transfer = _after(earlier, transfer)
            pending = partial(_pending, earlier)
            return [
                (transfer.command, r)
                for r in review_transfer(command, transfer, start, None, None, pending)
            ]
        if transfer:
            return []
        why = "what it sends is not known"
    except (FriendpackError, OSError) as error:
        if verbs and verbs.isdisjoint(command.words):
            return []
        on_publish()
        why = (explain(error) if isinstance(error, OSError) else error).message
    return _widest(command, start, why)


def _sends_unread(command: Command) -> bool:
    """Whether it publishes by a verb for which there is no reader, such as `docker push`."""
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    verbs = {"push", "publish"} & PUBLISHING.get(command.program, frozenset())
    if command.program in ("docker", "podman", "buildah"):
        return "--push" in command.words or (
            "push" in operands[:2] and operands[0] not in ("run", "exec")
        )
    return command.program != "git" and not verbs.isdisjoint(operands[:1])


def _stays_here(transfer: Transfer, start: Path) -> bool:
    """A copy within the project publishes nothing."""
    place = transfer.destination
    if not place or remote_name(place) or UNSEEN in place:
        return False
    return Path(os.path.realpath(place)).is_relative_to(find_project(start).root)


def _widest(command: Command, start: Path, why: str) -> list[tuple[str, Review]]:
    folder = command.folder if os.path.isdir(command.folder) else start
    root, name = find_project(folder).root, command.program
    if find_project(folder).is_global:
        return []
    if name in ("git", "gh") and {"push", "--push"}.intersection(command.words):
        # Git sends nothing that it ignores, unless history has it.
        ignored = git_ignored(root)
        sources: list[Source] = [
            Tree(
                root,
                lambda path, is_dir: (
                    Reason.GIT_HISTORY if in_git_folder(path) else ignored(path, is_dir)
                ),
            )
        ]
        sources += [History(root)] if work_tree(root) else []
        found = [
            review(
                find_project(root),
                Chain(sources),
                Audience.PUBLISH,
                Destination(passage=Passage.PUSH),
            )
        ]
        return [("git push", dataclasses.replace(found[0], wider=why))]
    audience = Audience.SHARE if name in ("scp", "rsync", "rclone", "curl") else Audience.PUBLISH
    transfer = Transfer(name, audience, wider=why, whole=[root])
    return [(name, r) for r in review_transfer(Command(command.words, root), transfer, start, None)]


def _git_lines(earlier: list[Command], repository: Repository) -> Iterator[tuple[Command, GitLine]]:
    for command in earlier:
        line = git_line(command.words[1:], command.folder) if command.program == "git" else None
        if line and line.local.repository.top == repository.top:
            yield command, line


def _after(earlier: list[Command], transfer: Transfer) -> Transfer:
    """Earlier commands may make or move the refs that are pushed, from whatever they name."""
    first, *others = transfer.pushes
    repository = Repository.around(first.folder)
    lines = [line for _, line in _git_lines(earlier, repository)]
    if not lines:
        return transfer
    moving = (
        line
        for line in lines
        if line.verb
        in ("checkout", "switch", "merge", "rebase", "cherry-pick", "reset", "tag", "branch")
    )
    named = [word for line in moving for word in line.rest if not word.startswith("-")]
    wanted = [*first.revisions, "HEAD", *named]
    revisions = [name for name in wanted if repository.resolve(sides(name)[0])]
    return dataclasses.replace(transfer, pushes=[first._replace(revisions=revisions), *others])


def _pending(earlier: list[Command], repository: Repository) -> list[Source]:
    """What `git add` and `git commit` earlier in the script would put into the push."""
    lines = list(_git_lines(earlier, repository))
    if not any(line.verb == "commit" for _, line in lines):
        return []
    paths: set[str] = set()
    typed = [
        " ".join(c.words) + "\n" + (c.text or "")
        for c in earlier
        if c.text or (c.writes and c.program in ("echo", "printf"))
    ]
    for command, line in lines:
        given = split(line.rest, names("-m -F -C -c --message --file --author --date"))
        if line.verb not in ("add", "stage", "commit") or (
            line.verb == "commit" and not (given.operands or given.has("-a", "--all"))
        ):
            typed += given.values("-m", "--message") if line.verb == "commit" else []
            continue
        typed += given.values("-m", "--message")
        here = Repository.around(Path(command.folder, *line.general.values("-C"))).prefix
        specs = [
            s if s.startswith((":", "/")) else here + s for s in given.operands if UNSEEN not in s
        ]
        specs = specs if len(specs) == len(given.operands) else []
        new = line.verb != "commit" and not given.has("-u", "--update")
        which = (
            ["-o", *([] if given.has("-f", "--force") else ["--exclude-standard"])] if new else []
        )
        paths.update(repository.words("ls-files", "-z", *which, "--", *specs) if new else ())
        paths.update(repository.words("diff-files", "-z", "--name-only", "--", *specs))
    return [
        Staged(repository.top, changes_only=True),
        Listing(repository.top, sorted(paths)),
        Typed("(the command)", "\n".join(typed)),
    ]


def _folder_of(command: Command) -> Path:
    return command.folder / (split(command.words[1:], names("-C"), stop=True).last("-C") or ".")


def _lifts(command: Command) -> Iterator[str]:
    words = command.words
    answers = ("FRIENDPACK_YES", "FRIENDPACK_ACCEPTED")
    aliases = " ".join(word for word in words if word.startswith("alias."))
    if any(name in command.variables or name in aliases for name in answers):
        yield "answer yes to a warning"
    touched = [*command.writes, *(words[1:] if command.program in _CHANGERS else ())]
    edits = (
        command.program != "sed"
        or any(word.startswith(("-i", "--in")) for word in words)
        or command.writes
    )
    if edits and any(FILE_NAME in word.lower() for word in touched):
        yield f"change {FILE_NAME}, which holds the level and the exceptions"
    if (
        command.program == "git"
        and "config" in words
        and any(w.lower() == "core.hookspath" for w in words[:-1])
    ):
        yield "turn git's hooks off"
    if command.program != "friendpack":
        return
    verb, *rest = split(words[1:], names("-C"), stop=True).operands or [""]
    given = split(rest, names("--level --only -m -o"), stop=verb == "guard")
    if given.has("-n", "--dry-run", "-h", "--help"):
        return
    if verb in ("allow", "prune") or (verb == "hooks" and "remove" in given.operands):
        yield {
            "allow": "record an exception",
            "prune": "delete saved moments",
            "hooks": "remove a hook",
        }[verb]
    elif verb in ("guard", "pack", "snapshot", "sync") and given.has("-y", "--yes"):
        yield "answer yes to a warning"
    elif verb == "restore" and any(FILE_NAME in path.lower() for path in given.values("--only")):
        yield f"bring back an older {FILE_NAME}, which holds the level"
    elif (
        verb == "init"
        and (level := given.last("--level"))
        and _is_lower(level.lower(), _folder_of(command))
    ):
        yield "lower the project's level"


def _is_lower(level: str, folder: Path) -> bool:
    with suppress(FriendpackError, OSError, ValueError):
        return strictest(Level(level), find_project(folder).level) is not Level(level)
    return True
