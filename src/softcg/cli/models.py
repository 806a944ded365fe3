"""The options that choose and pose a model, which every command that opens one shares."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from softcg.cli import messages
from softcg.cli.values import NAME_OR_INDEX, Checked, Command, joint_setting, with_options
from softcg.errors import ArgumentError
from softcg.formats.loading import load
from softcg.formats.model_file import in_any_case, noting_references
from softcg.saving import check_spared
from softcg.scene.scene import Scene

_PATH = click.Path(readable=False, path_type=Path)
models_argument = click.argument("models", nargs=-1, required=True, type=_PATH)


def _xacro_argument(flag: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.removesuffix(":")):
        raise ArgumentError(f"{flag} must be like ur_type=ur5e, not {text!r}")
    return name.removesuffix(":"), value  # ROS writes :=


_OPTIONS: list[Callable[[Any], Any]] = [
    click.option("--scene", type=NAME_OR_INDEX, help="One of a glTF file's scenes.  [default: the file's choice]"),
    click.option("--variant", type=NAME_OR_INDEX, help="One of a glTF file's material variants."),
    click.option(
        "--joint",
        type=Checked("NAME=VALUE", joint_setting, parse=str),
        multiple=True,
        help="Set a joint, in radians or metres, or in degrees as in elbow=30deg. May be repeated.",
    ),
    click.option(
        "--xacro-args",
        type=Checked("NAME=VALUE", _xacro_argument, parse=str),
        multiple=True,
        help="Set an argument of a xacro template, as in ur_type=ur5e. May be repeated.",
    ),
    click.option(
        "--asset-root",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="FOLDER",
        help="Let the model use textures and buffers from anywhere under this folder.",
    ),
]


class OpenedModel(NamedTuple):
    scene: Scene
    inputs: set[Path]

    def check_spared(self, outputs: Iterable[Path]) -> None:
        """A picture called a_normal.png could easily replace the normal map of a.obj."""
        inputs = {in_any_case(Path(each.anchor), each.relative_to(each.anchor)) for each in self.inputs}
        check_spared(outputs, inputs, "the model or an option uses that file; give -o another name")


def model_options(command: Command) -> Command:
    """Give a command MODEL and its options, as keywords to hand on to `open_model`."""
    return with_options(command, [click.argument("model", type=_PATH), *_OPTIONS])


def opening_options(command: Command) -> Command:
    """The same without MODEL."""
    return with_options(command, _OPTIONS)


def open_model(options: Mapping[str, Any]) -> OpenedModel:
    with noting_references() as references:
        choices = {name: options[name] for name in ("scene", "variant")}
        scene = load(options["model"], options["asset_root"], xacro_args=dict(options["xacro_args"]), **choices)
    if options["joint"]:
        _set_joints(scene, dict(options["joint"]))
    return OpenedModel(scene, {options["model"], *references.paths()})


def _set_joints(scene: Scene, values: Mapping[str, float]) -> None:
    scene.set_joints(values)
    for joint in map(scene.joints.get, values):
        if joint and joint.limits and not joint.is_within_limits:  # most often degrees, typed without their unit
            unit = "metres" if joint.kind == "prismatic" else "radians; for degrees, write deg after the number"
            messages.warning(f"--joint {joint.name} is beyond {joint.limits[0]:g} to {joint.limits[1]:g} {unit}")


def attribute_names(scene: Scene) -> list[str]:
    """The meshes' own per-vertex arrays, which can be drawn as outputs."""
    return sorted({name for mesh in scene.tree.meshes() for name in mesh.attributes})
