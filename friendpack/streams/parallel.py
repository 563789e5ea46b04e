"""Run jobs on every core and take their results in order, with only a few in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

# Each job holds a frame or two, so this also bounds memory.
_MAX_THREADS = 6
_SPARE_JOBS = 3


def in_order(work: Callable[[T], R], jobs: Iterable[T], threads: int = 0) -> Iterator[R]:
    """Do as `map` does, in parallel. Threads are enough: reading, SHA-256 and zstd free the GIL."""
    if isinstance(jobs, Sized) and len(jobs) <= 2:
        yield from map(work, jobs)
        return
    from concurrent.futures import ThreadPoolExecutor

    threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > threads + _SPARE_JOBS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
