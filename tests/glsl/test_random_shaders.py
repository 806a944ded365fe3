"""Random programs give Mesa's bits. SOFTCG_SHADER_SEEDS=32:132 runs others.

Mesa is wrong about seed 133: at a `continue` in a switch within a switch, it starts the outer switch again.
"""

import os

import numpy as np
import pytest
from random_glsl import program
from shader_runs import SIDE, draw, use_program

from softcg.gl import GL, Context

pytestmark = pytest.mark.slow

mesa = pytest.importorskip("mesa", exc_type=ImportError)

SEEDS = range(*map(int, os.environ.get("SOFTCG_SHADER_SEEDS", "0:32").split(":")))


def results(gl, seed):
    """For two sets of uniforms."""
    name, found = use_program(gl, *program(seed)), []
    for numbers in np.random.default_rng(seed).integers(0, 1000, (2, 10), np.uint32):
        gl.glUniform4uiv(gl.glGetUniformLocation(name, "seeds"), 1, numbers[:4])
        gl.glUniform1uiv(gl.glGetUniformLocation(name, "numbers"), 6, numbers[4:])
        found.append(draw(gl, as_points=seed % 2))
    return np.array(found)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gives_mesas_bits(seed):
    with mesa.mesa_context((SIDE, SIDE), core=True), Context((SIDE, SIDE)):
        np.testing.assert_array_equal(results(GL, seed), results(mesa.GL, seed))
