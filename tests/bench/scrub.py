"""What a scrub costs with 1,000 checkpoints, beside 100 that hold the same conversation."""

from tests.bench.timing import MEMORY_LIMIT, Job

# Every checkpoint is real. The log grows to 50 MB in as many steps, with a key near its start.
BUILD = """
import random, sys
from pathlib import Path
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.find import find_project

count, dice = int(sys.argv[1]), random.Random(1)
words = ["".join(dice.choices("etaoinshrdlu", k=dice.randint(2, 9))) for _ in range(5000)]
lines = [f"user: {' '.join(dice.choices(words, k=76))}\\n" for _ in range(100_000)]
lines[5] = "user: use gh" + "p_" + "".join(dice.choices("abcdefJKLMNP234567", k=36)) + "\\n"
Path(".friend").mkdir()
step = len(lines) // count
for number in range(count):
    with open(".friend/ai-interaction.log", "a") as log:
        log.writelines(lines[number * step :][:step])
    Path("main.py").write_text(f"print({number})")
    take_checkpoint(find_project(), bool)
assert len(find_project().store.checkpoints()) == count
"""


def scrub(bench):
    (bench.folder / "scrub.py").write_text(BUILD)
    # What other parts leave in the home folder would add the same time to both.
    (bench.folder / "no-agents").mkdir()
    jobs = {}
    for count in (100, 1000):
        place = f"$B/scrub{count}"
        here = f"cd {place}/project && export HOME=$B/no-agents FRIENDPACK_STORE={place}/store"
        bench.sh(f"mkdir -p {place}/project && {here} && python $B/scrub.py {count}")
        bench.sh(f"cp -a {place} {place}.kept")
        before = f"rm -rf {place}/*/* {place}/project/.friend && cp -a {place}.kept/. {place}"
        jobs[str(count)] = Job(f"{here} && friendpack scrub --yes", before)
    results = bench.compare("Scrub of 100 and 1,000 checkpoints", bench.folder / "home", jobs, 3)
    bench.judge("× with 100", results["1000"].seconds / results["100"].seconds, 2)
    bench.judge("MB", results["1000"].megabytes, MEMORY_LIMIT)
