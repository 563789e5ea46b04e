"""Make token-shaped values at run time, from the templates in the rules' examples."""

import base64
import json
import random
import re
import string
import uuid

from friendpack.scan.match.rules import load_rules

_ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": _ALNUM,
    "url": _ALNUM + "-_",
    "base64": _ALNUM + "+/",
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "digit": string.digits,
    "letter": string.ascii_letters,
    "lower": string.ascii_lowercase,
    "base36": string.ascii_lowercase + string.digits,
    "UPPER36": string.ascii_uppercase + string.digits,
    "BASE32": string.ascii_uppercase + "234567",
    "bcrypt": _ALNUM + "./",
    "x": "x",
}
_WORDS = ("Sakura", "Winter", "tanuki", "Blue-Falcon", "Tr0ub4dor", "momiji", "CoffeeTime")
_FIELD = re.compile(r"\{(?:(\w+):([0-9a-f]+|anon|service_role)|(uuid|password|login|))\}")


def expand(template, seed=0):
    """The text, and the value in it: what lies between « and », or else all of it."""
    rng = random.Random(f"{seed} {template}")
    text = _FIELD.sub(lambda field: _fill(field, rng), template)
    value = re.search("«(.*)»", text, re.DOTALL)
    return re.sub("[«»]", "", text), value[1] if value else text


def token(rule_id="github-token", seed=0):
    """A value of that kind."""
    rule = next(rule for rule in load_rules().bundled if rule.id == rule_id)
    return expand(rule.examples[0], seed)[1]


def _fill(field, rng):
    alphabet, size, name = field.groups()
    if alphabet == "bytes":
        return bytes.fromhex(size).decode("ascii", "surrogateescape")
    if alphabet == "jwt":
        return _web_token({"iss": "supabase", "role": size, "exp": 2065000000}, rng)
    if alphabet:
        return "".join(rng.choices(ALPHABETS[alphabet], k=int(size)))
    if name == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    password = f"{rng.choice(_WORDS)}{rng.choice('!#$%*_')}{rng.randrange(10, 9999)}"
    if name == "login":
        return base64.b64encode(f"deploy:{password}".encode()).decode()
    return password if name else ""


def _web_token(claims, rng):
    parts = [json.dumps({"alg": "HS256"}).encode(), json.dumps(claims).encode(), rng.randbytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
