"""Compiling the kernels that only some scenes call for, ahead of any such scene."""

import warnings
from typing import Any

from softcg.errors import SoftcgWarning
from softcg.geometry.mesh import Mesh
from softcg.geometry.primitives import box
from softcg.geometry.splats import Splats
from softcg.geometry.transforms import translation
from softcg.rendering.render import render
from softcg.scene.camera import Camera
from softcg.scene.material import Material
from softcg.scene.scene import Scene


def draw_crowded_and_empty_pictures(*, by_rays: bool = False) -> None:
    """Occluded meshlets are only looked for among many, and the reasons for an empty picture only once there is one."""
    scene, wall = Scene(), Mesh([(-9, -9, 0), (9, -9, 0), (0, 9, 0)], [(0, 1, 2)])
    for depth in range(1, 600):
        scene.add(wall, transform=translation(0, 0, -depth / 100))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftcgWarning)
        for target in ((0, 0, 0), (0, 0, 2)):
            camera = Camera.look_at((0, 0, 1), target)
            render(scene, camera, 16, outputs="depth", method="raytrace" if by_rays else "zbuffer", progress=False)


def draw_captures_and_glass(**options: Any) -> None:
    """A cloud, glass that refracts, and splats where the method can draw them."""
    scene, spots = Scene(), [(index % 32, index // 32, 0) for index in range(1024)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftcgWarning)
        scene.add(Mesh(spots))
        scene.add(box(8), Material(transmission=1))
        render(scene, size=16, **options)
        if options.get("method", "zbuffer") == "zbuffer":
            scene.add(Splats([(0, 0, 0)], [(1, 1, 1)], [(0, 0, 0, 1)], [1]))
            render(scene, size=16, **options)


def draw_with_each_variant(**options: Any) -> None:
    """The shaders that some options of `render` may call for, whatever the scene."""
    tile = Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], uvs=[(0, 0), (1, 0), (0, 1)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftcgWarning)
        for material in (Material(), Material(texture=[[1.0]]), Material(clearcoat=1)):
            scene = Scene()
            scene.add(tile, material)
            render(scene, size=16, **options)
