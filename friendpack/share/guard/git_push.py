"""Read the command line of `git push` as git would, without asking the remote."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import Arguments, names, option_words, split
from friendpack.routes.causes import Doubt, Unclear, Unknown
from friendpack.routes.transfer import UNSEEN, Push, Transfer, widened
from friendpack.settings.read import Audience
from friendpack.sources.git.commits import push_remote, sides
from friendpack.sources.git.index import GITLINK, index_blobs
from friendpack.sources.git.repository import Repository

_GIT = names("-C -c --config-env --git-dir --namespace --super-prefix --work-tree")
_VALUED = names("-o --exec --push-option --receive-pack --recurse-submodules --repo")
# Git takes any unambiguous start of a long option. These are the ones that matter here.
_LONG = _VALUED | names("--all --branches --delete --follow-tags --mirror --no-delete --tags")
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

    git: _Git
    general: Arguments
    verb: str
    """For an alias that runs a shell, `!` and the script."""
    rest: list[str]


def git_line(words: Sequence[str], folder: Path) -> GitLine | None:
    general = Arguments()
    for _attempt in range(_MOST_ALIASES):
        arguments = split(words, _GIT, stop=True)
        general.options.extend(arguments.options)
        if not arguments.operands:
            return None
        start = Path(folder, *general.values("-C")).resolve(strict=True)
        git = _Git(Repository.around(start), _settings_options(general))
        verb, *rest = arguments.operands
        alias = _alias(git, verb)
        if not alias or alias.startswith("!"):
            return GitLine(git, general, alias or verb, rest)
        try:
            words = [*shlex.split(alias), *rest]
        except ValueError:
            break
    raise FriendpackError(
        _("git's aliases lead to no command"), _("Check `git config --get-regexp alias`.")
    )


def _settings_options(general: Arguments) -> list[str]:
    options = []
    for name, value in general.options:
        if name in ("-c", "--config-env"):
            options += option_words(name, value or "")
    return options


def _alias(git: _Git, verb: str) -> str:
    can_be_alias = verb != "push" and verb.replace("-", "").replace("_", "").isalnum()
    return "\n".join(git.ask("config", f"alias.{verb}")) if can_be_alias else ""


def read(words: Sequence[str], folder: Path) -> Transfer | None:
    line = git_line(words, folder)
    if line is None:
        return None
    if line.verb == "push":
        return _read_push(line)
    if line.verb in _OTHER_SENDERS and _OTHER_SENDERS[line.verb] in ("", *line.rest):
        transfer = Transfer(f"git {line.verb}", Audience.PUBLISH, passage=Passage.PUSH)
        return widened(transfer, Doubt(Unclear.VERB), line.git.repository.top)
    return None


def _read_push(line: GitLine) -> Transfer:
    git, top = line.git, line.git.repository.top
    if line.general.has("--git-dir", "--work-tree", "--bare"):
        unknown = Unknown.OTHER_REPOSITORY
        return Transfer("git push", Audience.PUBLISH, unknown=unknown, passage=Passage.PUSH)
    arguments = split([_spelled_out(word) for word in line.rest], _VALUED)
    named = next(iter(arguments.operands), None) or arguments.last("--repo")
    remote = named or push_remote(top, git.options)
    if remote is None:
        raise NoRemoteError(
            _("this branch has no remote to push to"), _("Name one: git push REMOTE.")
        )
    doubt = _doubt(line, arguments)
    revisions = _everything(git) if doubt else _revisions(git, remote, arguments)
    recursion = arguments.last("--recurse-submodules")
    if arguments.has("--no-recurse-submodules"):
        recursion = "no"
    pushes = [
        Push(top, remote, _urls(git, remote), revisions),
        *submodule_pushes(git.repository, git.options, recursion),
    ]
    return Transfer("git push", pushes=pushes, wider=doubt)


def _doubt(line: GitLine, arguments: Arguments) -> Doubt | None:
    if any(UNSEEN in word for word in (*arguments.operands[1:], *line.git.options)):
        return Doubt(Unclear.REFS)
    before_verb = line.general.unknown_option(_GIT - {"--namespace"}, _GIT_SWITCHES)
    return before_verb or arguments.unknown_option(_LONG, _SWITCHES)


def submodule_pushes(
    repository: Repository, options: Sequence[str] = (), recursion: str | None = None
) -> Iterator[Push]:
    """Yield what git would push first in the submodules, at any depth.

    `recursion` is the value of --recurse-submodules, which overrules the settings.
    """
    if not (repository.top / ".gitmodules").exists():
        return
    recursion = recursion or _recursion_setting(_Git(repository, options))
    if recursion.lower() in ("no", "false", "off", "0", "check"):
        return
    for blob in index_blobs(Repository(repository.top)):
        if blob.mode != GITLINK:
            continue
        folder = repository.top / blob.path
        if os.path.lexists(folder / ".git"):
            inner = _Git(Repository(folder), ())
            remote = push_remote(folder) or "origin"
            yield Push(folder, remote, _urls(inner, remote), ["HEAD", *inner.refs("refs/heads")])
            yield from submodule_pushes(inner.repository, (), "on-demand")


def _recursion_setting(git: _Git) -> str:
    """Read the two settings, of which the last wins. One with no value is true."""
    lines = git.ask("config", "--get-regexp", r"^(push\.recursesubmodules|submodule\.recurse)$")
    if not lines:
        return "no"
    return lines[-1].partition(" ")[2] or "true"


def _everything(git: _Git) -> list[str]:
    head = ["HEAD"] if git.repository.resolve("HEAD") else []
    return head + git.refs("refs/heads", "refs/tags")


def _spelled_out(word: str) -> str:
    name, equals, value = word.partition("=")
    options = [option for option in _LONG if len(name) > 3 and option.startswith(name)]
    return options[0] + equals + value if len(options) == 1 else word


def _urls(git: _Git, remote: str) -> list[str]:
    if remote in git.ask("remote"):
        return git.ask("remote", "get-url", "--push", "--all", "--", remote)
    return git.ask("ls-remote", "--get-url", "--", remote)


def _revisions(git: _Git, remote: str, arguments: Arguments) -> list[str]:
    """List each ref that would be pushed, as `SOURCE` or `SOURCE:NAME`."""
    if arguments.has("-d", "--delete") and not arguments.has("--no-delete"):
        return []
    if arguments.has("--mirror") or git.setting(f"remote.{remote}.mirror", "--bool") == "true":
        return git.refs()
    refspecs = arguments.operands[1:]
    if arguments.has("--all", "--branches"):
        refspecs.append("refs/heads/*")
    if arguments.has("--tags"):
        refspecs.append("refs/tags/*")
    if not refspecs:
        default = ":" if git.setting("push.default") == "matching" else "HEAD"
        refspecs = git.ask("config", "--get-all", f"remote.{remote}.push") or [default]
    revisions = _sources(git, refspecs)
    follows = arguments.has("--follow-tags") or git.setting("push.followTags", "--bool") == "true"
    if follows and revisions:
        reachable = [f"--merged={sides(revision)[0]}" for revision in revisions]
        revisions += git.refs(*reachable, "refs/tags")
    return list(dict.fromkeys(revisions))


def _sources(git: _Git, refspecs: Sequence[str]) -> list[str]:
    revisions: list[str] = []
    rest = iter(refspecs)
    for refspec in rest:
        refspec = refspec.removeprefix("+")
        source, name = sides(refspec)
        if refspec == ":":
            revisions += git.refs("refs/heads")
        elif refspec == "tag":
            revisions.append(f"refs/tags/{next(rest, '')}")
        elif source.startswith("^"):
            continue  # Auditing a ref that stays behind errs on the safe side.
        elif "*" in source:
            start, _star, end = source.partition("*")
            for ref in git.refs():
                if fnmatchcase(ref, source):
                    starred = ref.removeprefix(start).removesuffix(end)
                    revisions.append(f"{ref}:{name.replace('*', starred)}")
        elif source:
            revisions.append(refspec)
    return revisions
