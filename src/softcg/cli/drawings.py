"""What `softcg render` and `softcg sheet` do for an SVG file: a hidden-line drawing."""

import inspect
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from softcg.cli import messages
from softcg.cli.destinations import check_writable
from softcg.cli.options import OF_FIT, check_together, framing_camera, open_to_draw
from softcg.cli.values import Checked, Command, color, color_literal, one_of, with_options
from softcg.drawing.draw import LAYOUTS, draw, draw_sheet
from softcg.drawing.pages import SUFFIX, Page
from softcg.drawing.svg import HIDDEN, LINE_WIDTH, check_crease_angle
from softcg.scene.material import check_width
from softcg.scene.scene import Scene

_OF_MODEL = ("out", "model", "models", "scene", "variant", "joint", "xacro_args", "asset_root")
_OF_DRAW = inspect.signature(draw).parameters
_OF_SHEET = inspect.signature(draw_sheet).parameters
_ONLY_FOR_SVG = ("hidden", "crease_angle", "line_color", "line_width", "layout")

# Why an option is refused. Any other is about light, or about pixels.
_REASONS = {
    "outputs": "it holds lines, not pixels",
    "samples": "it holds lines, not pixels",
    "method": "its lines are always cut exactly, in object space",
    "cull": "both sides of every face hide what is behind them",
    "wireframe": "--crease-angle 0 draws every edge that bends",
    "edges": "it always has them",
    "wire_color": "use --line-color",
    "wire_width": "use --line-width",
} | dict.fromkeys(("azimuth", "elevation", "fov_y", "orthographic"), "a sheet's views are fixed, and all parallel")


def line_options(hidden: str) -> Callable[[Command], Command]:
    options = [
        click.option("--hidden", type=one_of(HIDDEN), default=hidden, help="SVG: the lines behind a surface."),
        click.option(
            "--crease-angle",
            type=Checked("DEGREES", check_crease_angle),
            help="SVG: draw the edges that bend by more.  [default: as the model's normals say, or else 38]",
        ),
        click.option(
            "--line-color", type=Checked("COLOR", color, color_literal), default="black", help="SVG: the ink."
        ),
        click.option("--line-width", type=Checked("PIXELS", check_width), default=LINE_WIDTH, help="SVG: the pen."),
    ]
    return lambda command: with_options(command, options)


layout_option = click.option(
    "--layout", type=one_of(LAYOUTS), default="third-angle", help="SVG: the top view above the front, or below."
)


def is_svg(out: Path) -> bool:
    return out.suffix.lower() == SUFFIX


def refuse_line_options() -> None:
    for name, flag in _typed_flags().items():
        if name in _ONLY_FOR_SVG:
            raise click.UsageError(f"{flag} is for line drawings; give -o a name that ends in {SUFFIX}")


def save_view(out: Path, options: Mapping[str, Any]) -> None:
    def view(scene: Scene) -> Page:
        given = {name: options[name] for name in _OF_DRAW if name in options and name != "scene"}
        if given["camera"] is None:
            given["camera"] = framing_camera(scene, options)
        return draw(scene, title=options["model"].name, **given)

    _save(out, options, {*_OF_DRAW, *OF_FIT}, view)


def save_sheet(out: Path, options: Mapping[str, Any]) -> None:
    # The command's defaults are those of a sheet of pictures, so only what was typed is passed on.
    given = {name: options[name] for name in _typed_flags() if name not in _OF_MODEL}
    _save(out, options, _OF_SHEET, lambda scene: draw_sheet(scene, title=options["model"].name, **given))


def _save(out: Path, options: Mapping[str, Any], known: Collection[str], make: Callable[[Scene], Page]) -> None:
    for name, flag in _typed_flags().items():
        if name not in known and name not in _OF_MODEL:
            raise click.UsageError(f"{flag} does not apply to an SVG: {_REASONS.get(name, 'its lines are not shaded')}")
    if not isinstance(options["background"], tuple | None):
        raise click.UsageError("--background must be a colour for an SVG, which holds no photo")
    check_writable(out)
    check_together(options)

    model = open_to_draw(options)
    model.check_spared([out])
    page = make(model.scene)
    messages.say(f"wrote {page.save(out)} (lines, {page.size[0]}x{page.size[1]})")


def _typed_flags() -> dict[str, str]:
    context = click.get_current_context()
    flags = {str(each.name): each.opts[-1] for each in context.command.params}
    return {
        name: flag for name, flag in flags.items() if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
