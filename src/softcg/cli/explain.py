"""`softcg explain`: what the pipeline does with a frame, a pixel or a point."""

import json
from typing import Any

import click

from softcg import arguments
from softcg.cli import messages
from softcg.cli.models import model_options
from softcg.cli.options import check_one_output, check_together, drawing_options, open_to_draw, render_keywords
from softcg.cli.values import NAME_OR_INDEX, Checked, one_of
from softcg.errors import ArgumentError
from softcg.explain.frame import explain_frame
from softcg.explain.pixel import explain_pixel
from softcg.explain.point import CONVENTIONS, explain_point
from softcg.explain.report import Explanation

EXAMPLES = """\b
Examples:
  softcg explain chair.glb
  softcg explain chair.glb --pixel 400,300 --shading phong
  softcg explain chair.glb --point 0,1,0 --convention direct3d
  softcg explain chair.glb --pixel 400,300 --json | jq .winner.barycentric
"""


def _numbers(metavar: str) -> Checked:
    def check(flag: str, value: Any) -> object:
        if not isinstance(value, tuple) or len(value) != len(metavar.split(",")):
            raise ArgumentError(f"{flag} must be {metavar}: numbers, with commas and no spaces between them")
        arguments.array(flag, value)
        return value

    return Checked(metavar, check)


@click.command(short_help="Show what the pipeline does with a frame, a pixel or a point.", epilog=EXAMPLES)
@click.option("--pixel", type=_numbers("X,Y"), help="Explain this pixel; 0,0 is the top left.")
@click.option("--point", type=_numbers("X,Y,Z"), help="Follow this point to the window.")
@click.option("--node", type=NAME_OR_INDEX, metavar="NAME|ID", help="Whose space the point is in.  [default: world]")
@click.option("--convention", type=one_of(CONVENTIONS), help="Of the point's coordinates.  [default: opengl]")
@click.option("--json", "as_json", is_flag=True, help="Print the numbers as JSON, with nothing cut short.")
@click.option("--outputs", metavar="NAME", help="The output whose pixel is explained.  [default: color]")
@drawing_options(without=("outputs", "progress"))
@model_options
def explain(pixel: Any, point: Any, node: Any, convention: Any, as_json: bool, outputs: Any, **options: Any) -> None:
    """Explain the picture that 'softcg render MODEL' draws with the same options.

    Without --pixel or --point, this gives the triangles that are left after each stage, and each stage's time.
    """
    if pixel and point:
        raise click.UsageError("give --pixel or --point, not both")
    if not point and (node is not None or convention):
        raise click.UsageError(f"{'--convention' if convention else '--node'} needs --point")
    if outputs and not pixel:
        raise click.UsageError("--outputs needs --pixel")
    check_together(options)
    scene = open_to_draw(options).scene
    given = render_keywords(scene, options)

    found: Explanation
    if point:
        view = {name: given[name] for name in ("camera", "size", "time", "clip")}
        found = explain_point(scene, point, node=node, convention=convention or "opengl", **view)
    elif pixel:
        check_one_output(scene, outputs or "color")
        found = explain_pixel(scene, pixel, outputs=outputs or "color", **given)
    else:
        found = explain_frame(scene, **given)
    for line in (json.dumps(found.as_dict(), indent=2) if as_json else str(found)).split("\n"):
        messages.say(line)
