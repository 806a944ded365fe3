"""`softcg view`: a model in the browser."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from softcg import arguments
from softcg.cli import messages
from softcg.cli.destinations import check_writable, out_option
from softcg.cli.models import OpenedModel, model_options, open_model
from softcg.cli.options import check_moment, check_one_output, drawing_option, one_output_option
from softcg.cli.serving import serve_page, serving_options
from softcg.cli.values import NAME_OR_INDEX, Checked, one_of, with_options
from softcg.geometry.vectors import as_vector
from softcg.rendering.frame import SUFFIXES
from softcg.scene.rig import index_of
from softcg.viewer.scene_view import CHOICES, SceneView, ViewState

if TYPE_CHECKING:
    from starlette.applications import Starlette

EXAMPLES = """\b
Examples:
  softcg view chair.glb
  softcg view
  softcg view arm.urdf --joint elbow=30deg --ground
  softcg view part.stl --port 8123 --no-browser
  softcg view arm.urdf -o close.png --target 0,0,0.5 --distance 2 --hide hand
"""

_AS_FOR_RENDER = (
    "azimuth elevation fov_y orthographic camera method shading wireframe edges cull shadows ground time clip"
)


def _listed(name: str) -> Checked:
    return one_of([each for each in CHOICES[name] if each is not None])


def _view_options(command: Any) -> Any:
    options = [
        click.option("--target", type=Checked("X,Y,Z", as_vector), help="What the camera orbits.  [default: fitted]"),
        click.option("--distance", type=Checked("LENGTH", arguments.positive), help="From there.  [default: fitted]"),
        drawing_option("up", type=_listed("up"), help="The model's up.  [default: by file format]"),
        *map(drawing_option, _AS_FOR_RENDER.split()),
        click.option("--ambient-occlusion", is_flag=True, help="Darken hollows."),
        drawing_option("background", type=_listed("background"), help="What is behind the model."),
        drawing_option("samples", type=_listed("samples"), default=ViewState().samples, help="In each pixel, at rest."),
        one_output_option,
        click.option("--hide", type=NAME_OR_INDEX, metavar="NAME|ID", multiple=True, help="A node. May be repeated."),
        click.option("--show", type=NAME_OR_INDEX, metavar="NAME|ID", multiple=True, help="A node that starts hidden."),
    ]
    return with_options(command, options)


@click.command(
    short_help="Orbit, pose and pick a model in the browser.",
    help="Show MODEL in the browser, or wait for a file to be dropped there. The options set the view at the start.",
    epilog=EXAMPLES,
)
@serving_options
@out_option(SUFFIXES, "With this, the view is saved, and nothing is served.")
@drawing_option("size", help="Of the picture that -o writes.")
@_view_options
@model_options
def view(port: int | None, no_browser: bool, out: Path | None, size: tuple[int, int], **options: Any) -> None:
    if out is None:
        serve_page(lambda: _app(options), port, no_browser)
        return
    if options["model"] is None:
        raise click.UsageError("-o needs a MODEL")
    check_writable(out, size)
    model, scene_view = _open(options)
    model.check_spared([out])
    scene_view.apply(scene_view.completed(size))
    scene_view.draw(size).save(out)
    messages.say(f"wrote {out} ({scene_view.view.output}, {size[0]}x{size[1]})")


next(each for each in view.params if each.name == "model").required = False


def _app(options: dict[str, Any]) -> "Starlette":
    from softcg.viewer.server import MAX_UPLOAD_BYTES, create_app
    from softcg.viewer.session import PAGE, Session

    scene_view = None if options["model"] is None else _open(options)[1]
    session = Session(scene_view, MAX_UPLOAD_BYTES)
    return create_app(PAGE, session.calls, session.uploads)


def _open(options: dict[str, Any]) -> tuple[OpenedModel, SceneView]:
    model = open_model(options | {"joint": ()})  # the joints are set later, to count as part of the view
    scene = model.scene
    source: dict[str, Any] = {"path": str(options["model"].absolute())}
    if options["asset_root"] is not None:
        source["asset_root"] = str(options["asset_root"].absolute())
    if options["xacro_args"]:
        source["xacro_args"] = dict(options["xacro_args"])
    scene_view = SceneView(
        scene, source | {key: options[key] for key in ("scene", "variant") if options[key] is not None}
    )

    keys = {str(key): key for key in scene.joints}  # joints that share a name go by their nodes' ids
    scene.set_joints({keys.get(name, name): value for name, value in options["joint"]})
    for key in (*options["show"], *options["hide"]):
        scene[key].visible = key not in options["hide"]
    scene.up = options["up"] or scene.up
    scene_view.read_scene()

    check_moment(scene, options)
    given = {name: options[name] for name in ViewState._fields if options.get(name) is not None}
    check_one_output(scene, options["outputs"])
    given["output"] = options["outputs"]
    if "camera" in given:
        given["camera"] = index_of("camera", given["camera"], scene.cameras.names)
    if "time" in given and scene.clips:
        given["clip"] = index_of("clip", given.get("clip", 0), [clip.name for clip in scene.clips])
    scene_view.apply(scene_view.view._replace(**given))
    return model, scene_view
