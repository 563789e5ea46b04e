"""Read a command line by its row in `uploaders`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.manifests import raw_lines
from friendpack.routes.transfer import (
    Sent,
    Text,
    Transfer,
    matching,
    substituted_files,
    substitution,
)
from friendpack.routes.uploaders import UPLOADERS, Operands, Uploader

_INPUT = names("- /dev/stdin")
_REMOTE = re.compile(r"[\w.@-][\w./@-]+:")
_FIELD_OF_PROSE = re.compile(r"(?:.*\[)?(?:body|content|description|message|notes)\]?=")


def read(program: str, words: Sequence[str], folder: Path) -> Transfer | None:
    for row in UPLOADERS:
        if program not in names(row.programs):
            continue
        lists = (row.valued, row.files, row.bodies, row.titles, row.fields, row.excludes)
        arguments = split(words, names(" ".join([*lists, row.substituted, row.filters])))
        operands = _after_verb(row, arguments)
        if operands is not None:
            verb = " ".join(word for word in words if word in re.split(r"[ |]", row.verb))
            return _transfer(f"{program} {verb}".strip(), row, arguments, operands, folder)
    return None


def _after_verb(row: Uploader, arguments: Arguments) -> list[str] | None:
    """Give the operands after the row's verb. None if the command has another."""
    verb = [spellings.split("|") for spellings in row.verb.split()]
    operands = []
    for at, word in enumerate(arguments.operands):
        if verb and word in verb[0]:
            verb.pop(0)
        elif verb and at not in arguments.doubtful and word not in ("alpha", "beta"):
            return None
        elif not verb:
            operands.append(word)
    return None if verb else operands


def _transfer(
    name: str, row: Uploader, arguments: Arguments, operands: list[str], folder: Path
) -> Transfer | None:
    settings = "\n".join(line for file in names(row.settings) for line in raw_lines(folder / file))
    sources, destination = _sources_and_destination(row.operands, operands)
    sources += [value.removeprefix("fileb://") for value in arguments.values(*names(row.files))]
    fields = arguments.values(*names(row.fields))
    sources += [field.partition("=@")[2] for field in fields if re.match(r"[^=]*=@", field)]
    if not sources:
        sources = _set_in(settings, row.keys) or row.default.split()
    local = [word for word in sources if word not in _INPUT and not _REMOTE.match(word)]
    files = [
        Sent(path, _left_out(row, arguments, path))
        for word in local
        for path in matching(word, folder)
    ]
    texts = list(_texts(row, arguments))
    is_piped = not _INPUT.isdisjoint(sources) or row.operands is Operands.INPUT
    has_unread_settings = bool(row.keys and not sources)
    if not (files or texts or is_piped or has_unread_settings):
        return None
    has_filter = any(arguments.has(word) or f'"{word}"' in settings for word in names(row.filters))
    transfer = Transfer(
        name,
        row.audience,
        files,
        texts=texts,
        follow_links=True,
        destination=destination,
        passage=row.passage,
        whole=[folder] if has_unread_settings else [],
        piped=is_piped,
        is_rough=has_filter,
    )
    return transfer.run_in(folder)


def _sources_and_destination(kind: Operands, operands: list[str]) -> tuple[list[str], str | None]:
    match kind:
        case Operands.FIRST:
            return operands[:1], None
        case Operands.SECOND:
            return operands[1:2], None
        case Operands.INPUT if operands:
            return [], f"{operands[0]}:"
        case Operands.ALL_BUT_LAST if operands:
            # The value of an unlisted option may follow the destination.
            remote = [at for at, word in enumerate(operands) if _REMOTE.match(word)]
            last = max(remote[-1], 1) if remote else len(operands) - 1
            destination = operands[min(last, len(operands) - 1)]
            # With its slash, kubectl's `namespace/pod:path` would be taken for a local path.
            return operands[:last], re.sub(r"^([\w-]+)/(?=[\w.-]+:)", r"\1.", destination)
    return [], None


def _set_in(settings: str, keys: str) -> list[str]:
    """Find the keys' values by their form, which is alike in TOML and in JSON with comments."""
    if not keys:
        return []
    setting = rf"""(?m)^(?!\s*(?:#|//)).*?(?<![\w-])(?:{"|".join(keys.split())})"? *[:=] *["']"""
    values = re.findall(setting + r"""([^"'\n]+)""", re.sub(r"([{,]) *\"", r'\1\n"', settings))
    # A rewrite of Firebase's has a `source` too, which is a pattern of addresses.
    return [value for value in values if not value.startswith(("/", "*", "!"))]


def _left_out(row: Uploader, arguments: Arguments, root: Path) -> list[str]:
    """Give what stays of a folder, in .gitignore's syntax."""
    globs = arguments.values(*names(row.excludes))
    if arguments.has(*names(row.filters)):
        globs = []  # A filter may bring back what a glob left out.
    lines = [glob if glob.startswith("*") else f"/{glob}" for glob in globs]
    obeyed = [root / name for name in row.ignore_files.split() if (root / name).is_file()]
    for file in obeyed[:1]:
        own = raw_lines(file)
        if "#!include:.gitignore" in own:
            own = raw_lines(root / ".gitignore") + own
        # Docker's patterns start at the root.
        is_anchored = file.name == ".dockerignore"
        lines += [re.sub(r"^(!?)/?(?=[^#])", r"\1/", line) if is_anchored else line for line in own]
    return lines + row.always_left.split()


def _texts(row: Uploader, arguments: Arguments) -> Iterator[Text]:
    for option, value in arguments.options:
        if value is None:
            continue
        is_prose_field = option in names(row.fields) and _FIELD_OF_PROSE.match(value)
        if option in names(row.bodies) or is_prose_field:
            yield Text(value, f"the text of {option}")
        elif option in names(f"{row.titles} {row.fields}"):
            yield Text(value, None)
        elif option in names(row.substituted):
            _typed, files = substituted_files(value)
            yield from (Text(substitution(*file), None) for file in files)
