import numpy as np
import pytest

from softcg.geometry.rows import norms, unit_rows


@pytest.mark.parametrize("shape", [(3,), (5, 1), (5, 2), (4, 5, 3), (0, 3)])
def test_lengths_and_directions_agree_with_numpy(shape):
    vectors = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(norms(vectors), np.linalg.norm(vectors, axis=-1))
    np.testing.assert_allclose(unit_rows(vectors) * norms(vectors)[..., None], vectors)


def test_a_row_without_a_direction_becomes_zero():
    assert not unit_rows([(0, 0, 0), (np.nan, 1, 0), (np.inf, 1, 0)]).any()
