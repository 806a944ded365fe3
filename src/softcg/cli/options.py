"""The options of the commands that draw: declared, checked together, and handed on to `render`.

Their names, defaults and limits are those of the library.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from softcg import arguments, settings
from softcg.cli import messages
from softcg.cli.destinations import parse_outputs
from softcg.cli.models import OpenedModel, attribute_names, open_model
from softcg.cli.values import (
    NAME_OR_INDEX,
    Checked,
    Command,
    Parse,
    as_misuse,
    background,
    color,
    color_literal,
    environment,
    flag_for,
    literal,
    one_of,
    picture_size,
    with_options,
)
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.outputs import OUTPUTS
from softcg.rendering.frame import Frame
from softcg.rendering.framing import points_to_frame
from softcg.rendering.passing import standing
from softcg.rendering.render import OPTIONS, render
from softcg.scene.camera import Camera
from softcg.scene.material import check_width
from softcg.scene.scene import Scene

Option = tuple[str, dict[str, Any]]  # a name, and the keywords of `click.option`

OF_RENDER = inspect.signature(render).parameters
OF_FIT = inspect.signature(Camera.fit).parameters
DEFAULTS = {name: each.default for name, each in {**OF_RENDER, **OF_FIT}.items()} | {"environment": "studio"}


def _option(name: str, kind: Checked | None, help: str, **overrides: Any) -> Option:
    return name, {"type": kind, "help": help, "default": DEFAULTS[name], **overrides}


def _view_option(name: str, metavar: str, help: str, parse: Parse = literal) -> Option:
    def check(flag: str, value: Any) -> object:
        try:
            Camera.fit([(0, 0, 0)], **{name: value})  # a rehearsal, so that a mistake need not wait for the model
        except (ArgumentError, ArgumentTypeError) as error:
            raise ArgumentError(str(error).replace(name, flag, 1)) from error
        return value

    return _option(name, Checked(metavar, check, parse), help)


def _whole(low: int, high: int) -> Checked:
    return Checked("N", lambda flag, value: arguments.integer(flag, value, low, high))


_COLOR = Checked("COLOR", color, color_literal)

_OPTIONS: list[Option] = [
    _option(
        "size",
        Checked("WxH", picture_size, parse=str),
        "Pixels; one number for a square.",
        default="x".join(map(str, settings.DEFAULT_SIZE)),
    ),
    _option(
        "outputs",
        Checked("NAME,...", parse_outputs, parse=str),
        f"Any of {', '.join(OUTPUTS)}, or a PLY's or a scan's own vertex properties. "
        "A suffix, as in depth.npy, sets the format of that one.",
    ),
    _option(
        "background",
        Checked("COLOR|FILE", background, color_literal),
        "A CSS name, RRGGBB[AA], R,G,B[,A] from 0 to 1, a photo, or the word environment.",
        show_default="transparent",
    ),
    _option("shading", one_of(settings.SHADINGS), "The lighting model."),
    _option(
        "environment",
        Checked("FILE|studio|none", environment, parse=str),
        "The panorama that lights pbr surfaces: .hdr, .exr or an ordinary image.",
    ),
    _option("exposure", Checked("FACTOR", arguments.positive), "Multiplies the light that surfaces reflect."),
    _option("tone_mapping", one_of(settings.TONE_MAPPINGS), "Roll bright light off, or cut it off at 1."),
    _option("shadows", None, "Let lamps cast soft shadows.", is_flag=True),
    _option("ground", None, "Catch the model's shadow on an invisible floor.", is_flag=True),
    _option(
        "ambient_occlusion",
        Checked(
            "[DISTANCE]", lambda flag, value: value if isinstance(value, bool) else arguments.positive(flag, value)
        ),
        "Darken hollows. A value is the distance that counts as near.",
        is_flag=False,
        flag_value=True,
        show_default=False,
    ),
    _option(
        "anisotropy",
        _whole(1, settings.MAX_ANISOTROPY),
        f"The most texture lookups for a surface seen aslant.  [default: {settings.PBR_ANISOTROPY} for pbr, else 1]",
    ),
    _option(
        "samples",
        _whole(1, settings.MAX_SAMPLES),
        "In each pixel: 1, 4, 8 or 16, or any number with raytrace.  [default: 4; raytrace 16; with --bounces 64]",
    ),
    _option("cull", one_of(settings.CULLS), "The faces to hide.  [default: as each material says]"),
    _option(
        "wireframe",
        one_of(settings.WIREFRAMES),
        "Draw the triangles' edges, alone or over the surface. With no value: only.",
        is_flag=False,
        flag_value="only",
    ),
    _option("edges", None, "Draw feature edges over the surface: outlines, creases and steps.", is_flag=True),
    _option("wire_color", _COLOR, "The colour of the wireframe and the edges."),
    _option("wire_width", Checked("PIXELS", check_width), "The width of both."),
    _option("time", Checked("SECONDS", arguments.number), "The moment of the clip.  [default: the rest pose]"),
    _option("clip", NAME_OR_INDEX, "One of the model's animation clips.  [default: the first]"),
    _option("camera", NAME_OR_INDEX, "One of the model's own cameras.  [default: one that frames the model]"),
    _view_option("azimuth", "DEGREES", "Around the model: 0 is its front, 90 looks from +X."),
    _view_option("elevation", "DEGREES", "Above the horizon: 90 looks straight down."),
    _view_option("up", "AXIS", "The model's up: x, y, z, -x, -y, -z or X,Y,Z.  [default: by file format]"),
    _view_option("fov_y", "DEGREES", "The vertical field of view."),
    _option("orthographic", None, "Draw without perspective.", is_flag=True),
    _view_option("margin", "FRACTION", "How much of the picture stays empty on each side."),
    _option("method", one_of(settings.METHODS), "How hidden surfaces are removed."),
    _option("sort_by", one_of(settings.SORT_KEYS), "The point of each triangle by whose depth the painter sorts."),
    _option("bounces", _whole(0, settings.MAX_BOUNCES), "With raytrace: trace paths, with this many bounces of light."),
    _option("regularize", None, "With --bounces: blur the glints that would leave fireflies.  [default: on]"),
    _option("denoise", None, "With raytrace: filter the noise out, by Open Image Denoise.", is_flag=True),
    _option(
        "aperture",
        Checked("DIAMETER", lambda flag, value: arguments.number(flag, value, 0)),
        "With raytrace: the lens, for depth of field, in the model's units.",
    ),
    _option("focus_distance", Checked("DEPTH", arguments.positive), "What is sharp.  [default: the model's middle]"),
    _option("seed", _whole(0, settings.MAX_SEED), "Another gives the ray tracer other noise."),
    _option("progress", None, "Show a bar for long work.  [default: on a terminal]"),
    _option("threads", _whole(1, settings.MAX_THREADS), "Any number gives the same picture.  [default: all CPUs]"),
]


NAMES = [name for name, _ in _OPTIONS]


def drawing_option(name: str, **overrides: Any) -> Callable[[Command], Command]:
    flags = f"--{name}/--no-{name}" if name in ("progress", "regularize") else flag_for(name)
    return click.option(flags, **dict(_OPTIONS)[name] | overrides)


def drawing_options(without: Collection[str] = (), **defaults: object) -> Callable[[Command], Command]:
    """Give a command the options of `render` and of `Camera.fit`, as keywords to hand on to the functions below."""
    overrides = {name: {"default": value, "show_default": True} for name, value in defaults.items()}
    chosen: list[Callable[[Any], Any]] = [
        drawing_option(name, **overrides.get(name, {})) for name, _ in _OPTIONS if name not in without
    ]
    return lambda command: with_options(command, chosen)


one_output_option = click.option(
    "--outputs", default="color", metavar="NAME", help="One of those of 'softcg render', as a picture to look at."
)


def check_one_output(scene: Scene, name: str) -> None:
    with as_misuse():
        arguments.choice("--outputs", name, [*OUTPUTS, *attribute_names(scene)])


def check_outputs(options: Mapping[str, Any], attributes: Iterable[str] = ()) -> None:
    known = [*OUTPUTS, *attributes]
    with as_misuse():
        for output in options["outputs"]:
            arguments.choice("each of --outputs", output.name, known)


def check_together(options: Mapping[str, Any]) -> None:
    """Refuse options that cannot go together, and warn of idle ones, before the model is read."""
    given: dict[str, Any] = keywords(options) | {"outputs": "color", "background": None}
    with as_misuse(["size", *OPTIONS]):
        settings.Settings({"size": None} | OPTIONS | given)
    for name, reason in _idle(options).items():
        if options[name] != DEFAULTS[name]:
            messages.warning(f"{flag_for(name)} does nothing {reason}")


def open_to_draw(options: Mapping[str, Any]) -> OpenedModel:
    model = open_model(options)
    with as_misuse(["ground"]):
        model = model._replace(scene=standing(model.scene, keywords(options).get("up"), options.get("ground")))
    if "time" in options:
        check_moment(model.scene, options)
    if options.get("camera") is not None and not len(model.scene.cameras):
        raise ArgumentError(f"--camera names one of a model's own, and there are no cameras in {options['model']}")
    if "environment" not in _idle(options):
        model.scene.environment = options["environment"]
    model.inputs.update(options[name] for name in ("environment", "background") if isinstance(options[name], Path))
    return model


def check_moment(scene: Scene, options: Mapping[str, Any]) -> None:
    if options["time"] is None and options["clip"] is not None:
        raise click.UsageError("--clip needs --time, in seconds; 'softcg clip' films all of a clip")
    if options["time"] is not None and not scene.clips:
        messages.warning("--time does nothing, because the model has no animation clips")


def keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that `render` or `Camera.fit` takes, and that have an effect."""
    left_out = {"environment", *_idle(options)}
    return {name: options[name] for name in NAMES if name in options and name not in left_out}


