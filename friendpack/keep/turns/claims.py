"""Tell whose a change is, from its time and from the spans in which tools ran."""

from collections.abc import Sequence
from typing import NamedTuple

from friendpack.store.turns import Claim, Span
from friendpack.system.disks import tick_ns

LONGEST_TOOL_NS = 600 * 10**9
"""A tool that has not ended after so long was most likely interrupted."""

_BRIEF_NS = 3 * 10**9
"""While a command runs for longer, someone may well save a file."""


class Trace(NamedTuple):
    """What the disk tells of one change."""

    time_ns: int
    is_exact: bool
    """False if it only happened no later than that, as is all that is known of a removal."""
    file: int
    """Its `file_key`, or 0 if its name is not known."""
    folders: tuple[int, ...] = ()
    """The keys of the folders above it."""

    @property
    def latest_ns(self) -> int:
        return self.time_ns + tick_ns(self.time_ns)


def claims_on(trace: Trace, spans: Sequence[Span]) -> list[tuple[Span, Claim]]:
    """Find the tools that may have made a change. With none, it is the user's or a program's."""
    begun = [span for span in spans if span.start_ns <= trace.latest_ns]
    running = [span for span in begun if not trace.is_exact or not _ended_before(span, trace)]
    naming = [span for span in running if trace.file in span.files]
    unlimited = [span for span in running if not span.files and not span.is_whole_turn]
    whole_turns = [span for span in running if span.is_whole_turn]
    if suspects := naming or unlimited or whole_turns:
        return [(span, _claim(span, suspects, trace)) for span in suspects]
    # It changed again after the tool that named it, before the tool's own change was saved.
    overwritten = [span for span in begun if names(span, trace) and trace.file not in span.claimed]
    return [(span, Claim(is_sure=False)) for span in overwritten]


def names(span: Span, trace: Trace) -> bool:
    return trace.file in span.files or trace.file in span.mentions


def _is_plausible(span: Span, trace: Trace) -> bool:
    """Whether a command's words account for a change, or it ran too briefly for anyone else."""
    if span.files or not set(span.mentions).isdisjoint((trace.file, *trace.folders)):
        return True
    return (span.end_ns or trace.time_ns) - span.start_ns < _BRIEF_NS


def _ended_before(span: Span, trace: Trace) -> bool:
    return span.end_ns is not None and span.end_ns < trace.time_ns


def _claim(span: Span, suspects: Sequence[Span], trace: Trace) -> Claim:
    rivals = [other for other in suspects if other.turn != span.turn]
    is_sure = not (rivals or span.is_whole_turn or _ended_before(span, trace))
    is_sure = is_sure and _is_plausible(span, trace)
    if _has_ended(span):
        return Claim(is_sure)
    is_overdue = trace.time_ns > span.start_ns + LONGEST_TOOL_NS and not span.is_whole_turn
    return Claim(is_sure, span.start_ns, needs_end=is_overdue or any(map(_has_ended, rivals)))


def _has_ended(span: Span) -> bool:
    return span.end_ns is not None and not span.is_abandoned
