"""What the tests of turns share."""

import time
from pathlib import Path

from tests.support.programs import ok

LINES = "".join(f"line {number}\n" for number in range(40))


def by_hand(name, old, new):
    """Edit a file, a little apart in time from any tool."""
    time.sleep(0.06)
    Path(name).write_text(Path(name).read_text().replace(old, new, 1))
    time.sleep(0.06)


def turns(*options):
    """The turns by their prompts, once all that has happened is saved."""
    deadline = time.monotonic() + 60
    while True:
        ok("checkpoint")
        listed = ok("list", "--checkpoints", "--json", *options).json["turns"]
        # A prompt's words come from a worker in the background.
        if all(turn["prompt"] for turn in listed) or time.monotonic() > deadline:
            return {turn["prompt"]: turn for turn in listed}


def paths_of(turn):
    return {change["path"] for change in turn["changes"]}