def draw(scene: Scene, options: Mapping[str, Any]) -> Frame:
    check_outputs(options, attribute_names(scene))
    given = render_keywords(scene, options)
    given["outputs"] = [output.name for output in options["outputs"]]
    return render(scene, **given)


def render_keywords(scene: Scene, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `render`, with a camera that frames the scene unless the options name one."""
    given = keywords(options)
    if given["camera"] is None:
        given["camera"] = framing_camera(scene, given)
    return {name: value for name, value in given.items() if name in OF_RENDER}


def framing_camera(scene: Scene, options: Mapping[str, Any]) -> Camera:
    view = {name: value for name, value in options.items() if name in OF_FIT}
    view["up"] = view["up"] or scene.up
    return Camera.fit(points_to_frame(scene, options["time"], options["clip"], options["ground"]), **view)


def _idle(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that others leave without effect, and why."""
    idle = {"fov_y": "with --orthographic"} if options["orthographic"] else {}
    if options.get("camera") is not None:
        idle |= {name: "with --camera" for name in OF_FIT if name in options and name != "size"}
    if options["shading"] != "pbr" and options["background"] != "environment":
        idle |= dict.fromkeys(("environment", "tone_mapping"), f"with --shading {options['shading']}")
    if options["method"] != "raytrace":
        idle["seed"] = "without --method raytrace"
    if not (options["wireframe"] or options["edges"]):
        idle |= dict.fromkeys(("wire_color", "wire_width"), "without --wireframe or --edges")
    return idle
