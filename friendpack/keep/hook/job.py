"""What a hook hands to the process that does its work."""


class Job:
    """It is a plain class, because a hook cannot wait for `dataclasses` to load."""

    agent: str
    cause: str = ""
    """Why a checkpoint is taken: a value of `manifest.Cause`."""
    starts: list[str]
    """Where the agent was started. A workspace may have several folders."""
    folder: str
    """Where it is now."""
    saves: tuple[str, ...] = ()
    """The folders whose projects are to be saved."""
    needs_all: bool = True
    """Save even if a look finds no change, and take long conversations too."""
    conversation: str = ""
    turn: int = 0
    """When the prompt of the conversation's turn came."""
    time_ns: int = 0
    """When the hook was called."""
    transcript: str = ""
    words: str = ""
    """The prompt, the command, or the file that a tool names."""
    deadline: float | None = None
    """When the agent stops waiting."""

    @property
    def start(self) -> str:
        return self.starts[0]
