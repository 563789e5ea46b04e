"""Tell from a file's bytes, never from its name, which reader takes it apart."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module

from friendpack import lazy
from friendpack.errors import EncryptedError, UnsupportedError
from friendpack.language import N_, _
from friendpack.scan.containers import appended, office, streams
from friendpack.scan.containers.content import Content, Parts
from friendpack.scan.containers.streams import Unlock
from friendpack.streams.compression import detect_codec, is_zlib

Reader = Callable[[Content], Parts]
"""It raises FriendpackError, after the parts that it could read, if there is more."""

# Each reader is `parts` in the module of that name, which is imported when it is first needed.
_READABLE = lazy.pattern(
    rb"(?P<zip>PK\x03\x04|PK\x05\x06|PK\x07\x08PK\x03\x04)"
    rb"|(?P<pdf>(?:\xef\xbb\xbf)?\s{0,64}%PDF-\d)"
    rb"|(?P<sqlite>SQLite format 3\0|\x37\x7f\x06[\x82\x83]\0\x2d\xe2\x18)"
    rb"|(?P<png>\x89PNG\r\n\x1a\n)"
    rb"|(?P<ole>\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1)"
    rb"|(?P<repomix>(?:\xef\xbb\xbf)?(?:[<{][^\0]{0,120})?This file is a merged representation of )"
)
_AGE = (b"age-encryption.org/v1", b"-----BEGIN AGE ENCRYPTED FILE-----")
_ENCRYPTED = {
    # A session key packet: for a passphrase, or for a public key.
    rb"\s{0,8}-----BEGIN PGP MESSAGE-----|[\x8c\xc3][\x04-\x7f][\x04-\x06][\x01-\x2f][\0-\x0d]"
    rb"|(?:[\x84\xc1].|[\x85\xc1]..)\x03.{8}[\x01\x02\x10\x12\x19]": N_("encrypted with GPG"),
    rb"Salted__|U2FsdGVkX1": N_("encrypted with OpenSSL"),
    rb"\$ANSIBLE_VAULT;": N_("encrypted with Ansible Vault"),
    rb"\0GITCRYPT\0": N_("encrypted with git-crypt"),
    rb"LUKS\xba\xbe|encrcdsa": N_("an encrypted disk image"),
}
_OPAQUE = _ENCRYPTED | {
    rb"7z\xbc\xaf\x27\x1c": N_("a 7z archive"),
    rb"Rar!\x1a\x07": N_("a RAR archive"),
    rb"..-l[hz][0-7ds]-.{13}[\0-\x03]": N_("an LHA archive"),
    rb"MSCF\0\0\0\0|MSWIM\0\0\0": N_("a Windows CAB or WIM archive"),
    rb"xar!\0\x1c": N_("a xar archive"),
    rb"!<arch>\ndebian-binary|\xed\xab\xee\xdb[\x03\x04]": N_("a Debian or RPM package"),
    rb"07070[127][0-9A-Fa-f]{70}[0-9A-Fa-f]{0,34}[^\0\n]{1,255}\0": N_("a cpio archive"),
    rb"hsqs.{24}\x04\0|QFI\xfb\0": N_("a compressed disk image"),
    rb"PACK\0\0\0[\x02\x03]|# v[23] git bundle\n": N_("git's packed history"),
    rb"PAR1\x15": N_("a Parquet file"),
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18|mozLz40\0": N_("LZ4 data"),
    rb"LZIP\x01|\x5d\0\0.[\0-\x04](?:\xff{8}|.{5}\0\0\0)\0": N_("LZMA data"),
    rb"\x1f\x9d[\x89-\x90]|\xff\x06\0\0sNaPpY": N_("compressed data of an old or rare kind"),
}
_ANY_OPAQUE = lazy.pattern(b"|".join(b"(%s)" % pattern for pattern in _OPAQUE), re.DOTALL)
_END_RECORD = 22
_DIRECTORY_ENTRY = b"PK\x01\x02"
_TAR_CHECKSUM = lazy.pattern(rb"[ 0-7]{6}(?:[ 0-7]\0|\0 |\0\0|[0-7] )")


def reader_for(content: Content, unlock: Unlock | None = None) -> Reader | None:
    """Choose the reader for a container. Plain bytes have none."""
    head = content.head
    if _is_tar(head):
        return _imported("tar")
    if codec := detect_codec(head):
        return partial(streams.compressed_parts, codec)
    if is_zlib(head):
        return streams.zlib_parts
    if head.startswith(_AGE):
        return partial(streams.age_parts, unlock)
    known = _READABLE.match(head)
    name = known.lastgroup if known else None
    # A database keeps its rows, and so any zip that they hold, at the ends of its pages.
    if name != "sqlite" and ends_in_zip(content.tail, exactly=bool(name)):
        name = "zip"
    if name:
        return office.compound_parts if name == "ole" else _imported(name)
    if error := _opaque(content):
        return partial(streams.opaque_parts, error)
    if streams.is_brotli(content):
        return streams.brotli_parts
    start = appended.start_of(head)
    return partial(appended.parts, start) if start else None


def ends_in_zip(tail: bytes, *, exactly: bool = False) -> bool:
    """Whether a zip was appended to the file, as in a self-extractor or a Python zipapp.

    With `exactly`, nothing may follow the zip's comment.
    """
    at = tail.rfind(b"PK\x05\x06\0\0\0\0") if b"\x06" in tail else -1
    if at < 0 or len(tail) < at + _END_RECORD:
        return False
    comment_size = int.from_bytes(tail[at + 20 : at + 22], "little")
    if exactly and at + _END_RECORD + comment_size != len(tail):
        return False
    is_zip64 = tail[at - 20 : at - 16] == b"PK\x06\x07"
    if is_zip64:
        return True
    directory = at - int.from_bytes(tail[at + 12 : at + 16], "little")
    if directory < 0:
        # It starts before the bytes that are at hand.
        return _DIRECTORY_ENTRY in tail
    return tail.startswith(_DIRECTORY_ENTRY, directory)


def _opaque(content: Content) -> UnsupportedError | None:
    if match := _ANY_OPAQUE.match(content.head):
        pattern, kind = list(_OPAQUE.items())[(match.lastindex or 1) - 1]
        if pattern in _ENCRYPTED:
            return EncryptedError(_(kind), "")
        return UnsupportedError(_(kind), "")
    is_iso = content.head.startswith(b"\x01CD001", 0x8000)
    is_dmg = content.tail[-512:-504] == b"koly\0\0\0\x04"
    return UnsupportedError(_("a disk image"), "") if is_iso or is_dmg else None


def _is_tar(head: bytes) -> bool:
    if not _TAR_CHECKSUM.match(head, 148):
        return False
    from friendpack.archive.read.tar import is_tar

    return is_tar(head)


def _imported(name: str) -> Reader:
    reader: Reader = import_module(f"{__package__}.{name}").parts
    return reader
