import threading

import pytest

from softcg.kernel.pool import run_together


def test_all_shares_can_run_at_once():
    meeting, threads = threading.Barrier(5), {}

    def work(index):
        meeting.wait(timeout=60)
        threads[index] = threading.get_ident()

    run_together(work, 5)
    assert sorted(threads) == [0, 1, 2, 3, 4]
    assert len(set(threads.values())) == 5


def test_a_helpers_error_reaches_the_caller():
    meeting = threading.Barrier(2)

    def work(index):
        meeting.wait(timeout=60)
        if index == 1:
            raise IndexError("from the helper")

    with pytest.raises(IndexError, match="from the helper"):
        run_together(work, 2)
