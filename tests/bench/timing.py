"""Run shell commands in turn, and judge their medians against targets."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MEMORY_LIMIT = 250
_UNSET = ("XDG_", "GIT_", "PYTHON", "CLAUDE", "CODEX", "GEMINI", "COPILOT", "CURSOR", "OPENCODE")


class Job(NamedTuple):
    command: str
    before: str = "true"
    """Run untimed before each run."""
    codes: tuple[int, ...] = (0,)


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


class Bench:
    def __init__(self, folder, runs, scale):
        self.folder, self.runs, self.scale = folder, runs, scale
        self.judged = self.missed = 0
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_UNSET)}
        self.env = kept | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "B": str(folder),
            "FRIENDPACK_STORE": str(folder / "store"),
            "RESTIC_REPOSITORY": str(folder / "restic"),
            "RESTIC_PASSWORD": os.urandom(8).hex(),
            "BORG_REPO": str(folder / "borg"),
        }
        (folder / "home").mkdir()

    def sh(self, command, cwd=None, codes=(0,)):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=cwd or self.folder,
            env=self.env,
            capture_output=True,
            text=True,
        )
        if done.returncode not in codes:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def workload(self, scale):
        project = self.folder / f"scale{scale}" / "project"
        if not project.exists():
            self.sh(f"python {Path(__file__).with_name('workload.py')} {project} --scale {scale}")
            # A file that has only just been written is read again, however it looks.
            time.sleep(65)
        return project

    def compare(self, title, cwd, jobs, runs=None):
        """Each job's median time and highest peak, after one round that warms the caches."""
        samples = {name: [] for name in jobs}
        rounds = runs or self.runs
        for _ in range(rounds + (rounds > 1)):
            for name, job in jobs.items():
                # borg drops what it has read from the page cache, which would slow the next job.
                self.sh(f"{job.before} && tar cf - . | cat >/dev/null && sync", cwd)
                self.env["JOB"] = job.command
                start = time.perf_counter()
                self.sh('env time -f %M -o $B/peak bash -o pipefail -c "$JOB"', cwd, job.codes)
                seconds = time.perf_counter() - start
                kibibytes = int((self.folder / "peak").read_text().split()[-1])
                samples[name].append(Measure(seconds, kibibytes * 1024 / 1e6))
        print(f"\n{title}")
        results = {}
        for name, found in samples.items():
            times, peaks = zip(*found[-rounds:], strict=True)
            results[name] = Measure(statistics.median(times), max(peaks))
            print(f"  {name:16}{results[name].seconds:8.3f} s{max(peaks):7.0f} MB", flush=True)
        return results

    def judge(self, what, value, most):
        self.judged += 1
        self.missed += value > most
        verdict = "MISSED" if value > most else "met"
        print(f"  {what}: {value:.3g} (at most {most:g}) {verdict}", flush=True)

    def judge_times(self, results, targets):
        ours = results["friendpack"]
        for peer, most in targets.items():
            self.judge(f"× {peer}", ours.seconds / results[peer].seconds, most)
        self.judge("MB", ours.megabytes, MEMORY_LIMIT)
