import numpy as np
import pytest
from numpy.testing import assert_allclose

import softcg as cg
from softcg import modeling


@pytest.mark.parametrize("channel", range(3))
def test_the_red_green_and_blue_arrows_run_along_x_y_and_z(channel):
    arrows = modeling.axes(2, radius=0.05)
    own = arrows.vertices[arrows.colors[:, :3].argmax(axis=1) == channel]
    along, across = own[:, channel], np.linalg.norm(np.delete(own, channel, axis=1), axis=1)
    assert_allclose([along.min(), along.max()], [0, 2], atol=1e-15)
    assert_allclose([across[along < 1].max(), across[along > 1.9].max()], [0.05, 0], atol=1e-15)


@pytest.mark.parametrize("axis", range(3))
def test_a_grid_is_evenly_spaced_lines_across_its_axis(axis):
    grid = modeling.grid(4, cells=2, axis="xyz"[axis])
    assert not grid.vertices[:, axis].any()
    lines = {frozenset(map(tuple, ends)) for ends in np.delete(grid.vertices, axis, axis=1)[grid.lines].tolist()}
    assert lines == {frozenset({(at, -2)[::turn], (at, 2)[::turn]}) for at in (-2, 0, 2) for turn in (1, -1)}
    assert (len(grid.lines), len(grid.faces), grid.normals) == (6, 0, None)


@pytest.mark.parametrize(
    ("make", "name"),
    [(modeling.axes, "length"), (modeling.axes, "radius"), (modeling.grid, "size"), (modeling.grid, "cells")],
)
def test_a_size_of_zero_is_named(make, name):
    with pytest.raises(cg.ArgumentError, match=f"{name} must be"):
        make(**{name: 0})
