"""Load the detection rules: the bundled ones, the user's own, and private terms."""

import copy
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

import msgspec
from msgspec import Struct

from friendpack import bundled, text
from friendpack.cache import toml_tables
from friendpack.context.catalogue import content_rules
from friendpack.context.copies import original
from friendpack.errors import FriendpackError
from friendpack.finding import HELD_BY_A_FILE, Category
from friendpack.language import N_, _
from friendpack.lazy import compiled
from friendpack.scan.checks.registry import CHECKS, Check
from friendpack.scan.decode import base64_hex, escapes
from friendpack.scan.match import user_rules
from friendpack.scan.match.hyperscan import Matcher, literal
from friendpack.scan.match.known import Known
from friendpack.settings.read import Settings, UserRule


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/rules.md describes each field."""

    id: str
    title: str
    remedy: str
    category: Category = Category.SECRET
    pattern: str = ""
    triggers: tuple[str, ...] = ()
    behind: int = 160
    reach: int = 400
    near: str = ""
    check: str = "token"
    generic: bool = False
    files: tuple[str, ...] = ()
    credential_file: bool = False
    whole_file: bool = False
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()

    @property
    def traits(self) -> Check:
        return CHECKS[self.check]


PRIVATE_TERM = Rule(
    id="private-term",
    title=N_("private term"),
    remedy=N_("Reword the passage, or pack with --redact."),
    check="none",
    generic=True,
)

TOO_DEEP = Rule(
    id="past-limit",
    title=N_("text that is encoded past the limit of 8 layers"),
    remedy=N_("Decode it and audit that, or take it out."),
    category=Category.UNSCANNED,
    check="none",
)

ESCAPE, BASE64, HEX, CONTAINER, MARK = "escape", "base64", "hex", "container", "mark"
TAR, MAIL, QUOTED, ALLOW = "tar", "mail", "quoted", "allow"

Target = Rule | tuple[Rule, user_rules.Pattern] | Known | str
"""What a trigger stands for: a bundled rule, a user's rule with its pattern, a known value, or a
layer.
"""

_LAYERS: tuple[tuple[bytes, Target], ...] = (
    *((trigger, ESCAPE) for trigger in escapes.ESCAPE_TRIGGERS),
    (base64_hex.WIDE_BASE64_TRIGGER, BASE64),
    (base64_hex.HEX_TRIGGER, HEX),
    *((trigger, CONTAINER) for trigger in base64_hex.CONTAINER_TRIGGERS),
    (base64_hex.TAR_TRIGGER, TAR),
    (rb"(?i)encoding: ?quoted-printable", MAIL),
    (rb"(?:friendpack|gitleaks):allow|list (?:nextline )?secret", ALLOW),
    *((trigger, QUOTED) for trigger in escapes.QUOTED_TRIGGERS),
)
_FIRST_LONG_REPEAT = re.compile(r"\{([89]|\d\d+)(?:,\d*)?\}")
_BEFORE_UNDERSCORE = re.compile(r"[:|]((?:[a-z0-9]|\[[a-z]+\]){2,})_")


class Triggers:
    """One pass that says which rules and layers are worth a closer look, and where."""

    def __init__(self, pairs: Sequence[tuple[bytes, Target]], cache_as: str | None = None) -> None:
        self._matcher = Matcher([expression for expression, _target in pairs], cache_as=cache_as)
        self._targets = [target for _expression, target in pairs]

    def met(self, data: bytes) -> Iterable[tuple[Target, list[int]]]:
        """Each target that was set off, once, with where its triggers ended."""
        by_trigger = self._matcher.ends(data)
        if not by_trigger:
            return ()
        met: dict[int, tuple[Target, list[int]]] = {}
        for index, ends in sorted(by_trigger.items()):
            target = self._targets[index]
            met.setdefault(id(target), (target, []))[1].extend(ends)
        return met.values()


class Prescan(Struct, frozen=True):
    """The triggers that some bytes set off."""

    data: bytes
    met: list[tuple[Target, list[int]]]


class Rules:
    """Ready to match. Safe to share between threads, and to pickle for another process."""

    def __init__(
        self, own: tuple[UserRule, ...], terms: tuple[str, ...], known: tuple[Known, ...] = ()
    ) -> None:
        self._settings, self._known = (own, terms), known
        self.bundled = _bundled()
        self.harmless_pieces: set[Hashable] = set()
        """What a search has decoded and found nothing in."""
        self._always = [_secret_triggers(), _base64_trigger()]
        pairs = list(self._own(own))
        pairs += [(pattern, PRIVATE_TERM) for pattern in user_rules.term_patterns(terms)]
        if pairs:
            targets = [(pattern.expression, (rule, pattern)) for pattern, rule in pairs]
            self._always.append(Triggers([*targets, (user_rules.ESCAPED_LETTER, ESCAPE)]))
        if known:
            self._always.append(_known_triggers(known))

    def knowing(self, known: Iterable[Known]) -> "Rules":
        """These rules, which also find those values with nothing around them to tell."""
        by_spelling = {value.spelling: value for value in self._known}
        for value in known:
            by_spelling.setdefault(value.spelling, value)
        if len(by_spelling) == len(self._known):
            return self
        rules = copy.copy(self)
        rules._known = tuple(by_spelling.values())
        others = self._always[:-1] if self._known else self._always
        rules._always = [*others, _known_triggers(rules._known)]
        return rules

    def __copy__(self) -> "Rules":
        rules = object.__new__(Rules)
        vars(rules).update(vars(self))
        return rules

    def __reduce__(self) -> tuple[object, ...]:
        if self._known:
            return Rules, (*self._settings, self._known)
        return _load, self._settings

    def prescan(self, data: bytes, personal: bool) -> Prescan:
        sets = (
            [*self._always, _personal_triggers(), _context_triggers()] if personal else self._always
        )
        met: list[tuple[Target, list[int]]] = []
        for triggers in sets:
            met += triggers.met(data)
        return Prescan(data, met)

    def for_file(self, path: str) -> list[Rule]:
        """The rules whose `files` name this path, or the file that it is a backup of."""
        folder, _slash, name = path.replace("\\", "/").rpartition("/")
        return [rule for parent, rule in _named(name) if f"/{folder.lower()}".endswith(parent)]

    def _own(self, own: tuple[UserRule, ...]) -> Iterator[tuple[user_rules.Pattern, Rule]]:
        taken = {rule.id for rule in (*self.bundled, PRIVATE_TERM)}
        for rule in dict.fromkeys(own):
            _check_id(rule.id, taken)
            taken.add(rule.id)
            remedy = rule.remedy or "Remove it, or pack with --redact."
            made = Rule(id=rule.id, title=rule.title or rule.id, remedy=remedy, check="none")
            yield user_rules.user_pattern(rule), made


def _check_id(rule_id: str, taken: set[str]) -> None:
    if rule_id in taken:
        template = _("the rule id `{id}` is taken")
    elif not re.fullmatch(r"[\w.-]{1,64}", rule_id):
        template = _("the rule id `{id}` is not a plain name")
    else:
        return
    raise FriendpackError(
        template.format(id=text.printable(rule_id)),
        _("Give it an id of its own, such as `acme-token`."),
    )


def load_rules(settings: Settings | None = None) -> Rules:
    """Raises FriendpackError if one of the user's rules or terms cannot be used."""
    return _load(settings.rules, settings.private_terms) if settings else _load((), ())


