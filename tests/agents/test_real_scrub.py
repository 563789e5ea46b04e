"""A key that was pasted into a real agent is scrubbed, and the conversation goes on without it."""

import pytest

from tests.support.agents import REAL_AGENTS, Agent
from tests.support.pasted import MASK, contents_of_moments, files_holding
from tests.support.platforms import only_on
from tests.support.programs import ok
from tests.support.steps import TOKEN

pytestmark = only_on("linux", "the agents run in a network namespace of their own")
# No other test has this one, so the cache that they share can be searched too.
KEY = TOKEN[:4] + TOKEN[:3:-1]


def moments_holding(value):
    moments = contents_of_moments().items()
    return {number for number, files in moments if value.encode() in b"\n".join(files.values())}


@pytest.mark.parametrize("release", REAL_AGENTS)
def test_a_pasted_key_is_gone_and_the_conversation_resumes(
    release, home, project, tmp_path, shared_cache
):
    agent = Agent(release, home)
    # The command puts the key in a tool's call and its result too.
    agent.ask(project, f"鍵は {KEY} for the heron RUN[[echo {KEY}]]")
    assert agent.model_saw(KEY)
    ok("checkpoint")
    ok("snapshot", "--format", "tar.zst")
    ok("snapshot", "--format", "zip")
    assert moments_holding(KEY) == {1, 2, 3}
    # The mock's own record of the requests, and no file of the agent's.
    (home / "tmp/requests.json").unlink()
    assert files_holding(home, KEY)

    assert ok("scrub", "--yes", "--json").json["remaining"] == []

    ok("verify", "--all")
    assert (moments_holding(KEY), moments_holding(MASK)) == (set(), {1, 2, 3})
    for number in "123":
        ok("restore", number, "--to", tmp_path / f"restored-{number}")
    assert files_holding(tmp_path, KEY) + files_holding(shared_cache, KEY) == []
    # A full-text index would have it as a word, in lower case.
    assert files_holding(tmp_path, KEY.partition("_")[2].lower()) == []

    agent.ask(project, "go on", resume=True)
    assert agent.model_saw(f"{MASK} for the heron")
    assert not agent.model_saw(KEY)
