"""A bundle: one plain tar at a sync destination, with frames, lists, turns and an index of them.

Every member is known by the digest of its bytes, so the sound ones of a damaged bundle still serve.
"""

import hashlib
import re
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from friendpack import jsonio
from friendpack.archive.frames import MAX_FRAME
from friendpack.archive.pooled import encode_list, name_of
from friendpack.errors import UnsupportedError
from friendpack.language import _
from friendpack.store.checkpoint import Checkpoint

BUNDLE_VERSION = 3
BUNDLE_NAME = re.compile(
    r"(?P<serial>\d{6,9})-(?P<sender>[0-9a-f]{12})-(?P<digest>[0-9a-f]{24})(\.age)?\.bundle"
)
ENCRYPTED_BUNDLE_SUFFIX = ".age.bundle"

_INDEX_FOLDER = "index/"
_ENDS_PART = "08"
"""One digest in 32 sorts before this."""


class SentCheckpoint(Struct, frozen=True, omit_defaults=True):
    card: Checkpoint
    """With the number that its own machine gave it. `listed` is the digest of its list here."""
    sender: str
    member: str = ""
    """The digest of the member that names the parts of that list."""
    origin: str = ""
    """If it was encrypted on its way, the digest of the plain list."""
    last_frame: str = ""
    """If it was encrypted on its way, the one frame that is not a plain one's equal."""


class SentTurn(Struct, frozen=True, omit_defaults=True):
    key: str
    member: str
    """The digest of its record here."""
    origin: str
    """The digest of its record in the sender's store, which changes as the turn goes on."""
    sender: str
    started: datetime
    checkpoints: dict[int, str]
    """The ids of those that its record names by the sender's numbers, unless they were gone."""
    is_plain: bool = False


class BundleIndex(Struct, kw_only=True):
    format_version: int = BUNDLE_VERSION
    nonce: str = ""
    """Keeps a bundle that is sent again from having the name of the damaged one."""
    last_gap: int = 0
    """The highest serial that its writer found absent, or replaced."""
    checkpoints: list[SentCheckpoint] = []
    turns: list[SentTurn] = []
    sealed: dict[str, str] = {}
    """The frames that were encrypted on their way, by a keyed digest of the plain ones."""
    replaces: list[str] = []
    """These bundles no longer count, and are about to be deleted."""
    mends: list[str] = []
    """These are damaged, and their sender has sent again all of them that it still has."""


class Contents(Struct, frozen=True):
    """What reading a whole bundle found."""

    is_whole: bool
    index: BundleIndex | None
    members: list[str]
    """The digests of its frames, lists and turns, as they are now."""


class Place(NamedTuple):
    offset: int
    size: int


class _Versioned(Struct):
    format_version: int


def bundle_name(serial: int, sender: str, sha256: str, *, encrypted: bool) -> str:
    suffix = ENCRYPTED_BUNDLE_SUFFIX if encrypted else ".bundle"
    return f"{serial:06}-{sender}-{sha256[:24]}{suffix}"


def list_parts(names: Sequence[str]) -> dict[str, bytes]:
    """Cut a list at places that its own lines choose, so that lists share most of their parts.

    Gives each part by its digest, and last the member that names them in order.
    """
    parts, start = [], 0
    for end, name in enumerate(names, 1):
        if end == len(names) or name < _ENDS_PART:
            parts.append(encode_list(names[start:end]))
            start = end
    parts.append(encode_list(map(name_of, parts)))
    return {name_of(part): part for part in parts}


def encode_member(name: str, data: bytes) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(data), 0o600
    return member.tobuf(tarfile.USTAR_FORMAT) + data + bytes(-len(data) % tarfile.BLOCKSIZE)


def encode_end(index: BundleIndex) -> bytes:
    data = jsonio.dumps(index)
    member = encode_member(f"{_INDEX_FOLDER}{name_of(data)}.json", data)
    return member + bytes(2 * tarfile.BLOCKSIZE)


def read_bundle(path: Path) -> tuple[Contents, dict[str, Place]]:
    """Check a bundle against its name, and find each member by its digest."""
    places: dict[str, Place] = {}
    index = None
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        # `ignore_zeros` also passes over a damaged header, and goes on at the next sound one.
        with (
            suppress(tarfile.TarError),
            tarfile.open(fileobj=file, mode="r:", ignore_zeros=True) as tar,
        ):
            for member in tar:
                stream = tar.extractfile(member) if member.isfile() else None
                data = stream.read() if stream and member.size <= MAX_FRAME else b""
                name = name_of(data)
                if member.name == f"{_INDEX_FOLDER}{name}.json":
                    index = _decode_index(data, path.name)
                else:
                    places[name] = Place(member.offset_data, len(data))
    match = BUNDLE_NAME.fullmatch(path.name)
    is_whole = bool(index and match and digest.startswith(match["digest"]))
    return Contents(is_whole, index, list(places)), places


def _decode_index(data: bytes, name: str) -> BundleIndex | None:
    with suppress(ValueError):
        if jsonio.loads(data, _Versioned).format_version > BUNDLE_VERSION:
            message = _("{name} was written by a later friendpack").format(name=name)
            raise UnsupportedError(message, _("Upgrade friendpack."))
        return jsonio.loads(data, BundleIndex)
    return None
