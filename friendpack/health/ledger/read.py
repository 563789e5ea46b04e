"""Read decisions, open questions and next steps from the notes."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from friendpack import text
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry
from friendpack.health.ledger.markdown import Block, blocks
from friendpack.health.notes import Reader, main_notes
from friendpack.project.files import context_files
from friendpack.project.model import Project

_OPENING_LINES = 3

# The first that matches a heading wins, so 未決定 is a question and 完了したタスク is done.
_SECTIONS = {
    "questions": r"未解決|未決|未定|保留|課題|疑問|懸念|要検討|要確認|検討(?:事項|中)|確認事項|質問"
    r"|\b(?:questions?|unresolved|undecided|blockers?|(?:open|known) (?:issues|items))\b"
    r"|\b(?:not(?: yet)?|to be|pending|open) (?:decided|decisions?)\b",
    "done": r"(?<!未)完了|やったこと|\b(?:done|completed|finished)\b",
    "decisions": r"決定|決めたこと|決まったこと|合意|方針|確定事項"
    r"|\b(?:decisions?|decided|agreed)\b",
    "next_steps": r"次(?:に|の|回|作業)|やること|残(?:作業|件|り)|今後|タスク|未完了|ネクスト"
    r"|\b(?:next|to[- ]?dos?|tasks|action items|remaining|follow[- ]?ups?)\b(?!\.js)",
}
# Such a heading takes its items out of the ledger, whatever else it says or stands under.
_SET_ASIDE = re.compile(
    r"却下|不採用|廃止|撤回|見送|やらない|(?<!未)解決済|解決した|回答済|完了(?:条件|基準|の定義)"
    r"|\b(?:rejected|resolved|answered|closed|superseded|obsolete|definition of done)\b"
)
_BOX = re.compile(r"[\[［]([ \u3000xXｘＸ✓✔]?)[\]］]\s*(.+)", re.DOTALL)
_INLINE = re.compile(r"(?P<title>[^:：]{1,20})[:：]\s*(?P<rest>.+)")
_NOTHING = re.compile(r"[(（]?(?:none|n/a|nothing|なし|特になし|無し|ありません|-)[)）.。]?")


class Ledger(Struct):
    opening: list[str] = []
    """The first lines of the summary or, failing that, of the memory."""
    decisions: list[str] = []
    questions: list[str] = []
    next_steps: list[str] = []
    done: list[str] = []


class Shift(Struct):
    """How a ledger changed: for each of its parts, what came and what went."""

    came: Ledger
    went: Ledger


def read_ledger(
    project: Project, entries: Mapping[str, Entry], read: Reader, *, reveal: bool = False
) -> Ledger:
    """The ledger of these context files. Secrets are masked unless `reveal`."""
    notes = [text.decode(read(entry)) or "" for entry in main_notes(project, entries)]
    if notes and not reveal:
        from friendpack.scan.mask import mask
        from friendpack.scan.match.rules import load_rules

        rules = load_rules(project.settings)
        notes = [mask(note, rules) for note in notes]
    return parse(notes)


def parse(notes: Iterable[str]) -> Ledger:
    parts: dict[str, dict[str, None]] = {name: {} for name in _SECTIONS}
    opening: list[str] = []
    for note in notes:
        found = [block for block in blocks(note) if block.text]
        prose = [block.text for block in found if not block.is_heading]
        opening = opening or (prose or [block.text for block in found])[:_OPENING_LINES]
        for block in found:
            if (entry := _entry(block)) and not _NOTHING.fullmatch(entry[1].lower()):
                parts[entry[0]][entry[1]] = None
    return Ledger(opening, **{name: list(items) for name, items in parts.items()})


def _entry(block: Block) -> tuple[str, str] | None:
    if block.is_heading or any(_SET_ASIDE.search(text.fold(title)) for title in block.headings):
        return None
    section = next(filter(None, map(_section, reversed(block.headings))), None)
    if block.depth and (box := _BOX.fullmatch(block.text)):
        if section == "decisions":
            return section, box[2]
        if box[1].strip():
            return "done", box[2]
        return "questions" if section == "questions" else "next_steps", box[2]
    if block.depth > 1:
        return None
    if section:
        return section, block.text
    inline = _INLINE.fullmatch(block.text)
    named = inline and _section(inline["title"])
    return (named, inline["rest"]) if inline and named else None


def _section(heading: str) -> str | None:
    title = text.fold(heading)
    return next((name for name, words in _SECTIONS.items() if re.search(words, title)), None)


def shift(before: Ledger, after: Ledger) -> Shift:
    def only_in(this: Ledger, other: Ledger) -> Ledger:
        others = {name: set(getattr(other, name)) for name in _SECTIONS}
        return Ledger(**{n: [i for i in getattr(this, n) if i not in others[n]] for n in _SECTIONS})

    return Shift(only_in(after, before), only_in(before, after))


def ledger_of(project: Project, archive: Archive, *, reveal: bool = False) -> Ledger:
    context = context_files(project, archive.entries.values())
    wanted = [entry.path for entry in main_notes(project, context)]
    notes = {entry.path: b"".join(chunks) for entry, chunks in archive.files(wanted)}
    return read_ledger(project, context, lambda entry: notes[entry.path], reveal=reveal)
