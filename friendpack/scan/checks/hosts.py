"""Find the host that a credential is for, and tell whether it is one that others can reach."""

import ipaddress
import re

from friendpack.lazy import compiled, holds, starts

_NEAR, _MOST_LINES = 500, 8
_HOST = r"(?P<host>[A-Za-z0-9][\w.-]{0,200}+)(?![(@$<{])"
_IN_ADDRESS = r"(?:[\w+:]{2,30}://)?(?:tcp:)?(?:[^\s/@\"']{1,200}@)?"
# What says that a name is a host's, and not that of a file, a package or a web page.
_NAMED_HOST = "|".join(
    [
        r"(?<![\w.-])(?P<name>[\w.-]{0,40}?)(?i:host(?:name)?|server|addr(?:ess)?|endpoint|url|uri|source"
        r"|relay|ホスト名?|サーバー?|接続先)s?[\"'`\]*]{0,3} {0,20}(?:=>|[:=|,>]|：|は| is)"
        r"[\s*\[\"'`]{0,20}",
        # A setting whose whole value is a name with three parts.
        r"(?<![\w.-])(?!image)[\w.-]{2,40}(?<!I[Dd])(?<!_id)"
        r"[\"']? ?[:=] ?[\"']?(?=[\w-]+(?:\.[\w-]+){2,8}[\"':,\s])",
        r"(?<![\w-])(?:ssh|s?ftps?|lftp|scp|rdp|-h|--host|(?:docker|podman|registry) login)"
        r"(?:[ =]|\", ?\")(?:-\w \S+ )*",
        # The address that a command with a login goes on to name.
        r"\0[^\n|;]{0,80}? [\"']?(?=https?://)",
        r"\b(?!https?:)(?=[a-z+:]{2,30}://)",
        r"[\s\"'`(](?=(?:smtp|mail|imap|s?ftp|db|api|ldap|vpn)[\w-]*\.[\w-]+\.\w)",
    ]
)
_OWN_HOST = r"[^\s@\"']{0,200}@(?:tcp\()?" + _HOST
_ADDRESS_BEFORE = r"://(?:[^\s/@\"']*@)?" + _HOST + r"[^\s\"'<>]*\Z"
# RFC 2606, RFC 6761 and RFC 8375, and what container networks use.
_RESERVED = (
    r"(?:^|\.)(?:localhost|local|localdomain|internal|lan|home|arpa|svc|test|example|invalid"
    r"|example\.(?:co\.)?[a-z]+)$"
)
_STANDS_FOR_ONE = (
    r"(?:^|[.-])(?:(?:your|my(?!sql|\.)|some)[\w-]*|x{3,}|domain|host(?:name)?|company|foo)[.-]"
    r"|^server\."
)
# Programs join names with dots too, so the last part must be one that is really in use.
_DOMAIN = (
    r"[a-z\d.-]+\.(?:com|net|org|edu|gov|info|biz|dev|app|cloud|tech|online|site|shop|store|host"
    r"|xyz|pro|aws|run|email|services|systems|network|(?!py|js|ts|rb|md|sh|go|db|id|ip)[a-z]{2})$"
)
_MAY_BE_OUTSIDE = r"\.(?:[A-Za-z]{2,8}|\d{1,3})[\x80-\xff.*\s\"'`:/,;)|<\\]"
_BESIDE = 2
"""So few lines apart, a host and a credential belong together whatever their names say."""


def is_for_outside_host(data: bytes, start: int, end: int, key: str) -> bool:
    """The host in the same address decides, or else the nearest one that is named."""
    before = data[max(0, start - _NEAR) : start]
    own = compiled(_ADDRESS_BEFORE).search(before[-300:])
    if (
        holds(before[-300:], r"(?://|\w:)[^\s/@\"']*\Z")
        and data[end : end + 2].lstrip(b"}")[:1] == b"@"
    ):
        own = compiled(_OWN_HOST).match(data, end)
    if own:
        return is_outside(own["host"])
    around = before + b"\0" + data[end : end + _NEAR] + b"\n"
    if not holds(around, _MAY_BE_OUTSIDE):
        return False
    nearest, fewest_lines = None, _MOST_LINES + 1
    for match in compiled(f"(?:{_NAMED_HOST}){_IN_ADDRESS}{_HOST}").finditer(around):
        first, last = sorted((match.end(), len(before)))
        lines = around.count(b"\n", first, last)
        if lines < fewest_lines and _may_be_its_own(match, key, lines):
            nearest, fewest_lines = match["host"], lines
    return nearest is not None and is_outside(nearest)


def _may_be_its_own(match: re.Match[bytes], key: str, lines: int) -> bool:
    """SMTP_HOST says nothing of POSTGRES_PASSWORD, and `server: true` names no host."""
    if not (holds(match["host"], r"\.\w") or holds(match[0], r"(?i)host|://")):
        return False
    whose_host = compiled(r"[A-Za-z]+").match(match["name"] or b"")
    whose_key, separator, _rest = key.lower().replace(".", "_").partition("_")
    if lines <= _BESIDE or not (whose_host and separator):
        return True
    return whose_host[0].lower() == whose_key.encode()


def is_outside(host: bytes) -> bool:
    host = host.lower().rstrip(b".")
    try:
        return ipaddress.ip_address(host.decode()).is_global
    except ValueError:
        is_domain = starts(host, _DOMAIN)
    return is_domain and not (holds(host, _RESERVED) or holds(host, _STANDS_FOR_ONE))
