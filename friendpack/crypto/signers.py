"""Read OpenSSH's allowed-signers file: whose keys are trusted, for what and until when."""

import re
import time
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import (
    SSHCertificate,
    SSHCertificateType,
    SSHPublicKeyTypes,
)

from friendpack.crypto import key_lines
from friendpack.errors import FriendpackError
from friendpack.language import _

NAMESPACE = "file"

_LINE = re.compile(
    r'(?P<principals>"[^"]*"|\S+)\s+'
    r'(?:(?P<options>(?:"[^"]*"|[^\s"])+)\s+)??'
    r"(?P<key>(?:ssh|ecdsa|sk)-\S+\s+\S+)"
    r"(?:\s.*)?"
)
_OPTION = re.compile(r'([\w-]+)(?:="([^"]*)")?(?:,|$)')
_OPTIONS = {"cert-authority", "namespaces", "valid-after", "valid-before"}
_TIME_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class _Line(NamedTuple):
    principals: str
    key: SSHPublicKeyTypes
    is_authority: bool
    applies: bool
    """Whether its options let it sign files today."""


def principals_of(signer: SSHPublicKeyTypes | SSHCertificate, allowed: str, path: Path) -> str:
    """Who may sign files with this key today, or "". `allowed` is the text of the file `path`."""
    for line in _lines(allowed, path):
        if not line.applies:
            continue
        if isinstance(signer, SSHCertificate):
            if principals := _certified_principals(signer, line):
                return principals
        elif not line.is_authority and line.key == signer:
            return line.principals
    return ""


def _certified_principals(certificate: SSHCertificate, line: _Line) -> str:
    """The names in the certificate that this line's authority vouches for, or ""."""
    if not (line.is_authority and _certifies(line.key, certificate)):
        return ""
    names = (name.decode(errors="replace") for name in certificate.valid_principals)
    return ",".join(name for name in names if _matches(name, line.principals))


def _lines(allowed: str, path: Path) -> list[_Line]:
    """Parse the whole file, so that a bad line is an error wherever it stands."""
    lines = []
    for number, line in key_lines(allowed):
        try:
            lines.append(_parse(line))
        except (ValueError, UnsupportedAlgorithm) as error:
            message = _("{path}:{line} is not an allowed signer").format(path=path, line=number)
            hint = _(
                "Write `NAME [OPTIONS] KEY-TYPE KEY`: a name, then the line from their .pub file."
            )
            raise FriendpackError(message, hint) from error
    return lines


def _parse(line: str) -> _Line:
    match = _LINE.fullmatch(line)
    if not match:
        raise ValueError("no key")
    written = match["options"] or ""
    options = {name.lower(): value for name, value in _OPTION.findall(written)}
    unparsed = _OPTION.sub("", written)
    if unparsed or not _OPTIONS.issuperset(options):
        raise ValueError("unknown option")
    now = time.time()
    after = _timestamp(options["valid-after"]) if "valid-after" in options else now
    before = _timestamp(options["valid-before"]) if "valid-before" in options else now
    applies = after <= now <= before and _matches(NAMESPACE, options.get("namespaces", "*"))
    key = serialization.load_ssh_public_key(" ".join(match["key"].split()).encode())
    return _Line(match["principals"].strip('"'), key, "cert-authority" in options, applies)


def _timestamp(stamp: str) -> float:
    """The time is local, unless it ends with `Z` or `UTC`."""
    digits = stamp.upper().removesuffix("Z").removesuffix("UTC")
    moment = datetime.strptime(digits, _TIME_FORMATS.get(len(digits), "%Y%m%d"))
    if digits != stamp:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp()


def _matches(word: str, patterns: str) -> bool:
    """OpenSSH's pattern list: `*` and `?`, and a match after `!` rules the word out."""
    is_listed = False
    # A bracket is an ordinary character to OpenSSH, but not to fnmatch.
    for pattern in patterns.replace("[", "[[]").split(","):
        if fnmatchcase(word, pattern.removeprefix("!")):
            if pattern.startswith("!"):
                return False
            is_listed = True
    return is_listed


def _certifies(authority: SSHPublicKeyTypes, certificate: SSHCertificate) -> bool:
    try:
        certificate.verify_cert_signature()
    except InvalidSignature:
        return False
    return (
        certificate.signature_key() == authority
        and certificate.type is SSHCertificateType.USER
        and certificate.valid_after <= time.time() < certificate.valid_before
    )
