import pytest

from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from tests.support.hits import hits, values
from tests.support.tokens import expand, token

FILES = {
    ".bashrc": "export EDITOR=vi\nexport MAIL_PASSWORD='«{password}»'\n",
    ".bash_profile": "export HOMEBREW_GITHUB_API_TOKEN='«{hex:40}»'\n",
    ".env": "APP_DEBUG=true\nDB_PASSWORD=«admin»\n",
    ".env.production.bak": "MAIL_PASSWORD=«secret»\n",
    "examples/shop/.env": "DB_PASSWORD=«{password}»\n",
    ".netrc": "machine example.com login me@example.com password «pass{}123»\n",
    ".esmtprc": 'identity "me@example.com"\n  username "me"\n  password "«password»"\n',
    ".pgpass": "#host:port:db:user:password\nlocalhost:5432:app:root:«password»\n",
    ".git-credentials": "https://me@example.com:«pass{}word!#@4»@git.example.com\n",
    ".npmrc": "email=me@example.com\n_auth = «{login}»\n",
    ".pypirc": "[pypi]\nusername = me\npassword = «hunter»\n",
    ".dockercfg": '{"example.com": {"auth": "«{login}»"}}',
    ".s3cfg": "[default]\nsecret_key = «{base64:40}»\nuse_https = True\n",
    ".tugboat": "authentication:\n  api_key: «{hex:32}»\n",
    ".config/hub": "example.com:\n- user: me\n  oauth_token: «{hex:40}»\n",
    ".kube/config": "users:\n- user:\n    token: «{alnum:32}»\n",
    "rclone.conf": "[box]\ntype = sftp\npass = «{url:30}»\n",
    ".my.cnf": "[client]\nuser=root\npassword=«root»\n",
    "config/mongoid.yml": 'uri: "mongodb://app:«testpass»@db.example.com:27017/app"\n',
    "config/database.yml": "production:\n  password: «{password}»\n",
    "robomongo.json": '{"userName": "me", "userPassword": "«mongopass»"}',
    "dbeaver-data-sources.xml": '<connection user="root" password="«{base64:20}»"/>',
    "sitemanager.xml": "<Server><User>root</User><Pass>«{password}»</Pass></Server>",
    ".vscode/sftp.json": '{"host": "example.com", "password": "«hunter»"}',
    ".ftpconfig": '{"protocol": "sftp", "pass": "«hunter»", "passphrase": ""}',
    ".idea/WebServers.xml": '<fileTransfer host="example.com" password="«{hex:48}»" />',
    "deployment-config.json": '{"type": "sftp", "password": "«hunter{}22»"}',
    "ventrilo_srv.ini": "[Server]\nAuth=1\nAdminPassword=«Cool{}Admin»\n",
    "config/master.key": "«{hex:32}»",
    "config/secrets.yml": "production:\n  secret_key_base: «{hex:128}»\n",
    "site/settings.py": "SECRET_KEY = '«zh=6#{base36:9}(*{base36:9}$+{base36:9}%)-{base36:9}»'\n",
    "wp-config.php": "define( 'NONCE_SALT',  '«+{alnum:9} <{alnum:18}|;$ ~*{alnum:9}/)»' );",
    "www/wp-config.php": "define('DB_PASSWORD', '«admin»');",
    "config.php": '<?php\n$dbpasswd = "«pass{}123»";\n',
    "crm.js": "conn.login('me@example.com', '«{password}»', done);",
    ".htpasswd": "admin:«$apr1${alnum:8}${alnum:22}»\n",
    "etc/shadow": "daemon:*:17431:0:99999:7:::\nme:«$6${alnum:8}${alnum:86}»:17431:0:99999:7:::\n",
    "Passwords.csv": "name,url,username,password,note\nshop,https://example.com,me,«{password}»,\n",
    "logins.csv": '"url","username","password","guid"\n"example.com","me","«a,{password}»","1"\n',
    "export.csv": "folder,name,login_username,login_password,login_totp\n,a,me,«sun{}flower»,\n",
    "accounts.tsv": "ID\tパスワード\nadmin\t«{password}»\n",
    "pg.sql": "COPY public.users (id, name, password) FROM stdin;\n1\tme\t«{password}»\n\\.\n",
    "ipsec.secrets": ': PSK "«{password}»"\n',
    "rsyncd.secrets": "me:«{password}»\n",
    "chap-secrets": "# client server secret\nme * «{password}» *\n",
    "conf.h": '#define WIFI_PASS "«{password}»"\n',
    "dump.sql": "INSERT INTO `users` VALUES (1,'me','«$2y$12${alnum:53}»');\n",
}


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_credential_is_found_in_its_usual_file(name, codec):
    text, value = expand(FILES[name])
    assert values(text.replace("\n", "\r\n").encode(codec), name=name) == [value]


@pytest.mark.parametrize("name", ["vault.kdbx", "Default/Login Data", "android/release.JKS"])
def test_a_store_of_keys_is_a_finding_as_a_whole(name):
    assert [(hit.whole_file, hit.line) for hit in hits(b"\1\2\3", name=name)] == [(True, None)]


def test_a_store_known_by_both_name_and_layout_is_one_finding():
    assert len(hits(bytes.fromhex("03d9a29a67fb4bb5") + b"rest", name="vault.kdbx")) == 1


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".env", True),
        ("app/.ENV.local", True),
        (".env~", True),
        ("home/.aws/credentials", True),
        (".ssh/id_ed25519", True),
        (".npmrc", True),
        (".docker/config.json", True),
        (".env.example", False),
        (".ssh/id_ed25519.pub", False),
        ("config.json", False),
        ("my.docker/config.json", False),
        ("src/env", False),
        ("src/credentials.py", False),
    ],
)
def test_a_credential_file_is_known_by_name(path, expected):
    assert is_credential_file(path, load_rules()) is expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "DEBUG=1\nDB_PASSWORD=\nAPI_KEY=${API_KEY}\n"),
        (".env.example", "DB_PASSWORD=secret{}123\n"),
        ("README.md", "mysql://root:secret{}123@localhost/db"),
        ("app.py", 'def f():\n    """As in:\n\n    access_token={alnum:22}&x=1\n    """'),
        ("app.py", 'fields = ("usable_password", "password1")'),
        ("app.py", 'HIDDEN = re.compile("token|secret|password|signature2")'),
        ("app.py", 'old_password = "new_password1"'),
        ("app.py", 'url = "?password=" + quote(value) + "&x=1"'),
        ("app.js", "connect({password: opts.pw2, secret: k1})"),
        ("app.js", "write('mysql_native_password', 'latin1')"),
        ("app.go", "password := hashed2"),
    ],
)
def test_samples_and_code_that_names_a_secret_are_not_findings(name, text):
    assert hits(expand(text)[0], name=name) == []


@pytest.mark.parametrize("name", ["tests/test_api.py", "docs/setup.md", ".env.example"])
def test_a_real_token_is_a_finding_even_in_a_sample(name):
    assert values(f"token = '{token()}'", name=name) == [token()]
