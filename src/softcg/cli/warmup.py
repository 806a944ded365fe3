"""`softcg warmup`: compile now, so that no later render waits."""

import itertools
from contextlib import suppress

import click
import numpy as np

from softcg.cli import messages
from softcg.drawing.draw import draw
from softcg.errors import MissingExtraError, SaveError
from softcg.explain.frame import explain_frame
from softcg.explain.pixel import explain_pixel
from softcg.formats.precompile import precompile_decoders
from softcg.geometry.mesh import Mesh
from softcg.geometry.primitives import sphere
from softcg.geometry.transforms import translation
from softcg.images.outputs import OUTPUTS
from softcg.kernel import cache
from softcg.mujoco.precompile import precompile_for_mujoco
from softcg.pyrender.offscreen import precompile_for_pyrender
from softcg.rendering.precompile import draw_captures_and_glass, draw_crowded_and_empty_pictures, draw_with_each_variant
from softcg.rendering.raycast import raycast
from softcg.rendering.render import render
from softcg.rendering.views import render_worlds
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment
from softcg.scene.material import Material
from softcg.scene.scene import Scene

EXAMPLES = """\b
Examples:
  softcg warmup
  softcg warmup --all-levels
  softcg warmup --all-levels --installed
"""


@click.command(short_help="Compile the kernels ahead of the first render.", epilog=EXAMPLES)
@click.option(
    "--all-levels", is_flag=True, help="For every instruction-set level of this architecture, not just this CPU's."
)
@click.option(
    "--installed", is_flag=True, help="Keep them in the installed package, for all its users, as in a container image."
)
def warmup(all_levels: bool, installed: bool) -> None:
    """Compile every kernel, and keep them on disk, so that no later render waits."""
    cache.Wanted.all_levels, cache.Wanted.installed = all_levels, installed
    _draw_with_every_feature()
    for shading, shadows in itertools.product(("pbr", "phong"), (False, True)):
        draw_with_each_variant(shading=shading, shadows=shadows)
    draw_crowded_and_empty_pictures()
    draw_captures_and_glass()
    _draw_with_opengl()
    precompile_decoders()
    precompile_for_mujoco()
    precompile_for_pyrender()
    with suppress(MissingExtraError):
        from softcg.torch.precompile import precompile_for_torch

        precompile_for_torch()
    if cache.failures:
        raise SaveError(f"not all kernels were kept in {cache.root()}: {cache.failures[0]}")

    places = " and ".join(map(str, sorted(cache.places_used)))
    messages.say(f"the kernels for {', '.join(cache.levels())} are ready in {places}")


def _draw_with_every_feature() -> None:
    # The mesh has an attribute and lacks normals, because each of those has a kernel of its own.
    triangle = Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], attributes={"heat": (0, 1, 2)})
    scene = Scene()
    scene.add(triangle)
    scene.add(triangle, Material((1, 1, 1, 0.5)), translation(0, 0, 0.5))
    # Whatever the lamp's direction, its shadow map has faces that it sees edge-on. Anisotropy needs its tangents.
    scene.add(sphere(), Material(anisotropy_strength=1))
    render(scene, size=16, outputs=(*OUTPUTS, "heat"), ground=True, ambient_occlusion=True, background="environment")
    render(scene, size=16, shading="phong", edges=True)
    scene.environment = Environment(np.ones((2, 4, 3)))
    render(scene, size=16)
    render(scene, size=16, shading=lambda fragments: fragments.albedo)
    render_worlds(scene, [Camera.fit(scene)] * 2, 16)
    scene.add(Mesh([(0, 0, 1)]))
    render(scene, size=16, method="raytrace", outputs=("color", "depth"), ground=True)
    render(scene, size=16, method="raytrace", shading="phong")
    render(scene, size=16, method="raytrace", bounces=1)
    with suppress(MissingExtraError):
        render(scene, size=16, method="raytrace", denoise=True)
    raycast(scene, (0, 0, 1), (0, 0, -1))
    draw(triangle, size=16)
    draw(Mesh([(0, 0, 0), (1, 1, 1), (1, 1, 0.99)], [(0, 1, 2)] * 8), size=16)  # slivers get oriented boxes
    explain_frame(scene, size=16)
    tile = Mesh(triangle.vertices, triangle.faces, uvs=triangle.vertices[:, :2])
    textured = Scene()
    textured.add(tile, Material(texture=np.ones((2, 2)), normal_texture=np.ones((2, 2))))
    explain_pixel(textured, (0, 0), Camera.look_at((0.3, 0.3, 1), (0.3, 0.3, 0)), size=1)


def _draw_with_opengl() -> None:
    from softcg.gl import GL, Context
    from softcg.gl.running.shaders import compileProgram, compileShader

    with Context(16, samples=4) as context:
        GL.glEnable(GL.GL_TEXTURE_2D)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        for storage in (GL.GL_RGBA8, GL.GL_SRGB8, GL.GL_RGBA16F, GL.GL_RGBA32F, GL.GL_DEPTH_COMPONENT):
            format = storage if storage == GL.GL_DEPTH_COMPONENT else GL.GL_RGBA
            GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, storage, 1, 1, 0, format, GL.GL_FLOAT, None)
            GL.glRectf(0, 0, 1, 1)
        context.image()
        sources = {
            GL.GL_VERTEX_SHADER: "void main() {}",
            GL.GL_GEOMETRY_SHADER: "layout(triangles) in; layout(points, max_vertices = 1) out; void main() {}",
        }
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)  # which is work for the tiles
        GL.glUseProgram(
            compileProgram(*(compileShader(f"#version 150\n{text}", stage) for stage, text in sources.items()))
        )
        GL.glRectf(0, 0, 1, 1)
        GL.glFinish()
        GL.glUseProgram(0)
        GL.glSelectBuffer(4)
        GL.glRenderMode(GL.GL_SELECT)
        GL.glRenderMode(GL.GL_RENDER)
