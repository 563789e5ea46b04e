"""Read the command line of `git push` as git would, without asking the remote."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import Push, Transfer, Unknown
from friendpack.sources.git.commits import push_remote, sides
from friendpack.sources.git.repository import Repository

_GIT = names("-C -c --config-env --git-dir --namespace --super-prefix --work-tree")
_VALUED = names("-o --exec --push-option --receive-pack --recurse-submodules --repo")
# Git takes any unambiguous start of a long option. These are the ones that matter here.
_LONG = _VALUED | names("--all --branches --delete --follow-tags --mirror --tags")
_ELSEWHERE = Unknown("it names its repository by an option", "Use `git -C FOLDER push` instead.")
_SUBMODULES = Unknown(
    "it would push submodules too",
    "Guard the push in each submodule, then push here with --recurse-submodules=check.",
)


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


def git(words: Sequence[str]) -> Transfer | None:
    general = split(words, _GIT, stop=True)
    if not general.operands:
        return None
    folder = Path(*general.values("-C")).resolve(strict=True)
    options = [word for one in general.values("-c") for word in ("-c", one)]
    local = _Git(Repository.around(folder), options)
    verb, *rest = general.operands
    if verb != "push" and verb.replace("-", "").isalnum():
        verb, *rest = [*(shlex.split(local.setting(f"alias.{verb}")) or [verb]), *rest]
    if verb != "push":
        return None
    if general.has("--git-dir", "--work-tree", "--bare"):
        return Transfer("git push", unknown=_ELSEWHERE)
    given = split([_spelled_out(word) for word in rest], _VALUED)
    remote = next(iter(given.operands), None) or given.last("--repo")
    remote = remote or push_remote(folder, options)
    if remote is None:
        raise FriendpackError("this branch has no remote to push to", "Name one: git push REMOTE.")
    push = Push(folder, remote, _urls(local, remote), _revisions(local, remote, given))
    recursion = given.last("--recurse-submodules") or local.setting("push.recurseSubmodules")
    recurses = (
        recursion in ("on-demand", "only") and (local.repository.top / ".gitmodules").exists()
    )
    return Transfer("git push", push=push, unknown=_SUBMODULES if recurses else None)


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
    if given.has("-d", "--delete"):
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
