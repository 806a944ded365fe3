"""Agreement with Mesa's llvmpipe, through moderngl."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import corner_camera, levels_apart, soup

import softcg as cg

moderngl = pytest.importorskip("moderngl")

from llvmpipe import Llvmpipe, open_context  # noqa: E402
from scenes import Case, alone, camera_at, heap_of_tori, torus  # noqa: E402

SIZE = (320, 200)

VERTEX_SHADER = """#version 330
uniform mat4 clip_from_world, camera_from_world;
in vec3 position;
in vec2 uv;
out vec3 uv_and_depth;

void main() {
    gl_Position = clip_from_world * vec4(position, 1);
    uv_and_depth = vec3(uv, -(camera_from_world * vec4(position, 1)).z);
}
"""

FRAGMENT_SHADER = """#version 330
in vec3 uv_and_depth;
out vec4 pixel;

void main() {
    pixel = vec4(uv_and_depth, gl_PrimitiveID + 1);
}
"""


@pytest.fixture(scope="module")
def context():
    try:
        opened = open_context()
    except Exception as error:  # moderngl raises a plain Exception
        pytest.skip(f"there is no llvmpipe to open through EGL: {error}")
    yield opened
    opened.release()


def mesa_data(context, mesh, camera, cull):
    """The uv, depth and triangle of each pixel, with row 0 on top."""
    program = context.program(VERTEX_SHADER, FRAGMENT_SHADER)
    program["clip_from_world"].write((camera.projection() @ camera.camera_from_world).T.astype("f4").tobytes())
    program["camera_from_world"].write(camera.camera_from_world.T.astype("f4").tobytes())
    layout = [(context.buffer(np.hstack([mesh.vertices, mesh.uvs], dtype="f4")), "3f 2f", "position", "uv")]
    target = context.framebuffer(context.texture(SIZE, 4, dtype="f4"), context.depth_renderbuffer(SIZE))
    target.use()
    target.clear()
    context.enable_only(moderngl.DEPTH_TEST | (moderngl.CULL_FACE if cull == "back" else 0))
    context.vertex_array(program, layout, context.buffer(mesh.faces)).render()
    pixels = np.frombuffer(target.read(components=4, dtype="f4"), "f4").reshape(SIZE[1], SIZE[0], 4)[::-1]
    return pixels[..., :2], pixels[..., 2], pixels[..., 3].astype(int) - 1


CAMERAS = {
    "perspective": corner_camera(SIZE, near=1, far=20),
    "orthographic": corner_camera(SIZE, ortho_height=3, near=1, far=20),
    "sliced": corner_camera(SIZE, near=5.5, far=6.5),
    "inside": cg.Camera.look_at((0.1, 0.2, 0.3), (1, 0, -1), fov_y=90, near=0.1, far=9, size=SIZE),
    "skewed": cg.Camera.from_opencv(
        [[260, 50, 140.3], [0, 200, 111.7], [0, 0, 1]], cg.translation(0, 0, 4), SIZE, near=1, far=20
    ),
}


@pytest.mark.parametrize("cull", ["none", "back"])
@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_the_same_triangles_are_seen_at_the_same_depths(context, camera, cull):
    mesh = soup(0, 150)
    uv, depth, triangle = mesa_data(context, mesh, camera, cull)
    frame = cg.render(mesh, camera, outputs=("uv", "depth", "triangle"), cull=cull)
    same = (frame.triangle == triangle) & (triangle >= 0)
    assert same.sum() > 0.998 * ((frame.triangle >= 0) | (triangle >= 0)).sum() > 5000
    # Mesa interpolates in float32, which is rough on slivers.
    assert np.quantile(np.abs(frame.depth[same] / depth[same] - 1), 0.99) < 1e-4
    assert_allclose(frame.uv[same], uv[same], atol=0.01)


@pytest.mark.parametrize(
    "case",
    [
        Case("coarse", SIZE, lambda: alone(torus(24, 12))),
        Case("fine", SIZE, lambda: alone(torus(264, 132))),
        Case("textured", SIZE, lambda: alone(torus(48, 24), textured=True)),
        Case("heap", SIZE, lambda: alone(heap_of_tori(12), textured=True)),
    ],
    ids=lambda case: case.name,
)
def test_lit_pictures_agree(context, case):
    scene, camera = case.build(), camera_at(3)
    (theirs,) = Llvmpipe(context, scene, case).render(camera, {})
    ours = cg.render(scene, camera, SIZE, shading="phong", samples=1).color
    drawn = (ours[..., 3] > 0) | (theirs[..., 3] > 0)
    assert drawn.mean() > 0.1
    assert (ours[..., 3] != theirs[..., 3]).sum() < 1e-3 * drawn.sum()
    apart, is_textured = levels_apart(ours, theirs)[drawn], scene[1].material.texture is not None
    # OpenGL leaves the choice of mipmap approximate, and llvmpipe makes it once for every four pixels.
    assert (apart <= (4 if is_textured else 1)).mean() > 0.998
    assert apart.mean() < (1 if is_textured else 0.5)
