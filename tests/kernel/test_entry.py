"""What passes between Python and a kernel."""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from softcg.kernel.compiler import Kernel

compiled = partial(Kernel, is_kept=False)


class Job(NamedTuple):
    values: np.ndarray
    scale: float
    flags: tuple[bool, int]


def test_an_argument_of_another_type_is_never_read_as_the_first():
    @compiled
    def corner(values):
        return values[1, 0]

    table = np.arange(1, 13).reshape(3, 4)
    frozen = table.copy()
    frozen.flags.writeable = False
    forms = [table, table.astype(np.float32), table.astype(np.uint8), table.T, table[::2, ::3], frozen]
    for _ in range(2):
        assert [corner(each) for each in forms] == [5, 5, 5, 2, 9, 5]
    assert len(corner.loaded) == 6


def test_numbers_tuples_and_records_arrive_and_results_come_back():
    @compiled
    def mixed(job, record, single):
        return job.values[1] * job.scale + record.weight + single, job.flags[1] - record.count, not job.flags[0]

    records = np.array([(7, 0.5), (2, 0.25)], [("count", np.int16), ("weight", np.float32)])
    for flags in ((True, -(1 << 40)), (np.True_, np.int64(-(1 << 40)))):
        result = mixed(Job(np.array([1.0, 3.0]), 2.0, flags), records[1], np.float32(0.125))
        assert result == (6.375, -(1 << 40) - 2, False)
        assert [type(each) for each in result] == [float, int, bool]
    assert len(mixed.loaded) == 1
    with pytest.raises(OverflowError):
        mixed(Job(np.ones(2), 2.0, (True, 1 << 70)), records[1], np.float32(0))
    with pytest.raises(TypeError, match="a kernel cannot take list"):
        mixed([], 1, 2)


def test_an_error_in_a_kernel_is_raised_and_nothing_leaks():
    @compiled
    def check(values):
        if values[0] < 0:
            raise ValueError("negative")

    values = np.ones(1)
    check(values)
    before = sys.getrefcount(values), sys.getrefcount(values.dtype)
    assert [check(values) for _ in range(1000)] == [None] * 1000
    after = sys.getrefcount(values), sys.getrefcount(values.dtype)
    assert after == before
    with pytest.raises(ValueError, match=r"^negative$"):
        check(-values)
