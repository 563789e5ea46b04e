"""The plan and the result of `init`, as text and JSON."""

from collections.abc import Iterator, Mapping
from enum import Flag, auto

from friendpack.keep.init import InitPlan
from friendpack.language import N_, _, all_of, ngettext
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.settings.read import Level
from friendpack.store.amount import amount
from friendpack.text import printable


class _Work(Flag):
    WRITE = auto()
    ADOPT = auto()
    COPY = auto()


_QUESTIONS = {
    _Work.WRITE: N_("Use this root, and write {names}?"),
    _Work.ADOPT: N_("Use this root, and take over the {moments} of {old_root}?"),
    _Work.COPY: N_("Use this root, and copy {files} in the home folder for its agents?"),
    _Work.WRITE | _Work.ADOPT: N_(
        "Use this root, and write {names} and take over the {moments} of {old_root}?"
    ),
    _Work.WRITE | _Work.COPY: N_(
        "Use this root, and write {names} and copy {files} in the home folder for its agents?"
    ),
    _Work.ADOPT | _Work.COPY: N_(
        "Use this root, and take over the {moments} of {old_root} "
        "and copy {files} in the home folder for its agents?"
    ),
    _Work.WRITE | _Work.ADOPT | _Work.COPY: N_(
        "Use this root, and write {names}, take over the {moments} of {old_root} "
        "and copy {files} in the home folder for its agents?"
    ),
}
_DRY_RUNS = {
    _Work.WRITE: N_("Would write {names}."),
    _Work.ADOPT: N_("Would take over the {moments} of {old_root}."),
    _Work.COPY: N_("Would copy {files} in the home folder for its agents."),
    _Work.WRITE | _Work.ADOPT: N_("Would write {names} and take over the {moments} of {old_root}."),
    _Work.WRITE | _Work.COPY: N_(
        "Would write {names} and copy {files} in the home folder for its agents."
    ),
    _Work.ADOPT | _Work.COPY: N_(
        "Would take over the {moments} of {old_root} "
        "and copy {files} in the home folder for its agents."
    ),
    _Work.WRITE | _Work.ADOPT | _Work.COPY: N_(
        "Would write {names}, take over the {moments} of {old_root} "
        "and copy {files} in the home folder for its agents."
    ),
}


def init_document(plan: InitPlan, level: Level | None, *, dry_run: bool) -> dict[str, object]:
    """`level` is the one that was asked for, which the project does not have in a dry run."""
    return {
        "root": plan.project.root,
        "level": level or plan.project.level,
        "written": plan.writes,
        "adopted": len(plan.adopts.moments) if plan.adopts else 0,
        "dry_run": dry_run,
    }


def root_line(project: Project) -> str:
    return _("The project's root is {root}").format(root=style.bold(style.place(project.root)))


def old_root_warnings(plan: InitPlan) -> Iterator[str]:
    adopted = plan.adopts
    if adopted and adopted.root and not adopted.is_gone:
        sentence = _("{old_root} still exists, and is left with no snapshots")
        yield style.as_warning(sentence.format(old_root=style.place(adopted.root)))


def copy_lines(plan: InitPlan) -> list[str]:
    return ["  " + _("copy  {path}").format(path=printable(path)) for path in plan.left_behind]


def init_question(plan: InitPlan) -> str:
    return _describe_work(plan, _QUESTIONS)


def dry_run_line(plan: InitPlan) -> str:
    return _describe_work(plan, _DRY_RUNS)


def _describe_work(plan: InitPlan, templates: Mapping[_Work, str]) -> str:
    """Fill in the template that names just the work which the plan has."""
    work = _Work(0)
    fields = {}
    if plan.writes:
        work |= _Work.WRITE
        fields["names"] = all_of(path.name for path in plan.writes)
    if plan.adopts:
        work |= _Work.ADOPT
        fields["moments"] = amount(plan.adopts.moments)
        fields["old_root"] = style.place(plan.adopts.root or plan.adopts.store.folder)
    if plan.left_behind:
        work |= _Work.COPY
        count = len(plan.left_behind)
        fields["files"] = ngettext("{count:,} file", "{count:,} files", count).format(count=count)
    return _(templates[work]).format(**fields)


def result_line(plan: InitPlan) -> str:
    level = plan.project.level
    if plan.adopts:
        sentence = _("Adopted {moments}. Its level is {level}.")
        return sentence.format(moments=amount(plan.adopts.moments), level=level)
    if plan.has_work:
        return _("Done. Its level is {level}.").format(level=level)
    return _("Nothing to do. Its level is {level}.").format(level=level)
