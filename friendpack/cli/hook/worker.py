"""The process that does a hook's work: saving, undoing, or judging a prompt or a command."""

import gc
import marshal
import sys
from pathlib import Path

from friendpack import jsonio
from friendpack.agents.registry import AGENTS
from friendpack.keep.hook.job import Job


def main() -> None:
    gc.set_threshold(100_000)
    job = Job()
    vars(job).update(marshal.loads(sys.stdin.buffer.read()))
    if sys.argv[1] == "save":
        from friendpack.cli.hook.saving import save

        save(job)
        return
    if sys.argv[1] == "undo":
        from friendpack.cli.hook import typed_undo

        typed_undo.answer(job)
        return
    if sys.argv[1] == "pasted":
        from friendpack.cli.hook import pasted

        pasted.tell(job)
        return
    if sys.argv[1] == "isolation":
        from friendpack.cli.hook import isolation

        isolation.answer(job)
        return
    from friendpack.cli.hook.gate import answer, deletion_answer
    from friendpack.language import use_english

    use_english()  # A model reads the answer.
    if sys.argv[1] == "deletion":
        refusal = deletion_answer(AGENTS[job.agent], job)
    else:
        refusal = answer(AGENTS[job.agent], job.words, Path(job.folder))
    sys.stdout.buffer.write(jsonio.dumps(refusal) + b"\n")


if __name__ == "__main__":
    main()
