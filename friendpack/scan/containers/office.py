"""Office and OpenDocument files: their XML, and the older compound files."""

from collections.abc import Iterable, Iterator

from friendpack import lazy
from friendpack.errors import EncryptedError
from friendpack.language import _
from friendpack.scan.containers.content import Content, Part, PartKind, Parts
from friendpack.streams.compression import chunks_of

_MARKUP = lazy.pattern(
    rb"(?:\xef\xbb\xbf)?\s*(?=<)[^\0]{0,2000}?<(?:[wap]:|office:|(?:\w+:)?(?:sst|worksheet|comments)\b)"
)
# Paragraphs, cells and breaks. Deleted text, phonetic guides and field codes stand apart too.
_BREAK = lazy.pattern(
    rb"</(?:\w+:)?(?:p|h|si|is|c|f|comment|del|rPh|rt|instrText)>"
    rb"|<(?:\w+:)?(?:br|cr|line-break|del|rPh|rt)\b[^<>]*>"
)
_SPACE = lazy.pattern(rb"<(?:w:tab|text:tab|text:s)\b[^<>]*>")
_TAG = lazy.pattern(rb"<[^<>]*>")
_LONGEST_TAG = 64 << 10
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def is_office_xml(head: bytes) -> bool:
    return bool(_MARKUP.match(head))


def compound_parts(content: Content) -> Parts:
    content.file()
    yield Part(PartKind.TEXT, "", content.chunks())
    # A stream's name starts a 128-byte record, so no read of whole records splits it.
    if any(_ENCRYPTED in chunk for chunk in chunks_of(content.file())):
        raise EncryptedError(_("an Office file encrypted with a password"), "")


def xml_parts(content: Content) -> Parts:
    """Yield the text without its tags, since one word may be split over several runs."""
    content.file()
    yield Part(PartKind.TEXT, "", _text(content.chunks()), locate=lambda offset: "")
    yield Part(PartKind.RESIDUE, "", content.chunks())


def _text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        markup = held + chunk
        cut = markup.rfind(b"<", -_LONGEST_TAG)
        markup, held = (markup, b"") if cut < 0 else (markup[:cut], markup[cut:])
        yield _plain(markup)
    yield _plain(held)


def _plain(markup: bytes) -> bytes:
    return _TAG.sub(b"", _SPACE.sub(b" ", _BREAK.sub(b"\n", markup)))
