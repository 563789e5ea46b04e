"""A value that was found once, and is then looked for with nothing around it to tell."""

from msgspec import Struct

from friendpack.finding import Category
from friendpack.lazy import holds, starts
from friendpack.scan.checks.strength import is_scrambled

# Names that are also words of English or of programs. They are replaced only where a login stands.
_WORDS = frozenset(
    b"""ada amber api art baker bell best bill black bob box brown build chase code cook core data
    day dean demo deploy dev developer don drew field fox frank grace grant gray green guy hall hill
    home hope hunter ivy jack jay job joy king lab lane linux local long love mac main mark max may
    miles min office owner page park pat price ray rich rob root rose ruby sam server service smith
    stone sue sun system team tom web west white will win windows wood work young contact hello info
    mail sales security support""".split()
)
_BEFORE_A_LOGIN = (
    r"(?:[-dl][-rwxst]{9}\S? +\d+ +(?:\S+ +)?|~|(?:USER|NAME)=|"
    r"(?:Users|home)(?:-|\\*/|\\+)|id=\d+\()\Z"
)
_IN_A_WORD = r"(?<!\\)(?<!%\w)(?<!\\u\w{3})(?<!\[\d)(?<![\[;]\d\d)[A-Za-z0-9]\Z"


class Known(Struct, frozen=True):
    spelling: bytes
    value: bytes
    rule: str
    category: Category
    source: str = ""
    """The name of the credential file that holds it, if one does."""
    key: str = ""
    """What it is called there. Fingerprints are made of this, and never of the value."""

    def __repr__(self) -> str:
        return f"Known(rule={self.rule!r}, source={self.source!r})"

    def stands_at(self, data: bytes, start: int, *, in_context: bool) -> bool:
        """A secret counts anywhere. A name must be a whole word, and mean the person.

        Outside context it must stand as a login: a licence is meant to name its author.
        """
        if self.category is Category.SECRET:
            return True
        end = start + len(self.spelling)
        before, after = data[max(0, start - 60) : start], data[end : end + 16]
        if not in_context and not holds(before, _BEFORE_A_LOGIN):
            return False
        if not self.spelling.isascii():
            return True
        if self.spelling[:1] != b"\\" and (holds(before[-6:], _IN_A_WORD) or after[:1].isalnum()):
            return False
        around = before[-16:] + after
        if starts(around, r"[A-Za-z0-9+/]{32}") and is_scrambled(around):
            return False
        is_word = self.spelling.lower() in _WORDS or len(self.spelling) < 3
        return not is_word or holds(before, _BEFORE_A_LOGIN) or starts(after, r"@[\w-]")
