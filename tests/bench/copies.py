"""What a sync costs beside restic, to a folder and to S3 on loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import time

from tests.bench.checkpoints import EDIT
from tests.bench.timing import Job

ROUNDS = 10
# A turn leaves a checkpoint at its prompt, after its tool and at its end.
SAID = "echo user: go on >> .friend/ai-interaction.log && friendpack checkpoint -q"
TURN = f"{SAID} && {EDIT} && friendpack checkpoint -q && {SAID}"


def copies(bench):
    project = bench.workload(bench.scale)
    bench.sh("mkdir -p disk s3/ours s3/restic")
    _compare(bench, project, "a folder", "$B/disk/ours", "$B/disk/restic", "disk")
    with _s3(bench) as address:
        _compare(bench, project, "S3", "far:ours/copies", f"s3:{address}/restic", "s3")


def _compare(bench, project, title, ours, theirs, folder):
    sync, backup = f"friendpack sync {ours} --yes", f"restic -r {theirs} backup -q ."
    bench.sh(f"rm -rf store && restic -r {theirs} init")
    bench.sh("friendpack checkpoint", project)
    jobs = {"friendpack": Job(sync), "restic": Job(backup)}
    bench.judge_times(bench.compare(f"The first sync, to {title}", project, jobs, 1), {})
    first = _used(bench, folder)
    jobs["friendpack"] = Job(sync, before=TURN)
    results = bench.compare(f"A sync after one turn, to {title}", project, jobs, ROUNDS)
    bench.judge_times(results, {"restic": 1})
    # restic has saved one moment of each turn so far. Now both save the same ones.
    start = _used(bench, folder)
    for _ in range(ROUNDS):
        bench.sh(f"{EDIT} && friendpack checkpoint -q && {sync} && {backup}", project)
    each = [(now - then) / ROUNDS for now, then in zip(_used(bench, folder), start, strict=True)]
    for when, sizes in (("at first", first), ("each round", each)):
        print("  MB {}: friendpack {:.2f}, restic {:.2f}".format(when, *sizes))
    bench.judge("disk at first, × restic", first[0] / first[1], 1.5)
    bench.judge("disk each round, × restic", each[0] / each[1], 1.5)


def _used(bench, folder):
    sizes = bench.sh(f"du -sb {folder}/ours {folder}/restic").splitlines()
    return [int(line.split()[0]) / 1e6 for line in sizes]


@contextlib.contextmanager
def _s3(bench):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    user, password, address = "bench", os.urandom(8).hex(), f"http://127.0.0.1:{port}"
    remote = {"TYPE": "s3", "PROVIDER": "Rclone", "ENDPOINT": address}
    remote |= {"ACCESS_KEY_ID": user, "SECRET_ACCESS_KEY": password}
    bench.env |= {f"RCLONE_CONFIG_FAR_{name}": value for name, value in remote.items()}
    bench.env |= {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password}
    command = ["rclone", "serve", "s3", "s3", f"--addr=127.0.0.1:{port}"]
    command.append(f"--auth-key={user},{password}")
    with subprocess.Popen(
        command, cwd=bench.folder, env=bench.env, stderr=subprocess.DEVNULL
    ) as server:
        try:
            time.sleep(2)
            if server.poll() is not None:
                sys.exit("`rclone serve s3` failed; it needs rclone 1.65 or later")
            yield address
        finally:
            server.kill()
