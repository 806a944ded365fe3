"""The options of a render, checked."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.colors import Rgba, parse_color
from softcg.images.reading import Pixels, rgba_pixels
from softcg.rendering.fragments import Shader
from softcg.scene.material import check_width

Method = Literal["zbuffer"]
Shading = Literal["pbr", "phong", "gouraud", "flat", "unlit"]
ToneMapping = Literal["neutral", "none"]
Cull = Literal["back", "front", "none"]
Wireframe = Literal["only", "over"]

METHODS, SHADINGS, TONE_MAPPINGS, CULLS, WIREFRAMES = map(get_args, (Method, Shading, ToneMapping, Cull, Wireframe))
SAMPLE_COUNTS = (1, 4, 8, 16)
DEFAULT_SIZE = (800, 600)
MAX_THREADS = 1024
PBR_ANISOTROPY, MAX_ANISOTROPY = 8, 16


class Settings(NamedTuple):
    size: tuple[int, int]
    outputs: tuple[str, ...]
    shading: Shading | Shader
    samples: int
    anisotropy: int
    exposure: float
    tone_mapping: ToneMapping
    shadows: bool
    ground: bool
    ambient_occlusion: bool
    occlusion_radius: float | None
    cull: Cull | None
    wireframe: Wireframe | None
    wire_color: Rgba | None
    wire_width: float
    background: Rgba | Pixels | Literal["environment"]
    threads: int | None


def check_settings(
    *,
    size: object,
    outputs: str | Iterable[str],
    shading: Shading | Shader,
    samples: object,
    anisotropy: object,
    exposure: object,
    tone_mapping: object,
    shadows: object,
    ground: object,
    ambient_occlusion: object,
    cull: object,
    wireframe: object,
    wire_color: object,
    wire_width: object,
    background: object,
    threads: object,
) -> Settings:
    if isinstance(wireframe, bool | np.bool_):
        wireframe = "only" if wireframe else None
    if isinstance(samples, bool):  # True equals 1, which would turn antialiasing off
        raise ArgumentTypeError(f"samples must be a number, such as 4, not {samples}")
    if anisotropy is None:
        anisotropy = PBR_ANISOTROPY if shading == "pbr" else 1
    has_radius = not isinstance(ambient_occlusion, bool | np.bool_)
    settings = Settings(
        size=DEFAULT_SIZE if size is None else arguments.picture_size(size),
        outputs=_output_names(outputs),
        shading=shading if callable(shading) else arguments.choice("shading", shading, SHADINGS),
        samples=arguments.choice("samples", samples, SAMPLE_COUNTS),
        anisotropy=arguments.integer("anisotropy", anisotropy, 1, MAX_ANISOTROPY),
        exposure=arguments.positive("exposure", exposure),
        tone_mapping=arguments.choice("tone_mapping", "none" if tone_mapping is None else tone_mapping, TONE_MAPPINGS),
        shadows=arguments.flag("shadows", shadows),
        ground=arguments.flag("ground", ground),
        ambient_occlusion=has_radius or bool(ambient_occlusion),
        occlusion_radius=arguments.positive("ambient_occlusion", ambient_occlusion) if has_radius else None,
        cull=arguments.choice("cull", cull, (None, *CULLS)),
        wireframe=arguments.choice("wireframe", wireframe, (None, *WIREFRAMES)),
        wire_color=None if wire_color is None else parse_color("wire_color", wire_color),
        wire_width=check_width("wire_width", wire_width),
        background=check_background("background", background),
        threads=check_threads(threads),
    )
    _check_together(settings)
    return settings


def check_threads(threads: object) -> int | None:
    if isinstance(threads, int) and threads < 1:
        raise ArgumentError(f"threads must be at least 1, or None for all, not {threads}")
    return None if threads is None else arguments.integer("threads", threads, 1, MAX_THREADS)


def check_background(name: str, value: object) -> Rgba | Pixels | Literal["environment"]:
    if value is None:
        return 0.0, 0.0, 0.0, 0.0
    if isinstance(value, str):
        if value == "environment":
            return "environment"
        is_picture = os.path.splitext(value)[1][1:].isalpha()  # noqa: PTH122 (it may be no path at all)
    else:
        is_picture = (
            isinstance(value, os.PathLike) or hasattr(value, "getbands") or arguments.numeric(name, value).ndim > 1
        )
    return rgba_pixels(name, value) if is_picture else parse_color(name, value)


def _check_together(settings: Settings) -> None:
    if callable(settings.shading):
        for name in ("shadows", "ground", "ambient_occlusion", "wireframe"):
            if getattr(settings, name):
                raise ArgumentError(f"{name} works with the built-in shading models, not with a shader of your own")
    if settings.shading == "unlit":
        for name in ("shadows", "ambient_occlusion"):
            if getattr(settings, name):
                raise ArgumentError(f'{name} needs light, so it cannot be used with shading="unlit"')


def _output_names(outputs: str | Iterable[str]) -> tuple[str, ...]:
    names = tuple(outputs) if isinstance(outputs, Iterable) and not isinstance(outputs, str) else (outputs,)
    if not all(isinstance(name, str) for name in names):
        raise ArgumentTypeError(f'outputs must be names, such as ("color", "depth"), not {outputs!r}')
    if not names:
        raise ArgumentError('outputs must name at least one output, such as "color"')
    return tuple(dict.fromkeys(names))
