"""Share an audit's tasks between this process and, when there is enough to do, others.

Workers are fresh interpreters that import only friendpack. multiprocessing would either fork,
which is unsafe with threads and absent on Windows, or run the caller's main script again.
"""

import gc
import os
import pickle
import sys
import threading
from collections import deque
from contextlib import ExitStack, suppress
from typing import IO, Any

from friendpack.entry import Progress
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.location import ENCRYPTED
from friendpack.scan.match.rules import Rules
from friendpack.scan.tasks import Task, TaskResult, failed, perform

MAX_PROCESSES = 8

_BATCH = 4 << 20
_COST_PER_FILE = 16 << 10
_WORTH_STARTING = 8
"""This many batches take longer than an interpreter takes to start."""
_MAX_WAITING = 256
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    f"from {__name__} import serve; serve()"
)

Batch = list[Task]


class Workers(ExitStack):
    """Each task ends in `done`, in no order, unless it found nothing at all."""

    def __init__(self, rules: Rules, unlock: Unlock | None, progress: Progress | None) -> None:
        super().__init__()
        self._rules, self._unlock, self._progress = rules, unlock, progress
        self.done: list[TaskResult] = []
        self._batch: Batch = []
        self._cost = 0
        self._waiting: deque[Batch] = deque()
        self._given_back: Batch = []
        """The tasks in which a worker met encryption, to be done again here with the keys."""
        self._ready = threading.Condition()
        self._closed = False
        self._busy = 0
        self._started = False

    def add(self, task: Task) -> None:
        self._batch.append(task)
        self._cost += task.size + _COST_PER_FILE
        if self._cost < _BATCH:
            return
        with self._ready:
            self._waiting.append(self._batch)
            self._ready.notify()
        self._batch, self._cost = [], 0
        if not self._started and len(self._waiting) >= _WORTH_STARTING:
            self._start()
        if len(self._waiting) > _MAX_WAITING:
            self._do(self._take())

    def finish(self) -> None:
        while batch := self._take():
            self._do(batch)
        self._do(self._batch)
        with self._ready:
            self._ready.wait_for(lambda: not self._busy)
        self._do(self._given_back)

    def _take(self) -> Batch:
        with self._ready:
            return self._waiting.popleft() if self._waiting else []

    def _do(self, batch: Batch) -> None:
        self.done.extend(perform(batch, self._rules, self._unlock, self._progress))

    def _start(self) -> None:
        import subprocess

        self._started = True
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        if getattr(sys, "frozen", False) or not sys.executable:
            return
        for _process in range(min(cores or 1, MAX_PROCESSES) - 1):
            # -P keeps the audited folder, which is often the current one, off the import path.
            with suppress(OSError):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
                feeder = threading.Thread(target=self._feed, args=[process], daemon=True)
                feeder.start()
                self.callback(self._stop, process, feeder)

    def _stop(self, process: Any, feeder: threading.Thread) -> None:
        with self._ready:
            self._closed = True
            self._ready.notify_all()
        process.kill()
        feeder.join()
        with suppress(OSError), process:
            pass

    def _feed(self, process: Any) -> None:
        """Hand batches to one worker. One that fails to start takes none, so nothing is lost."""
        try:
            _send(process.stdin, [path for path in sys.path if path])
            _send(process.stdin, self._rules)
            pickle.load(process.stdout)
        except (OSError, EOFError, pickle.PickleError):
            return
        while batch := self._claim():
            try:
                _send(process.stdin, batch)
                self._accept(batch, pickle.load(process.stdout))
            except Exception:
                error = FriendpackError(_("the process that was reading it stopped"), "")
                self.done.extend(failed(task, error) for task in batch)
                return
            finally:
                with self._ready:
                    self._busy -= 1
                    self._ready.notify_all()

    def _claim(self) -> Batch:
        with self._ready:
            self._ready.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return []
            self._busy += 1
            return self._waiting.popleft()

    def _accept(self, batch: Batch, results: list[TaskResult]) -> None:
        for piece in results:
            # Keys stay in this process, which can also ask for a passphrase.
            findings = piece.result.findings
            if self._unlock and any(finding.rule == ENCRYPTED for finding in findings):
                self._given_back.append(piece.task)
            else:
                self.done.append(piece)
        if self._progress:
            self._progress(sum(task.size for task in batch))


def serve() -> None:
    """Run as a worker: answer each batch until the input ends."""
    gc.set_threshold(100_000)
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    rules = pickle.load(requests)
    _send(answers, "ready")
    while requests.peek(1):  # type: ignore[union-attr]
        _send(answers, perform(pickle.load(requests), rules, None, None))


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
