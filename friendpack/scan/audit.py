"""Read everything that a source holds, and report what is in it."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from friendpack.entry import Kind, Progress, Skip, Source, Why
from friendpack.errors import cause
from friendpack.finding import Category, Finding, Report
from friendpack.policy.catalogue import context_paths
from friendpack.scan.detect import detect, fingerprint, preview
from friendpack.scan.rules import Rules
from friendpack.settings import Personal

Unlock = Callable[[IO[bytes]], IO[bytes]]
"""Decrypts an age stream. It, or reading its result, raises FriendpackError on failure."""


def audit(
    source: Source,
    rules: Rules,
    *,
    prefix: str = "",
    personal: Personal = Personal.CONTEXT,
    progress: Progress | None = None,
    unlock: Unlock | None = None,
    root: Path | None = None,
) -> Report:
    """`root` is the project's folder, for a source that holds only some of its files."""
    items = list(source)
    context = context_paths((prefix + item.path for item in items), root)
    findings: list[Finding] = []
    left_out, files, size = [], 0, 0

    def note(path: str, inner: str | None, category: Category, rule: str, **rest: str) -> None:
        mark = hashlib.sha256(os.fsencode(f"{rule}\0{prefix}{path}")).hexdigest()[:16]
        findings.append(
            Finding(path=path, inner=inner, category=category, rule=rule, fingerprint=mark, **rest)  # type: ignore[arg-type]
        )

    def unread(path: str, reason: str) -> None:
        words = {"title": "not read", "remedy": "Leave it out.", "preview": reason}
        note(path, None, Category.UNSCANNED, "unreadable", **words)

    for item in source:
        if isinstance(item, Skip):
            if item.why is Why.UNREAD:
                unread(item.path, item.reason)
            else:
                left_out.append(item)
        elif item.kind is Kind.FILE:
            name, files, size = prefix + item.path, files + 1, size + item.size
            if rule := context.get(name):
                words = {"title": rule.title, "remedy": rule.remedy, "shareable": rule.shareable}
                note(item.path, item.place, rule.category, rule.id, **words)  # type: ignore[arg-type]
            wanted = bool(rule) or personal is Personal.EVERYWHERE
            try:
                with source.open(item) as stream:
                    findings += [
                        Finding(
                            path=item.path,
                            inner=item.place,
                            line=hit.line,
                            category=hit.rule.category,
                            rule=hit.rule.id,
                            title=hit.rule.title,
                            remedy=hit.rule.remedy,
                            fingerprint=fingerprint(hit, name),
                            preview=preview(hit),
                            marked=hit.marked and not rule,
                        )
                        for hit in detect(stream, rules, name=name, personal=wanted)
                    ]
            except OSError as error:
                unread(item.path, cause(error))
    return Report(findings=tuple(findings), files=files, bytes=size, left_out=tuple(left_out))
