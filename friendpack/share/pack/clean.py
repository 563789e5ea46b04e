"""Audit a pack's files, leave out those whose content must not go, and redact the rest."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from msgspec.structs import replace

from friendpack.context.catalogue import context_paths
from friendpack.entry import Entry, Kind, Progress, Source, open_file
from friendpack.finding import CONTEXT_CATEGORIES, Category, Finding, Report
from friendpack.project.files import project_files
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.judge import Review
from friendpack.scan.audit import audit
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import is_credential_file
from friendpack.scan.redact import REDACTABLE, Redactor, edited, is_redactable, json_documents
from friendpack.share.pack.choose import ContextChoice, stray_links
from friendpack.share.pack.hold import HeldFiles
from friendpack.sources.combined import Renamed


def learn_private_files(redactor: Redactor, project: Project, but: Collection[str] = ()) -> None:
    """A password that the log or `.env` gives away is still one where it stands alone."""
    items = (item for item in project_files(project).items() if item.path not in but)
    files = {project.prefix + i.path: i for i in items if isinstance(i, Entry) and i.disk}
    context, rules = context_paths(files), load_rules(project.settings)
    for name, entry in files.items():
        if entry.kind is Kind.FILE and (name in context or is_credential_file(name, rules)):
            # It stays behind in any case, so one that cannot be read holds nothing up.
            with suppress(OSError), open_file(entry.disk or "") as file:
                redactor.learn(file, name, personal=name in context)


class Cleaning:
    def __init__(
        self,
        project: Project,
        held: HeldFiles,
        judge: Callable[[Report, list[str]], Review],
        progress: Progress,
    ) -> None:
        self._project, self._held, self._judge, self._progress = project, held, judge, progress
        self._rules = load_rules(project.settings)
        self._report = Report()
        self._shown: dict[str, str] = {}
        self.redacted: dict[str, int] = {}

    def run(self, wanted: ContextChoice, *, redact: bool) -> Review:
        """The verdict on what is held once this is done."""
        self._drop_links()
        self._shown = masked_names({item.path for item in self._held}, self._rules)
        self._report = self._audit(self._held)
        self._drop_unwanted(wanted)
        if redact:
            self._drop_secret_names()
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

    def _audit(self, source: Source) -> Report:
        project = self._project
        return audit(
            source,
            self._rules,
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

    def _drop_unwanted(self, wanted: ContextChoice) -> None:
        whole_file = {rule.id for rule in self._rules.bundled if rule.whole_file}
        for path, findings in self._by_file(self._report.findings).items():
            unwanted = [
                f
                for f in findings
                if f.category in CONTEXT_CATEGORIES and not wanted.includes(f.category)
            ]
            if unwanted:
                self._held.drop(path, Reason.HOLDS_CONTEXT if unwanted[0].inner else Reason.CONTEXT)
            elif any(f.rule in whole_file and not f.inner for f in findings):
                self._held.drop(path, Reason.CREDENTIALS)

    def _redact(self) -> None:
        held, standing = self._held, self._standing()
        allowed = {f.fingerprint for f in self._report.findings}
        redactor = Redactor(self._rules, allowed - {f.fingerprint for f in standing})
        edits = {}
        for path, findings in self._by_file(standing).items():
            entry, categories = held.entries[path], {f.category for f in findings}
            if entry.kind is Kind.FILE and is_redactable(file := held.open(entry)):
                name, personal = self._project.prefix + path, Category.PERSONAL in categories
                edits[path] = redactor.edits(file, name, personal=personal)
        learn_private_files(redactor, self._project, but=held.entries)
        # A file that has only allowed findings is meant to go as it is.
        excused = self._by_file(f for f in self._report.findings if f.category in REDACTABLE)
        for path in sorted(held.entries.keys() - (excused.keys() - edits.keys())):
            if path not in held.entries or held.entries[path].kind is not Kind.FILE:
                continue
            file = held.open(entry := held.entries[path])
            changes = [*edits.get(path, ()), *redactor.echoes(file)]
            if changes and is_redactable(file):
                held.put(entry, edited(file, changes))
                self.redacted[path] = len({edit.start for edit in changes})
                if json_documents(held.open(entry)) < json_documents(file):
                    held.drop(path, Reason.UNREDACTABLE)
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
