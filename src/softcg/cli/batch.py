"""`softcg batch`: many models to labelled views."""

import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from softcg.batch.orbits import LAYOUTS, RING_ELEVATION, check_orbit
from softcg.batch.records import ManifestEntry
from softcg.batch.render_batch import OPTIONS, BatchReport, render_batch
from softcg.cli import messages
from softcg.cli.models import models_argument
from softcg.cli.options import drawing_option, drawing_options
from softcg.cli.values import Checked, Command, Parse, as_misuse, flag_for, literal, one_of, with_options
from softcg.geometry.space import Up
from softcg.images.outputs import OUTPUTS

EXAMPLES = """\b
Examples:
  softcg batch models/ -o out/ --views 24 --size 512 --outputs color,depth,normal,instance
  softcg batch list.txt -o out/ --views 100 --layout sphere --elevation 0,90 --unit-box
  softcg batch chair.glb -o out/ --views lego/transforms_train.json --world-up z
  softcg batch models/ -o out/ --outputs color.jpg,depth.png --timeout 120 --memory-limit 4GB
  softcg batch /shared/models -o /shared/out --scheduler tcp://head:8786
"""

_DEFAULTS = {
    name: each.default
    for function in (check_orbit, render_batch)
    for name, each in inspect.signature(function).parameters.items()
}
_REDEFINED = ("size", "outputs", "azimuth", "elevation", "seed", "threads")


OptionMaker = Callable[..., Callable[[Any], Any]]


def option_for(defaults: Mapping[str, object]) -> OptionMaker:
    """The function that has these defaults judges the value, before it touches any file."""

    def option(name: str, metavar: str, help: str, parse: Parse = literal) -> Callable[[Command], Command]:
        kind = Checked(metavar, lambda _, value: value, parse)
        return click.option(flag_for(name), type=kind, default=defaults[name], help=help)

    return option


def as_words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def running_options(option: OptionMaker, noun: str) -> Callable[[Command], Command]:
    """Those that both kinds of dataset have."""
    options = [
        option(
            "depth_scale",
            "N|auto",
            "The levels of depth.png for each unit." + "  [default: millimetres]" * (noun == "scene"),
        ),
        option("shards", "N", f"Write WebDataset tar files of N {noun}s each, in place of their folders."),
        click.option(
            "--overwrite", is_flag=True, help="If the folder was made with other settings, delete all its views."
        ),
        option("workers", "N", "Processes on this machine.  [default: one for each CPU]"),
        drawing_option("threads", help="Of each worker.  [default: the CPUs that are left over]"),
        option("scheduler", "ADDRESS", "Run on this Dask cluster, whose machines all see the same files.", str),
        option("timeout", "SECONDS|none", f"For one {noun}.", lambda text: None if text == "none" else literal(text)),
        option("memory_limit", "SIZE", "For one worker, such as 4GB.", str),
    ]
    return lambda command: with_options(command, options)


_option = option_for(_DEFAULTS | {"vary": None})


@click.command(short_help="Draw many views of many models, for a dataset.", epilog=EXAMPLES)
@models_argument
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="The dataset's folder.")
@_option(
    "views",
    "N|PATH",
    "A count, or the poses in a transforms.json or a COLMAP model.",
    lambda text: int(text) if re.fullmatch(r"-?\d{1,18}", text) else text,
)
@click.option("--layout", type=one_of(LAYOUTS), default=_DEFAULTS["layout"], help="Where a count of views goes.")
@_option("azimuth", "DEGREES", "Of the first view: 0 is the model's front.")
@_option("elevation", "DEGREES", f"Of a ring, or else LOW,HIGH.  [default: {RING_ELEVATION:g}, or -90,90]")
@_option("distance", "LENGTH", "From the model's middle.  [default: so that the model fits]")
@drawing_option("seed", help="Another gives other random views, and the ray tracer other noise.")
@drawing_option("size", default=None, help="Pixels; one number for a square.  [default: the poses', or 800x600]")
@_option(
    "outputs",
    "NAME,...",
    f"Any of {', '.join(OUTPUTS)}. Colour is PNG and the rest .npy, unless a suffix says otherwise: "
    "color.jpg, depth.png (16 bits), normal.exr, instance.npz.",
    as_words,
)
@_option(
    "vary", "NAME,...", "What differs from view to view, by --seed: any of light, environment, distance.", as_words
)
@click.option("--unit-box", is_flag=True, help="Centre each model, and make the longest side of its box 1.")
@click.option("--world-up", type=one_of(get_args(Up)), help="Turn each model to stand along this axis.")
@_option("root", "FOLDER", "Name each model by its path under this folder.", str)
@_option("asset_root", "FOLDER", "Let models use textures and buffers from anywhere under this folder.", str)
@running_options(_option, "model")
@drawing_options(without=[*_REDEFINED, "camera"])
@click.pass_context
def batch(context: click.Context, /, models: tuple[Path, ...], out: Path, **options: Any) -> int:
    """Draw views of MODELS (files, folders, or .txt files that list them), each into a folder of its own under OUT.

    A model that fails is recorded, and the rest go on. Run the same command again to do only what is missing.
    """
    with as_misuse(OPTIONS):
        report = render_batch(models, out, on_model=tell_of_failure, **typed_options(context, options))
    return finish(report)


def typed_options(context: click.Context, options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: each for name, each in options.items() if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }


def finish(report: BatchReport) -> int:
    counts = f"{report.rendered:,} rendered, {report.kept:,} kept, {report.failed:,} failed"
    messages.say(f"{counts}; see {report.out / 'index.html'}")
    return messages.FAILED if report.failed else 0


def tell_of_failure(entry: ManifestEntry) -> None:
    if entry.error is not None:
        messages.error(entry.error if entry.error.startswith(entry.model) else f"{entry.model}: {entry.error}")
