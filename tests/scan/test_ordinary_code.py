"""Lines such as open-source projects hold, which look like secrets and are not."""

import base64

import pytest

from tests.support.hits import values
from tests.support.tokens import expand

HARMLESS = [
    ("package.json", '"@inquirer/password": "^5.3.2",'),
    ("package.json", '"secret": ">=10.2.1 <11"'),
    ("a.ts", "const t = (parsed as Partial<WorkSecret>).sessions_token : undefined; // 'x'"),
    ("README.md", 'auth("ghp_{}PersonalAccessToken01245678900000000");'),
    ("ftp.js", "this.password = options.password || 'anonymous@';"),
    ("sasl.py", "# passwd    = 1*SAFE ; up to 255 octets"),
    ("sign.py", 'HEADERS = ("authorization", "x-amz-content-sha256", "x-amz-date")'),
    ("crypt.py", "    # such as '$2b$12${alnum:53}'"),
    ("crypt.py", r'secret = b"\xd1\x91"'),
    ("app.manifest", '<assemblyIdentity publicKeyToken="{hex:16}"/>'),
    ("keys.py", 'if kind == b"sk-{}ssh-ed25519-cert-v01@openssh.com":'),
    ("pay.py", 'stripe.api_key = "sk_{}test_4eC39HqLyjWD{}arjtT1zdp7dc"'),
    ("tests/a.py", f'Token("{base64.b64encode(b"fake_login:fake_password").decode()}")'),
    ("NOTES.md", 'proxy_url="socks5h://<username>:<password>@proxy-host"'),
    ("a.pyc", "{bytes:a70d0d0a00000000}#z(Pass{}word SASLprep failed: z9SASLprep failed"),
]

SECRET = [
    ("package.json", '"password": "«^{alnum:12}»",'),
    ("a.xml", "<secret>«{password}»</secret>"),
    ("src/security/one.py", 'SECRET_KEY = "«{hex:64}»"'),
    ("crypt.py", "ADMIN = '«$2b$12${alnum:53}»'"),
    ("pay.py", 'stripe.api_key = "«sk_test_{alnum:24}»"'),
    ("tests/a.py", 'Token("«{alnum:32}»")'),
    ("totp.py", 'URL = "otpauth://totp/a?secret=«{BASE32:32}»&issuer=b"'),
]


@pytest.mark.parametrize(("path", "template"), HARMLESS)
def test_a_look_alike_is_not_a_finding(path, template):
    assert values(expand(template)[0], name=path) == []


@pytest.mark.parametrize(("path", "template"), SECRET)
def test_a_secret_in_the_same_place_is_one(path, template):
    text, value = expand(template)
    assert values(text, name=path) == [value]
