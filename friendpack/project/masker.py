"""The one masker for whatever is printed or stored about a project.

The rules are slow to load, so they are imported and built only once a text needs them.
"""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from friendpack import lazy
from friendpack.errors import FriendpackError
from friendpack.project.model import Project

if TYPE_CHECKING:
    from friendpack.scan.match.known import Known
    from friendpack.scan.match.rules import Rules

_SHORTEST_TOKEN = 16
"""No secret that a bundled rule knows by itself is shorter."""
_PHRASE = lazy.pattern(r"[ -~]+")
_LONG_WORD = lazy.pattern(r"[!-~]{8,}")
# An ordinary word with its punctuation, a number, or a short name such as `before-m6`.
_ORDINARY = lazy.pattern(
    r"\W?[A-Z]?[a-z]{1,14}\W{0,2}|[\d\W]+"
    r"|(?!.{15})(?:[a-z]+[-.])+(?:[a-z]+|[a-z]?\d{1,2})"
)
_SHORTEST_PHRASE = 15
"""A known value with spaces in it is at least so long."""


class Masker:
    """Masks by the bundled rules, the user's rules and terms, and the project's known values."""

    def __init__(self, project: Project | None, *, despite_bad_rules: bool = False) -> None:
        """Without a project there are only the bundled rules.

        `despite_bad_rules` is for saving, which a mistake in the user's rules must not stop.
        """
        self._project, self._despite_bad_rules = project, despite_bad_rules

    def mask(self, text: str, path: str = "") -> str:
        """Replace each secret by its preview. `path` is the file that the text came from."""
        from friendpack.scan.mask import mask

        return mask(text, self._rules, name=path)

    def mask_quickly(self, text: str) -> str:
        """Mask a prompt or a command while an agent waits.

        It misses a known value that is encoded, or whose file lies far down in a big project.
        `mask_again` finds those when the text is shown.
        """
        from friendpack.scan.mask import mask

        rules = self._users_rules
        if self._project and (pieces := _telling_pieces(text)):
            from friendpack.project.known import known_values

            rules = rules.knowing(known_values(self._project, pieces))
        return mask(text, rules)

    def mask_again(self, text: str) -> str:
        """Mask a text that was stored masked. A value or a rule may have become known since."""
        return self.mask(text) if self._is_doubtful(text) else text

    def holds_secret(self, name: str) -> bool:
        if len(name) < _SHORTEST_TOKEN and not self._is_doubtful(name):
            return False
        return self.mask(name) != name

    def message(self, text: str) -> str:
        """Mask one of friendpack's own sentences."""
        from friendpack.scan.mask import mask

        return mask(text, self._rules_for_messages)

    def names(self, names: set[str]) -> dict[str, str]:
        """Give the masked form of each name in such sentences that holds a secret."""
        from friendpack.scan.mask import masked_names

        return masked_names(names, self._rules_for_messages)

    def _is_doubtful(self, text: str) -> bool:
        """Whether the user's own rules or a known value could match."""
        settings = self._project.settings if self._project else None
        if settings and (settings.rules or settings.private_terms):
            return True
        return bool(_unusual_words(text))

    @cached_property
    def _known(self) -> list["Known"]:
        from friendpack.project.known import known_values

        return known_values(self._project) if self._project else []

    @cached_property
    def _rules(self) -> "Rules":
        return self._users_rules.knowing(self._known)

    @cached_property
    def _users_rules(self) -> "Rules":
        from friendpack.scan.match.rules import load_rules

        try:
            return load_rules(self._project.settings if self._project else None)
        except FriendpackError:
            if not self._despite_bad_rules:
                raise
            return load_rules()

    @cached_property
    def _rules_for_messages(self) -> "Rules":
        """Private terms stay: a message names the user's own folders, in commands to be typed."""
        from friendpack.scan.match.rules import load_rules

        rules = load_rules()
        if self._project:
            with suppress(FriendpackError):  # The message may be about that very mistake.
                rules = load_rules(replace(self._project.settings, private_terms=()))
        return rules.knowing(self._known)


def _telling_pieces(text: str) -> set[bytes]:
    """Give the pieces of a text, of which a file must hold one if it makes a value there known."""
    stretches = [(word, 8) for word in _unusual_words(text)]
    stretches += [(phrase, _SHORTEST_PHRASE) for phrase in _PHRASE.findall(text) if " " in phrase]
    return {
        stretch[at : at + size].encode()
        for stretch, size in stretches
        for at in range(len(stretch) - size + 1)
    }


def _unusual_words(text: str) -> list[str]:
    """Pick the words that could hold a known value."""
    return [word for word in _LONG_WORD.findall(text) if not _ORDINARY.fullmatch(word)]
