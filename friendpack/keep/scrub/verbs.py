"""Scrub projects. Nothing is saved first, and each step leaves every moment whole."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.errors import RefusedError
from friendpack.history.secrets.search import Search, Secret
from friendpack.history.secrets.versions import Versions
from friendpack.keep.scrub.choose import choose, search_context, unmatched
from friendpack.keep.scrub.databases import is_database
from friendpack.keep.scrub.moments import MomentScrubber
from friendpack.keep.scrub.on_disk import overwrite
from friendpack.keep.scrub.plan import ProjectPlan, ScrubPlan, plan_scrub
from friendpack.keep.scrub.remaining import Left, Remaining, why_unread
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.store.scrubs import read_scrubs, write_scrubs
from friendpack.store.store import Store


def scrub(
    projects: Sequence[tuple[Project, Keys]],
    fingerprints: Collection[str],
    ask: Ask[ScrubPlan],
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> ScrubPlan:
    """With no fingerprint, every secret of high confidence is offered."""
    stores = [project.store for project, _keys in projects]
    unfinished = [store for store in stores if read_scrubs(store).is_unfinished]
    with track(Step.READING, None):
        searches = [search_context(Versions(project, keys)) for project, keys in projects]
        secrets = choose(searches, fingerprints)
        plan = plan_scrub(searches, secrets) if secrets else _plan_of_nothing(searches)
    plan.fingerprints = fingerprints
    if unmatched(fingerprints, secrets) and not unfinished:
        raise _no_such_secret(plan)
    if dry_run:
        return plan
    for project, keys in projects:
        if read_scrubs(project.store).is_unfinished:
            _renew_cards(project.store, keys)
    if plan.files or plan.moments:
        require_yes(ask, plan)
        with track(Step.SAVING, None):
            _apply(plan)
    for store in unfinished:
        with store.syncing(), store.locked():
            _finish(store)
    return plan


def _renew_cards(store: Store, keys: Keys) -> None:
    """After an interruption, an encrypted snapshot's card may not say that it was scrubbed."""
    with store.locked():
        for snapshot in store.snapshots():
            if snapshot.encrypted and not snapshot.sha256:
                snapshot.check(keys)


def _plan_of_nothing(searches: Sequence[Search]) -> ScrubPlan:
    """What was not read is named all the same."""
    plan = ScrubPlan()
    for search in searches:
        for moment, error in search.unread:
            plan.elsewhere.add(Remaining(moment.shown_ref, why_unread(error)))
        versions = search.versions
        unread = [*search.unread_files, *filter(versions.is_context, versions.unlisted)]
        plan.elsewhere.update(Remaining(path, Left.UNREADABLE) for path in unread)
    return plan


def _no_such_secret(plan: ScrubPlan) -> RefusedError:
    """The word is not repeated, since it may be the secret itself."""
    if any(each.reason is Left.NO_KEY for each in plan.remaining):
        hint = _("Some moments are encrypted. Give their key with --identity FILE.")
    else:
        hint = _("`friendpack scrub --dry-run` lists the secrets with their fingerprints.")
    return RefusedError(_("no secret has one of these fingerprints; nothing was changed"), hint)


def _apply(plan: ScrubPlan) -> None:
    """The files in which a value was recognised come last, so that a next run finds it again."""
    telling = {
        sighting.finding.path
        for secret in plan.secrets
        for sighting in secret.sightings.values()
        if sighting.moment is None
    }
    with ExitStack() as held:
        for part in plan.projects:
            store = part.project.store
            held.enter_context(store.syncing())
            held.enter_context(store.locked())
            _begin(part, plan.secrets)
        plan.elsewhere |= _overwrite(plan.side_copies, plan.projects[0].scrubber)
        for part in plan.projects:
            _note_left_behind(part.project.store, plan)
        for part in plan.projects:
            others = [entry for entry in part.files if entry.path not in telling]
            part.remaining |= _overwrite(others, part.scrubber)
        for part in plan.projects:
            # A hook may have saved another since the plan was made.
            part.moments, _remaining = part.scrubber.survey(part.project.store.moments())
            part.remaining.update(part.scrubber.rewrite(part.moments))
        for part in plan.projects:
            last = [entry for entry in part.files if entry.path in telling]
            part.remaining |= _overwrite(last, part.scrubber)
        for part in plan.projects:
            _finish(part.project.store)


def _overwrite(entries: Iterable[Entry], scrubber: MomentScrubber) -> set[Remaining]:
    editor, versions = scrubber.editor, scrubber.versions
    remaining = set()
    for entry in entries:
        left = overwrite(entry, editor, versions)
        # The plan has named a sealed field already, unless it is in a database's row.
        if left and (left is not Left.SEALED_FIELD or is_database(entry.disk or "")):
            remaining.add(Remaining(entry.disk or entry.path, left))
    return remaining


def _begin(part: ProjectPlan, secrets: Iterable[Secret]) -> None:
    store, overwriter = part.project.store, part.scrubber.editor.overwriter
    scrubs = read_scrubs(store)
    places = (place for secret in secrets for place in secret.places)
    marks = {place.mark for place in places if not overwriter.holds(place.before)}
    stale = {each.path for each in part.remaining if each.reason is Left.COPY}
    scrubs = replace(
        scrubs,
        marks=tuple(sorted({*scrubs.marks, *marks})),
        stale_copies=tuple(sorted({*scrubs.stale_copies, *stale})),
        is_unfinished=True,
    )
    write_scrubs(store, scrubs)


def _note_left_behind(store: Store, plan: ScrubPlan) -> None:
    scrubs = read_scrubs(store)
    tried = {entry.disk for entry in plan.side_copies}
    stuck = (Left.DATABASE_IN_USE, Left.UNWRITABLE)
    paths = [path for path in scrubs.left_behind if path not in tried]
    paths += [path for path, reason in sorted(plan.elsewhere) if reason in stuck]
    write_scrubs(store, replace(scrubs, left_behind=tuple(paths)))


def _finish(store: Store) -> None:
    store.clear_after_rewriting()
    write_scrubs(store, replace(read_scrubs(store), is_unfinished=False))
