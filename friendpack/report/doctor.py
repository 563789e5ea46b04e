"""The output of `friendpack doctor`."""

from collections.abc import Iterator

from friendpack.health.doctor.checkup import Checkup
from friendpack.language import _
from friendpack.project.stored import Stored, adoption_hint
from friendpack.report import style
from friendpack.report.health import diagnosis_document, diagnosis_lines
from friendpack.text import printable


def checkup_document(checkup: Checkup) -> dict[str, object]:
    project = checkup.project
    return {"notes": [diagnosis_document(diagnosis, project) for diagnosis in checkup.diagnoses]}


def checkup_lines(checkup: Checkup, *, quiet: bool) -> Iterator[str]:
    """With `quiet`, only damage is shown."""
    for diagnosis in checkup.diagnoses:
        if diagnosis.is_damage or not quiet:
            yield from diagnosis_lines(diagnosis, checkup.project)
    if not checkup.has_damage and not quiet:
        yield _("No damage found.")


def adoption_note(former: Stored) -> str:
    return style.as_note(printable(adoption_hint(former)))
