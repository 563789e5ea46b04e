"""Why a prompt was stopped. It needs no library, since a broken one must stop the prompt too."""

from friendpack.agents.registry import title_of
from friendpack.language import _
from friendpack.text import printable


def agent_not_approved(agent: str, root: str, user_file: str) -> str:
    template = _(
        "friendpack stopped this prompt: {root} is isolated, and {title} sends what it reads to "
        "its model. If that model may have the project, as a local one may, put this line in "
        "{file}, or add to the list that is there:\n"
        "{line}\n"
        "At the top of the file it holds for every project, and under {table} for this one."
    )
    escaped_root = printable(root.replace("\\", "\\\\").replace('"', '\\"'))
    return template.format(
        root=printable(root),
        title=title_of(agent),
        file=printable(user_file),
        line=f'approved_destinations = ["agent:{agent}"]',
        table=f'[projects."{escaped_root}"]',
    )


def level_unknown(cause: str | None = None) -> str:
    template = _(
        "friendpack stopped this prompt: the project may be isolated, and that could not be "
        "checked.\n{cause}"
    )
    lines = (cause or _("`friendpack status` in a terminal says why.")).splitlines()
    return template.format(cause="\n".join(map(printable, lines)))


def tool_refusal() -> str:
    """A model reads this, so it stays English."""
    return (
        "friendpack denies every tool here: the project is isolated, and this agent is not "
        "approved for it. Tell the user, and that `friendpack hooks install` renews the hook."
    )
