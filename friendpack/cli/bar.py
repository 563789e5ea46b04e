"""The progress bar."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Display

from friendpack.entry import Progress

_DELAY_SECONDS = 0.5


@contextmanager
def bar(title: str, total: int | None) -> Iterator[Progress]:
    """Show a bar on stderr once the work has taken a moment, and erase it at the end."""
    display = Display(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = display.add_task(title, total=total)
    appears_at = time.monotonic() + _DELAY_SECONDS

    def advance(byte_count: int) -> None:
        display.advance(task, byte_count)
        if time.monotonic() > appears_at:
            display.start()

    try:
        yield advance
    finally:
        if display.live.is_started:
            display.stop()
