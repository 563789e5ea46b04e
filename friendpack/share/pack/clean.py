"""Audit a pack's files, leave out those whose content must not go, and redact the rest."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Progress, Source
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding, Report
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.judge import Review
from friendpack.scan.audit import audit
from friendpack.scan.mask import masked_names
from friendpack.scan.match.stream import is_credential_file
from friendpack.scan.redact import REDACTABLE, Redactor
from friendpack.settings.read import Personal
from friendpack.share.pack.choose import Wanted, only_paths, stray_links
from friendpack.share.pack.hold import HeldFiles
from friendpack.share.redact import learn_private_files, learn_user


class Cleaning:
    """Changes the held files step by step, and keeps their audit's report up to date."""

    def __init__(
        self,
        project: Project,
        held: HeldFiles,
        judge: Callable[[Report, list[str]], Review],
        progress: Progress,
    ) -> None:
        self._project = project
        self._held = held
        self._judge = judge
        self._progress = progress
        self._report = Report()
        self._masked_names: dict[str, str] = {}
        """For each path with a secret in it, the masked name that its findings have."""
        self.rules = rules_of(project)
        """With redaction, they come to know each value that was replaced."""
        self.redacted: dict[str, int] = {}
        """How many replacements each changed file has."""

    def run(self, wanted: Wanted, *, redact: bool) -> Review:
        """Clean the held files, and give the verdict on those that remain."""
        self._drop_stray_links()
        self._audit_all()
        self._drop_unwanted(wanted)
        if redact:
            self._redact()
            self._drop_unredacted()
        self._drop_stray_links()
        # A secret in a name is reported only once, perhaps for a file that has gone since.
        if self._masked_names and not redact:
            self._report = self._audit(self._held)
        return self._review()

    def _audit_all(self) -> None:
        self._masked_names = masked_names({item.path for item in self._held}, self.rules)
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
        """Judge the files that are still held."""
        held_paths = [item.path for item in self._held]
        # A folder vanishes with its last file and leaves no Skip, so masked paths are checked too.
        perhaps_gone = [*(skip.path for skip in self._held.skipped), *self._masked_names]
        still_held = set(map(self._reported_name, held_paths))
        gone = set(map(self._reported_name, perhaps_gone)) - still_held
        findings = tuple(finding for finding in self._report.findings if finding.path not in gone)
        return self._judge(replace(self._report, findings=findings), held_paths)

    def _reported_name(self, path: str) -> str:
        return self._masked_names.get(path, path)

    def _standing_findings(self) -> list[Finding]:
        """The findings that no exception or marker covers."""
        rulings = self._review().verdict.rulings
        return [ruling.finding for ruling in rulings if ruling.excuse is None]

    def _by_file(self, findings: Iterable[Finding]) -> dict[str, list[Finding]]:
        """Group findings by the real path of each file that is still held."""
        by_reported_name = defaultdict(list)
        for finding in findings:
            by_reported_name[finding.path].append(finding)
        by_path = {}
        for path in sorted(self._held.entries):
            if own_findings := by_reported_name.get(self._reported_name(path)):
                by_path[path] = own_findings
        return by_path

    def _files_with(self, categories: Collection[Category]) -> list[str]:
        """The held paths with a finding of these categories, even if an exception covers it."""
        findings = (finding for finding in self._report.findings if finding.category in categories)
        return list(self._by_file(findings))

    def _drop_stray_links(self) -> None:
        for path in stray_links(self._held.entries):
            self._held.drop(path, Reason.OUTSIDE_LINK)

    def _drop_secret_names(self) -> None:
        with_secret = {
            finding.path
            for finding in self._standing_findings()
            if finding.category is Category.SECRET
        }
        if not with_secret.isdisjoint(self._masked_names.values()):
            for path in self._masked_names:
                self._held.drop(path, Reason.SECRET_NAME)

    def _drop_unwanted(self, wanted: Wanted) -> None:
        """Leave out the context and the credentials that only their content gave away."""
        whole_file_rules = {rule.id for rule in self.rules.bundled if rule.whole_file}
        for path, findings in self._by_file(self._report.findings).items():
            if context := _unwanted_context(path, findings, wanted):
                self._held.drop(path, Reason.HOLDS_CONTEXT if context.inner else Reason.CONTEXT)
                continue
            is_one_credential = any(
                finding.rule in whole_file_rules and not finding.inner for finding in findings
            )
            may_hold_secret = _has_any(findings, (Category.SECRET, Category.UNSCANNED))
            if is_one_credential or (may_hold_secret and is_credential_file(path, self.rules)):
                self._held.drop(path, Reason.CREDENTIALS)

    def _drop_unredacted(self) -> None:
        """Whatever a fresh audit still finds is in a file that could not be redacted."""
        for path, findings in self._by_file(self._standing_findings()).items():
            if _has_any(findings, REDACTABLE):
                self._held.drop(path, Reason.UNREDACTABLE)
            elif _has_any(findings, (Category.UNSCANNED,)):
                self._held.drop(path, Reason.UNSCANNED)

    def _redact(self) -> None:
        standing = self._standing_findings()
        allowed = _fingerprints(self._report.findings) - _fingerprints(standing)
        # A file that has only allowed findings is meant to go as it is.
        excused_files = set(self._files_with(REDACTABLE)) - self._by_file(standing).keys()
        context_files = self._files_with(CONTEXT_CATEGORIES)
        redactor = Redactor(self.rules, allowed)
        self._learn_values(redactor, standing, context_files)
        has_learnt_values = redactor.rules is not self.rules
        if has_learnt_values:
            self.rules = redactor.rules
            self._held.rename({path: redactor.path(path) for path in context_files})
            self._audit_all()
            findings = tuple(
                finding
                for finding in self._report.findings
                if finding.path not in excused_files or finding.fingerprint in allowed
            )
            self._report = replace(self._report, findings=findings)
        self._drop_secret_names()
        self._replace_values(redactor)
        self._audit_again(self.redacted)

    def _redactable_files(self, findings: list[Finding]) -> Iterator[tuple[Entry, bool]]:
        """Yield each file with a finding to redact, and whether all its personal data is to go."""
        is_everywhere = self._project.settings.personal is Personal.EVERYWHERE
        context_files = set(self._files_with(CONTEXT_CATEGORIES))
        for path, own_findings in self._by_file(findings).items():
            entry = self._held.entries[path]
            if entry.kind is Kind.FILE and _has_any(own_findings, REDACTABLE):
                is_personal = is_everywhere or path in context_files
                yield entry, is_personal and _has_any(own_findings, (Category.PERSONAL,))

    def _learn_values(
        self, redactor: Redactor, standing: list[Finding], context_files: list[str]
    ) -> None:
        """Teach the redactor what the files, the context's names and the private files reveal."""
        for entry, personal in self._redactable_files(standing):
            opener = partial(self._held.open, entry)
            redactor.learn(opener, self._project.prefix + entry.path, personal=personal)
        context_names = os.fsencode("\n".join(context_files))
        redactor.learn(partial(io.BytesIO, context_names), "", personal=True)
        learn_user(redactor, self._project)
        learn_private_files(redactor, self._project, but=self._held.entries)

    def _replace_values(self, redactor: Redactor) -> None:
        for entry, personal in self._redactable_files(self._standing_findings()):
            opener = partial(self._held.open, entry)
            name = self._project.prefix + entry.path
            copy = redactor.redact(opener, name, self._held.scratch, personal=personal)
            if copy is None:
                continue
            span, replacements = copy
            if replacements:
                self._held.put(entry, span)
                self.redacted[entry.path] = replacements

    def _audit_again(self, paths: Collection[str]) -> None:
        """Audit these files afresh.

        Each keeps its class as context, for which the other files may have been the evidence.
        """
        fresh_report = self._audit(only_paths(self._held, paths))
        kept = [
            finding
            for finding in self._report.findings
            if finding.path not in paths or finding.category in CONTEXT_CATEGORIES
        ]
        fresh = [
            finding
            for finding in fresh_report.findings
            if finding.category not in CONTEXT_CATEGORIES
        ]
        self._report = replace(self._report, findings=(*kept, *fresh))


def _unwanted_context(path: str, findings: list[Finding], wanted: Wanted) -> Finding | None:
    for finding in findings:
        if finding.category in CONTEXT_CATEGORIES and not wanted.includes(finding.category, path):
            return finding
    return None


def _has_any(findings: Iterable[Finding], categories: Collection[Category]) -> bool:
    return any(finding.category in categories for finding in findings)


def _fingerprints(findings: Iterable[Finding]) -> set[str]:
    return {finding.fingerprint for finding in findings}
