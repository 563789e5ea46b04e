"""What a command says around its output when it runs for every project."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from friendpack.language import _, all_of, comma_list, ngettext
from friendpack.report import style
from friendpack.text import printable


def project_heading(root: Path) -> str:
    return style.bold(f"{style.place(root)}:")


def passed_over_warning(root: Path) -> str:
    sentence = _("{root} is missing or empty, and was passed over")
    return style.as_warning(sentence.format(root=style.place(root)))


def work_tree_passed_over_note(root: Path, main: Path) -> str:
    sentence = _(
        "{root} was a work tree of {main}, and was passed over. "
        "If git still lists it once that is back, run this again."
    )
    return style.as_note(sentence.format(root=style.place(root), main=style.place(main)))


def project_document(
    root: Path, document: Mapping[str, object], exit_code: int
) -> dict[str, object]:
    return {"name": root.name, "root": root, **document, "exit": exit_code}


def summary_line(
    total: int,
    *,
    done: Sequence[Path],
    failed: Sequence[Path],
    refused: Sequence[Path],
    warned: Sequence[Path],
) -> str:
    """`3 projects: 2 done, 1 failed (app).`"""
    outcomes = [_("{count} done").format(count=len(done))]
    for template, roots in (
        (_("{count} failed ({names})"), failed),
        (_("{count} refused ({names})"), refused),
        (_("{count} with warnings ({names})"), warned),
    ):
        if roots:
            names = all_of(printable(root.name) for root in roots)
            outcomes.append(template.format(count=len(roots), names=names))
    sentence = ngettext("{count:,} project: {outcomes}.", "{count:,} projects: {outcomes}.", total)
    return sentence.format(count=total, outcomes=comma_list(outcomes))
