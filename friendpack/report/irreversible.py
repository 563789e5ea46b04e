"""What an agent is told about a deletion that could not be undone.

A model reads this, so it is English in every language.
"""

from friendpack.keep.hook.irreversible import Irreversible, Stake
from friendpack.text import printable

_STAKES = {
    Stake.HOME: "the home folder, {place}",
    Stake.STORE: "saved moments in the store, {place}",
    Stake.OUTSIDE: "{place}, which no checkpoint holds",
    Stake.IGNORED: "{place}, which .friendpackignore keeps out of checkpoints",
    Stake.TOO_LARGE: "{place}, which is past checkpoint_limit_mb and so in no checkpoint",
}


def document(loss: Irreversible, *, can_ask: bool) -> dict[str, object]:
    what = _STAKES[loss.stake].format(place=printable(str(loss.place)))
    reason = f"friendpack: this command would delete {what}. That could not be undone."
    if can_ask:
        return {"reason": f"{reason} It needs the user's consent.", "ask": True}
    return {"reason": f"{reason} Only the user can consent. Ask them to run it.", "ask": False}
