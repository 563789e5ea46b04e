"""Commits as Sources: those that a push would send, and the whole history."""

import io
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from friendpack.context.catalogue import possible_context
from friendpack.entry import Entry, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.reason import Reason
from friendpack.sources.git.index import MISSING, Blob, ObjectSource, raw_changes
from friendpack.sources.git.repository import Objects, Repository, objects_of

# Entire keeps transcripts in refs of their own, under names that say nothing. Their paths are
# given below the ref's name, which the catalogue knows.
_TRANSCRIPT_REF = re.compile(r"refs/(heads/|remotes/[^/]+/)?entire/checkpoints/")
_TRANSCRIPT_FOLDER = "entire/checkpoints/"

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# With -c a merge gives just the files that differ from every parent: each of the others is
# in a parent, which the remote has or which goes out too.
_DIFF = ("--stdin", "-z", "-r", "-c", "--raw", "--root", "--always", "--no-renames")

EARLIER = "(earlier commits)"


class Update(NamedTuple):
    """A line of pre-push's input. An id of zeros means that there is no such ref."""

    local_ref: str
    local: str
    remote_ref: str
    remote: str


def read_updates(text: str) -> list[Update]:
    """The ref pairs that git writes to a pre-push hook."""
    rows = [line.rsplit(" ", 3) for line in text.replace("\r\n", "\n").split("\n") if line]
    if not all(len(row) == 4 and all(map(_OBJECT_ID.fullmatch, row[1::2])) for row in rows):
        raise FriendpackError("these are not the ref pairs of a push", "Let git run this hook.")
    return [Update(*row) for row in rows]


def sides(refspec: str) -> tuple[str, str]:
    """Its source, and the name that it gives it on the remote, if any."""
    source, colon, name = refspec.rpartition(":")
    return (source, name) if colon else (refspec, "")


