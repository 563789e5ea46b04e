"""What a long history costs: 3,000 checkpoints of 3,000 conversation files, beside 30."""

from tests.bench.timing import MEMORY_LIMIT, Job

# After two real checkpoints, the others are the newest one's list under new numbers, each with a
# card and with the last turn's line in the index. Taking them all would need ten minutes.
BUILD = """
import shutil, sys
from pathlib import Path
from msgspec.structs import replace
from friendpack.agents.layout import slug_of
from friendpack.history.history import History
from friendpack.history.index import Index
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.find import find_project

folder = Path.home() / ".claude/projects" / slug_of(str(Path.cwd()))
name = "11111111-1111-4111-8111-111111111111"
(folder / name / "tool-results").mkdir(parents=True)
for number in range(3000):
    (folder / name / f"tool-results/{number}.txt").write_text(str(number))
for turn in ("before", "after", "after"):
    Path("main.py").write_text(turn)
    with open(folder / f"{name}.jsonl", "a") as log:
        log.write('{"type":"user","cwd":"%s","message":{"content":"hello"}}\\n' % Path.cwd())
    take_checkpoint(find_project(), lambda warnings: True)
store = find_project().store
newest, previous, _ = store.checkpoints()
deltas, cards = History(find_project()).deltas(previous, newest), [newest]
for number in range(4, int(sys.argv[1]) + 1):
    path = newest.path.with_name(f"{number}-{newest.name.partition('-')[2]}")
    shutil.copy(newest.path, path)
    cards.append(replace(newest, archive=str(path), number=number))
    Index(store.index).add(cards[-2], cards[-1], deltas)
store.pool.update_cards(cards)
"""
# The deletions are left out, since their time must grow with their number.
THIN = """
from datetime import UTC, datetime, timedelta
from unittest import mock
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project

with (
    mock.patch("friendpack.store.pool.Pool.delete_lists") as delete,
    mock.patch("friendpack.store.store.Store.note_gone"),
    mock.patch("friendpack.keep.checkpoint.retire.clear_away"),
):
    thin(find_project(), datetime.now(UTC) + timedelta(days=3))
assert delete.called
"""
COMMANDS = {
    "status": "friendpack status",
    "restore": "friendpack restore @-1 --dry-run",
    "thinning": "python $B/thin.py",
}


def history(bench):
    (bench.folder / "build.py").write_text(BUILD)
    (bench.folder / "thin.py").write_text(THIN)
    jobs = {}
    for number in (30, 3000):
        bench.sh(f"mkdir -p h{number}/.friend && cd h{number} && python ../build.py {number}")
        for name, command in COMMANDS.items():
            jobs[f"{name} {number}"] = Job(f"cd $B/h{number} && {command}")
    results = bench.compare("With 30 and 3,000 checkpoints", bench.folder / "h30", jobs)
    for name in COMMANDS:
        few, many = results[f"{name} 30"], results[f"{name} 3000"]
        bench.judge(f"{name}, × with 30", many.seconds / few.seconds, 1.5)
        bench.judge("MB", many.megabytes, MEMORY_LIMIT)
