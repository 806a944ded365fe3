"""`softcg render`: a picture of each model."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from softcg.batch.inputs import find_models
from softcg.cli import drawings, messages
from softcg.cli.destinations import OutputChoice, check_writable, file_name, files_for, names_a_folder, new_files_for
from softcg.cli.models import models_argument, opening_options
from softcg.cli.options import check_outputs, check_together, draw, drawing_options, open_to_draw
from softcg.cli.values import as_misuse
from softcg.drawing.pages import SUFFIX as SVG
from softcg.errors import ArgumentError, Error, SaveError, holding_warnings
from softcg.formats.loading import READERS, WITH_ATTRIBUTES
from softcg.rendering.frame import SUFFIXES, check_format, encode_output
from softcg.saving import check_derived, save_derived

EXAMPLES = """\b
Examples:
  softcg render chair.glb
  softcg render chair.glb -o chair.jpg --size 1200x900 --background white
  softcg render models/ -o thumbnails/ --size 256
  softcg render part.stl -o top.png --azimuth 0 --elevation 90 --orthographic
  softcg render part.stl -o part.svg --hidden dashed
  softcg render scan.ply -o scan.png --outputs color,depth.npy
  softcg render fox.glb --clip Run --time 0.4
  softcg render arm.urdf --joint shoulder=0.5 --joint elbow=30deg
"""


@click.command(
    short_help="Draw a model to a picture, or a folder of them.",
    help=f"Draw each of MODELS ({', '.join(READERS)}, or folders of them), framed and lit for you.",
    epilog=EXAMPLES,
)
@click.option(
    "-o",
    "--out",
    metavar="FILE|FOLDER/",
    help=f"The file to write ({', '.join((*SUFFIXES, SVG))}), or a folder for a PNG of each model. An SVG is a line "
    "drawing. Further outputs go beside it, as in OUT_depth.png.  [default: a new PNG here, named after the model]",
)
@drawing_options()
@drawings.line_options(hidden="dropped")
@models_argument
@opening_options
def render(models: tuple[Path, ...], **options: Any) -> int:
    out = options["out"]
    is_many = len(models) > 1 or names_a_folder(str(models[0]))
    if out is not None and (names_a_folder(out) or (is_many and not Path(out).suffix)):
        return _draw_each(_pictures_in(Path(out), models), options)
    if is_many and out is not None:
        folder = Path(out).stem if Path(out).suffix.lower() in (*SUFFIXES, SVG) else out
        raise click.UsageError(f"--out must name a folder for several models, such as {folder}/")
    if is_many:
        return _draw_each([(path, None) for path, _ in _pictures_in(Path(), models)], options)

    with as_misuse():
        file = None if out is None else file_name((*SUFFIXES, SVG), "--out", out)
    if file and drawings.is_svg(file):
        drawings.save_view(file, options | {"model": models[0]})
        return 0
    is_chosen = click.get_current_context().get_parameter_source("outputs") is ParameterSource.COMMANDLINE
    if file and file.suffix.lower() == ".exr" and not is_chosen:
        options["outputs"] = (OutputChoice("radiance", ""),)
    _check([(models[0], file)], options)
    _draw(models[0], file, options)
    return 0


def _pictures_in(folder: Path, models: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Each model and its picture. The model's suffix stays in the name, so a.stl and a.step do not clash."""
    owners: dict[str, Path] = {}
    for name, path in sorted(find_models(models, root=None, out=Path(os.devnull))):  # no folder is passed over
        if owners.setdefault(name, path) != path:
            raise click.UsageError(f"{owners[name]} and {path} have one name; give the folder that holds both")
    if not owners:
        raise ArgumentError(f"there are no models ({', '.join(READERS)}) in {', '.join(map(str, models))}")
    return [(path, folder / f"{name}.png") for name, path in owners.items()]


def _draw_each(jobs: Sequence[tuple[Path, Path | None]], options: Mapping[str, Any]) -> int:
    """A model that fails costs a line and the exit status, and the rest go on."""
    _check(jobs, options)
    for model, out in jobs:
        _check_derived(model, out, options)
    status = 0
    for model, out in jobs:
        with holding_warnings() as warnings:
            try:
                _draw(model, out, options)
            except SaveError:
                raise  # the next would meet the same full disk
            except (Error, OSError) as error:
                messages.error(_naming(model, str(error)))
                status = messages.FAILED
        for warning in dict.fromkeys(warnings):
            messages.warning(_naming(model, warning))
    return status


def _naming(model: Path, message: str) -> str:
    return message if model.name in message else f"{model}: {message}"


def _check(jobs: Sequence[tuple[Path, Path | None]], options: Mapping[str, Any]) -> None:
    drawings.refuse_line_options()
    for model, out in jobs:
        if model.suffix.lower() not in WITH_ATTRIBUTES:  # those `draw` checks, once the file is read
            check_outputs(options)
        for path, output in _files(model, out, options).items():
            with as_misuse():
                check_format(output, path.suffix)
            check_writable(path, options["size"])
    check_together(options)


def _check_derived(model: Path, out: Path | None, options: Mapping[str, Any]) -> None:
    for path in _files(model, out, options):
        if _is_derived(path, options):
            check_derived(path)


def _draw(source: Path, out: Path | None, options: Mapping[str, Any]) -> None:
    model = open_to_draw({**options, "model": source})
    model.check_spared(_files(source, out, options, model.inputs))
    _check_derived(source, out, options)
    frame = draw(model.scene, options)

    # Asked again, because another run may have taken a free name meanwhile.
    files = _files(source, out, options, model.inputs)
    for path, output in files.items():
        if _is_derived(path, options):
            save_derived(path, encode_output(frame, output, path.suffix))
        else:
            frame.save(path, output)
    for path, output in files.items():  # only now, so that a closed pipe costs no file
        messages.say(f"wrote {path} ({output}, {frame.size[0]}x{frame.size[1]})")


def _files(model: Path, out: Path | None, options: Mapping[str, Any], inputs: Collection[Path] = ()) -> dict[Path, str]:
    return files_for(out, options["outputs"]) if out else new_files_for(model, options["outputs"], inputs)


def _is_derived(path: Path, options: Mapping[str, Any]) -> bool:
    """Whether the name follows from -o, and is not -o itself. Without -o, every name is fresh."""
    return options["out"] is not None and path != Path(options["out"])
