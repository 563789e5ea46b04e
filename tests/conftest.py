"""Every test gets its own home folder and store."""

import os

import pytest
from hypothesis import settings

from friendpack import language
from friendpack.archive.write import live_files
from tests.support.trees import CONTEXT, write_tree

TOOL_VARIABLES = ("GIT_", "XDG_", "FRIENDPACK_", "RCLONE_", "OneDrive")
# These could lead a test to an agent that is really in use, or to its key.
AGENT_VARIABLES = ("CLAUDE", "CODEX", "GEMINI", "COPILOT", "CURSOR", "OPENCODE")
AGENT_VARIABLES += ("ANTHROPIC", "OPENAI")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# Help is worded when a command is imported, which is before any fixture.
os.environ["LANGUAGE"] = "en"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Compiled rules are kept between tests, as they are between a user's commands."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, shared_cache):
    home = tmp_path / "home"
    home.mkdir()
    # rustup finds its toolchains through the home folder.
    monkeypatch.setenv("RUSTUP_HOME", os.getenv("RUSTUP_HOME", os.path.expanduser("~/.rustup")))
    for name in list(os.environ):
        if name.startswith(TOOL_VARIABLES + AGENT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGUAGE", "en")
    language.use_users_language()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    # platformdirs asks Windows itself for these folders, unless its own variables name them.
    for name in ("APPDATA", "WIN_PD_OVERRIDE_APPDATA"):
        monkeypatch.setenv(name, str(home / "AppData/Roaming"))
    for name in ("LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home / "AppData/Local"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A small project with friend's four files, as the current folder."""
    root = write_tree(
        tmp_path / "app", {**CONTEXT, "README.md": "# App\n", "src/main.py": "a = 1\n"}
    )
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def settled(monkeypatch):
    """Trust the stamps of files that the test has only just written, as if a minute had passed."""
    monkeypatch.setattr(live_files, "SETTLED_NS", 20_000_000)
