"""Keep a pull from bringing back what was scrubbed here."""

from collections.abc import Sequence

from msgspec.structs import replace

from friendpack.crypto.keys import Keys
from friendpack.history.secrets.search import Search
from friendpack.history.secrets.versions import Versions
from friendpack.keep.scrub.editor import Editor
from friendpack.keep.scrub.moments import MomentScrubber
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.scrubs import read_scrubs, write_scrubs
from friendpack.store.store import Store


def expect_arrivals(store: Store) -> bool:
    """Note that a pull begins. Tell whether an earlier one's moments are still unchecked."""
    with store.locked():
        scrubs = read_scrubs(store)
        if scrubs.marks:
            write_scrubs(store, replace(scrubs, has_unchecked_arrivals=True))
    return scrubs.has_unchecked_arrivals


def scrub_arrivals(
    project: Project, moments: Sequence[Moment], keys: Keys
) -> tuple[list[Moment], list[Moment]]:
    """Take what was scrubbed here out of pulled moments. Give those changed, and those not read.

    A value is recognised by standing where a scrubbed one stood. The caller holds `syncing`.
    """
    store = project.store
    marks = set(read_scrubs(store).marks)
    if not marks:
        return [], []
    search = Search(Versions(project, keys), rules_of(project))
    search.in_moments(reversed(moments))
    secrets = [
        secret
        for secret in search.secrets.values()
        if any(place.mark in marks for place in secret.places)
    ]
    changed: list[Moment] = []
    with store.locked():
        if secrets:
            scrubber = MomentScrubber(search.versions, Editor(secrets))
            changed, _remaining = scrubber.survey(moments)
            stale = tuple(copy.destination for copy in store.record().copies)
            write_scrubs(store, replace(read_scrubs(store), stale_copies=stale))
            scrubber.rewrite(changed)
        if moments:
            store.clear_after_rewriting()
        write_scrubs(store, replace(read_scrubs(store), has_unchecked_arrivals=bool(search.unread)))
    return changed, [moment for moment, _error in search.unread]
