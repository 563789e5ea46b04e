"""The paths under which an archive holds what agents keep in the home folder.

.friendpack-agents/AGENT/conversations/…   held in the project's root
.friendpack-agents/AGENT/memory/…
.friendpack-agents/AGENT/plans/…           those that the conversations name
.friendpack-agents/AGENT/in/SUB/…          conversations and memory, for a subfolder
.friendpack-agents/AGENT/user/…            user-wide instructions and memory
.friendpack-agents/copy/…                  a real folder of that name in the project

For an agent's second profile in a project, AGENT has a tag, as in `claude@work`.
"""

import re
from typing import NamedTuple

from friendpack.context import AGENTS_FOLDER
from friendpack.entry import within

COPY = f"{AGENTS_FOLDER}/copy"
CONVERSATIONS, MEMORY, PLANS, USER = "conversations/", "memory/", "plans/", "user/"
PROFILE_MARK = "@"

_PATH = re.compile(r"[^/]+/([^/]+)/(?:in/([^/]+)/)?(.+)", re.DOTALL)
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class AgentPath(NamedTuple):
    profile: str
    """The agent's name, with a tag if this is not its first profile in the project."""
    sub: str
    """The subfolder of the project that the agent was started in. Empty for the root."""
    inner: str

    def __str__(self) -> str:
        if not self.sub:
            return f"{AGENTS_FOLDER}/{self.profile}/{self.inner}"
        escaped = self.sub.replace("%", "%25").replace("/", "%2F")
        return f"{AGENTS_FOLDER}/{self.profile}/in/{escaped}/{self.inner}"

    @property
    def agent(self) -> str:
        return self.profile.partition(PROFILE_MARK)[0]

    @property
    def is_plan(self) -> bool:
        return self.inner.startswith(PLANS)

    @property
    def is_conversation(self) -> bool:
        return self.inner.startswith(CONVERSATIONS)

    @property
    def conversation(self) -> str:
        """The id of the conversation that the file is, or is a part of."""
        if uuid := _ID.search(self.inner):
            return uuid[0]
        parts = self.inner.split("/")[1:]
        # Folders that are named by numbers are dates.
        name = next((part for part in parts if not part.isdecimal()), parts[-1])
        return re.sub(r"\.jsonl?(?:\.zst)?$", "", name)


def is_in_home(path: str) -> bool:
    """Whether a path stands for a place in the home folder, or for a folder of such paths."""
    return path.startswith(AGENTS_FOLDER + "/") and not within(path, COPY)


def agent_path(path: str) -> AgentPath | None:
    """Take apart the path of an agent's file. Any other path gives None."""
    match = _PATH.fullmatch(path) if is_in_home(path) else None
    if not match:
        return None
    profile, escaped, inner = match.groups("")
    return AgentPath(profile, escaped.replace("%2F", "/").replace("%25", "%"), inner)


def is_conversation(path: str) -> bool:
    parsed = agent_path(path)
    return parsed is not None and parsed.is_conversation


def is_plan(path: str) -> bool:
    parsed = agent_path(path)
    return parsed is not None and parsed.is_plan
