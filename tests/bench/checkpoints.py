"""What checkpoints and hooks cost, and their targets."""

import json
import uuid

from tests.bench.timing import Job

ROUNDS = 20
EDIT = (
    'for f in $(find src -name "*.py" | shuf -n 3); do echo "# $(date +%N)" >> $f; done; '
    "head -c 20000 $f >> .friend/ai-interaction.log"
)
SHADOW = "git --git-dir=$B/shadow --work-tree=. -c gc.auto=0 -c user.name=a -c user.email=a@a.test"
CHECKPOINT = Job("friendpack checkpoint")
MANY = """
import sys
from pathlib import Path
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.project.find import find_project
for number in range(int(sys.argv[1])):
    Path("main.py").write_text(f"a = {number}")
    with open(".friend/ai-interaction.log", "a") as log:
        log.write(f"user: turn {number}\\n")
    take_checkpoint(find_project(), lambda warnings: True)
"""
# Each call comes two seconds after the last. The hooks are run as Claude Code runs them.
CALLS = """
import json, statistics, subprocess, sys, time
from pathlib import Path

hooks = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]
file = next(Path("src").rglob("*.py")).resolve()
calls = {
    "ls": ("Bash", {"command": "ls -l src"}),
    "Bash": ("Bash", {"command": f"echo 1 >> {file}"}),
    "Edit": ("Edit", {"file_path": str(file)}),
}
samples = {name: [] for name in (*calls, "ls, before it only", sys.argv[1])}

def timed(command, payload=None):
    start = time.perf_counter()
    subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, check=True)
    return time.perf_counter() - start

def hook(event, tool, arguments):
    payload = {"cwd": str(Path.cwd()), "transcript_path": "", "session_id": "1"}
    payload |= {"tool_name": tool, "tool_input": arguments}
    return timed(["sh", "-c", hooks[event][0]["hooks"][0]["command"]], payload)

for _ in range(7):
    for name, call in calls.items():
        before = hook("PreToolUse", *call)
        if name == "ls":
            samples["ls, before it only"].append(before)
        else:
            file.write_text(file.read_text() + "# one more line")
        samples[name].append(before + hook("PostToolUse", *call))
        time.sleep(2 if name != "ls" else 0)
    samples[sys.argv[1]].append(timed(sys.argv[1].split()))
print(json.dumps({name: statistics.median(times) for name, times in samples.items()}))
"""


def checkpoints(bench):
    project = bench.workload(bench.scale)
    jobs = {
        "friendpack": CHECKPOINT,
        "restic": Job("restic backup -q ."),
        "shadow git": Job(f"{SHADOW} add -A && {SHADOW} commit -qm turn"),
    }
    bench.sh("rm -rf store restic shadow && restic init && git init -q --bare shadow")
    bench.sh(" && ".join(job.command for job in jobs.values()), project)
    first = _used(bench)
    jobs["friendpack"] = CHECKPOINT._replace(before=EDIT)
    shadow = jobs.pop("shadow git")
    results = bench.compare(
        "A checkpoint, three files edited and a longer log", project, jobs, ROUNDS
    )
    bench.judge_times(results, {"restic": 0.4})
    each = [(now - then) / (ROUNDS + 1) for now, then in zip(_used(bench), first, strict=True)]
    bench.compare("One such round", project, {"shadow git": shadow._replace(before=EDIT)}, 1)
    each[2] = _used(bench)[2] - first[2]
    for title, sizes in (("at first", first), ("each round", each)):
        print("  MB {}: friendpack {:.2f}, restic {:.2f}, shadow git {:.2f}".format(title, *sizes))
    bench.judge("disk at first, × restic", first[0] / first[1], 1.05)
    bench.judge("MB each round", each[0], 0.27)
    _among_other_conversations(bench, project)


def _used(bench):
    return [
        int(bench.sh(f"du -sb {name}").split()[0]) / 1e6 for name in ("store", "restic", "shadow")
    ]


def _among_other_conversations(bench, project):
    for number in range(5000):
        record = {
            "type": "session_meta",
            "payload": {"id": str(number), "cwd": f"/srv/{number % 50}"},
        }
        day = f"2026/{number % 12 + 1:02}/{number % 28 + 1:02}"
        path = bench.folder / f"codex/sessions/{day}/rollout-{uuid.UUID(int=number)}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record) + "\n")
    jobs = {
        "friendpack": Job("CODEX_HOME=$B/codex friendpack checkpoint", EDIT),
        "with none": CHECKPOINT._replace(before=EDIT),
    }
    results = bench.compare("A checkpoint among 5,000 conversations of others", project, jobs, 11)
    bench.judge_times(results, {"with none": 1.1})


def hooks(bench):
    """A writing call's figure includes the hook after it, which Claude Code does not wait for."""
    bench.sh("friendpack hooks install --agent claude --yes")
    (bench.folder / "calls.py").write_text(CALLS)
    for scale, peer, most in ((1, "python -c pass", 7), (bench.scale, "restic backup -q .", 0.3)):
        project = bench.workload(scale)
        bench.sh("rm -rf store restic && restic init")
        bench.sh("friendpack checkpoint && restic backup -q .", project)
        seconds = json.loads(bench.sh(f"python $B/calls.py '{peer}'", project))
        print(f"\nAll hooks of one tool call, at scale {scale}")
        for name, median in seconds.items():
            print(f"  {name:20}{median:8.3f} s")
        for tool in ("Bash", "Edit"):
            bench.judge(f"{tool}, × {peer}", seconds[tool] / seconds[peer], most)
        if scale == 1:
            waited = seconds["ls, before it only"]
            bench.judge(f"the wait for a command that reads, × {peer}", waited / seconds[peer], 3)


def many(bench):
    (bench.folder / "many.py").write_text(MANY)
    jobs = {}
    for number in (20, 2000):
        bench.sh(f"mkdir -p n{number}/.friend && cd n{number} && python ../many.py {number}")
        for command in ("checkpoint", "list", "doctor"):
            edit = f"date +%N > $B/n{number}/main.py"
            jobs[f"{command} {number}"] = Job(f"friendpack -C $B/n{number} {command}", edit)
    results = bench.compare("With 20 and 2,000 checkpoints", bench.folder / "n20", jobs, 11)
    for command in ("checkpoint", "list", "doctor"):
        ratio = results[f"{command} 2000"].seconds / results[f"{command} 20"].seconds
        bench.judge(f"{command}, × with 20", ratio, 1.5)
