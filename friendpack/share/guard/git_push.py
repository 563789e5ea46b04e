"""Read the command line of `git push` as git would, without asking the remote."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from friendpack.errors import FriendpackError
from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN, Push, Transfer, Unknown, widened
from friendpack.settings.read import Audience
from friendpack.sources.git.commits import push_remote, sides
from friendpack.sources.git.index import GITLINK, index_blobs
from friendpack.sources.git.repository import Repository

_GIT = names("-C -c --config-env --git-dir --namespace --super-prefix --work-tree")
_VALUED = names("-o --exec --push-option --receive-pack --recurse-submodules --repo")
# Git takes any unambiguous start of a long option. These are the ones that matter here.
_LONG = _VALUED | names("--all --branches --delete --follow-tags --mirror --no-delete --tags")
_ELSEWHERE = Unknown("it names its repository by an option", "Use `git -C FOLDER push` instead.")

_GIT_SWITCHES = names("""
    -p -P --advice --lazy-fetch --literal-pathspecs --optional-locks --pager --paginate
    --replace-objects
""")

_SWITCHES = names("""
    -4 -6 -d -f -n -q -u -v --atomic --dry-run --force --force-if-includes --force-with-lease --ipv4
    --ipv6 --porcelain --progress --prune --quiet --set-upstream --signed --thin --verbose --verify
""")

# Each with the word that makes it send, if one is needed.
_OTHER_SENDERS = {
    "subtree": "push",
    "lfs": "push",
    "svn": "dcommit",
    "send-pack": "",
    "http-push": "",
}

_MOST_ALIASES = 20


class NoRemoteError(FriendpackError):
    pass


@dataclass(frozen=True)
class _Git:
    """A repository, under the settings that the command line gives with -c."""

    repository: Repository
    options: Sequence[str]

    def ask(self, *arguments: str) -> list[str]:
        return (self.repository.ask(*self.options, *arguments) or "").splitlines()

    def setting(self, key: str, *options: str) -> str:
        return "".join(self.ask("config", *options, key))

    def refs(self, *patterns: str) -> list[str]:
        return self.ask("for-each-ref", "--format=%(refname)", *patterns)


class GitLine(NamedTuple):
    """A command line of git's, with its aliases followed."""

    local: _Git
    general: Arguments
    verb: str
    """For an alias that runs a shell, `!` and the script."""
    rest: list[str]


def git_line(words: Sequence[str], folder: Path) -> GitLine | None:
    general = Arguments()
    for _ in range(_MOST_ALIASES):
        own = split(words, _GIT, stop=True)
        general.options.extend(own.options)
        if not own.operands:
            return None
        start = Path(folder, *general.values("-C")).resolve(strict=True)
        settings = (
            (name, value) for name, value in general.options if name in ("-c", "--config-env")
        )
        options = [
            w
            for name, value in settings
            for w in ([name, value or ""] if name == "-c" else [f"{name}={value}"])
        ]
        local, (verb, *rest) = _Git(Repository.around(start), options), own.operands
        is_own = verb == "push" or not verb.replace("-", "").replace("_", "").isalnum()
        alias = "" if is_own else "\n".join(local.ask("config", f"alias.{verb}"))
        if not alias or alias.startswith("!"):
            return GitLine(local, general, alias or verb, rest)
        try:
            words = [*shlex.split(alias), *rest]
        except ValueError:
            break
    raise FriendpackError(
        "git's aliases lead to no command", "Check `git config --get-regexp alias`."
    )


def git(words: Sequence[str], folder: Path) -> Transfer | None:
    if not (line := git_line(words, folder)):
        return None
    local, general, verb, rest = line
    top = local.repository.top
    if verb in _OTHER_SENDERS and _OTHER_SENDERS[verb] in ("", *rest):
        return widened(
            Transfer(f"git {verb}", Audience.PUBLISH, passage=Passage.PUSH),
            "what it sends is not known",
            top,
        )
    if verb != "push":
        return None
    if general.has("--git-dir", "--work-tree", "--bare"):
        return Transfer("git push", Audience.PUBLISH, unknown=_ELSEWHERE, passage=Passage.PUSH)
    given = split([_spelled_out(word) for word in rest], _VALUED)
    remote = next(iter(given.operands), None) or given.last("--repo")
    remote = remote or push_remote(top, local.options)
    if remote is None:
        raise NoRemoteError("this branch has no remote to push to", "Name one: git push REMOTE.")
    wider = general.strange(_GIT - {"--namespace"}, _GIT_SWITCHES) or given.strange(
        _LONG, _SWITCHES
    )
    if any(UNSEEN in word for word in (*given.operands[1:], *local.options)):
        wider = "the refs that it names are known only when it runs"
    revisions = _everything(local) if wider else _revisions(local, remote, given)
    recursion = "no" if given.has("--no-recurse-submodules") else given.last("--recurse-submodules")
    pushes = [
        Push(top, remote, _urls(local, remote), revisions),
        *submodule_pushes(local.repository, local.options, recursion),
    ]
    return Transfer("git push", pushes=pushes, wider=wider)


