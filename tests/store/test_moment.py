"""What every kind of moment answers for itself."""

import pytest

from friendpack.crypto.keys import Keys, new_identity
from friendpack.entry import Entry
from friendpack.project.find import find_project
from friendpack.store.moment import Integrity
from tests.support.programs import ok
from tests.support.steps import flip, noise, user_settings
from tests.support.trees import write_tree


@pytest.fixture(params=["snapshot", "checkpoint", "encrypted snapshot", "encrypted checkpoint"])
def saved(request, project, home):
    secret, recipient = new_identity()
    if "encrypted" in request.param:
        user_settings(home, f'recipients = ["{recipient}"]')
    write_tree(project, {"big": noise(200_000), "node_modules/x": "x"})
    ok(request.param.split()[-1])
    (moment,) = find_project().store.moments()
    assert moment.kind == request.param.split()[-1]
    return moment, Keys([write_tree(home, {"key": secret}) / "key"])


def test_its_card_its_contents_and_its_source_agree(saved):
    moment, keys = saved
    items = list(moment.source(keys))
    in_groups = [entry for read in moment.contents(keys).groups.values() for entry in read()]
    assert {entry.path for entry in in_groups} == {i.path for i in items if isinstance(i, Entry)}
    assert [item.path for item in items if not isinstance(item, Entry)] == ["node_modules"]
    assert moment.files == len([entry for entry in in_groups if entry.kind == "file"])


def test_its_check_needs_no_key(saved):
    moment, _ = saved
    assert moment.check().integrity is Integrity.WHOLE
    stored = [path for path in find_project().store.folder.rglob("*") if path.is_file()]
    flip(max(stored, key=lambda path: path.stat().st_size), 5000)
    assert moment.check().integrity is Integrity.DAMAGED