@lru_cache(maxsize=8)
def _load(own: tuple[UserRule, ...], terms: tuple[str, ...]) -> Rules:
    return Rules(own, terms)


def regex(rule: Rule) -> re.Pattern[bytes]:
    if not rule.near:
        return compiled(rule.pattern)
    return compiled(rf"(?i:{rule.near})[^\n]{{0,90}}?(?<![\w+/-])({rule.pattern})(?![\w+/-])")


@cache
def repeat_of(rule: str, category: Category, source: str) -> Rule:
    """Make the rule under which a known value is reported where it stands alone."""
    title, remedy = N_("a value that is private elsewhere"), N_("Remove it.")
    if source:
        title = HELD_BY_A_FILE.format(file=text.printable(source))
        remedy = N_("Take it out, and change it if it has already left.")
    return Rule(id=rule, title=title, remedy=remedy, category=category, check="none", generic=True)


@lru_cache(maxsize=2)
def _known_triggers(known: tuple[Known, ...]) -> Triggers:
    """They have no `cache_as`, so that no known value reaches the disk."""
    return Triggers([(literal(value.spelling), value) for value in known])


def may_name_credentials(name: str) -> bool:
    """A quick test of a file's name, which knows neither its folder nor the names of backups."""
    return not _credential_names().isdisjoint(_name_keys(name.lower()))


@cache
def _credential_names() -> frozenset[str]:
    by_name = _by_name().items()
    return frozenset(
        name for name, pairs in by_name if any(rule.credential_file for _, rule in pairs)
    )


