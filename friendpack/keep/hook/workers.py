"""Start the process that does a hook's work, and wait for it no longer than is allowed."""

import marshal
import os
import subprocess
import sys
import threading
import time

from friendpack.keep.hook.job import Job

_MODULE = "friendpack.cli.hook.worker"
_NO_WINDOW_AND_OWN_GROUP = 0x08000200


class Worker:
    """It outlives the hook, and the agent too. It answers in lines."""

    def __init__(self, task: str, job: Job) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, task],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.path.abspath(os.sep),
            start_new_session=True,
            creationflags=_NO_WINDOW_AND_OWN_GROUP if sys.platform == "win32" else 0,
        )
        assert self._process.stdin
        with self._process.stdin as pipe:
            pipe.write(marshal.dumps(vars(job)))

    def line(self, deadline: float) -> bytes | None:
        """Read the next line. It is empty if the worker has ended, and None past the deadline."""
        output, lines = self._process.stdout, []
        assert output
        reader = threading.Thread(target=lambda: lines.append(output.readline()), daemon=True)
        reader.start()
        reader.join(max(0, deadline - time.time()))
        return lines[0] if lines else None

    def kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        else:
            os.killpg(self._process.pid, 9)
