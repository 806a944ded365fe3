"""Every reader of ours, on files that Hypothesis has edited several times. What loads must also draw.

The run is seeded and short. `SOFTCG_FUZZ_EXAMPLES=20000 NUMBA_BOUNDSCHECK=1 pytest` on this file makes it a search.
"""

import contextlib
import os
import re

import pytest
from formats import library_samples, test_damage
from formats.fuzz_targets import lay_out, samples, use
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import softcg as cg

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("SOFTCG_FUZZ_EXAMPLES", "0"))
# Each of their examples renders a model again, or starts a process.
FEWER = {"dataset/a.obj/model.json": 8, **dict.fromkeys(library_samples.TEXTS, 2)}


def edited(data, edits):
    for where, length, new in edits:
        if length < 0:  # a whole number or word, and no other byte's place if the new one is short enough
            words = [each.span() for each in re.finditer(rb"[-\w.]+", data)] or [(0, 0)]
            start, end = words[int(where * len(words))]
            new = new.ljust(end - start)
        else:
            start = int(where * len(data))
            end = start + length
        data = data[:start] + new + data[end:]
    return data


NEW = st.sampled_from([*test_damage.JUNK, b"1", b"7", b"1e-320", b"\xff\xff\xff\x7f"]) | st.binary(max_size=4)
EDITS = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.sampled_from([-1, -1, -1, 0, 1, 4, 40]), NEW),
    min_size=1,
    max_size=4,
)


@pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning")
@pytest.mark.parametrize("name", samples())
def test_an_edited_file_is_drawn_or_refused_clearly(name, tmp_path):
    lay_out(tmp_path)
    use(tmp_path, name)

    @settings(
        max_examples=EXAMPLES or FEWER.get(name, 30),
        derandomize=not EXAMPLES,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(EDITS)
    def check(edits):
        (tmp_path / name).write_bytes(edited(samples()[name], edits))
        with contextlib.suppress(cg.Error):
            use(tmp_path, name)

    check()
