"""Agents that call the installed hooks, in the test's project."""

import os

import pytest

from tests.support.programs import ok
from tests.support.stand_in import StandIn
from tests.support.trees import write_tree
from tests.turns.files import LINES


@pytest.fixture
def new_agent(project):
    if os.name == "nt":
        pytest.skip("the stand-in needs sh")
    write_tree(project, {"a.txt": LINES, "b.txt": LINES, "docs/guide.md": "guide\n"})
    ok("hooks", "install", "--agent", "claude", "--yes")
    return lambda: StandIn(project, dict(os.environ))


@pytest.fixture
def agent(new_agent):
    return new_agent()
