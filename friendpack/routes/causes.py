"""Ids for why context ships, and for what a command line does not tell."""

from enum import StrEnum
from typing import NamedTuple

from friendpack.language import N_
from friendpack.settings.read import Route

EXACT_WAYS = {
    Route.NPM: N_("Run `{tool} pack` first, then `friendpack guard -- {tool} publish THAT.tgz`."),
    Route.PYTHON: N_(
        "Build first, then `friendpack guard -- twine upload dist/*` audits the very archives."
    ),
    Route.CARGO: N_("For the exact list, audit the archive that `cargo package` makes."),
    Route.DOCKER: N_(
        "For the image's exact contents, audit the archive that `docker save` writes."
    ),
}
"""The remedy for each route's prediction. It is data, like a rule's: findings carry it."""


class Cause(StrEnum):
    """The rule, or the lack of one, by which a route takes context."""

    GIT_NOT_IGNORED = "git-not-ignored"
    GIT_TRACKED = "git-tracked"
    GIT_PARTLY_TRACKED = "git-partly-tracked"
    NPM_FILES = "npm-files"
    NPMIGNORE_REPLACES = "npmignore-replaces"
    NPM_GITIGNORE = "npm-gitignore"
    NPM_NO_IGNORE_FILE = "npm-no-ignore-file"
    NOT_IN_IGNORE_FILE = "not-in-ignore-file"
    NO_DOCKERIGNORE = "no-dockerignore"
    CARGO_GIT = "cargo-git"
    CARGO_INCLUDE = "cargo-include"
    CARGO_EXCLUDE = "cargo-exclude"
    HATCHLING_GITIGNORE = "hatchling-gitignore"
    HATCHLING_OWN_PATH = "hatchling-own-path"
    HATCHLING_NO_GITIGNORE = "hatchling-no-gitignore"
    SETUPTOOLS_TEMPLATE = "setuptools-template"
    SETUPTOOLS_DATA = "setuptools-data"
    SETUPTOOLS_SCM = "setuptools-scm"
    SETUPTOOLS_SOURCES = "setuptools-sources"
    SETUPTOOLS_LEFTOVERS = "setuptools-leftovers"
    WHOLE_PACKAGE = "whole-package"
    WHOLE_MODULE = "whole-module"
    POETRY = "poetry"


class Explanation(NamedTuple):
    """Why a route takes context."""

    cause: Cause
    name: str = ""
    """The tool or the ignore file that the cause is about."""
    tracked: int = 0
    """How many of the context files git tracks."""
    in_image: int | None = None
    """For Docker, how many of the context files reach the image."""


class Unclear(StrEnum):
    """The part of a command that was not understood."""

    OPTION = "option"
    OPTIONS_FILE = "options-file"
    PACKAGE_NAME = "package-name"
    SITE_FOLDER = "site-folder"
    MAYBE_LOCAL = "maybe-local"
    LOCAL_OPTIONS = "local-options"
    REFS = "refs"
    VERB = "verb"
    GIT_IN_SCRIPT = "git-in-script"
    FAILED = "failed"


class Doubt(NamedTuple):
    """Why all that a command could send is audited, and not only what it names."""

    unclear: Unclear
    detail: str = ""
    """The option's name or, for FAILED, the error's message."""


class Unknown(StrEnum):
    """Something that would leave, and cannot be seen beforehand."""

    PIPED_DATA = "piped-data"
    PIPED_DOCKERFILE = "piped-dockerfile"
    PIPED_CONTEXT = "piped-context"
    OTHER_REPOSITORY = "other-repository"
