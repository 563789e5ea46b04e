from datetime import datetime

import pytest

from friendpack.keep.snapshot import save


@pytest.fixture
def clock(monkeypatch):
    """Set the time at which snapshots are taken."""

    def set_to(moment):
        class Stopped(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.fromisoformat(moment)

        monkeypatch.setattr(save, "datetime", Stopped)

    return set_to
