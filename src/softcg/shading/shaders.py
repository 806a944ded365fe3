"""The registry of shading models, in which both engines look up a frame's shader by the key of its features.

A shader is an `inline` function of (hit, look, lighting, ambient_occlusion) that returns a `ShadingSample`. Each engine
wraps it in its own loop, and compiles the two as one kernel.
"""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, get_args

from softcg.errors import ArgumentError, ArgumentTypeError, warn
from softcg.images.colors import Rgba, linear_color, parse_color
from softcg.kernel.arithmetic import to_floats
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import Floats
from softcg.kernel.vectors import vec3
from softcg.renderscene.render_scene import PosedLights, RenderScene
from softcg.renderscene.tables import BLENDED, COLOR_MAP, COMMON_MAPS, EVERYTHING, NO_MAPS
from softcg.scene.camera import Camera
from softcg.settings import SHADINGS, Settings, Shading
from softcg.shading.bsdf import shadow_transmittance
from softcg.shading.film import AS_IS, ShadingSample
from softcg.shading.ibl import environment_table
from softcg.shading.lights import (
    FLAT,
    GOURAUD,
    NO_LIGHTING,
    PBR,
    PHONG,
    SHADOW_ONLY,
    TINT,
    UNLIT,
    Lighting,
    ShaderKey,
    lamps_for,
)
from softcg.shading.material import Appearance
from softcg.shading.pbr import shade_pbr
from softcg.shading.phong import shade_phong
from softcg.shading.surface import Hit
from softcg.shading.volume import attenuation_at_face

SurfaceShader = Callable[[Hit, Appearance, Lighting, Floats], ShadingSample]
Loop = Callable[..., Callable[..., None]]  # gives an engine's function that runs a shader

WIRE_OVER_SURFACE = parse_color("wire_color", "#1c2430")
# Ambient occlusion looks this far, as a share of the scene's diagonal, unless it is told otherwise.
OCCLUSION_REACH = 0.1


@inline
def shade_tint(hit: Hit, look: Appearance, lighting: Lighting, ambient_occlusion: Floats) -> ShadingSample:
    """What a lamp sees, for coloured shadows: opaque surfaces are a white page, which the others tint."""
    black = vec3(0.0, 0.0, 0.0)
    if look.material.alpha_mode != BLENDED:
        return ShadingSample(vec3(1.0, 1.0, 1.0), to_floats(1.0), black, AS_IS)
    passed = shadow_transmittance(hit, look, True)
    return ShadingSample(black, to_floats(1.0), passed * attenuation_at_face(hit, look), AS_IS)


_models: dict[object, int] = {"unlit": UNLIT, "flat": FLAT, "gouraud": GOURAUD, "phong": PHONG, "pbr": PBR}
_shaders: dict[int, SurfaceShader] = {**dict.fromkeys(_models.values(), shade_phong), PBR: shade_pbr, TINT: shade_tint}


def register_model(name: str, shader: SurfaceShader) -> None:
    """Let `render(shading=name)` draw with a shader, by every method. Like Phong's, it is lit by lamps alone.

    It replaces an earlier one of that name, as when its file is reloaded.
    """
    if not (isinstance(name, str) and isinstance(shader, FunctionType)):
        raise ArgumentTypeError(f"register_model takes a name and an @inline function, not {name!r} and {shader!r}")
    if name in get_args(Shading):
        raise ArgumentError(f"{name!r} is a built-in shading model: choose another name")
    if shader.__code__.co_argcount != 4:
        raise ArgumentTypeError(f"{shader.__name__} must take (hit, look, lighting, ambient_occlusion)")
    if name not in _models:
        SHADINGS.append(name)
    _models[name] = register_shader(shader)


def register_shader(shader: SurfaceShader) -> int:
    """For a package that runs the passes itself. Returns the model of its `ShaderKey`."""
    _shaders[model := len(_shaders)] = shader
    return model


# The variants that the rasteriser compiles, the simplest first. All other keys take their model's general shader.
VARIANTS = [
    ShaderKey(model, features, shadows)
    for model, textured in ((PHONG, COLOR_MAP), (PBR, COMMON_MAPS))
    for features in (NO_MAPS, textured)
    for shadows in (False, True)
]


def shader_for(key: ShaderKey) -> SurfaceShader:
    return _shaders[key.model]


@cache
def variant_for(key: ShaderKey) -> ShaderKey | None:
    """A variant is the general shader with its key as a constant, so the compiler drops what the key rules out.

    The arithmetic that is left is the same, and so are the bytes.
    """
    fitting = (each for each in VARIANTS if each.model == key.model and each.shadows == key.shadows)
    return next((each for each in fitting if each.features >= key.features), None)


@cache
def shader_kernel(loop: Loop, shader: SurfaceShader, *variant: ShaderKey) -> Any:
    function = loop(shader, *variant)
    function.__name__ = f"{function.__name__}_{shader.__name__}"
    return kernel(function)


def lighting_for(scene: RenderScene, camera: Camera, settings: Settings, posed: PosedLights | None = None) -> Lighting:
    """`posed` takes the place of the scene's lights."""
    model = UNLIT if callable(settings.shading) else _models[settings.shading]
    environment = scene.environment if model == PBR else None
    lights = lamps_for(posed or scene.lights, environment, scene.up, camera)
    needs_a_lamp = settings.shadows and not settings.ground and settings.bounces is None
    if needs_a_lamp and not ((lights["softness"] >= 0) & (lights["kind"] != SHADOW_ONLY)).any():
        warn("shadows are left out, because no lamp casts any: add a light, or use ambient_occlusion=True")
    has_shadows = settings.shadows or settings.ground or settings.bounces is not None
    key = ShaderKey(model, EVERYTHING if settings.wireframe else scene.features, has_shadows)
    table = environment_table(environment, scene.up, camera) if model == PBR else NO_LIGHTING.environment
    return Lighting(key, lights, NO_LIGHTING.shadow_maps, table, camera.orthographic)


def wire_color_for(settings: Settings) -> Rgba:
    return linear_color(settings.wire_color or (WIRE_OVER_SURFACE if settings.wireframe == "over" else (0.0,) * 4))


def occlusion_radius_for(scene: RenderScene, settings: Settings) -> float:
    """0 where the frame has no occlusion."""
    if not (settings.ambient_occlusion or settings.ground):
        return 0.0
    diagonal = math.sqrt(sum((high - low) * (high - low) for low, high in zip(*scene.bounds, strict=True)))
    return settings.occlusion_radius or OCCLUSION_REACH * diagonal
