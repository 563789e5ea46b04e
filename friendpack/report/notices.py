"""What any command may say: its progress, an error, or that something befell the project."""

from collections.abc import Iterator
from pathlib import Path

from friendpack.ask import Step
from friendpack.errors import FriendpackError
from friendpack.language import N_, _, ngettext
from friendpack.report import style
from friendpack.report.stored_names import archive_name, turn_undone_by
from friendpack.text import printable

_STEP_TITLES = {
    Step.CHECKING: N_("Checking"),
    Step.READING: N_("Reading"),
    Step.SAVING: N_("Saving"),
    Step.RESTORING: N_("Restoring"),
    Step.COPYING: N_("Copying"),
    Step.PACKING: N_("Packing"),
}


def step_title(step: Step) -> str:
    return _(_STEP_TITLES[step])


def yes_or_no_prompt(question: str) -> str:
    return _("{question} [y/N]").format(question=question)


def moved_note(former_root: Path | str) -> str:
    sentence = _("this project was {place}; its snapshots came along")
    return style.as_note(sentence.format(place=style.place(former_root)))


def interrupted_restore_warning(archive: Path | str) -> str:
    if turn := turn_undone_by(Path(archive)):
        sentence = _(
            "the undo of {turn} was interrupted. "
            "`friendpack restore` finishes it; `friendpack undo` reverses it."
        )
        return style.as_warning(sentence.format(turn=turn))
    sentence = _(
        "the restore of {archive} was interrupted. "
        "`friendpack restore` finishes it; `friendpack undo` reverses it."
    )
    return style.as_warning(sentence.format(archive=printable(archive_name(Path(archive)))))


def redacted_note(count: int) -> str:
    sentence = ngettext("redacted {count:,} value", "redacted {count:,} values", count)
    return style.as_note(sentence.format(count=count))


def error_document(error: FriendpackError) -> dict[str, object]:
    return {"error": {"message": error.message, "hint": error.hint}}


def error_lines(error: FriendpackError) -> Iterator[str]:
    yield style.bad(_("error:")) + " " + printable(error.message)
    if error.hint:
        yield style.dim(_("hint:")) + " " + printable(error.hint)


def withheld_note(level: str) -> str:
    template = _("At level {level}, notes and prompts are printed only to your own terminal.")
    return style.dim(template.format(level=level))
