"""Read in a thread, for a worker that then fills its screen."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from textual.dom import DOMNode

P = ParamSpec("P")
T = TypeVar("T")


async def read_for(screen: DOMNode, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Cancel the worker if the user has quit: Textual removes the widgets before it does that."""
    try:
        return await asyncio.to_thread(read, *args, **kwargs)
    finally:
        if not screen.app.is_running:
            raise asyncio.CancelledError
