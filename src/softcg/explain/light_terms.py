"""What each light adds to a fragment. Light is linear, so the real shader is run with one source on at a time."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from softcg.explain.capture import Capture, without_depth_test
from softcg.explain.findings import LightTerm
from softcg.explain.pixel_history import draw_of
from softcg.renderscene.tables import OPAQUE
from softcg.scene.lights import Light
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene
from softcg.shading.lights import AMBIENT, BRIGHT_SPOT, PBR, SHADOW_ONLY, UNLIT, Lighting


def light_terms(capture: Capture, scene: Scene, pixel: tuple[int, int], primitive: int) -> Iterator[LightTerm]:
    """Their sum is the fragment's colour before tone mapping and blending."""
    draws, lighting = capture.picture.scene, capture.shading.lighting
    materials = draws.materials.copy()
    material = materials[draws.draws["material"][draw_of(draws, primitive)]]  # a view, which the stages read
    material["alpha_mode"], material["alpha_test"] = OPAQUE, 0.0
    capture.bin_again(capture.picture._replace(scene=without_depth_test(draws)._replace(materials=materials)))

    def shade(under: Lighting) -> NDArray[np.float64]:
        listed = capture.fragments_at(pixel, under)
        return np.asarray(listed.premultiplied[listed.ids == primitive][0].astype(np.float64))

    if lighting.key.model == UNLIT or material["unlit"]:
        yield LightTerm("the surface", "unlit", shade(lighting))
        return

    no_environment = lighting.environment.copy()
    no_environment["intensity"] = 0
    dark = lighting._replace(lights=lighting.lights[:0], environment=no_environment)
    if material["emissive"].any():
        yield LightTerm("the surface", "emitted", shade(dark))
        material["emissive"] = 0
    if lighting.environment["texels"]["length"].any():
        yield LightTerm("the environment", "reflected", shade(dark._replace(environment=lighting.environment)))

    highlight = material["specular"].copy()
    for index, (kind, name) in enumerate(zip(lighting.lights["kind"], _names(scene, lighting), strict=True)):
        alone = dark._replace(lights=lighting.lights[index : index + 1])
        if kind == AMBIENT:
            yield LightTerm(name, "ambient", shade(alone))
        elif kind != SHADOW_ONLY:
            whole = shade(alone)
            if alone.lights["shadow_maps"].any():
                unshadowed = alone.lights.copy()
                unshadowed["shadow_maps"] = 0
                name += _shadow(whole.sum(), shade(alone._replace(lights=unshadowed)).sum())
            if lighting.key.model == PBR:
                yield LightTerm(name, "reflected", whole)
                continue
            material["specular"] = 0
            diffuse = shade(alone)
            material["specular"] = highlight
            yield LightTerm(name, "diffuse", diffuse)
            yield LightTerm(name, "specular", whole - diffuse)


def _shadow(light: float, unshadowed: float) -> str:
    """What follows the name of a lamp that something stands in the way of."""
    percent = round(100 * (1 - light / unshadowed)) if unshadowed > 0 else 0
    return "" if percent <= 0 else ", in shadow" if percent == 100 else f", {percent}% in shadow"


def _names(scene: Scene, lighting: Lighting) -> list[str]:
    """The scene's own lights come first in the table."""
    shown = (entry for _, entry in sorted(scene.tree.entries.items()) if isinstance(entry.content, Light))
    pose = Pose(scene.tree)
    names = [f"{type(each.content).__name__} {each.name or each.id!r}" for each in shown if pose.place(each)[1]]
    numbers = count(1)
    for kind in lighting.lights["kind"][len(names) :]:
        lamp = "bright spot" if kind == BRIGHT_SPOT else "default lamp"
        names.append("default ambient" if kind == AMBIENT else f"{lamp} {next(numbers)}")
    return names
