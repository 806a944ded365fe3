"""The options of a render, checked."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.extras import import_extra
from softcg.fragments import Shader
from softcg.images.colors import Rgba, parse_color
from softcg.images.outputs import SHADED
from softcg.images.reading import Pixels, upright_pixels
from softcg.scene.camera import Camera
from softcg.scene.material import check_width

T = TypeVar("T")

Method = Literal["zbuffer", "raytrace", "painter"]
SortBy = Literal["center", "nearest", "farthest"]
Shading = Literal["pbr", "phong", "gouraud", "flat", "unlit"]
ToneMapping = Literal["neutral", "none"]
Cull = Literal["back", "front", "none"]
Wireframe = Literal["only", "over"]
# The ray tracer's threads call it with `color`, if it is wanted, and the rows and columns of each tile that they have
# finished. To stop them, it raises.
Watcher = Callable[[NDArray[np.uint8] | None, slice, slice], None]

METHODS, TONE_MAPPINGS, CULLS, WIREFRAMES = map(get_args, (Method, ToneMapping, Cull, Wireframe))
SHADINGS: list[Any] = list(get_args(Shading))  # `register_model` adds to it
SORT_KEYS = get_args(SortBy)
SAMPLE_COUNTS = (1, 4, 8, 16)  # of the rasteriser
RASTER_SAMPLES, RAY_SAMPLES, PATH_SAMPLES, MAX_SAMPLES = 4, 16, 64, 1 << 20
MAX_BOUNCES = 100
MAX_SEED = 2**32 - 1
DEFAULT_SIZE = (800, 600)
MAX_THREADS = 1024
TRANSPARENT = (0.0, 0.0, 0.0, 0.0)
PBR_ANISOTROPY, MAX_ANISOTROPY = 8, 16


class Settings:
    """The options of `render`, whose signature declares them, checked. The engines read them from here."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        def checked(name: str, check: Callable[..., T], *limits: object) -> T:
            return check(name, given[name], *limits)

        def optional(name: str, check: Callable[..., T], *limits: object) -> T | None:
            return None if given[name] is None else checked(name, check, *limits)

        self.size = DEFAULT_SIZE if given["size"] is None else arguments.picture_size(given["size"])
        self.outputs = _output_names(given["outputs"])
        self.method: Method = checked("method", arguments.choice, METHODS)
        self.shading: Shading | Shader = checked("shading", _shading)
        self.samples = _samples(given["samples"], self.method, given["bounces"])
        usual_anisotropy = PBR_ANISOTROPY if self.shading == "pbr" else 1
        self.anisotropy = optional("anisotropy", arguments.integer, 1, MAX_ANISOTROPY) or usual_anisotropy
        self.exposure = checked("exposure", arguments.positive)
        self.tone_mapping: ToneMapping = optional("tone_mapping", arguments.choice, TONE_MAPPINGS) or "none"
        self.shadows = checked("shadows", arguments.flag)
        self.ground = checked("ground", arguments.flag)
        has_radius = not isinstance(given["ambient_occlusion"], bool | np.bool_)
        self.occlusion_radius = checked("ambient_occlusion", arguments.positive) if has_radius else None
        self.ambient_occlusion = has_radius or bool(given["ambient_occlusion"])
        self.cull: Cull | None = checked("cull", arguments.choice, (None, *CULLS))
        self.wireframe = checked("wireframe", _wireframe)
        self.edges = checked("edges", arguments.flag)
        self.wire_color = optional("wire_color", parse_color)
        self.wire_width = checked("wire_width", check_width)
        self.background = checked("background", check_background)
        self.sort_by: SortBy = checked("sort_by", arguments.choice, SORT_KEYS)
        self.bounces = optional("bounces", arguments.integer, 0, MAX_BOUNCES)
        self.regularize = checked("regularize", arguments.flag)
        self.denoise = checked("denoise", arguments.flag)
        self.aperture = checked("aperture", arguments.number, 0)
        self.focus_distance = optional("focus_distance", arguments.positive)
        self.seed = checked("seed", arguments.integer, 0, MAX_SEED)
        self.progress = optional("progress", arguments.flag)
        self.threads = check_threads(given["threads"])
        self.watcher: Watcher | None = None
        _check_together(self)
        if self.denoise:  # here, so that neither a long render nor a batch begins without it
            open_image_denoise()

    @property
    def behind_aovs(self) -> Rgba:
        """Beside a shaded output, the background is that one's alone, and the others' alpha stays a mask."""
        is_free = isinstance(self.background, tuple) and SHADED.isdisjoint(self.outputs)
        return cast(Rgba, self.background) if is_free else TRANSPARENT

    def changed(self, **changes: object) -> "Settings":
        """A copy for a pass of our own. Nothing is checked."""
        other = copy.copy(self)
        vars(other).update(changes)
        return other


