"""Typer's help and its complaints, in the user's language."""

import re
from collections.abc import Sequence

from typer._click.core import Context
from typer._click.formatting import HelpFormatter

from friendpack.language import N_, _
from friendpack.report import style

_AS_IT_IS = "\b\n"
"""Typer does not wrap a paragraph that starts with this."""
# Typer words these in English only. They are listed so that the catalogue has them.
_TYPERS_WORDS = (
    N_("Arguments"),
    N_("Options"),
    N_("Commands"),
    N_("Show this message and exit."),
    N_("Install completion for the current shell."),
    N_("Show completion for the current shell, to copy it or customize the installation."),
)
_TYPERS_COMPLAINTS = (
    N_("No such option: {option} (Possible options: {others})"),
    N_("No such option: {option}"),
    N_("Missing argument {name}."),
    N_("Missing option {name}."),
    N_("Missing command."),
    N_("No such command {name}."),
    N_("Option {option} requires an argument."),
    N_("Option {option} does not take a value."),
    N_("Got unexpected extra argument(s) ({words})"),
    N_("Invalid value for {name}: {value} is not one of {choices}."),
    N_("Invalid value for {name}: {value} is not in the range {range}."),
    N_("Invalid value for {name}: {value} is not a valid {kind}."),
)
# A word in Latin letters, or one other character, with the marks that may not start a line.
_UNBREAKABLE = re.compile(r"[「（]*(?:[!-~]+|.)[、。）」：ー]* ?")


class _Formatter(HelpFormatter):
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, prefix or _("Usage:") + " ")

    def write_heading(self, heading: str) -> None:
        super().write_heading(_(heading))

    def write_text(self, text: str) -> None:
        width = self.width - self.current_indent
        super().write_text("\n\n".join(_paragraph(each, width) for each in text.split("\n\n")))

    def write_dl(
        self, rows: Sequence[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        first_column = min(max((len(name) for name, _words in rows), default=0), col_max)
        width = self.width - first_column - col_spacing - self.current_indent
        wrapped = [(name, _wrapped(_option_help(words), width)) for name, words in rows]
        super().write_dl(wrapped, col_max, col_spacing)


def translate_help() -> None:
    Context.formatter_class = _Formatter


def paragraphs_of(docstring: str) -> list[str]:
    """Give a command's help as the catalogue has it: each paragraph but the example, as a line."""
    paragraphs = re.split(r"\n\s*\n", docstring.strip())
    return [" ".join(each.split()) for each in paragraphs if each and "\b" not in each]


def _paragraph(text: str, width: int) -> str:
    if "\b" in text:
        return text.replace("Examples:", _("Examples:")).replace("Example:", _("Example:"))
    return _wrapped(_(" ".join(text.split())), width) if text.strip() else text


def _option_help(words: str) -> str:
    return _(words).replace("[required]", _("[required]")).replace("[default:", _("[default:"))


def _wrapped(text: str, width: int) -> str:
    """Typer counts characters, and breaks at blanks. Japanese has wide ones, and few blanks."""
    if text.isascii():
        return text
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and style.width(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return _AS_IT_IS + "\n".join(line.rstrip() for line in lines)
