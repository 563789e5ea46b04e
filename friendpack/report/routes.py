"""The words for what a route would carry, and for what a command line does not tell."""

from friendpack.language import N_, _, all_of, ngettext
from friendpack.routes.causes import EXACT_WAYS, Cause, Doubt, Explanation, Unclear
from friendpack.routes.route import Carried, Unbuilt

_DOUBTS = {
    Unclear.OPTION: N_("the option {option} is not known"),
    Unclear.OPTIONS_FILE: N_("it takes options from a file"),
    Unclear.PACKAGE_NAME: N_("a package that it names is not found by that name"),
    Unclear.SITE_FOLDER: N_("the folder that it would publish is not known, or not built yet"),
    Unclear.MAYBE_LOCAL: N_("its source may stand for a folder of this machine"),
    Unclear.LOCAL_OPTIONS: N_("its source is this machine, with options of its own"),
    Unclear.REFS: N_("the refs that it names are known only when it runs"),
    Unclear.VERB: N_("what it sends is not known"),
    Unclear.GIT_IN_SCRIPT: N_("what git would send is not known"),
}

# These read the same for one context file and for several.
_CAUSES = {
    Cause.GIT_PARTLY_TRACKED: N_("git tracks {tracked} and would add the rest"),
    Cause.NPMIGNORE_REPLACES: N_(".npmignore replaces .gitignore"),
    Cause.NPM_NO_IGNORE_FILE: N_("the package has no .npmignore or .gitignore of its own"),
    Cause.NO_DOCKERIGNORE: N_("there is no .dockerignore"),
    Cause.HATCHLING_OWN_PATH: N_(
        "a line of .gitignore matches the project's own path, so hatchling drops all"
    ),
    Cause.SETUPTOOLS_SCM: N_("setuptools-scm packs all that git tracks"),
    Cause.WHOLE_PACKAGE: N_("{name} packs a package's whole folder, whatever is ignored"),
    Cause.WHOLE_MODULE: N_("{name} packs a module's whole folder, whatever is ignored"),
    Cause.POETRY: N_("poetry packs `include`, and what git does not ignore in a package's folder"),
}


def doubt_text(doubt: Doubt) -> str:
    if doubt.unclear is Unclear.FAILED:
        return doubt.detail
    return _(_DOUBTS[doubt.unclear]).format(option=doubt.detail)


def unbuilt_text(unbuilt: Unbuilt) -> str:
    """Say what would run after the audit: the package's scripts, or the build's own code."""
    if not unbuilt.scripts:
        return _("the build runs code of the project's choosing, which may add files")
    listed = all_of(f"`{script}`" for script in unbuilt.scripts)
    return _("{scripts} would run after the audit, and may build files").format(scripts=listed)


def exact_way_text(predicted: Carried | Unbuilt) -> str:
    """Say how to get the exact list in place of a prediction."""
    return _(EXACT_WAYS[predicted.route]).format(tool=predicted.tool)


def route_summary(carried: Carried) -> str:
    """Sum up a route: `ships 4 context files, because .npmignore replaces .gitignore`."""
    if carried.problem:
        return problem_text(carried.problem)
    if carried.wider:
        return _widest_text(len(carried.context), doubt_text(carried.wider))
    return _shipping_text(len(carried.context), carried.why, exact=carried.exact)


def problem_text(problem: str) -> str:
    return _("could not check: {problem}").format(problem=problem)


def _widest_text(count: int, problem: str) -> str:
    """Sum up a route whose own list could not be had, so that all it could take was counted."""
    if not count:
        return _("ships no context: {problem}").format(problem=problem)
    return ngettext(
        "may ship {count:,} context file: {problem}",
        "may ship {count:,} context files: {problem}",
        count,
    ).format(count=count, problem=problem)


def _shipping_text(count: int, why: Explanation | None, *, exact: bool) -> str:
    if not count:
        summary = _("ships no context")
    elif why is None:
        summary = ngettext(
            "ships {count:,} context file", "ships {count:,} context files", count
        ).format(count=count)
    else:
        summary = ngettext(
            "ships {count:,} context file, because {cause}",
            "ships {count:,} context files, because {cause}",
            count,
        ).format(count=count, cause=_explanation_text(why, count))
    return summary if exact else _("{summary} (a prediction)").format(summary=summary)


def _explanation_text(why: Explanation, count: int) -> str:
    cause = _cause_template(why.cause, count).format(name=why.name, tracked=why.tracked)
    if why.in_image is None:
        return cause
    if why.in_image == 0:
        template = ngettext(
            "{cause}; the builder gets it, though the image does not",
            "{cause}; the builder gets them, though the image does not",
            count,
        )
    elif why.in_image == count:
        template = ngettext(
            "{cause}; COPY or ADD takes it into the image",
            "{cause}; COPY or ADD takes them into the image",
            count,
        )
    else:
        template = _("{cause}; COPY or ADD takes {copied} into the image")
    return template.format(cause=cause, copied=why.in_image)


def _cause_template(cause: Cause, count: int) -> str:
    """`count` is the number of context files, which the words call `it` or `them`."""
    if cause in _CAUSES:
        return _(_CAUSES[cause])
    templates = {
        Cause.GIT_NOT_IGNORED: ngettext(
            "no ignore rule names it", "no ignore rule names them", count
        ),
        Cause.GIT_TRACKED: ngettext("git tracks it", "git tracks them", count),
        Cause.NPM_FILES: ngettext(
            "`files` in package.json takes it, whatever is ignored",
            "`files` in package.json takes them, whatever is ignored",
            count,
        ),
        Cause.NPM_GITIGNORE: ngettext(
            ".gitignore, as {name} reads it, does not name it",
            ".gitignore, as {name} reads it, does not name them",
            count,
        ),
        Cause.NOT_IN_IGNORE_FILE: ngettext(
            "{name} does not name it", "{name} does not name them", count
        ),
        Cause.CARGO_GIT: ngettext(
            "git tracks it or does not ignore it", "git tracks them or does not ignore them", count
        ),
        Cause.CARGO_INCLUDE: ngettext(
            "`include` in Cargo.toml takes it, whatever is ignored",
            "`include` in Cargo.toml takes them, whatever is ignored",
            count,
        ),
        Cause.CARGO_EXCLUDE: ngettext(
            "`exclude` in Cargo.toml does not name it",
            "`exclude` in Cargo.toml does not name them",
            count,
        ),
        Cause.HATCHLING_GITIGNORE: ngettext(
            "hatchling reads only the nearest .gitignore, which does not name it",
            "hatchling reads only the nearest .gitignore, which does not name them",
            count,
        ),
        Cause.HATCHLING_NO_GITIGNORE: ngettext(
            "hatchling finds no .gitignore, and `exclude` does not name it",
            "hatchling finds no .gitignore, and `exclude` does not name them",
            count,
        ),
        Cause.SETUPTOOLS_TEMPLATE: ngettext(
            "MANIFEST.in takes it", "MANIFEST.in takes them", count
        ),
        Cause.SETUPTOOLS_DATA: ngettext(
            "`package-data` takes it", "`package-data` takes them", count
        ),
        Cause.SETUPTOOLS_SOURCES: ngettext(
            "an earlier build's SOURCES.txt still lists it",
            "an earlier build's SOURCES.txt still lists them",
            count,
        ),
        Cause.SETUPTOOLS_LEFTOVERS: ngettext(
            "an earlier build left it in build/lib",
            "an earlier build left them in build/lib",
            count,
        ),
    }
    return templates[cause]