def submodule_pushes(
    repository: Repository, options: Sequence[str] = (), given: str | None = None
) -> Iterator[Push]:
    """What git would push first in the submodules, at any depth. The last setting wins."""
    if not (repository.top / ".gitmodules").exists():
        return
    settings = _Git(repository, options).ask(
        "config", "--get-regexp", r"^(push\.recursesubmodules|submodule\.recurse)$"
    )
    recursion = given or "".join(line.partition(" ")[2] or "true" for line in settings[-1:])
    if recursion.lower() in ("", "no", "false", "off", "0", "check"):
        return
    for blob in index_blobs(Repository(repository.top)):
        if blob.mode == GITLINK and os.path.lexists(
            (folder := repository.top / blob.path) / ".git"
        ):
            inner = _Git(Repository(folder), ())
            remote = push_remote(folder) or "origin"
            yield Push(folder, remote, _urls(inner, remote), ["HEAD", *inner.refs("refs/heads")])
            yield from submodule_pushes(inner.repository, (), "on-demand")


def _everything(local: _Git) -> list[str]:
    return [
        *(["HEAD"] if local.repository.resolve("HEAD") else []),
        *local.refs("refs/heads", "refs/tags"),
    ]


def _spelled_out(word: str) -> str:
    name, equals, value = word.partition("=")
    options = [one for one in _LONG if len(name) > 3 and one.startswith(name)]
    return options[0] + equals + value if len(options) == 1 else word


def _urls(local: _Git, remote: str) -> list[str]:
    if remote in local.ask("remote"):
        return local.ask("remote", "get-url", "--push", "--all", "--", remote)
    return local.ask("ls-remote", "--get-url", "--", remote)


def _revisions(local: _Git, remote: str, given: Arguments) -> list[str]:
    """Each ref that would be pushed, as `SOURCE` or `SOURCE:NAME`."""
    if given.has("-d", "--delete") and not given.has("--no-delete"):
        return []
    if given.has("--mirror") or local.setting(f"remote.{remote}.mirror", "--bool") == "true":
        return local.refs()
    refspecs = given.operands[1:]
    if given.has("--all", "--branches"):
        refspecs.append("refs/heads/*")
    if given.has("--tags"):
        refspecs.append("refs/tags/*")
    if not refspecs:
        default = ":" if local.setting("push.default") == "matching" else "HEAD"
        refspecs = local.ask("config", "--get-all", f"remote.{remote}.push") or [default]
    revisions = _sources(local, refspecs)
    follows = given.has("--follow-tags") or local.setting("push.followTags", "--bool") == "true"
    if follows and revisions:
        revisions += local.refs(*(f"--merged={sides(one)[0]}" for one in revisions), "refs/tags")
    return list(dict.fromkeys(revisions))


def _sources(local: _Git, refspecs: Sequence[str]) -> list[str]:
    revisions: list[str] = []
    rest = iter(refspecs)
    for refspec in rest:
        refspec = refspec.removeprefix("+")
        source, name = sides(refspec)
        if refspec == ":":
            revisions += local.refs("refs/heads")
        elif refspec == "tag":
            revisions.append(f"refs/tags/{next(rest, '')}")
        elif source.startswith("^"):
            continue  # Auditing a ref that stays behind errs on the safe side.
        elif "*" in source:
            start, _, end = source.partition("*")
            for ref in local.refs():
                if fnmatchcase(ref, source):
                    starred = ref.removeprefix(start).removesuffix(end)
                    revisions.append(f"{ref}:{name.replace('*', starred)}")
        elif source:
            revisions.append(refspec)
    return revisions
