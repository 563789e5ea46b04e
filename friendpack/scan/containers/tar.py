"""Tar archives, with the headers and padding around their members."""

from friendpack.archive.read.tar import tar_members
from friendpack.errors import DamagedError
from friendpack.scan.containers.content import Content, Margins, Parts, member_part
from friendpack.streams.compression import CHUNK, stream_of


def parts(content: Content) -> Parts:
    margins = Margins("tar headers")
    try:
        for member in tar_members(stream_of(content.chunks()), margins.add):
            yield from member_part(member.item, member.open)
            yield from margins.parts(at_least=CHUNK)
    except DamagedError:
        yield from margins.parts()
        raise
    yield from margins.parts()
