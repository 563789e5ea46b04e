"""What `prune` keeps and deletes, and why."""

from friendpack.health.needed import Need, Needed
from friendpack.language import N_, _

_NEEDS = {
    Needed.LAST: N_("last"),
    Needed.DAILY: N_("daily"),
    Needed.WEEKLY: N_("weekly"),
    Needed.MONTHLY: N_("monthly"),
    Needed.LABELLED: N_("labelled"),
    Needed.RECENT_SAFETY: N_("recent safety"),
    Needed.NEWEST_FULL: N_("newest full"),
    Needed.NEWEST_WHOLE: N_("newest that is whole"),
    Needed.HOLDS_MORE: N_("holds what newer ones left out"),
    Needed.UNCHECKED: N_("cannot be checked; give its key"),
    Needed.UNKNOWN_SCOPE: N_("what it covers is unknown"),
    Needed.DAMAGED: N_("unreadable; see verify"),
    Needed.FOR_UNDO: N_("for undo"),
    Needed.BEING_RESTORED: N_("being restored"),
    Needed.ONLY_COVER: N_("no full snapshot is known to be whole"),
    Needed.NOTES_GOT_WORSE: N_("the notes got worse after it"),
    Needed.LAST_CONVERSATION: N_("last copy of a conversation"),
    Needed.LAST_GOOD_COPY: N_("last good copy of {path}"),
}


def need_text(need: Need) -> str:
    return _(_NEEDS[need.why]).format(path=need.path)
