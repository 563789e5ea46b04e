"""A pattern's match, as a check sees it."""

from msgspec import Struct

from friendpack.scan.places import Place


class Candidate(Struct):
    """A check may move the value's span, and name its key."""

    data: bytes
    match_start: int
    start: int
    end: int
    place: Place
    key: str = ""

    @property
    def value(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def lead(self) -> bytes:
        """What the pattern matched before the value."""
        return self.data[self.match_start : self.start]

    def before(self, size: int) -> bytes:
        """What precedes the whole match."""
        return self.data[max(0, self.match_start - size) : self.match_start]

    def after(self, size: int) -> bytes:
        return self.data[self.end : self.end + size]
