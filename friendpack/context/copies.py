"""The names that editors, file managers and sync clients give to a copy of a file."""

import re
from functools import lru_cache

_CONFLICT = (
    r"\.sync-conflict-[-\w]+|[_.]conflict-\d[-\d]*| ?\([^()]*(?:conflict|競合)[^()]*\)"
    # OneDrive adds the machine's name. iCloud adds a number, which only friend's names rule out.
    r"|-(?:desktop|laptop)-[a-z\d]{7,8}(?=\.)|(?:(?<=\.memory)|(?<=\.summary)) \d(?=\.md$)"
)
_BACKUP = (
    r"^copy of |~$|\.~\d+~$|\.(?:\d{1,8}|gz|zst|xz|bz2|rej|tmp|save)$"
    r"|[-_. ](?:bak|backup|orig|old)(?:[-_.]?\d[-\d_t]*)?(?=\.\w+$|$)"
    r"|(?:(?: -)?[-_ ](?:copy|コピー)(?: \d+)?| ?のコピー(?: ?\d+)?| ?\(\d+\))(?=\.|$)"
)
# `Sprint 2.md` may be a copy of `Sprint.md`, or a file in its own right.
_DOUBTFUL = r"(?: ?\([^()]*\)| \d+|-(?:desktop|laptop)-[-\w]+|[_.]conflict[-\d]*)(?=\.|$)"


def is_copy(name: str) -> bool:
    """Whether the name is surely that of a backup, a duplicate or a conflict copy."""
    return bool(re.search(f"{_BACKUP}|{_CONFLICT}", name, re.IGNORECASE))


def in_conflict_with(name: str) -> str | None:
    """Name the file that a sync client's conflict copy is a copy of. Any other name gives None."""
    other, marks = re.subn(_CONFLICT, "", name, flags=re.IGNORECASE)
    return other if marks else None


def original(path: str) -> str:
    """Put a path in lower case, and take from each of its names whatever may mark a copy."""
    return "/".join(map(_original_name, path.lower().split("/")))


@lru_cache(maxsize=1024)
def _original_name(name: str) -> str:
    if name.startswith("#") and name.endswith("#"):
        name = name[1:-1]
    if name.startswith(".") and name.endswith((".swp", ".swo")):
        # Vim gives a swap file a leading dot unless the name has one.
        name = name[:-4] if name.startswith(".aider") else name[1:-4]
    marks = f"{_BACKUP}|{_DOUBTFUL}|{_CONFLICT}"
    # No file system has longer names, and an archive's must not make this slow.
    while len(name) < 256:
        shorter = re.sub(marks, "", name)
        if shorter in (name, ""):
            break
        name = shorter
    return name
