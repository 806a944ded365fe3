"""Near the far plane, one step of the depth buffer is one step of a float32. Arithmetic says what each pixel keeps."""

import numpy as np
import pytest
from two_gls import PASS, TINT, agree, on_softcg

SIZE, FARTHEST = (256, 192), 2**24 - 1  # twelve tiles
FRAG_Z = "out vec4 color; void main() { color = vec4(gl_FragCoord.z); }"


def sloping(gl, start, across, up, fragment=TINT):
    """A rectangle over the whole picture. Its depths are in 2**-24ths, and even, so that float32 rounds no corner."""
    gl.framebuffer("RGBA32F", depth=True, size=SIZE)
    gl.program(PASS, fragment)
    gl.Enable("DEPTH_TEST")
    corners = [(2 * x - 1, 2 * y - 1, (start + across * x + up * y) / 2**23 - 1, 1) for y in (0, 1) for x in (0, 1)]
    gl.attribute(0, corners)
    gl.DrawArrays("TRIANGLE_STRIP", 0, 4)


def stored(gl, *plane):
    sloping(gl, *plane)
    yield "depth", gl.read("DEPTH_COMPONENT", "u4") >> 8


def exact(start, across, up):
    y, x = np.indices(SIZE[::-1]) + 0.5
    return (start + across * x / SIZE[0] + up * y / SIZE[1]) / 2**24


PLANES = [(16_777_000, 14, 6), (15_000_002, 3702, -2310), (8_388_600, 38, 22), (5_000_002, -90, 34), (1002, 38, -22)]


@pytest.mark.parametrize("plane", PLANES, ids=str)
def test_each_pixel_of_each_tile_keeps_the_nearest_step(plane):
    [(_, found)] = on_softcg(stored, *plane)
    assert np.abs(found[..., 0] - exact(*plane) * FARTHEST).max() < 0.501


@pytest.mark.parametrize("plane", PLANES[:2], ids=str)
def test_mesa_is_within_the_two_steps_that_its_float32_loses(plane):
    agree(stored, *plane, within=2)


def test_a_fragment_shader_sees_that_depth():
    def scene(gl):
        sloping(gl, *PLANES[0], FRAG_Z)
        yield gl.read()[..., 0]

    [found] = on_softcg(scene)
    assert np.ptp((found - exact(*PLANES[0])) * 2**24) < 1.01


@pytest.mark.parametrize(("start", "wanted"), [(-(2**23), 0.25), (2**25, 0.75)])
def test_a_face_that_is_wholly_past_an_end_is_clamped_to_the_depth_range(start, wanted):
    def scene(gl):
        gl.Enable("DEPTH_CLAMP")
        gl.DepthRange(0.25, 0.75)
        yield from stored(gl, start, 38, 22)

    [(_, found)] = on_softcg(scene)
    assert (found == round(wanted * FARTHEST)).all()
