"""Carry out `friendpack undo` for a user who has typed it as a whole prompt."""

import os
import sys

from friendpack import jsonio
from friendpack.cli.keys import keys_from
from friendpack.errors import FriendpackError, explain
from friendpack.keep.hook.job import Job
from friendpack.keep.undo.verbs import undo
from friendpack.project.find import find_project
from friendpack.project.masker import Masker
from friendpack.project.troubled import despite_broken_settings
from friendpack.report import style
from friendpack.report.undo import typed_undo_failure, typed_undo_lines


def answer(job: Job) -> None:
    """The prompt is the user's consent, so nothing is asked. `job.words` is the turn, if any."""
    project = None
    try:
        os.chdir(job.start)
        project = despite_broken_settings(find_project)
        keys = keys_from(project.settings, None, None, ask=False)
        lines = list(typed_undo_lines(undo(project, job.words or None, bool, keys=keys)))
    except (FriendpackError, OSError) as error:
        lines = typed_undo_failure(explain(error) if isinstance(error, OSError) else error)
    said = Masker(project).message(style.plain("\n".join(lines)))
    sys.stdout.buffer.write(jsonio.dumps(said) + b"\n")
