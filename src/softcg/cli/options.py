"""The options that commands share. Their names, defaults and limits are those of the library."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from softcg import arguments
from softcg.cli import messages
from softcg.cli.destinations import parse_outputs
from softcg.cli.summary import attribute_names
from softcg.cli.values import Checked, Parse, color_literal, direction_literal, literal, one_of, picture_size
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.colors import parse_color
from softcg.rendering import settings
from softcg.rendering.frame import Frame
from softcg.rendering.outputs import OUTPUTS
from softcg.rendering.render import render
from softcg.scene.camera import Camera
from softcg.scene.material import check_width
from softcg.scene.scene import Scene

Command = TypeVar("Command", bound=Callable[..., Any])

_OF_RENDER = inspect.signature(render).parameters
_OF_FIT = inspect.signature(Camera.fit).parameters
_DEFAULTS = {name: each.default for name, each in {**_OF_RENDER, **_OF_FIT}.items()}


def _option(name: str, kind: Checked | None, help: str, **overrides: Any) -> Callable[[Command], Command]:
    return click.option(_flag(name), type=kind, help=help, **{"default": _DEFAULTS[name], **overrides})


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _view_option(name: str, metavar: str, help: str, parse: Parse = literal) -> Callable[[Command], Command]:
    def check(flag: str, value: Any) -> object:
        try:
            Camera.fit([(0, 0, 0)], **{name: value})  # a rehearsal, so that a mistake need not wait for the model
        except (ArgumentError, ArgumentTypeError) as error:
            raise ArgumentError(str(error).replace(name, flag, 1)) from error
        return value

    return _option(name, Checked(metavar, check, parse), help)


_COLOR = Checked("COLOR", parse_color, color_literal)
_COUNT = Checked("N", lambda flag, value: arguments.integer(flag, value, 1, settings.MAX_THREADS))

_RENDER_OPTIONS: list[Callable[[Any], Any]] = [
    _option(
        "size",
        Checked("WxH", picture_size, parse=str),
        "Pixels; one number for a square.",
        default="x".join(map(str, settings.DEFAULT_SIZE)),
    ),
    _option(
        "outputs",
        Checked("NAME,...", parse_outputs, parse=str),
        f"Any of {', '.join(OUTPUTS)}, or a PLY's own vertex properties. "
        "A suffix, as in depth.npy, sets the format of that one.",
    ),
    _option("background", _COLOR, "A CSS name, RRGGBB[AA], or R,G,B[,A] from 0 to 1.  [default: transparent]"),
    _option("shading", one_of(settings.SHADINGS), "The lighting model."),
    _option("samples", one_of(settings.SAMPLE_COUNTS), "Antialiasing samples in each pixel."),
    _option("cull", one_of(settings.CULLS), "The faces to hide.  [default: as each material says]"),
    _option(
        "wireframe",
        one_of(settings.WIREFRAMES),
        "Draw the triangles' edges, alone or over the surface. With no value: only.",
        is_flag=False,
        flag_value="only",
    ),
    _option("wire_color", _COLOR, "The colour of the wireframe."),
    _option("wire_width", Checked("PIXELS", check_width), "The width of the wireframe."),
    _view_option("azimuth", "DEGREES", "Around the model: 0 is its front, 90 looks from +X."),
    _view_option("elevation", "DEGREES", "Above the horizon: 90 looks straight down."),
    _view_option(
        "up", "AXIS", "The model's up: x, y, z, -x, -y, -z or X,Y,Z.  [default: by file format]", direction_literal
    ),
    _view_option("fov_y", "DEGREES", "The vertical field of view."),
    _option("orthographic", None, "Draw without perspective.", is_flag=True),
    _view_option("margin", "FRACTION", "How much of the picture stays empty on each side."),
    _option("method", one_of(settings.METHODS), "How hidden surfaces are removed."),
    _option("threads", _COUNT, "Any number gives the same picture.  [default: all CPUs]"),
]

model_argument = click.argument("model", type=click.Path(readable=False, path_type=Path))

asset_root_option = click.option(
    "--asset-root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Let the model use textures and buffers from anywhere under this folder.",
)


def render_options(command: Command) -> Command:
    """Give a command the options of `render` and of `Camera.fit`, as keywords to hand on to `draw`."""
    for option in reversed(_RENDER_OPTIONS):
        command = option(command)
    return command


def check_outputs(options: Mapping[str, Any], attributes: Iterable[str] = ()) -> None:
    known = [*OUTPUTS, *attributes]
    try:
        for output in options["outputs"]:
            arguments.choice("each of --outputs", output.name, known)
    except ArgumentError as error:
        raise click.UsageError(str(error)) from error


def warn_of_idle_options(options: Mapping[str, Any]) -> None:
    idle = {"fov_y": "with --orthographic"} if options["orthographic"] else {}
    if not options["wireframe"]:
        idle |= dict.fromkeys(("wire_color", "wire_width"), "without --wireframe")
    for name, reason in idle.items():
        if options[name] != _DEFAULTS[name]:
            messages.warning(f"{_flag(name)} does nothing {reason}")


def draw(scene: Scene, options: Mapping[str, Any]) -> Frame:
    check_outputs(options, attribute_names(scene))
    camera = Camera.fit(scene, **{name: value for name, value in options.items() if name in _OF_FIT})
    keywords = {name: value for name, value in options.items() if name in _OF_RENDER}
    keywords["outputs"] = [output.name for output in options["outputs"]]
    return render(scene, camera, **keywords)
