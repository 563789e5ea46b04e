"""Time whole processes in turn beside their peers, and print median ratios and peak memory.

Run it with `make bench` on a machine that does nothing else. It needs tar, zstd, restic, borg, git,
rclone and GNU time, and about 12 GB of disk.
"""

import argparse
import compileall
import shutil
import sys
import tempfile
from pathlib import Path

import friendpack
from tests.bench import checkpoints, copies, history, parts, scrub, turns
from tests.bench.timing import Bench

PARTS = {
    "keep": parts.keep,
    "checkpoints": checkpoints.checkpoints,
    "hooks": checkpoints.hooks,
    "many": checkpoints.many,
    "history": history.history,
    "turns": turns.turns,
    "scrub": scrub.scrub,
    "copies": copies.copies,
    "audit": parts.audit,
    "startup": parts.startup,
    "growth": parts.growth,
    "memory": parts.memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; default: all")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scale", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="friendpack-bench-") as folder:
        bench = Bench(Path(folder), options.runs, options.scale)
        programs = ("tar", "zstd", "restic", "borg", "git", "time", "kingfisher", "rclone")
        if absent := [one for one in programs if not shutil.which(one, path=bench.env["PATH"])]:
            sys.exit(f"not installed: {', '.join(absent)}")
        # As after `pip install`, even where the environment forbids writing bytecode.
        compileall.compile_dir(Path(friendpack.__file__).parent, quiet=1)
        for name in options.parts or PARTS:
            PARTS[name](bench)
    print(f"\n{bench.missed} of {bench.judged} targets missed")


main()
