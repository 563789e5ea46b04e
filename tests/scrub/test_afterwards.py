"""What rests on the saved moments still works once they have been scrubbed."""

import os
from datetime import UTC, datetime

from friendpack.crypto.keys import Keys, new_identity
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from tests.support.conversations import claude_memory, claude_talk
from tests.support.pasted import MASK, contents_of_moments, converse, saved_paths_holding
from tests.support.platforms import not_on_windows
from tests.support.programs import BIN, ok
from tests.support.stand_in import StandIn
from tests.support.steps import TOKEN, user_settings
from tests.support.trees import write_tree


@not_on_windows("the stand-in runs hooks through a POSIX shell")
def test_an_earlier_turn_that_edited_a_memory_is_undone(project):
    memory = claude_memory(project, f"Use {TOKEN}\n\nOld note\n")
    ok("hooks", "install", "--agent", "claude", "--yes")
    agent = StandIn(project, {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"})
    agent.prompt("Remember")
    agent.edit(str(memory), "Old note", "New note")
    agent.edit("README.md", "App", "Spoilt")
    agent.stop()
    ok("scrub", "--yes")
    ok("undo", "--yes")
    assert (project / "README.md").read_text() == "# App\n"
    assert memory.read_text() == f"Use {MASK}\n\nOld note\n"


def test_doctor_and_the_next_checkpoint_work(home, project):
    converse(home, project, f"Use {TOKEN}")
    ok("checkpoint")
    ok("scrub", "--yes")
    ok("doctor")
    path = converse(home, project, "Thanks")
    number = ok("checkpoint", "--json").json["number"]
    assert path.read_bytes() in contents_of_moments()[number].values()
    assert saved_paths_holding() == set()
    ok("verify", "--all")


def test_encrypted_checkpoints_are_thinned_without_their_key(home, project, tmp_path):
    secret, recipient = new_identity()
    key = write_tree(tmp_path, {"key": secret + "\n"}) / "key"
    user_settings(home, f'recipients = ["{recipient}"]\n')
    ok("checkpoint")
    talk = claude_talk(project, f"Use {TOKEN}")
    ok("checkpoint")
    scrubbed = talk.read_bytes().replace(TOKEN.encode(), MASK.encode())
    talk.unlink()
    ok("checkpoint")
    ok("scrub", "--yes", "-i", key)
    for text in "abc":
        write_tree(project, {"a": text})
        ok("checkpoint")
    thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC))
    (remnant,) = [each for each in find_project().store.moments() if each.is_remnant]
    assert scrubbed in contents_of_moments(Keys([key]))[remnant.number].values()
    assert saved_paths_holding(keys=Keys([key])) == set()
    ok("verify", "--all", "-i", key)
