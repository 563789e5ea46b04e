"""The worker's answer to whether an agent may have a prompt in a folder that may be isolated."""

import os
import sys
from pathlib import Path

from friendpack import jsonio
from friendpack.errors import FriendpackError, explain
from friendpack.keep.hook.job import Job
from friendpack.project.find import find_project
from friendpack.report import isolation as words
from friendpack.settings.read import Level, user_file


def answer(job: Job) -> None:
    """Print why the prompt is stopped, or an empty string if it may go on."""
    try:
        reason = _reason_to_stop(job)
    except (FriendpackError, OSError) as error:
        known = explain(error) if isinstance(error, OSError) else error
        reason = words.level_unknown(f"{known.message}\n{known.hint or ''}".strip())
    os.write(sys.stdout.fileno(), jsonio.dumps(reason) + b"\n")


def _reason_to_stop(job: Job) -> str:
    for folder in map(Path, job.saves):
        # The agent's folder may have been deleted under it.
        project = find_project(next(filter(Path.exists, (folder, *folder.parents))))
        if project.level is Level.ISOLATED and job.agent not in project.settings.approved_agents:
            return words.agent_not_approved(job.agent, str(project.root), str(user_file()))
    return ""
