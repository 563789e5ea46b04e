"""What is no credential, what is a sample or a default, and what stays a block."""

import pytest

from tests.support.hits import values
from tests.support.programs import fp
from tests.support.tokens import expand
from tests.support.trees import write_tree

NO_CREDENTIAL = [
    ("logo.png", "{bytes:89504e470d0a1a0a00009ce111}pw:{bytes:edc383}k7Qz#r2v{bytes:f2f800de}"),
    ("compose.yml", "- DB_PASSWORD=${DB_PASSWORD:?Missing value}"),
    ("mvnw", 'case "${MVNW_PASSWORD:+has-password}" in'),
    ("config/app.yaml", "secret: '%env(SHOP_SIGNING_SECRET)%'"),
    ("database.yml", "password: <%= Rails.credentials.db2Pass %>"),
    ("pipeline.yml", "password: ((s3.accessKey2))"),
    ("mail.html", '<title>Password reset</title><body style="background-color:#e3f1a9;margin:0">'),
    ("account.rb", "# The stored password is computed like this: MD5(pepper + MD5(password))"),
    ("forms.md", '<input type="hidden" name="authenticity_token" value="{alnum:86}" />'),
    ("rules.md", "'password' => ['required', 'confirmed'],"),
    ("tool.rb", "  tool -s /var/git -u http://git.host --scm git"),
    ("Podfile.lock", "  FirebaseAuthToken: {hex:40}"),
    ("a.jsonl", '{"encrypted_content":"gAAAAAB{alnum:32}ddp_{alnum:100}"}'),
    ("a.ipynb", '"image/png": "iVBOR{alnum:71}\\nEAA{alnum:70}/{alnum:2}\\n{alnum:76}"'),
    ("rules.txt", "Authorization: Bearer eyJhbGciOiJIUzI1NiIs..."),
    ("rules.txt", "Example: `ANTHROPIC_API_KEY=sk-ant-api03-...`"),
    ("a.test.ts", "clone('https://oauth2:glpat-testtoken456@gitlab.com/owner/repo')"),
    ("links.csv", "https://news.test/mas{}k-with-gilded-face-is-found-near-saqqara-in-egypt"),
    ("ftp.py", "from ftp import (\nuser, password, host,\nport2x9, timeout44, acct1234,\n)"),
]
LOW = [
    ("docker-compose.yml", "- POSTGRES_USER=bookshop\n- POSTGRES_PASS{}WORD=bookshop"),
    ("guides/source/models.md", "irb> member.password = 'haruka'"),
    ("app.properties", "db.pass{}word=${DB_PASS{}WORD:db-57xsl}"),
    ("secret.yaml", "password: cXVvYnl0ZQ=="),
    (".env", "DB_USER=bookshop\nDB_PASSWORD=bookshop"),
    (".env.development", "DB_PASSWORD=tanuki42"),
    ("settings.py", 'PASSWORD = "devsecret42"'),
    ("db/seeds.rb", "password: 'Password123!'"),
    ("docs_src/security/one.py", 'SECRET_KEY = "{hex:64}"'),
    ("totp.py", 'def f():\n    """Gives\n    otpauth://totp/a?secret={BASE32:16}\n    """'),
    ("tests/test_login.py", 'login(password="hunter{}22")'),
    ("notes.txt", 'refresh_{}token: "refresh123"'),
    ("links.csv", "https://wiki.test/page?to{}ken={alnum:32}"),
    ("links.csv", "https://files.test/a?X-Amz-Credential=AS{}IA{BASE32:16}%2F2026"),
    (
        "a.test.ts",
        "-----BEGIN RSA {}PRIVATE KEY-----\n{base64:64}\n-----END RSA PRIVATE KEY-----",
    ),
    ("crud.py", 'DUMMY_HASH = "$2b$12${alnum:53}"'),
]
HIGH = [
    ("docker-compose.yml", "- POSTGRES_PASSWORD=Momiji#{digit:4}"),
    ("tests/conftest.py", 'TOKEN = "ghp_{alnum:36}"'),
    ("docker-compose.prod.yml", "- POSTGRES_PASSWORD=bookshop"),
    (".env", "DB_PASSWORD=tanuki42"),
    (".netrc", "machine example.com password admin"),
    ("NOTES.md", "the password is tanuki42"),
    ("settings.py", 'PASS{}WORD = "tanuki42"'),
    ("server.log", "POSTGRES_USER=bookshop\nPOSTGRES_PASSWORD=bookshop"),
    (".friend/ai-interaction.memory.md", "POSTGRES_USER=bookshop\nPOSTGRES_PASSWORD=bookshop"),
    ("wg0.conf", "Preshared{}Key = {base64:43}="),
    ("settings.ini", "scrapingbee_key = {alnum:48}"),
    ("config.h", '#define CLOUD_KEY "{alnum:32}"'),
    ("Db.cs", 'var c = "Server=db;User Id=app;Password=Vq8{}mZt41x;";'),
    ("db.go", 'dsn := "host=db user=app password=Vq8{}mZt41x dbname=app"'),
    ("db.py", 'odbc("Pwd=Vq8{}mZt41x;Uid=app")'),
    ("run.sh", "DB_PASSWORD=${DB_PASSWORD:-Momiji#{digit:4}}"),
]
TABLES = [
    "name;user;password\ndb;admin;{0}\nweb;dev;{1}\n",
    "name, user, password\ndb, admin, {0}\nweb, dev, {1}\n",
    "name,user,password\ndb,admin,{0}\n\n,,\nweb,dev,{1}\n",
    "name,user,password\rdb,admin,{0}\rweb,dev,{1}\r",
    "ssid,password\nOffice5G,{0}\nGuest,{1}",
    "<tr><th>host</th><th><p>Password</p></th></tr><tr><td>a</td><td><p>{0}</p></td></tr>\n"
    "<tr><td></td><td>{1}</td></tr></table>",
    "||host||password||\n|db|{0}|\n|web|{1}|\n",
    "|ホスト|パスワード|h\n|db|{0}|\n|web|{1}|\n",
    "! host !! password\n|-\n| db || {0}\n|-\n| web || {1}\n|}}\n",
]


