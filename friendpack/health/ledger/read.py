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
from friendpack.project.masker import Masker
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
    """Read the ledger of these context files. Secrets are masked unless `reveal`."""
    notes = [text.decode(read(entry)) or "" for entry in main_notes(project, entries)]
    if notes and not reveal:
        masker = Masker(project)
        notes = [masker.mask(note) for note in notes]
    return parse(notes)


def parse(notes: Iterable[str]) -> Ledger:
    items: dict[str, list[str]] = {section: [] for section in _SECTIONS}
    opening: list[str] = []
    for note in notes:
        note_blocks = [block for block in blocks(note) if block.text]
        opening = opening or _opening(note_blocks)
        for block in note_blocks:
            if placed := _section_and_item(block):
                section, item = placed
                if not _NOTHING.fullmatch(item.lower()):
                    items[section].append(item)
    return Ledger(opening, **{section: list(dict.fromkeys(items[section])) for section in items})


def _opening(note_blocks: list[Block]) -> list[str]:
    """Return the first lines of prose, or the first headings if the note has nothing else."""
    prose = [block for block in note_blocks if not block.is_heading]
    return [block.text for block in (prose or note_blocks)[:_OPENING_LINES]]


def _section_and_item(block: Block) -> tuple[str, str] | None:
    """Say where in the ledger a block belongs, if anywhere, and with which words."""
    if block.is_heading or any(_SET_ASIDE.search(text.fold(title)) for title in block.headings):
        return None
    section = _nearest_section(block.headings)
    checkbox = _BOX.fullmatch(block.text) if block.depth else None
    if checkbox:
        tick, item = checkbox.groups()
        return _checkbox_section(section, is_ticked=bool(tick.strip())), item
    if block.depth > 1:
        return None
    if section:
        return section, block.text
    if inline := _INLINE.fullmatch(block.text):
        section = _section(inline["title"])
        if section:
            return section, inline["rest"]
    return None


def _checkbox_section(section: str | None, *, is_ticked: bool) -> str:
    if section == "decisions":
        return section
    if is_ticked:
        return "done"
    return "questions" if section == "questions" else "next_steps"


def _nearest_section(headings: tuple[str, ...]) -> str | None:
    for heading in reversed(headings):
        if section := _section(heading):
            return section
    return None


def _section(heading: str) -> str | None:
    title = text.fold(heading)
    return next((name for name, words in _SECTIONS.items() if re.search(words, title)), None)


def shift(before: Ledger, after: Ledger) -> Shift:
    return Shift(came=_without(after, before), went=_without(before, after))


def _without(ledger: Ledger, other: Ledger) -> Ledger:
    """Keep in each section only the items that the other ledger lacks there."""
    sections = {}
    for section in _SECTIONS:
        known = set(getattr(other, section))
        sections[section] = [item for item in getattr(ledger, section) if item not in known]
    return Ledger(**sections)


def ledger_of(project: Project, archive: Archive, *, reveal: bool = False) -> Ledger:
    context = context_files(project, archive.entries.values())
    wanted = [entry.path for entry in main_notes(project, context)]
    notes = {entry.path: b"".join(chunks) for entry, chunks in archive.files(wanted)}
    return read_ledger(project, context, lambda entry: notes[entry.path], reveal=reveal)
