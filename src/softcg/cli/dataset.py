"""`softcg dataset`: a script's scenes to labelled views."""

import inspect
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any, get_args

import click

from softcg.batch.plan import Format
from softcg.batch.render_dataset import OPTIONS, render_dataset
from softcg.cli.batch import as_words, finish, option_for, running_options, tell_of_failure, typed_options
from softcg.cli.options import drawing_option, drawing_options
from softcg.cli.values import as_misuse, one_of
from softcg.errors import Error
from softcg.formats.model_file import ModelFile

EXAMPLES = """\b
Examples:
  softcg dataset tabletop.py -o out/ --count 1000 --format bop --shadows --ambient-occlusion
  softcg dataset tabletop.py -o out/ --count 100000 --shards 500 --outputs color.jpg,depth.png
"""

_option = option_for({name: each.default for name, each in inspect.signature(render_dataset).parameters.items()})


@click.command(short_help="Draw and label the scenes that a script makes.", epilog=EXAMPLES)
@click.argument("script", type=Path)
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="The dataset's folder.")
@click.option("--count", required=True, type=int, metavar="N", help="Of scenes.")
@click.option("--function", default="make_scene", metavar="NAME", help="The script's function that makes a scene.")
@click.option("--format", type=one_of(get_args(Format)), default="softcg", help="The layout of the labels.")
@drawing_option("seed", help="Another gives other scenes.")
@drawing_option("size", default=None, help="Pixels; one number for a square.  [default: each camera's, or 800x600]")
@_option("outputs", "NAME,...", "As for softcg batch.  [default: the format's]", as_words)
@_option("classes", "NAME,...", "The labels, in the order that numbers them.  [default: all, sorted]", as_words)
@_option("min_visible_fraction", "SHARE", "Objects that show less of themselves are not labelled.")
@_option("version", "NAME", "Keep the scenes that were made under this name, though the script has changed.", str)
@running_options(_option, "scene")
@drawing_options(
    without=[
        "size",
        "outputs",
        "azimuth",
        "elevation",
        "seed",
        "threads",
        "camera",
        "up",
        "environment",
        "fov_y",
        "orthographic",
        "margin",
    ]
)
@click.pass_context
def dataset(context: click.Context, /, script: Path, out: Path, count: int, function: str, **options: Any) -> int:
    """Call make_scene(index, rng) in the Python file SCRIPT, and draw and label the scene and cameras that it returns.

    A scene that fails is recorded, and the rest go on. Run the same command again to do only what is missing.
    """
    make_scene = _run_script(script).get(function)
    if not callable(make_scene):
        raise Error(f"{script} has no function {function}(index, rng); define one, or name another with --function")
    with as_misuse(OPTIONS):
        report = render_dataset(make_scene, count, out, on_scene=tell_of_failure, **typed_options(context, options))
    return finish(report)


def _run_script(script: Path) -> dict[str, Any]:
    """Not as __main__, so that it may also make a dataset by itself."""
    ModelFile(script).check_readable()
    sys.path.insert(0, str(script.absolute().parent))
    try:
        return runpy.run_path(str(script.absolute()), run_name="recipe")
    except Exception as error:
        lines = [
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(script.absolute())
        ]
        raise Error(f"{script}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error
