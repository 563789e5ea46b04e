"""A verdict as SARIF 2.1.0, for code-scanning services and editors."""

import os
from importlib import metadata
from urllib.parse import quote

from friendpack.archive.formats import format_of
from friendpack.finding import Category, Finding
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling
from friendpack.report.wording import title_and_preview
from friendpack.review.judge import Review
from friendpack.settings.read import FILE_NAME
from friendpack.text import printable

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 25_000
_LEVELS = {Action.WARN: "warning", Action.BLOCK: "error"}


def sarif(review: Review) -> dict[str, object]:
    verdict = review.verdict
    # GitHub opens an alert even for a suppressed result, and refuses a run with too many.
    active = [ruling for ruling in verdict.rulings if ruling.action is not Action.ALLOW]
    rulings = sorted(active, key=lambda ruling: -ruling.action.severity)[:_MOST_RESULTS]
    rules = {ruling.finding.rule: ruling.finding for ruling in rulings}
    numbers = {rule: number for number, rule in enumerate(rules)}
    driver = {
        "name": "friendpack",
        "version": metadata.version("friendpack"),
        "rules": [_rule(finding) for finding in rules.values()],
    }
    run = {
        "tool": {"driver": driver},
        "results": [_result(ruling, numbers[ruling.finding.rule]) for ruling in rulings],
        "properties": {
            "verdict": verdict.action,
            "level": verdict.level,
            "audience": verdict.audience,
            "allowed": len(verdict.rulings) - len(active),
            "omitted": len(active) - len(rulings),
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.rule,
        "shortDescription": {"text": printable(finding.title)},
        "help": {"text": printable(finding.remedy or finding.title)},
        "properties": {"tags": [finding.category]},
    }


def _result(ruling: Ruling, rule_number: int) -> dict[str, object]:
    finding = ruling.finding
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_number,
        "level": _LEVELS[ruling.action],
        "message": {"text": _message(finding)},
        "locations": [{"physicalLocation": _location(finding)}],
        "partialFingerprints": {"friendpack/v1": finding.fingerprint},
        "properties": {"confidence": finding.confidence},
    }


def _message(finding: Finding) -> str:
    """Describe a finding. SARIF is the same in every language, so this is not translated."""
    words = title_and_preview(finding)
    if finding.inner and finding.line:
        words = f"{words} (in {finding.inner}, line {finding.line})"
    elif finding.inner:
        words = f"{words} (in {finding.inner})"
    # In SARIF, square brackets make a link.
    return printable(words).replace("[", "\\[").replace("]", "\\]")


def _location(finding: Finding) -> dict[str, object]:
    path = finding.path
    if finding.category is Category.BOUNDARY and not format_of(path):
        path = f"{path}/{FILE_NAME}".removeprefix("./")
    location: dict[str, object] = {"artifactLocation": {"uri": quote(os.fsencode(path))}}
    # A line inside a container or an old commit is not a line of the file that the URI names.
    if finding.line and not finding.inner:
        location["region"] = {"startLine": finding.line}
    return location
