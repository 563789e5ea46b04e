"""Jobs run at once, and their results come in order."""

import itertools
import threading
from contextlib import closing

import pytest

from friendpack.streams.parallel import in_order


def test_a_job_that_ends_later_still_comes_first():
    second_has_run = threading.Event()

    def work(number):
        if number == 0:
            assert second_has_run.wait(60)
        second_has_run.set()
        return number

    assert list(in_order(work, range(20), threads=2)) == list(range(20))


def test_only_a_few_jobs_are_taken_ahead():
    jobs = itertools.count()
    with closing(in_order(str, itertools.islice(jobs, 1000), threads=2)) as results:
        assert next(results) == "0"
    assert next(jobs) < 10


def test_an_error_comes_after_the_results_before_it():
    results = in_order(int, ["1", "2", "three", "4"])
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="three"):
        next(results)