@cache
def _bundled() -> tuple[Rule, ...]:
    paths = sorted((bundled.policies() / "rules").glob("*.toml"))
    sources = [path.read_bytes() for path in paths if not path.name.startswith("context")]
    rules = [rule for table in toml_tables("rules", sources) for rule in table["rules"]]
    return msgspec.convert(rules, tuple[Rule, ...])


@lru_cache(maxsize=4096)
def _named(name: str) -> list[tuple[str, Rule]]:
    """The rules for a file's name, each with what its folder's path must end in."""
    return [pair for key in _name_keys(original(name)) for pair in _by_name().get(key, ())]


def _name_keys(name: str) -> list[str]:
    if "." not in name:
        return [name]
    by_extension = "*." + name.rpartition(".")[2]
    by_stem = name[: name.find(".", 1) + 1] + "*"
    return [name, by_extension, by_stem]


@cache
def _by_name() -> dict[str, list[tuple[str, Rule]]]:
    index: dict[str, list[tuple[str, Rule]]] = {}
    for rule in _bundled():
        for path in rule.files:
            parent, _slash, name = f"/{path.lower()}".rpartition("/")
            index.setdefault(name, []).append((parent, rule))
    return index


@cache
def _secret_triggers() -> Triggers:
    # A transcript's marks are here, so that a file with no trigger need not be searched for them.
    marks = [(literal(mark.encode()), MARK) for rule in content_rules() for mark in rule.marks]
    pairs = [*_triggers_of(Category.SECRET), *_LAYERS, (_markdown_trigger(), ESCAPE), *marks]
    return Triggers(pairs, cache_as="secrets")


def _markdown_trigger() -> bytes:
    """A token's prefix, with its underscore escaped as Markdown has it."""
    patterns = "|".join(rule.pattern for rule in _bundled() if rule.traits.wraps)
    prefixes = "|".join(dict.fromkeys(_BEFORE_UNDERSCORE.findall(patterns)))
    return rf"(?:{prefixes})(?:\\_|\\\\_)[A-Za-z0-9]{{2}}".encode()


@cache
def _base64_trigger() -> Triggers:
    """Compile it alone: it holds no literal, and so runs twice as fast as among the others."""
    return Triggers([(base64_hex.BASE64_TRIGGER, BASE64)], cache_as="base64")


@cache
def _personal_triggers() -> Triggers:
    return Triggers(list(_triggers_of(Category.PERSONAL)), cache_as="personal")


@cache
def _context_triggers() -> Triggers:
    """Compile them alone, for the same reason as the trigger for base64."""
    return Triggers(list(_triggers_of(Category.SECRET, in_context=True)), cache_as="in-context")


def _triggers_of(category: Category, *, in_context: bool = False) -> Iterator[tuple[bytes, Target]]:
    for rule in _bundled():
        if rule.category is not category or rule.files or rule.traits.in_context != in_context:
            continue
        for trigger in rule.triggers or [_implied_trigger(rule)]:
            if trigger.isascii():
                yield trigger.encode(), rule
            else:
                yield _spelt(trigger, "utf-8"), rule
                yield _spelt(trigger, "cp932"), rule
                yield _escaped(trigger), ESCAPE


def _implied_trigger(rule: Rule) -> str:
    """Give the word that a rule must be near, or a token's prefix and the start of its body.

    That much of a token is quick to compile, and is met once for each token.
    """
    if rule.near:
        return f"(?i){rule.near}"
    prefix, least, _rest = _FIRST_LONG_REPEAT.split(rule.pattern, maxsplit=1)
    return f"{prefix}{{{min(int(least), 32)}}}"


def _spelt(trigger: str, codec: str) -> bytes:
    return b"".join(c.encode() if c.isascii() else literal(c.encode(codec)) for c in trigger)


def _escaped(trigger: str) -> bytes:
    """Write a trigger as JSON does in ASCII. Japanese is decoded only around such a cue."""

    def escape(letter: str) -> str:
        digits = (f"[{d}{d.upper()}]" if d.isalpha() else d for d in f"{ord(letter):04x}")
        return rf"(?:\\+u{''.join(digits)})"

    # A character takes six bytes there, or more.
    widened = re.sub(r"(?<=\[\^\\n\])\{0,\d+\}", "{0,240}", trigger)
    return "".join(c if c.isascii() else escape(c) for c in widened).encode()
