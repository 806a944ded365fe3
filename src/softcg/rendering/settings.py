"""The options of a render, checked."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.colors import Rgba, parse_color
from softcg.scene.material import check_width

Method = Literal["zbuffer"]
Shading = Literal["phong", "gouraud", "flat", "unlit"]
Cull = Literal["back", "front", "none"]
Wireframe = Literal["only", "over"]

METHODS, SHADINGS, CULLS, WIREFRAMES = map(get_args, (Method, Shading, Cull, Wireframe))
SAMPLE_COUNTS = (1, 4, 8, 16)
DEFAULT_SIZE = (800, 600)
MAX_THREADS = 1024


class Settings(NamedTuple):
    size: tuple[int, int]
    outputs: tuple[str, ...]
    shading: Shading
    samples: int
    cull: Cull | None
    wireframe: Wireframe | None
    wire_color: Rgba | None
    wire_width: float
    background: Rgba
    threads: int | None


def check_settings(
    size: object,
    outputs: str | Iterable[str],
    shading: object,
    samples: object,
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
    if isinstance(threads, int) and threads < 1:
        raise ArgumentError(f"threads must be at least 1, or None for all, not {threads}")
    return Settings(
        size=DEFAULT_SIZE if size is None else arguments.picture_size(size),
        outputs=_output_names(outputs),
        shading=arguments.choice("shading", shading, SHADINGS),
        samples=arguments.choice("samples", samples, SAMPLE_COUNTS),
        cull=arguments.choice("cull", cull, (None, *CULLS)),
        wireframe=arguments.choice("wireframe", wireframe, (None, *WIREFRAMES)),
        wire_color=None if wire_color is None else parse_color("wire_color", wire_color),
        wire_width=check_width("wire_width", wire_width),
        background=(0.0, 0.0, 0.0, 0.0) if background is None else parse_color("background", background),
        threads=None if threads is None else arguments.integer("threads", threads, 1, MAX_THREADS),
    )


def _output_names(outputs: str | Iterable[str]) -> tuple[str, ...]:
    names = tuple(outputs) if isinstance(outputs, Iterable) and not isinstance(outputs, str) else (outputs,)
    if not all(isinstance(name, str) for name in names):
        raise ArgumentTypeError(f'outputs must be names, such as ("color", "depth"), not {outputs!r}')
    if not names:
        raise ArgumentError('outputs must name at least one output, such as "color"')
    return tuple(dict.fromkeys(names))
