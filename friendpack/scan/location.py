"""The location of a file, or of something inside one, and the findings that name it."""

import hashlib
import re

from msgspec import Struct
from msgspec.structs import replace

from friendpack import errors
from friendpack.context.catalogue import ContextRule, possible_context
from friendpack.entry import Skip
from friendpack.finding import Category, Finding
from friendpack.language import N_
from friendpack.reason import Reason
from friendpack.scan.match.stream import Hit, fingerprint, preview
from friendpack.text import nfc

# The one top folder of an npm package, an sdist or a crate.
_RELEASE_FOLDER = re.compile(r"(?:package|[^/]+-\d+\.[^/]+)/")
DAMAGED = "damaged"
ENCRYPTED = "encrypted"
"""The id of the rule for what no key opened."""
_FOR_A_PUBLIC_KEY = N_("Check that its provider's settings limit what it can do.")

# The title and the remedy of each rule for what was not read: data, like those in policies/.
_UNSCANNED = {
    "unreadable": (N_("an unreadable file"), N_("Make it readable, or leave it out.")),
    ENCRYPTED: (
        N_("an encrypted file"),
        N_(
            "Audit what is in it (--identity opens age files), "
            "or record it with `friendpack allow`."
        ),
    ),
    "unknown-container": (
        N_("a container that friendpack cannot open"),
        N_("Unpack it and audit that, or record it with `friendpack allow`."),
    ),
    DAMAGED: (N_("a damaged container"), N_("Replace it with a whole copy, or leave it out.")),
    "past-limit": (
        N_("a file past a limit"),
        N_("Unpack or split it and audit that, or leave it out."),
    ),
}

Problem = Skip | OSError | errors.FriendpackError
"""Why something was not read."""


class Location(Struct, frozen=True, gc=False):
    """A file of the source, or something inside one."""

    path: str
    name: str
    """The path that classes it: from the project's root, or from the top of its container."""
    identity: str
    """The path in its fingerprints, which no commit id or version number enters."""
    rule: ContextRule | None = None
    """What its name makes it, given the evidence that the rule may ask for."""
    personal: bool = False
    """Personal data is looked for whatever its own class."""
    places: tuple[str, ...] = ()
    """The way in, such as a member's path and `page 3`. Some of these enter fingerprints."""
    layer: str = ""
    """The last compression or encryption, named only if nothing inside it has a better name."""
    depth: int = 0
    line: int | None = None
    """For a container that is encoded in a text, its line there."""
    committed: bool = False

    @classmethod
    def of(cls, path: str, prefix: str, place: str | None, *, personal: bool) -> "Location":
        name = prefix + path
        places = (place,) if place else ()
        return cls(path, name, name, possible_context(name), personal, places)

    @property
    def wants_personal(self) -> bool:
        return self.personal or self.rule is not None

    @property
    def inner(self) -> str | None:
        steps = (*self.places, self.layer) if self.layer else self.places
        return " > ".join(steps) or None

    def at(self, place: str) -> "Location":
        return replace(self, places=(*self.places, place), layer="") if place else self

    def member(self, path: str) -> "Location":
        """Give the location of a member of this container.

        A package's member is identified by the path that it was packed from, so that what is
        allowed in the tree stays allowed in each release that is built from it.
        """
        identity = f"{self.identity} > {path}"
        if " > " not in self.identity:
            if top := _RELEASE_FOLDER.match(path):
                identity = path[top.end() :]
            elif self.name.endswith(".whl"):
                identity = path
        return replace(
            self.at(path),
            name=path,
            identity=identity,
            rule=possible_context(path),
            personal=self.wants_personal,
            depth=self.depth + 1,
        )

    def found(self, hit: Hit, line: int | None) -> Finding:
        rule = hit.rule
        remedy = _FOR_A_PUBLIC_KEY if hit.is_public else rule.remedy
        return replace(
            self._finding(rule.category, rule.id, rule.title, remedy),
            line=self.line or line,
            fingerprint=fingerprint(hit, self.identity),
            preview=preview(hit),
            marked=hit.marked,
            confidence=hit.confidence,
            is_public=hit.is_public,
        )

    def classed(self, rule: ContextRule) -> Finding:
        finding = self._finding(rule.category, rule.id, rule.title, rule.remedy)
        return replace(finding, shareable=rule.shareable)

    def unread(self, problem: Problem) -> Finding:
        rule = _unscanned_rule(problem)
        finding = replace(self, layer="")._finding(Category.UNSCANNED, rule, *_UNSCANNED[rule])
        if isinstance(problem, Skip):
            return replace(finding, skip=replace(problem, path=""))
        if isinstance(problem, OSError):
            return replace(finding, preview=errors.cause(problem))
        return replace(finding, preview=problem.message)

    def _finding(self, category: Category, rule: str, title: str, remedy: str) -> Finding:
        digest = hashlib.sha256(ascii((rule, nfc(self.identity))).encode())
        return Finding(
            path=self.path,
            inner=self.inner,
            committed=self.committed,
            line=self.line,
            category=category,
            rule=rule,
            title=title,
            remedy=remedy,
            fingerprint=digest.hexdigest()[:16],
        )


def _unscanned_rule(problem: Problem) -> str:
    reason = problem.reason if isinstance(problem, Skip) else None
    if isinstance(problem, errors.DamagedError):
        return DAMAGED
    if isinstance(problem, errors.EncryptedError) or reason is Reason.ZIP_PASSWORD:
        return ENCRYPTED
    if isinstance(problem, errors.LimitError) or reason is Reason.LARGE_PAGE:
        return "past-limit"
    return "unknown-container" if isinstance(problem, errors.UnsupportedError) else "unreadable"
