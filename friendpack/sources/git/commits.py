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
from friendpack.entry import Entry, Skip, Source, Why
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.sources.git.index import Blob, ObjectSource, raw_changes, tree_blobs
from friendpack.sources.git.repository import Objects, Repository, objects_of
from friendpack.sources.git.tracking import address_of, from_url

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

    @property
    def deletes_ref(self) -> bool:
        return not self.local.strip("0")

    @property
    def creates_ref(self) -> bool:
        return not self.remote.strip("0")


def read_updates(text: str) -> list[Update]:
    """Parse the ref pairs that git writes to a pre-push hook."""
    updates = []
    for line in filter(None, text.replace("\r\n", "\n").split("\n")):
        row = line.rsplit(" ", 3)
        if len(row) != 4 or not (_OBJECT_ID.fullmatch(row[1]) and _OBJECT_ID.fullmatch(row[3])):
            raise FriendpackError(
                _("these are not the ref pairs of a push"), _("Let git run this hook.")
            )
        updates.append(Update(*row))
    return updates


def sides(refspec: str) -> tuple[str, str]:
    """Split a refspec into its source and the name that it gives on the remote, if any."""
    source, colon, name = refspec.rpartition(":")
    return (source, name) if colon else (refspec, "")


def push_remote(root: Path, options: Sequence[str] = ()) -> str | None:
    """Name the remote that a bare `git push` would go to. `options` are git's own, such as -c."""
    repository = Repository.around(root)
    branch = (repository.ask("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        remote = repository.ask(*options, "config", key)
        if remote not in (None, "."):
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
        """Return the tips, and the objects whose history is not wanted."""
        raise NotImplementedError

    def _identity(self, version: Blob) -> tuple[str, str]:
        """Of the versions with one identity, only the oldest is yielded."""
        return version.object, version.path

    def __iter__(self) -> Iterator[Entry | Skip]:
        tips, known = self._range()
        seen: set[tuple[str, str]] = set()
        with objects_of(self.repository) as objects:
            for item, place in self._walk(objects, tips, known):
                if not isinstance(item, Blob):
                    yield item
                elif (identity := self._identity(item)) not in seen:
                    seen.add(identity)
                    yield self._load(objects, item, place)
        # With a slash after it, a token would look like a piece of base64.
        names = [tip.name.replace("/", " / ") for tip in tips if tip.name]
        if data := os.fsencode("\n".join(names)):
            yield self._hold("(branch or tag name)", len(data), io.BytesIO(data), None)

    def _walk(
        self, objects: Objects, tips: list[_Tip], known: list[str]
    ) -> Iterator[tuple[Entry | Skip | Blob, str]]:
        """Yield all that the tips bring, each with its place, such as a ref or a commit."""
        ordinary: list[str] = []
        transcripts: list[str] = []
        for name, ref in {tip.object: tip.ref for tip in tips}.items():
            while (target := objects.get(name)) and target.type == "tag":
                data = target.stream.read()
                yield self._message("(tag message)", data, ref), ref
                name = data.split(maxsplit=2)[1].decode()
            if target is None:
                yield Skip(ref, Why.UNREAD, Reason.NOT_IN_CLONE), ref
            elif target.type == "commit" and _TRANSCRIPT_REF.match(ref):
                transcripts.append(name)
            elif target.type == "commit":
                ordinary.append(name)
            elif target.type == "tree":
                yield from ((version, ref) for version in tree_blobs(self.repository, name))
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
            yield Skip(EARLIER, Why.UNREAD, Reason.SHALLOW), ""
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
                yield Skip("(commit message)", Why.UNREAD, Reason.NOT_IN_CLONE), place

    def _message(self, path: str, data: bytes, place: str) -> Entry:
        # The headers go last, so that lines count from the subject. A merged tag is among them.
        headers, _blank_line, message = data.partition(b"\n\n")
        data = message + b"\n" + headers
        return self._hold(path, len(data), io.BytesIO(data), place)


class Outgoing(_Commits):
    """Every commit that `remote` lacks, of pre-push's `updates`, else of `revisions`, else HEAD.

    A revision may be `SOURCE:NAME`, as in a refspec.
    A remote on this machine is asked what it has. Another is judged, with no network, by what git
    told the hook and by the tracking refs that came from its URL. Whole commits leave, so files
    outside the root count.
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
        self._their_refs: dict[str, str] = {}

    def on_remote(self, paths: Collection[str]) -> Source:
        """Give these files as the remote has them, in what the push builds on or replaces."""
        repository = self.repository
        tips, known = self._range()
        if not known:
            return _Versions(self._root, [], paths)
        # A commit that is yet to be made will build on HEAD.
        head = repository.resolve("HEAD")
        starts = [tip.object for tip in tips] + ([head] if head else [])
        wanted = [*starts, *("^" + name for name in known)]
        listed = repository.lines(
            "rev-list", "--boundary", "--ignore-missing", "--stdin", feed=wanted
        )
        # A dash marks the commits at the boundary, which the remote has.
        commits = [line[1:] for line in listed if line.startswith("-")]
        if head and head not in listed:
            commits.append(head)
        replaced = [
            update.remote
            for update in self._updates or ()
            if update.remote_ref.startswith("refs/heads/")
        ]
        for tip in tips:
            name = self._their_refs.get(tip.ref)
            if name and name != tip.object and tip.ref.startswith("refs/heads/"):
                replaced.append(name)
        commits += sorted(set(replaced).intersection(known))
        return _Versions(self._root, list(dict.fromkeys(commits)), paths)

    def _range(self) -> tuple[list[_Tip], list[str]]:
        known = self._their_refs = self._known(self._remote or push_remote(self._root))
        if self._updates is None:
            return self._named(known), list(known.values())
        sending = [update for update in self._updates if not update.deletes_ref]
        # Where git contradicts a tracking ref, the remote was rewound or is another repository.
        if any(self._contradicts(known, update) for update in sending):
            known = {}
        theirs = [update.remote for update in self._updates if not update.creates_ref]
        return list(map(_tip_of, sending)), [*known.values(), *_present(self.repository, theirs)]

    def _known(self, remote: str | None) -> dict[str, str]:
        """Return the refs that every place that the push goes to is known to have."""
        repository = self.repository
        urls = self._urls
        tracked: dict[str, dict[str, str]] = {}
        if remote and remote in repository.lines("remote"):
            for url in repository.lines("remote", "get-url", "--", remote):
                tracked[address_of(url)] = _tracked_refs(repository, remote, url)
            if urls is None and tracked:
                urls = repository.lines("remote", "get-url", "--push", "--all", "--", remote)
        if not urls:
            return {}
        answers = []
        for url in urls:
            refs = _local_refs(repository, url)
            if refs is None:
                # Tracking refs tell only of the place that they were fetched from.
                refs = tracked.get(address_of(url), {})
            answers.append(refs)
        first, *others = answers
        return {
            ref: name
            for ref, name in first.items()
            if all(other.get(ref) == name for other in others)
        }

    def _contradicts(self, known: dict[str, str], update: Update) -> bool:
        """Tell whether the remote's ref may lack some of what it was believed to have."""
        believed = known.get(update.remote_ref, update.remote)
        if believed == update.remote:
            return False
        if update.creates_ref or not self.repository.resolve(update.remote):
            return True
        return self.repository.ask("merge-base", "--is-ancestor", believed, update.remote) is None

    def _named(self, theirs: Collection[str]) -> list[_Tip]:
        """Return the tips of the revisions, or of HEAD. `theirs` are the remote's refs."""
        repository = self.repository
        if self._revisions is None and repository.resolve("HEAD") is None:
            return []
        tips = []
        refspecs = ["HEAD"] if self._revisions is None else self._revisions
        for refspec in refspecs:
            revision, renamed = sides(refspec)
            name = repository.resolve(revision)
            if name is None:
                message = _("git knows no revision `{revision}`").format(revision=revision)
                raise FriendpackError(message, _("`git branch` and `git tag` list the names."))
            options = ["-q", "--verify", "--symbolic-full-name", "--end-of-options"]
            ref = repository.ask("rev-parse", *options, revision) or revision
            there = renamed or ref
            is_known = there in theirs or f"refs/heads/{there}" in theirs
            tips.append(_Tip(ref, name, "" if is_known else there))
        return tips


class _Versions(ObjectSource):
    """Some files, as each of some commits has them."""

    def __init__(self, root: Path, commits: Sequence[str], paths: Collection[str]) -> None:
        super().__init__(root)
        self._commits, self._paths = commits, paths

    def __iter__(self) -> Iterator[Entry | Skip]:
        repository = self.repository
        versions = dict.fromkeys(
            version
            for commit in self._commits
            for version in tree_blobs(repository, commit)
            if repository.from_root(version.path) in self._paths
        )
        with objects_of(repository) as objects:
            for version in versions:
                yield self._load(objects, version, None)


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
    """Keep of a path what an audit goes by: all of it for context, and otherwise its suffix."""
    if possible_context(path):
        return path
    name = posixpath.basename(path)
    return posixpath.splitext(name)[1] or name


def _refs(repository: Repository) -> list[_Tip]:
    tips = []
    for line in repository.lines("for-each-ref", "--format=%(refname) %(objectname)"):
        ref, name = line.split(" ")
        tips.append(_Tip(ref, name, ref))
    return tips


def _tracked_refs(repository: Repository, remote: str, url: str) -> dict[str, str]:
    """Return the branches that were last seen at the remote's URL, by their names there."""
    folder = f"refs/remotes/{remote}/"
    branches = {
        tip.ref.removeprefix(folder): tip.object
        for tip in _refs(repository)
        if tip.ref.startswith(folder)
    }
    believed = from_url(repository, remote, url, branches)
    return {f"refs/heads/{branch}": name for branch, name in believed.items()}


def _present(repository: Repository, names: Iterable[str]) -> list[str]:
    """Keep the objects that are here. Someone else may have pushed one that was never fetched."""
    lines = repository.lines("cat-file", "--batch-check=%(objectname)", feed=set(names))
    return [line for line in lines if " " not in line]


def _local_refs(repository: Repository, url: str) -> dict[str, str] | None:
    """Ask a remote for its refs, if it is a repository on this machine. Otherwise return None."""
    place = repository.top / os.path.expanduser(url.removeprefix("file://"))
    git_dir = _git_dir_at(place)
    if git_dir is None:
        return None
    try:
        tips = _refs(Repository(git_dir, own_folder=git_dir))
    except FriendpackError:
        return None
    if not tips:
        return {}
    present = set(_present(repository, (tip.object for tip in tips)))
    return {tip.ref: tip.object for tip in tips if tip.object in present}


def _git_dir_at(place: Path) -> Path | None:
    for folder in (place / ".git", place, Path(f"{place}.git")):
        if os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects"):
            return folder
    return None


def _tip_of(update: Update) -> _Tip:
    # A ref of transcripts is known by its name here, whatever it is called on the remote.
    ref = update.local_ref if _TRANSCRIPT_REF.match(update.local_ref) else update.remote_ref
    return _Tip(ref, update.local, update.remote_ref if update.creates_ref else "")
