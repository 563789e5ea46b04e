"""Every cell of every level's table, and what may overrule one."""

from datetime import date

import pytest

from friendpack.finding import Category, Finding, Report
from friendpack.policy.exceptions import in_force
from friendpack.policy.levels import load_policy
from friendpack.policy.verdict import Destination, Passage, decide
from friendpack.settings.read import Allow, Audience, Level

PLAIN = Destination()
ENCRYPTED = Destination(encrypted=True)
APPROVED = Destination(approved=True)
LOCAL = Destination(local=True)
APPROVED_LOCAL = Destination(approved=True, local=True)

# Each row gives the action for sync, share and publish.
BOUNDARY = [
    *(("public", to, "allow allow allow") for to in (PLAIN, ENCRYPTED, APPROVED_LOCAL)),
    *(("private", to, "allow allow warn") for to in (PLAIN, ENCRYPTED, APPROVED_LOCAL)),
    ("confidential", PLAIN, "block block block"),
    ("confidential", LOCAL, "block block block"),
    ("confidential", ENCRYPTED, "allow allow block"),
    ("confidential", APPROVED, "allow block block"),
    ("confidential", APPROVED_LOCAL, "allow block block"),
    *(("isolated", to, "block block block") for to in (PLAIN, ENCRYPTED, APPROVED, LOCAL)),
    ("isolated", APPROVED_LOCAL, "allow block block"),
]
CONTENTS = [
    ("secret", False, PLAIN, "warn block block"),
    ("secret", False, APPROVED_LOCAL, "warn block block"),
    ("secret", False, ENCRYPTED, "allow block block"),
    *(
        (category, shareable, to, row)
        for to in (PLAIN, ENCRYPTED)
        for category, shareable, row in [
            ("log", False, "allow warn block"),
            ("memory", False, "allow warn block"),
            ("state", False, "allow warn block"),
            ("summary", False, "allow warn warn"),
            ("memory", True, "allow warn warn"),
            ("personal", False, "allow warn warn"),
            ("unscanned", False, "warn warn block"),
        ]
    ),
]


def found(category, path="docs/a.md", **fields):
    words = {"rule": category, "title": "", "remedy": "", "fingerprint": "ab12"}
    return Finding(path=path, category=Category(category), **{**words, **fields})


def verdict(*findings, level="public", audience="publish", to=PLAIN, **options):
    policy = load_policy(Level(level))
    return decide(Report(findings=findings), policy, Audience(audience), to, **options)


@pytest.mark.parametrize(("level", "to", "row"), BOUNDARY)
def test_boundary(level, to, row):
    verdicts = [verdict(level=level, audience=audience, to=to) for audience in Audience]
    assert [one.action for one in verdicts] == row.split()
    for one in verdicts:
        findings = [ruling.finding for ruling in one.rulings]
        assert len(findings) == (one.action != "allow")
        assert all(f.category == "boundary" and f.title and f.remedy for f in findings)


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize(("category", "shareable", "to", "row"), CONTENTS)
def test_contents(level, category, shareable, to, row):
    finding = found(category, shareable=shareable)
    verdicts = [verdict(finding, level=level, audience=audience, to=to) for audience in Audience]
    assert [one.rulings[-1].action for one in verdicts] == row.split()


def test_the_verdict_is_the_worst_action():
    assert verdict(found("summary"), found("log"), found("personal")).action == "block"
    assert verdict(found("log"), found("secret"), audience="sync").action == "warn"


@pytest.mark.parametrize(
    ("level", "to", "action"),
    [
        ("private", Destination(passage=Passage.PUSH), "allow"),
        ("confidential", Destination(passage=Passage.PUSH), "block"),
        ("confidential", Destination(passage=Passage.PUSH, approved=True), "allow"),
        ("isolated", Destination(passage=Passage.PUSH, approved=True), "block"),
        ("isolated", Destination(passage=Passage.COMMIT), "allow"),
    ],
)
def test_the_boundary_of_a_commit_and_a_push(level, to, action):
    assert verdict(level=level, to=to).action == action


@pytest.mark.parametrize(
    ("exception", "category", "covered"),
    [
        ({"fingerprint": "ab12"}, "secret", True),
        ({"fingerprint": "ＡＢ12"}, "secret", True),
        ({"fingerprint": "ab1"}, "secret", False),
        ({"fingerprint": "ab12", "path": "other"}, "secret", False),
        ({"path": "docs/a.md"}, "log", True),
        ({"path": "docs/a.md"}, "unscanned", True),
        ({"path": "docs/*.md"}, "unscanned", True),
        ({"path": "docs"}, "unscanned", False),
        ({"path": "docs/a.md"}, "secret", False),
        ({"path": "docs/a.md"}, "personal", False),
        ({"path": "docs/a.md", "rule": "secret"}, "secret", True),
        ({"path": "docs/a.md", "rule": "other"}, "secret", False),
        ({"path": "./docs/"}, "log", True),
        ({"path": "docs\\a.md"}, "log", True),
        ({"path": "doc"}, "log", False),
        ({"path": "docs/*.md"}, "log", True),
        ({"path": "*.md"}, "log", False),
        ({"path": "**/*.md"}, "log", True),
    ],
)
def test_what_an_exception_covers(exception, category, covered):
    ruling = verdict(found(category), exceptions=[Allow(reason="why", **exception)]).rulings[0]
    assert (ruling.action == "allow", ruling.excuse) == (covered, "why" if covered else None)


def test_an_exceptions_path_starts_at_the_root_in_either_normal_form():
    exceptions = [Allow(path="src/が.md", reason="why")]
    decomposed = found("log", "か\u3099.md")
    assert verdict(decomposed, exceptions=exceptions, prefix="src/").action == "allow"
    assert verdict(decomposed, exceptions=exceptions).action == "block"


def test_no_exception_lifts_the_boundary():
    mark = verdict(level="isolated").rulings[0].finding.fingerprint
    exceptions = [Allow(fingerprint=mark, reason="why"), Allow(path=".", reason="why")]
    assert verdict(level="isolated", exceptions=exceptions).action == "block"


def test_an_exception_ends_after_its_day_and_stops_at_its_audience():
    one = Allow(path="a", reason="why", until=date(2030, 1, 1), audience=Audience.SHARE)
    assert [bool(in_force([one], to, date(2030, 1, 1))) for to in Audience] == [True, True, False]
    assert not in_force([one], Audience.SHARE, date(2030, 1, 2))


def test_an_inline_marker_allows():
    assert verdict(found("secret", marked=True)).action == "allow"