def secrets_in(path, template):
    write_tree("tree", {path: expand(template)[0].encode("utf-8", "surrogateescape")})
    findings = fp("audit", "tree", "--json").json["findings"]
    return {
        (f["confidence"], f["action"]) for f in findings if f["category"] in ("secret", "unscanned")
    }


@pytest.mark.parametrize(("path", "template"), NO_CREDENTIAL)
def test_what_is_no_credential_is_no_finding(path, template):
    assert secrets_in(path, template) == set()


@pytest.mark.parametrize(("path", "template"), LOW)
def test_a_sample_or_a_default_warns(path, template):
    assert secrets_in(path, template) == {("low", "warn")}


@pytest.mark.parametrize(("path", "template"), HIGH)
def test_what_may_be_live_blocks(path, template):
    assert secrets_in(path, template) == {("high", "block")}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_is_read_as_spreadsheets_and_wikis_save_it(table):
    passwords = [expand("Momiji#{digit:4}", seed)[0] for seed in (1, 2)]
    assert values(table.format(*passwords)) == passwords


@pytest.mark.parametrize(
    "name",
    [
        *["EMAIL_HOST_PASSWORD", "SSH_PASSWORD", "CACHE_PASSWORD", "SITE_PASSWORD", "STORAGE_PASS"],
        *["GPG_PASSPHRASE", "S3_SECRET", "SECOND_PASSWORD", "SAMPLE_PASSWORD", "PASSWORD_EMAIL"],
        *["DB_PASSWORD_USER", "PASSWORD_FOR_THE_OLD_HOST", "PASSWORD_STORE", "PASSWORD_AUTH"],
    ],
)
@pytest.mark.parametrize(
    ("path", "line"),
    [(".env", "{}=Qm83hZt1{{}}LwV6cRb9"), ("settings.py", '{} = "Qm83hZt1{{}}LwV6cRb9"')],
)
def test_no_word_in_its_name_dismisses_a_generated_password(name, path, line):
    assert secrets_in(path, line.format(name)) != set()


@pytest.mark.parametrize(
    "line",
    [
        "PASSWORD_FILE=/run/secrets/db2",
        "PASSWORD_RESET_EMAIL=help2@shop.test",
        "PASSWORD_PATTERN=^[A-Za-z0-9!@#]+$",
        "PASSWORD_HASHER=Argon2id",
        "SHOW_PASSWORD=toggle",
        "SECRET_ID=Qm83hZt1{}LwV6cRb9",
    ],
)
def test_a_value_that_is_only_about_a_password_is_no_finding(line):
    assert secrets_in("app.ini", line) == set()


def test_many_low_findings_take_a_few_lines():
    write_tree("tree", {f"{n}/compose.yml": "DB_PASSWORD: bookshop\n" for n in range(40)})
    result = fp("audit", "tree")
    assert result.code == 3
    assert "37 more, in 37 files" in result.out
    assert len(result.out.splitlines()) < 12
    assert fp("audit", "tree", "--all").out.count("likely a sample") == 40
