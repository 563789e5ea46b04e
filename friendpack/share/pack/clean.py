"""Audit a pack's files, leave out those whose content must not go, and redact the rest."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial

from msgspec.structs import replace

from friendpack.entry import Kind, Progress, Source
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding, Report
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.judge import Review
from friendpack.scan.audit import audit
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.scan.redact import REDACTABLE, Redactor
from friendpack.share.pack.choose import Wanted, stray_links
from friendpack.share.pack.hold import HeldFiles
from friendpack.share.redact import learn_private_files
from friendpack.sources.combined import Renamed


class Cleaning:
    def __init__(
        self,
        project: Project,
        held: HeldFiles,
        judge: Callable[[Report, list[str]], Review],
        progress: Progress,
    ) -> None:
        self._project, self._held, self._judge, self._progress = project, held, judge, progress
        self.rules = load_rules(project.settings)
        """With redaction, they come to know each value that was replaced."""
        self._report = Report()
        self._shown: dict[str, str] = {}
        self.redacted: dict[str, int] = {}

    def run(self, wanted: Wanted, *, redact: bool) -> Review:
        """The verdict on what is held once this is done."""
        self._drop_links()
        self._audit_all()
        self._drop_unwanted(wanted)
        if redact:
            self._redact()
            # Whatever a fresh audit still finds is in a file that could not be redacted.
            for path, findings in self._by_file(self._standing()).items():
                if any(f.category in REDACTABLE for f in findings):
                    self._held.drop(path, Reason.UNREDACTABLE)
                elif any(f.category is Category.UNSCANNED for f in findings):
                    self._held.drop(path, Reason.UNSCANNED)
        self._drop_links()
        # A secret in a name is reported only once, perhaps for a file that has gone since.
        if self._shown and not redact:
            self._report = self._audit(self._held)
        return self._review()

    def _audit_all(self) -> None:
        self._shown = masked_names({item.path for item in self._held}, self.rules)
        self._report = self._audit(self._held)

    def _audit(self, source: Source) -> Report:
        project = self._project
        return audit(
            source,
            self.rules,
            prefix=project.prefix,
            personal=project.settings.personal,
            progress=self._progress,
            root=None if project.is_global else project.root,
        )

    def _review(self) -> Review:
        """Of the files that are still held."""
        paths = [item.path for item in self._held]
        dropped = (skip.path for skip in self._held.skipped)
        gone = self._as_shown(dropped) | self._as_shown(self._shown)
        gone -= self._as_shown(paths)
        findings = tuple(f for f in self._report.findings if f.path not in gone)
        return self._judge(replace(self._report, findings=findings), paths)

    def _as_shown(self, paths: Iterable[str]) -> set[str]:
        return {self._shown.get(path, path) for path in paths}

    def _standing(self) -> list[Finding]:
        """The findings that no exception or marker covers."""
        return [r.finding for r in self._review().verdict.rulings if r.excuse is None]

    def _by_file(self, findings: Iterable[Finding]) -> dict[str, list[Finding]]:
        shown = defaultdict(list)
        for finding in findings:
            shown[finding.path].append(finding)
        names = ((path, self._shown.get(path, path)) for path in sorted(self._held.entries))
        return {path: shown[name] for path, name in names if name in shown}

    def _drop_links(self) -> None:
        for path in stray_links(self._held.entries):
            self._held.drop(path, Reason.OUTSIDE_LINK)

    def _drop_secret_names(self) -> None:
        named = {f.path for f in self._standing() if f.category is Category.SECRET}
        if not named.isdisjoint(self._shown.values()):
            for path in self._shown:
                self._held.drop(path, Reason.SECRET_NAME)

    def _drop_unwanted(self, wanted: Wanted) -> None:
        whole_file = {rule.id for rule in self.rules.bundled if rule.whole_file}
        for path, findings in self._by_file(self._report.findings).items():
            unwanted = [
                f
                for f in findings
                if f.category in CONTEXT_CATEGORIES and not wanted.includes(f.category, path)
            ]
            has_secret = any(f.category in (Category.SECRET, Category.UNSCANNED) for f in findings)
            if unwanted:
                self._held.drop(path, Reason.HOLDS_CONTEXT if unwanted[0].inner else Reason.CONTEXT)
            elif any(f.rule in whole_file and not f.inner for f in findings) or (
                has_secret and is_credential_file(path, self.rules)
            ):
                self._held.drop(path, Reason.CREDENTIALS)

    def _redact(self) -> None:
        held, prefix, standing = self._held, self._project.prefix, self._standing()
        allowed = {f.fingerprint for f in self._report.findings} - {f.fingerprint for f in standing}
        redactor, marked = Redactor(self.rules, allowed), self._by_file(standing)
        context = self._by_file(
            f for f in self._report.findings if f.category in CONTEXT_CATEGORIES
        )
        # A file that has only allowed findings is meant to go as it is.
        redactable = self._by_file(f for f in self._report.findings if f.category in REDACTABLE)
        excused = redactable.keys() - marked.keys()
        for path, findings in marked.items():
            if held.entries[path].kind is Kind.FILE and any(
                f.category in REDACTABLE for f in findings
            ):
                personal = any(f.category is Category.PERSONAL for f in findings)
                redactor.learn(
                    partial(held.open, held.entries[path]), prefix + path, personal=personal
                )
        redactor.learn(partial(io.BytesIO, os.fsencode("\n".join(context))), "", personal=True)
        learn_private_files(redactor, self._project, but=held.entries)
        if redactor.rules is not self.rules:
            self.rules = redactor.rules
            held.rename({path: redactor.path(path) for path in context})
            self._audit_all()
            kept = (
                f
                for f in self._report.findings
                if f.path not in excused or f.fingerprint in allowed
            )
            self._report = replace(self._report, findings=tuple(kept))
        self._drop_secret_names()
        for path, findings in self._by_file(self._standing()).items():
            entry, categories = held.entries[path], {f.category for f in findings}
            if entry.kind is Kind.FILE and not categories.isdisjoint(REDACTABLE):
                personal = Category.PERSONAL in categories
                copy = redactor.redact(
                    partial(held.open, entry), prefix + path, held.scratch, personal=personal
                )
                if copy and copy[1]:
                    held.put(entry, copy[0])
                    self.redacted[path] = copy[1]
        self._audit_again(self.redacted)

    def _audit_again(self, paths: Collection[str]) -> None:
        """Each file keeps its class, for which the others may have been the evidence."""
        fresh = self._audit(Renamed(self._held, lambda path: path if path in paths else None))
        kept = [
            f
            for f in self._report.findings
            if f.path not in paths or f.category in CONTEXT_CATEGORIES
        ]
        found = [f for f in fresh.findings if f.category not in CONTEXT_CATEGORIES]
        self._report = replace(self._report, findings=(*kept, *found))