def push_remote(root: Path, options: Sequence[str] = ()) -> str | None:
    """The remote that a bare `git push` would go to. `options` are git's own, such as -c."""
    repository = Repository.around(root)
    branch = (repository.ask("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        if (remote := repository.ask(*options, "config", key)) not in (None, "."):
            return remote
    remotes = repository.lines("remote")
    if len(remotes) == 1:
        return remotes[0]
    return "origin" if "origin" in remotes else None


class _Tip(NamedTuple):
    ref: str
    object: str
    name: str = ""
    """The ref's name where it is going, unless that is known there already."""


class _Commits(ObjectSource):
    """What some tips reach and others do not: files, messages, and the names of refs."""

    _committed = True

    def _range(self) -> tuple[list[_Tip], list[str]]:
        """The tips, and the objects whose history is not wanted."""
        raise NotImplementedError

    def _identity(self, version: Blob) -> tuple[str, str]:
        """Of the versions with one identity, only the oldest is yielded."""
        return version.object, version.path

    def __iter__(self) -> Iterator[Entry | Skip]:
        tips, known = self._range()
        seen: set[tuple[str, str]] = set()
        with objects_of(self.repository) as objects:
            for found, place in self._walk(objects, tips, known):
                if not isinstance(found, Blob):
                    yield found
                elif (identity := self._identity(found)) not in seen:
                    seen.add(identity)
                    yield self._load(objects, found, place)
        # With a slash after it, a token would look like a piece of base64.
        if data := os.fsencode("\n".join(tip.name.replace("/", " / ") for tip in tips if tip.name)):
            yield self._hold("(branch or tag name)", len(data), io.BytesIO(data), None)

    def _walk(
        self, objects: Objects, tips: list[_Tip], known: list[str]
    ) -> Iterator[tuple[Entry | Skip | Blob, str]]:
        ordinary: list[str] = []
        transcripts: list[str] = []
        for name, ref in {tip.object: tip.ref for tip in tips}.items():
            while (found := objects.get(name)) and found.type == "tag":
                data = found.stream.read()
                yield self._message("(tag message)", data, ref), ref
                name = data.split(maxsplit=2)[1].decode()
            if found is None:
                yield Skip(ref, Why.UNREAD, MISSING), ref
            elif found.type == "commit":
                (transcripts if _TRANSCRIPT_REF.match(ref) else ordinary).append(name)
            elif found.type == "tree":
                yield from ((version, ref) for version in self._tree(name))
            else:
                yield Blob(self.repository.prefix + "(tagged file)", 0o644, name), ref
        yield from self._commits(objects, ordinary, known, "")
        folder = self.repository.prefix + _TRANSCRIPT_FOLDER
        yield from self._commits(objects, transcripts, known + ordinary, folder)

    def _commits(
        self, objects: Objects, tips: list[str], known: list[str], folder: str
    ) -> Iterator[tuple[Entry | Skip | Blob, str]]:
        if not tips:
            return
        repository = self.repository
        wanted = [*tips, *("^" + name for name in known)]
        commits = repository.lines("rev-list", "--topo-order", "--reverse", "--stdin", feed=wanted)
        shallow = repository.own_file("shallow")
        if shallow.exists() and not set(shallow.read_text().split()).isdisjoint(commits):
            reason = Reason.SHALLOW
            yield Skip(EARLIER, Why.UNREAD, reason), ""
        place = ""
        words = repository.words("diff-tree", *_DIFF, "--ignore-submodules=none", feed=commits)
        for item in raw_changes(words):
            if isinstance(item, Blob):
                yield item._replace(path=folder + item.path), place
                continue
            place = f"commit {item[:7]}"
            if commit := objects.get(item):
                yield self._message("(commit message)", commit.stream.read(), place), place
            else:
                yield Skip("(commit message)", Why.UNREAD, MISSING), place

    def _tree(self, name: str) -> Iterator[Blob]:
        for word in self.repository.words("ls-tree", "-rz", "--full-tree", name):
            fields, _, path = word.partition("\t")
            mode, _, blob = fields.split()
            yield Blob(path, int(mode, 8), blob)

    def _message(self, path: str, data: bytes, place: str) -> Entry:
        # The headers go last, so that lines count from the subject. A merged tag is among them.
        headers, _, message = data.partition(b"\n\n")
        data = message + b"\n" + headers
        return self._hold(path, len(data), io.BytesIO(data), place)


class Outgoing(_Commits):
    """Every commit that `remote` lacks, of pre-push's `updates`, else of `revisions`, else HEAD.

    A revision may be `SOURCE:NAME`, as in a refspec.
    A remote on this machine is asked what it has. Another is judged, with no network, by what git
    told the hook and by its tracking refs. Whole commits leave, so files outside the root count.
    """

    def __init__(
        self,
        root: Path,
        remote: str | None = None,
        *,
        updates: Sequence[Update] | None = None,
        revisions: Sequence[str] | None = None,
        urls: Sequence[str] | None = None,
    ) -> None:
        super().__init__(root)
        self._root, self._remote = root, remote
        self._updates, self._revisions, self._urls = updates, revisions, urls

    def _range(self) -> tuple[list[_Tip], list[str]]:
        known = self._known(self._remote or push_remote(self._root))
        if self._updates is None:
            return self._named(known), list(known.values())
        updates = [update for update in self._updates if update.local.strip("0")]
        # Where git contradicts a tracking ref, the remote was rewound or is another repository.
        if any(self._contradicts(known, update) for update in updates):
            known = {}
        theirs = [update.remote for update in self._updates if update.remote.strip("0")]
        tips = [
            _Tip(_telling_name(pair), pair.local, "" if pair.remote.strip("0") else pair.remote_ref)
            for pair in updates
        ]
        return tips, [*known.values(), *_present(self.repository, theirs)]

    def _known(self, remote: str | None) -> dict[str, str]:
        """The refs that every place that the push goes to is known to have."""
        repository = self.repository
        is_named = remote in repository.lines("remote")
        fetched = repository.lines("remote", "get-url", "--", remote) if remote and is_named else []
        urls = self._urls
        if urls is None:
            urls = (
                repository.lines("remote", "get-url", "--push", "--all", "--", remote or "")
                if fetched
                else []
            )
        folder, answers = f"refs/remotes/{remote}/", []
        for url in urls:
            if (refs := _local_refs(repository, url)) is None:
                tips = [
                    tip
                    for tip in _refs(repository)
                    if tip.ref.startswith(folder) and [url] == fetched
                ]
                refs = {"refs/heads/" + tip.ref.removeprefix(folder): tip.object for tip in tips}
            answers.append(refs)
        first, *others = answers or [{}]
        return {
            ref: name
            for ref, name in first.items()
            if all(other.get(ref) == name for other in others)
        }

    def _contradicts(self, known: dict[str, str], update: Update) -> bool:
        if known.get(update.remote_ref, update.remote) == update.remote:
            return False
        if not (update.remote.strip("0") and self.repository.resolve(update.remote)):
            return True
        return (
            self.repository.ask(
                "merge-base", "--is-ancestor", known[update.remote_ref], update.remote
            )
            is None
        )

    def _named(self, theirs: Collection[str]) -> list[_Tip]:
        repository = self.repository
        if self._revisions is None and repository.resolve("HEAD") is None:
            return []
        tips = []
        for refspec in ["HEAD"] if self._revisions is None else self._revisions:
            revision, renamed = sides(refspec)
            name = repository.resolve(revision)
            if name is None:
                message = f"git knows no revision `{revision}`"
                raise FriendpackError(message, "`git branch` and `git tag` list the names.")
            options = ["-q", "--verify", "--symbolic-full-name", "--end-of-options"]
            ref = repository.ask("rev-parse", *options, revision) or revision
            there = renamed or ref
            is_known = there in theirs or f"refs/heads/{there}" in theirs
            tips.append(_Tip(ref, name, "" if is_known else there))
        return tips


class History(_Commits):
    """All that any ref reaches, each blob once."""

    def _range(self) -> tuple[list[_Tip], list[str]]:
        repository = self.repository
        # These add each work tree's HEAD and the older stashes, and fail on a broken ref.
        others = repository.lines("rev-list", "--no-walk", "--all")
        if repository.resolve("refs/stash"):
            others += repository.lines("rev-list", "--walk-reflogs", "refs/stash", "--")
        return [*(_Tip("HEAD", name) for name in others), *_refs(repository)], []

    def _identity(self, version: Blob) -> tuple[str, str]:
        """A blob comes again only under a name that may change what is found in it."""
        return version.object, _kind_of_name(version.path)


@lru_cache(maxsize=1 << 16)
def _kind_of_name(path: str) -> str:
    name = posixpath.basename(path)
    return path if possible_context(path) else posixpath.splitext(name)[1] or name


def _refs(repository: Repository) -> list[_Tip]:
    lines = repository.lines("for-each-ref", "--format=%(refname) %(objectname)")
    return [_Tip(ref, name, ref) for ref, name in (line.split(" ") for line in lines)]


def _present(repository: Repository, names: Iterable[str]) -> list[str]:
    """Someone else may have pushed a commit that was never fetched."""
    lines = repository.lines("cat-file", "--batch-check=%(objectname)", feed=set(names))
    return [line for line in lines if " " not in line]


def _local_refs(repository: Repository, url: str) -> dict[str, str] | None:
    """None unless the remote is a repository on this machine."""
    place = repository.top / os.path.expanduser(url.removeprefix("file://"))
    folders = (place / ".git", place, Path(f"{place}.git"))
    own = next(
        (f for f in folders if os.path.isfile(f / "HEAD") and os.path.isdir(f / "objects")), None
    )
    try:
        refs = _refs(Repository(own, own_folder=own)) if own else None
    except FriendpackError:
        return None
    present = set(_present(repository, (tip.object for tip in refs))) if refs else ()
    return None if refs is None else {tip.ref: tip.object for tip in refs if tip.object in present}


def _telling_name(update: Update) -> str:
    return update.local_ref if _TRANSCRIPT_REF.match(update.local_ref) else update.remote_ref
