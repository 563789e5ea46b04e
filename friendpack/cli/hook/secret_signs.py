"""Tell at once whether a prompt may hold a secret, and only then have the rules look at it."""

import re
import time

from friendpack.keep.hook.job import Job

_END_LENGTH = 1 << 17
_WAIT_SECONDS = 3
_WORD = r"[A-Za-z0-9_+/=.~-]{16,}"
_CUE = (
    r"passw|passphrase|mnemonic|パスワード|暗証番号"
    r"|(?:pass|pwd|secret|token|key)[\"']?(?: ?[:=]| is )"
    r"|://[^\s/:]{0,99}:[^\s/@]{1,199}@"
    r"|[a-z]{3}[!#$%*_@][0-9]{2}"
)


def check_for_secrets(job: Job, prompt: str, *, can_tell: bool) -> None:
    """The worker leaves its line for the user as a message, which this hook or the next shows."""
    try:
        job.words = ends_of(prompt)
        if not may_hold_secret(job.words):
            return
        from friendpack.keep.hook.workers import Worker

        worker = Worker("pasted", job)
        # A commit's hash or a path is not worth a wait.
        if can_tell and any(map(_looks_like_token, re.findall("[A-Za-z0-9]{16,}", job.words))):
            worker.line(time.time() + _WAIT_SECONDS)
    except Exception:
        return  # This check is only advice, and stops nothing.


def ends_of(prompt: str) -> str:
    """Leave out a huge prompt's middle. No word is cut, which would change its fingerprint."""
    if len(prompt) <= 2 * _END_LENGTH:
        return prompt
    start = re.sub(rf"\A{_WORD}", "", prompt[_END_LENGTH - 1 :: -1])[::-1]
    end = re.sub(rf"\A{_WORD}", "", prompt[-_END_LENGTH:])
    return f"{start}\n{end}"


def may_hold_secret(prompt: str) -> bool:
    if any(map(_is_unusual, re.findall(_WORD, prompt))):
        return True
    return re.search(_CUE, prompt.lower()) is not None


def _is_unusual(word: str) -> bool:
    return re.search(r"[0-9]|[A-Z]{3}|[A-Z][a-z][A-Z]", word) is not None


def _looks_like_token(word: str) -> bool:
    return not word.isalpha() and word != word.lower()
