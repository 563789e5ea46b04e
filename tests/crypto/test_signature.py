import subprocess

import pytest

from friendpack.crypto.signature import load_signing_key, sign, signature_path, verify
from friendpack.errors import FriendpackError, RefusedError
from tests.support.programs import need, run

WHO = "dev@example.com"


def make_key(path, *options):
    run("ssh-keygen", "-q", "-N", "", "-t", "ed25519", *options, "-f", path)
    return path


def allow(key, options="", who=WHO):
    signers = key.with_name("allowed_signers")
    signers.write_text(f"# team\n\n{who} {options} {key.with_suffix('.pub').read_text('utf-8')}")
    return signers


def never():
    raise AssertionError("asked for a passphrase")


def openssh_accepts(file, signers):
    command = [need("ssh-keygen"), "-Y", "verify", "-n", "file", "-I", WHO, "-f", signers]
    command += ["-s", signature_path(file)]
    return subprocess.run(command, input=file.read_bytes(), capture_output=True).returncode == 0


def we_accept(file, signers):
    try:
        return verify(file, signers).principals == WHO
    except RefusedError:
        return False


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "app.zip"
    path.write_bytes(b"contents" * 1000)
    return path


@pytest.fixture
def key(tmp_path):
    return make_key(tmp_path / "key")


@pytest.mark.parametrize(
    "kind",
    [
        "",
        "-t rsa -b 2048",
        "-t rsa -b 2048 -m PEM",
        "-t ecdsa",
        "-t ecdsa -b 384",
        "-t ecdsa -b 521",
    ],
)
def test_openssh_and_friendpack_accept_each_others_signatures(tmp_path, file, kind):
    key = make_key(tmp_path / "key", *kind.split())
    signers = allow(key)
    sign(file, load_signing_key(key, never))
    assert openssh_accepts(file, signers)
    for algorithm in ("sha256", "sha512"):
        signature_path(file).unlink()
        run("ssh-keygen", "-Y", "sign", "-n", "file", "-O", f"hashalg={algorithm}", "-f", key, file)
        signer = verify(file, signers)
        assert signer.principals == WHO
        assert signer.fingerprint in run("ssh-keygen", "-l", "-f", key).decode()
    file.write_bytes(b"other")
    with pytest.raises(RefusedError, match="does not match"):
        verify(file, signers)


def test_a_protected_key_asks_for_its_passphrase(tmp_path, file):
    key = make_key(tmp_path / "key", "-a", "1", "-N", "合言葉 です")
    for wrong in ("no", ""):
        with pytest.raises(FriendpackError, match="wrong passphrase"):
            load_signing_key(key, lambda wrong=wrong: wrong)
    sign(file, load_signing_key(key, lambda: "合言葉 です"))
    assert openssh_accepts(file, allow(key))


def test_a_public_key_cannot_sign(key):
    with pytest.raises(FriendpackError, match="not an SSH private key"):
        load_signing_key(key.with_suffix(".pub"), never)


@pytest.mark.parametrize(
    ("options", "accepted"),
    [
        ('namespaces="git,file"', True),
        ('NAMESPACES="f*"', True),
        ('namespaces="git"', False),
        ('namespaces="*,!file"', False),
        ('valid-after="20200101",valid-before="20991231235959Z"', True),
        ('valid-before="202001010000"', False),
        ('valid-after="20990101Z"', False),
        ("cert-authority", False),
    ],
)
def test_options_mean_what_they_mean_to_openssh(file, key, options, accepted):
    sign(file, load_signing_key(key, never))
    signers = allow(key, options)
    assert we_accept(file, signers) == openssh_accepts(file, signers) == accepted


@pytest.mark.parametrize(
    ("certificate", "accepted"),
    [(f"-n {WHO}", True), ("-n a@example.org", False), (f"-n {WHO} -V 20200101:20200102", False)],
)
def test_an_authority_vouches_for_the_keys_that_it_certified(file, key, certificate, accepted):
    authority = make_key(key.with_name("authority"))
    run("ssh-keygen", "-s", authority, "-I", "id", *certificate.split(), key.with_suffix(".pub"))
    run("ssh-keygen", "-Y", "sign", "-n", "file", "-f", key.with_name("key-cert.pub"), file)
    signers = allow(authority, "cert-authority", "*@example.com")
    assert we_accept(file, signers) == openssh_accepts(file, signers) == accepted


def test_each_way_of_failing_has_its_own_message(file, key):
    signers = allow(key)
    with pytest.raises(RefusedError, match="has no signature"):
        verify(file, signers)
    run("ssh-keygen", "-Y", "sign", "-n", "git", "-f", key, file)
    with pytest.raises(RefusedError, match="another purpose"):
        verify(file, signers)
    sign(file, load_signing_key(make_key(key.with_name("other")), never))
    with pytest.raises(RefusedError, match="does not allow"):
        verify(file, signers)
    with pytest.raises(FriendpackError, match="allowed_signers:3 is not an allowed signer"):
        verify(file, allow(key, who=""))


def test_no_changed_character_of_a_signature_is_accepted(file, key):
    signers = allow(key)
    good = sign(file, load_signing_key(key, never)).read_text("utf-8")
    for at in range(good.rindex("\n-----END") - 4):
        signature_path(file).write_text(good[:at] + "AB"[good[at] == "A"] + good[at + 1 :])
        assert not we_accept(file, signers), at


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(file, key, encoding):
    signers = allow(key)
    for path in (signers, sign(file, load_signing_key(key, never))):
        path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert we_accept(file, signers)
