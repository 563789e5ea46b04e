"""Users commit fingerprints in their exceptions, so these may never change."""

from tests.support.tokens import expand
from tests.support.wrappings import audited

FILES = {
    ".friend/ai-interaction.log": "パスワードは Momiji#{}4819 です\ncd /Users/hanako\n",
    "app.py": "KEY = 'ghp_{}Zq7KmW2xRt9Lv4Nb{}8Hc3Yd6Fj1Ps5Ga0TuEi'\n"
    "DB_PASSWORD = 'Momiji#{}4819'\n",
    "old.7z": "{bytes:377abcaf271c}",
}


def test_fingerprints_stay_as_they_were_released(tmp_path):
    files = {n: expand(text)[0].encode("utf-8", "surrogateescape") for n, text in FILES.items()}
    found = {one.rule: one.fingerprint for one in audited(tmp_path / "app", files)}
    assert found == {
        "friend-log": "b6ae94ff0bddcfee",
        "password-in-prose": "fc1d5d38eb215d45",  # friendpack:allow
        "home-folder": "cdcbcd1359feb1fa",
        "github-token": "0914794e026a78d6",  # friendpack:allow
        "password-assignment": "4a140c3abb8b458e",  # friendpack:allow
        "unknown-container": "3e464ed5c8754935",
    }
