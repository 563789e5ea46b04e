"""Where the audit is, and the findings that it can make there."""

import hashlib
import re

from msgspec import Struct
from msgspec.structs import replace

from friendpack.context.catalogue import ContextRule, possible_context
from friendpack.errors import DamagedError, FriendpackError, UnsupportedError, cause
from friendpack.finding import Category, Finding
from friendpack.scan.match.stream import Hit, fingerprint, preview
from friendpack.text import nfc

# The one top folder of an npm package, an sdist or a crate.
_RELEASE_FOLDER = re.compile(r"(?:package|[^/]+-\d+\.[^/]+)/")
_UNSCANNED = {
    "unreadable": ("an unreadable file", "Make it readable, or leave it out."),
    "encrypted": (
        "an encrypted file",
        "Audit what is in it (--identity opens age files), or record it with `friendpack allow`.",
    ),
    "unknown-container": (
        "a container that friendpack cannot open",
        "Unpack it and audit that, or record it with `friendpack allow`.",
    ),
    "damaged": ("a damaged container", "Replace it with a whole copy, or leave it out."),
    "past-limit": ("a file past a limit", "Unpack or split it and audit that, or leave it out."),
}


class Spot(Struct, frozen=True, gc=False):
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
    layer: str = ""
    """The last compression or encryption, named only if nothing inside it has a better name."""
    depth: int = 0
    line: int | None = None
    """For a container that is encoded in a text, its line there."""

    @classmethod
    def of(cls, path: str, prefix: str, place: str | None, *, personal: bool) -> "Spot":
        name = prefix + path
        return cls(path, name, name, possible_context(name), personal, (place,) if place else ())

    @property
    def wants_personal(self) -> bool:
        return self.personal or self.rule is not None

    @property
    def inner(self) -> str | None:
        return " > ".join((*self.places, self.layer) if self.layer else self.places) or None

    def at(self, place: str) -> "Spot":
        return replace(self, places=(*self.places, place), layer="") if place else self

    def member(self, path: str) -> "Spot":
        """What is allowed in the tree stays allowed in each release that is built from it."""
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

    def found(self, hit: Hit, line: int | None, where: str = "") -> Finding:
        return Finding(
            path=self.path,
            inner=self.inner,
            line=self.line or line,
            category=hit.rule.category,
            rule=hit.rule.id,
            title=hit.rule.title + where,
            remedy=hit.rule.remedy,
            fingerprint=fingerprint(hit, self.identity),
            preview=preview(hit),
            marked=hit.marked,
        )

    def classed(self, rule: ContextRule) -> Finding:
        return Finding(
            path=self.path,
            inner=self.inner,
            line=self.line,
            category=rule.category,
            rule=rule.id,
            title=rule.title,
            remedy=rule.remedy,
            fingerprint=self._fingerprint(rule.id),
            shareable=rule.shareable,
        )

    def unread(self, problem: str | OSError | FriendpackError) -> Finding:
        reason = cause(problem) if isinstance(problem, OSError) else str(problem)
        rule = _unscanned_rule(problem, reason)
        title, remedy = _UNSCANNED[rule]
        return Finding(
            path=self.path,
            inner=replace(self, layer="").inner,
            line=self.line,
            category=Category.UNSCANNED,
            rule=rule,
            title=title,
            remedy=remedy,
            fingerprint=self._fingerprint(rule),
            preview=reason,
        )

    def _fingerprint(self, rule: str) -> str:
        return hashlib.sha256(ascii((rule, nfc(self.identity))).encode()).hexdigest()[:16]


def _unscanned_rule(problem: object, reason: str) -> str:
    """A Skip has only its words to go by."""
    if isinstance(problem, DamagedError):
        return "damaged"
    if re.search(r"\b(?:encrypted|key|passphrase)\b", reason):
        return "encrypted"
    if re.search(r"\b(?:limit|larger than)\b", reason):
        return "past-limit"
    return "unknown-container" if isinstance(problem, UnsupportedError) else "unreadable"
