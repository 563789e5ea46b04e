"""One moment as text and JSON: its title, its tags and why it was taken."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec

from friendpack.archive.manifest import Cause, Header, Loss, Occasion, Scope
from friendpack.health.ledger.captions import Caption
from friendpack.language import _, comma_list, ngettext, with_aside
from friendpack.report import style
from friendpack.report.stored_names import archive_name, is_turn_id, name_in_store
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.store import Store
from friendpack.text import printable, size

_LABEL_WIDTH = 32
_PROMPT_WIDTH = 44
_CAPTION_WIDTH = 60
_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def ago(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    if seconds >= _DAY:
        count = seconds // _DAY
        template = ngettext("{count:,} day ago", "{count:,} days ago", count)
    elif seconds >= _HOUR:
        count = seconds // _HOUR
        template = ngettext("{count:,} hour ago", "{count:,} hours ago", count)
    elif seconds >= _MINUTE:
        count = seconds // _MINUTE
        template = ngettext("{count:,} minute ago", "{count:,} minutes ago", count)
    else:
        return _("just now")
    return template.format(count=count)


def title(moment: Moment | Path) -> str:
    """`@3 before-m6 (2026-05-21 10:15)`, or the name of an archive outside the store."""
    if isinstance(moment, Path):
        return printable(archive_name(moment))
    return printable(with_aside(ref_and_label(moment), when(moment.created)))


def ref_and_label(moment: Moment) -> str:
    return f"{moment.shown_ref} {moment.label}" if moment.label else moment.shown_ref


def note_of(moment: Moment) -> str | None:
    return note_in(moment, moment.path)


def note_in(facts: Moment | Header, archive: Path) -> str | None:
    """Return the user's note, or for a safety snapshot what it takes back."""
    restored = facts.before_restoring
    if not restored:
        return facts.note
    if is_turn_id(restored):
        return _("Before undoing {turn}").format(turn=restored)
    name = name_in_store(Store(archive.parent), restored)
    return _("Before restoring {name}").format(name=name)


def tags(moment: Moment) -> str:
    """`[safety] [encrypted]`."""
    facts = [
        (_("[context]"), moment.scope is Scope.CONTEXT),
        (_("[remnant]"), moment.is_remnant),
        (_("[safety]"), moment.safety),
        (_("[encrypted]"), moment.encrypted),
        (_("[damaged]"), moment.unreadable),
    ]
    return " ".join(tag for tag, applies in facts if applies)


def snapshot_document(snapshot: Moment, caption: Caption | None = None) -> dict[str, object]:
    document: dict[str, object] = {
        "archive": snapshot.archive,
        "number": snapshot.number,
        "label": snapshot.label,
        "created": snapshot.created,
        "note": note_of(snapshot),
        "safety": snapshot.safety,
        "scope": snapshot.scope,
        "level": snapshot.level,
        "encrypted": snapshot.encrypted,
        "size": snapshot.size,
        "files": snapshot.files,
        "bytes": snapshot.bytes,
    }
    if caption:
        document |= {"summary": caption.summary, "next_step": caption.next_step}
    return document


def checkpoint_document(checkpoint: Checkpoint) -> dict[str, object]:
    occasion = checkpoint.occasion
    return {
        "number": checkpoint.number,
        "created": checkpoint.created,
        "cause": occasion.cause,
        "agent": occasion.agent,
        "prompt": occasion.prompt,
        "changes": msgspec.structs.asdict(occasion.changes) if occasion.changes else None,
        "frames": checkpoint.archive,
        "scope": checkpoint.scope,
        "encrypted": checkpoint.encrypted,
        "files": checkpoint.files,
        "bytes": checkpoint.bytes,
        "added": checkpoint.size,
    }


def caption_text(snapshot: Moment, caption: Caption) -> str:
    """Join the summary's opening, the next step and the note, each cut to fit a table."""
    parts = [caption.summary]
    if caption.next_step and caption.next_step != caption.summary:
        parts.append(f"→ {caption.next_step}")
    if note := note_of(snapshot):
        parts.append(note if snapshot.safety else f"({note})")
    return "  ".join(style.clip(printable(part), _CAPTION_WIDTH) for part in parts if part)


def moment_cells(moment: Moment) -> list[str]:
    """Return a table's cells for the number, the time, the label with the tags, and the size."""
    number = "?" if moment.number is None else moment.shown_ref
    label = "" if moment.safety else style.clip(printable(moment.label or ""), _LABEL_WIDTH)
    return [number, when(moment.created), f"{label} {tags(moment)}".strip(), size(moment.size)]


def file_amount(count: int) -> str:
    """`3 files`."""
    return ngettext("{count:,} file", "{count:,} files", count).format(count=count)


def change_text(checkpoint: Checkpoint) -> str:
    """`2 modified, 1 added (app.py, README.md)`."""
    changes = checkpoint.occasion.changes
    if changes is None or checkpoint.is_remnant:
        return "" if checkpoint.files is None else file_amount(checkpoint.files)
    counts = [
        (_("{count:,} modified"), changes.modified),
        (_("{count:,} added"), changes.added),
        (_("{count:,} removed"), changes.removed),
    ]
    parts = [template.format(count=count) for template, count in counts if count]
    if not parts and Loss.stored_as(checkpoint.occasion.loss) is Loss.FILES:
        return _("git's repository removed")
    tally = comma_list(parts) if parts else _("logs or git only")
    names = [printable(path.rpartition("/")[2]) for path in changes.paths]
    if not names:
        return tally
    if len(names) < changes.added + changes.modified:
        names.append("…")
    return _("{tally} ({names})").format(tally=tally, names=comma_list(names))


def occasion_text(occasion: Occasion) -> str:
    """Say when a checkpoint was taken: `after "add a walrus"`, or `before a command`."""
    prompt = style.clip(printable(occasion.prompt or ""), _PROMPT_WIDTH)
    if occasion.cause == Cause.COMMAND:
        template = _("before `{prompt}`") if prompt else _("before a command")
    elif occasion.cause == Cause.PROMPT:
        template = _('before "{prompt}"') if prompt else _("before a turn")
    elif occasion.cause == Cause.STOP:
        template = _('after "{prompt}"') if prompt else _("after a turn")
    elif occasion.cause == Cause.TOOL:
        template = _("before {prompt}") if prompt else _("before a tool")
    elif occasion.cause == Cause.DONE:
        template = _("after a tool")
    elif occasion.cause == Cause.LATE:
        template = _("while a tool ran")
    elif prompt:
        template = _('"{prompt}"')
    elif occasion.cause == Cause.MANUAL:
        template = _("manual")
    elif occasion.cause == Cause.SETUP:
        template = _("at setup")
    else:
        return occasion.cause
    return template.format(prompt=prompt)
