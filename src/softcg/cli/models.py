"""The options that choose and pose a model, which every command that opens one shares."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from softcg.cli.values import NAME_OR_INDEX, Checked, Command, joint_setting, with_options
from softcg.errors import SaveError
from softcg.formats.loading import load
from softcg.formats.references import noting_references
from softcg.scene.scene import Scene

_OPTIONS: list[Callable[[Any], Any]] = [
    click.argument("model", type=click.Path(readable=False, path_type=Path)),
    click.option("--scene", type=NAME_OR_INDEX, help="One of a glTF file's scenes.  [default: the file's choice]"),
    click.option("--variant", type=NAME_OR_INDEX, help="One of a glTF file's material variants."),
    click.option(
        "--joint",
        type=Checked("NAME=VALUE", joint_setting, parse=str),
        multiple=True,
        help="Set a joint, in radians or metres, or in degrees as in elbow=30deg. May be repeated.",
    ),
    click.option(
        "--asset-root",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="FOLDER",
        help="Let the model use textures and buffers from anywhere under this folder.",
    ),
]


class Model(NamedTuple):
    scene: Scene
    inputs: set[Path]

    def check_spared(self, outputs: Iterable[Path]) -> None:
        """A picture called a_normal.png could easily replace the normal map of a.obj."""
        for path in outputs:
            if path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs):
                raise SaveError(f"cannot write {path}: the model or an option uses that file; give -o another name")


def model_options(command: Command) -> Command:
    """Give a command MODEL and its options, as keywords to hand on to `open_model`."""
    return with_options(command, _OPTIONS)


def open_model(options: Mapping[str, Any]) -> Model:
    with noting_references() as references:
        scene = load(options["model"], options["asset_root"], scene=options["scene"], variant=options["variant"])
    if options["joint"]:
        scene.set_joints(dict(options["joint"]))
    return Model(scene, {options["model"], *references})
