"""What many turns cost: 1,000 of them at scale 1, beside 20."""

from tests.bench.timing import Job

# Twenty turns are real. Before them, copies of a real turn stand in for the others, each with three
# checkpoints that are that turn's list under new numbers.
BUILD = """
import shutil, sys, time
from pathlib import Path
from msgspec.structs import replace
from friendpack.agents import events
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.find import find_project

files = sorted(Path("src").rglob("*.py"))

def note(kind, turn):
    event = events.Event()
    event.kind, event.time_ns, event.turn = kind, time.time_ns(), turn
    event.agent, event.conversation, event.prompt = "claude", "one", b"Add budgets"
    events.write_event(str(Path.cwd()), event)

def real_turn(number):
    turn = time.time_ns()
    note("prompt", turn)
    take_checkpoint(find_project(), bool)
    note("tool", turn)
    for file in files[number * 3 :][:3]:
        file.write_bytes(file.read_bytes() + b"# one more line")
    note("done", turn)
    take_checkpoint(find_project(), bool)

real_turn(0)
store = find_project().store
newest, turn, head = store.checkpoints()[0], store.turns.read(1), store.turns.head()
cards = []
for number in range(2, int(sys.argv[1]) - 18):
    for _ in range(3):
        head.checkpoint += 1
        path = newest.path.with_name(f"{head.checkpoint}-{newest.name.partition('-')[2]}")
        shutil.copy(newest.path, path)
        cards.append(replace(newest, archive=str(path), number=head.checkpoint))
    step = replace(turn.steps[0], before=head.checkpoint - 1, after=head.checkpoint)
    store.turns.write(replace(turn, number=number, steps=(step,)))
    head.last_number = number
    head.recent[f"old {number}"] = number
store.pool.update_cards(cards)
store.turns.write_head(head)
for number in range(1, 20):
    real_turn(number)
assert len(store.turns.numbers()) == int(sys.argv[1])
"""
COMMANDS = {"list": "friendpack list", "undo": "friendpack undo --dry-run"}


def turns(bench):
    (bench.folder / "turns.py").write_text(BUILD)
    jobs = {}
    for number in (20, 1000):
        bench.sh(f"cp -a {bench.workload(1)} t{number}")
        bench.sh(f"cd t{number} && python ../turns.py {number}")
        for name, command in COMMANDS.items():
            jobs[f"{name} {number}"] = Job(f"cd $B/t{number} && {command}")
    results = bench.compare("With 20 and 1,000 turns", bench.folder / "t20/.friend", jobs, 11)
    for name in COMMANDS:
        ratio = results[f"{name} 1000"].seconds / results[f"{name} 20"].seconds
        bench.judge(f"{name}, × with 20", ratio, 1.5)
