"""Read OpenSSH's allowed-signers file: whose keys are trusted, for what and until when."""

import re
import time
from collections.abc import Iterator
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

from friendpack.errors import FriendpackError

NAMESPACE = "file"

_LINE = re.compile(
    r'("[^"]*"|\S+)\s+(?:((?:"[^"]*"|[^\s"])+)\s+)??((?:ssh|ecdsa|sk)-\S+\s+\S+)(?:\s.*)?'
)
_OPTION = re.compile(r'([\w-]+)(?:="([^"]*)")?(?:,|$)')
_OPTIONS = {"cert-authority", "namespaces", "valid-after", "valid-before"}
_TIME_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class _Line(NamedTuple):
    principals: str
    key: SSHPublicKeyTypes
    is_authority: bool
    applies: bool


def principals_of(signer: SSHPublicKeyTypes | SSHCertificate, allowed: str, path: Path) -> str:
    """Who may sign files with this key today, or "". `allowed` is the text of the file `path`."""
    for line in [line for line in _lines(allowed, path) if line.applies]:
        if isinstance(signer, SSHCertificate):
            if line.is_authority and _certifies(line.key, signer):
                names = (name.decode(errors="replace") for name in signer.valid_principals)
                if known := ",".join(name for name in names if _matches(name, line.principals)):
                    return known
        elif not line.is_authority and line.key == signer:
            return line.principals
    return ""


def _lines(allowed: str, path: Path) -> Iterator[_Line]:
    for number, line in enumerate(map(str.strip, allowed.splitlines()), 1):
        try:
            if line and not line.startswith("#"):
                yield _parse(line)
        except (ValueError, UnsupportedAlgorithm) as error:
            hint = (
                "Write `NAME [OPTIONS] KEY-TYPE KEY`: a name, then the line from their .pub file."
            )
            raise FriendpackError(f"{path}:{number} is not an allowed signer", hint) from error


def _parse(line: str) -> _Line:
    match = _LINE.fullmatch(line)
    if not match:
        raise ValueError("no key")
    written = match[2] or ""
    options = {name.lower(): value for name, value in _OPTION.findall(written)}
    if _OPTION.sub("", written) or options.keys() - _OPTIONS:
        raise ValueError("unknown option")
    now = time.time()
    after = _timestamp(options["valid-after"]) if "valid-after" in options else now
    before = _timestamp(options["valid-before"]) if "valid-before" in options else now
    applies = after <= now <= before and _matches(NAMESPACE, options.get("namespaces", "*"))
    key = serialization.load_ssh_public_key(" ".join(match[3].split()).encode())
    return _Line(match[1].strip('"'), key, "cert-authority" in options, applies)


def _timestamp(stamp: str) -> float:
    digits = stamp.upper().removesuffix("Z").removesuffix("UTC")
    moment = datetime.strptime(digits, _TIME_FORMATS.get(len(digits), "%Y%m%d"))
    return (moment if digits == stamp else moment.replace(tzinfo=UTC)).timestamp()


def _matches(word: str, patterns: str) -> bool:
    """OpenSSH's pattern list: `*` and `?`, and a match after `!` rules the word out."""
    hits = [
        not pattern.startswith("!")
        for pattern in patterns.replace("[", "[[]").split(",")
        if fnmatchcase(word, pattern.removeprefix("!"))
    ]
    return bool(hits) and all(hits)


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
