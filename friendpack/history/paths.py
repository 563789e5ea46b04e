"""Find what a path that the user typed means in a moment."""

from collections.abc import Collection, Iterable
from enum import Enum, auto

from friendpack import text
from friendpack.entry import Skip, Why
from friendpack.errors import RefusedError
from friendpack.language import N_, _
from friendpack.project.files import context_of, spellings
from friendpack.project.model import Project
from friendpack.reason import Reason

_MOST_COMPARED = 5000


class Searched(Enum):
    """Where a path was looked for."""

    MOMENT = auto()
    MOMENT_AND_PROJECT = auto()
    TWO_MOMENTS = auto()


_NOT_FOUND = {
    Searched.MOMENT: N_("there is no {path} in the snapshot"),
    Searched.MOMENT_AND_PROJECT: N_("there is no {path} in the snapshot or the project"),
    Searched.TWO_MOMENTS: N_("there is no {path} in either snapshot"),
}


def find_path(project: Project, typed: str, known: Collection[str], searched: Searched) -> str:
    """The stored spelling of a typed path: a name stored as NFD matches one typed as NFC."""
    forms = spellings(project, typed)
    if forms[0] in known:
        return forms[0]
    stored = {text.nfc(path): path for path in known} | {"": ""}
    for form in forms:
        if form in stored:
            return stored[form]
    message = _(_NOT_FOUND[searched]).format(path=typed)
    if near := _nearest(forms[0], stored):
        raise RefusedError(message, _("Did you mean {path}?").format(path=near))
    raise RefusedError(message, _("`friendpack show --files` lists what it holds."))


def _nearest(path: str, known: Collection[str]) -> str | None:
    name = path.rpartition("/")[2].casefold()
    near = [other for other in known if other.casefold().rpartition("/")[2] == name]
    if not near:
        alike = [other for other in known if other[:1] == path[:1]]
        near = text.nearest(path, alike[:_MOST_COMPARED])
    return near[0] if near else None


def are_context(project: Project, paths: Iterable[str]) -> bool:
    """Whether a snapshot of the context alone would hold these typed paths."""

    def is_context(typed: str) -> bool:
        # A skip stands for a path that may be a file or a folder.
        forms = [Skip(form, Why.EXCLUDED, Reason.IGNORED) for form in spellings(project, typed)]
        return bool(context_of(project, forms))

    typed = list(paths)
    return bool(typed) and all(map(is_context, typed))