_checked: dict[str, Settings] = {}
_PLAIN_TYPES = {type(None), bool, int, float, str, tuple}


def settings_for(options: Mapping[str, Any]) -> Settings:
    """Checking would take a tenth of a small frame's time if it were done anew for each."""
    key = repr(tuple(options.values())) if _PLAIN_TYPES.issuperset(map(type, options.values())) else ""
    settings = _checked.get(key) or Settings(options)
    if key and not isinstance(settings.background, np.ndarray):  # the file of a photo may change
        if len(_checked) > 100:
            _checked.clear()
        _checked[key] = settings
    return settings


def open_image_denoise() -> Any:
    return import_extra("pyoidn", "denoise", "denoising")


def _shading(name: str, value: Any) -> Shading | Shader:
    shading: Shading | Shader = value if callable(value) else arguments.choice(name, value, SHADINGS)
    return shading


def _wireframe(name: str, value: object) -> Wireframe | None:
    if isinstance(value, bool | np.bool_):
        return "only" if value else None
    wireframe: Wireframe | None = arguments.choice(name, value, (None, *WIREFRAMES))
    return wireframe


def check_threads(threads: object) -> int | None:
    if isinstance(threads, int) and threads < 1:
        raise ArgumentError(f"threads must be at least 1, or None for all, not {threads}")
    return None if threads is None else arguments.integer("threads", threads, 1, MAX_THREADS)


def check_background(name: str, value: object) -> Rgba | Pixels | Literal["environment"]:
    if value is None:
        return TRANSPARENT
    if isinstance(value, str):
        if value == "environment":
            return "environment"
        is_picture = os.path.splitext(value)[1][1:].isalpha()  # noqa: PTH122 (it may be no path at all)
    else:
        is_picture = (
            isinstance(value, os.PathLike) or hasattr(value, "getbands") or arguments.numeric(name, value).ndim > 1
        )
    return upright_pixels(name, value)[0] if is_picture else parse_color(name, value)


def _samples(samples: object, method: object, bounces: object) -> int:
    if isinstance(samples, bool):  # True equals 1, which would turn antialiasing off
        raise ArgumentTypeError(f"samples must be a number, such as 4, not {samples}")
    if method != "raytrace":
        return RASTER_SAMPLES if samples is None else arguments.choice("samples", samples, SAMPLE_COUNTS)
    default = RAY_SAMPLES if bounces is None else PATH_SAMPLES
    return default if samples is None else arguments.integer("samples", samples, 1, MAX_SAMPLES)


def check_for_rays(settings: Settings, why: str) -> None:
    """Refuse what only the rasteriser can do. `why` names what calls for rays."""
    if callable(settings.shading):
        raise ArgumentError(f"a shader of your own needs the rasteriser's fragments, so it cannot be used with {why}")
    if settings.wireframe == "only":
        raise ArgumentError(f'rays cannot see a wireframe alone, so with {why} use wireframe="over"')


def check_for_camera(settings: Settings, camera: Camera) -> None:
    if camera.optics is None:
        return
    if settings.method == "painter":
        camera.require_straight_lines('method="painter"')
    check_for_rays(settings, f"a {camera.kind} camera")
    if settings.aperture and camera.depth_is_distance:
        raise ArgumentError("aperture needs a plane of focus, which a camera that sees behind itself does not have")


def _check_together(settings: Settings) -> None:
    if settings.method == "raytrace":
        check_for_rays(settings, 'method="raytrace"')
    elif settings.bounces is not None or settings.aperture or settings.denoise:
        name = "aperture" if settings.aperture else "denoise" if settings.denoise else "bounces"
        raise ArgumentError(f'{name} needs method="raytrace"')
    if settings.sort_by != "center" and settings.method != "painter":
        raise ArgumentError('sort_by needs method="painter"; no other method sorts')
    if settings.focus_distance is not None and not settings.aperture:
        raise ArgumentError("focus_distance needs an aperture; through a pinhole everything is in focus")
    if settings.bounces is not None and settings.shading != "pbr":
        raise ArgumentError('bounces needs shading="pbr"; the other models do not say where light goes next')
    if settings.bounces is None and not settings.regularize:
        raise ArgumentError("regularize can be turned off only with bounces; it changes nothing but bounced light")
    if settings.denoise and settings.shading != "pbr":
        raise ArgumentError('denoise needs shading="pbr"; the other models have no albedo to guide it')
    if settings.bounces is not None and settings.ambient_occlusion:
        raise ArgumentError("ambient_occlusion imitates what bounces works out, so leave one of them out")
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
