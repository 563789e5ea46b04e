"""Bring the Japanese catalogue up to date with the code, and compile it: `make translations`."""

import io
import tomllib
from pathlib import Path

import typer
from babel.messages import Catalog, mofile, pofile
from babel.messages.extract import extract_from_dir

from friendpack.cli import app
from friendpack.cli.help import paragraphs_of
from friendpack.language import use_english

REPOSITORY = Path(__file__).parents[2]
PO = REPOSITORY / "friendpack/locale/ja/LC_MESSAGES/friendpack.po"
MO = PO.with_suffix(".mo")
_KEYWORDS = {"_": None, "N_": None, "ngettext": (1, 2)}
_SHOWN_FIELDS = ("title", "remedy", "reason")


def messages():
    """Each template for a person, with the file that first has it."""
    found = {}
    for name, _line, message, *_rest in extract_from_dir(
        REPOSITORY / "friendpack", keywords=_KEYWORDS
    ):
        found.setdefault(message, Path(name).as_posix())
    use_english()
    for paragraph in _help_of(typer.main.get_command(app.app)):
        found.setdefault(paragraph, "help")
    for path in sorted((REPOSITORY / "policies").rglob("*.toml")):
        for words in _shown_in(tomllib.loads(path.read_text("utf-8"))):
            found.setdefault(words, path.relative_to(REPOSITORY).as_posix())
    plurals = {message[0] for message in found if isinstance(message, tuple)}
    return {message: name for message, name in found.items() if message not in plurals}


def _help_of(command):
    if command.hidden:
        return
    yield from paragraphs_of(command.help or "")
    if hasattr(command, "list_commands"):
        context = typer.Context(command, obj=[])
        for name in command.list_commands(context):
            yield from _help_of(command.get_command(context, name))


def _shown_in(table):
    items = table.items() if isinstance(table, dict) else enumerate(table)
    for key, value in items:
        if isinstance(value, dict | list):
            yield from _shown_in(value)
        elif key in _SHOWN_FIELDS and value:
            yield value


def read():
    with PO.open("rb") as file:
        return pofile.read_po(file, "ja")


def compiled(catalogue):
    data = io.BytesIO()
    mofile.write_mo(data, catalogue)
    return data.getvalue()


def main():
    old = read()
    new = Catalog(
        "ja", project="friendpack", version="", fuzzy=False, header_comment=old.header_comment
    )
    new.mime_headers = old.mime_headers
    for message, name in sorted(messages().items(), key=lambda item: (item[1], str(item[0]))):
        known = old.get(message if isinstance(message, str) else message[0])
        string = known.string if known else ""
        words = string if isinstance(string, str) else string[0]
        added = new.add(message, words if isinstance(message, str) else (words,), [(name, None)])
        added.flags.clear()
    with PO.open("wb") as file:
        pofile.write_po(file, new, width=None)
    MO.write_bytes(compiled(read()))


if __name__ == "__main__":
    main()
