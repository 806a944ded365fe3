"""`softcg info`: what is in a model."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import click

from softcg.cli import messages
from softcg.cli.messages import counted
from softcg.cli.models import attribute_names, model_options, open_model
from softcg.scene.joints import Joint
from softcg.scene.material import Material
from softcg.scene.node import Node
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

EXAMPLES = """\b
Examples:
  softcg info chair.glb
  softcg info chair.glb --json | jq .counts.triangles
"""


@click.command(short_help="Describe a model.", epilog=EXAMPLES)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON, with nothing cut short.")
@model_options
def info(as_json: bool, **options: Any) -> None:
    """Describe MODEL: its counts, bounds, nodes, materials, textures, clips, joints, cameras and variants."""
    model, summary = options["model"], summarize(open_model(options).scene)
    if as_json:
        click.echo(json.dumps({"file": str(model), **summary}, indent=2))
    else:
        for line in (f"file      {model}", *outline(summary)):
            messages.say(line)


# The facts about a scene, as plain data that is fit for JSON.

T = TypeVar("T")
Facts = dict[str, Any]


def summarize(scene: Scene) -> Facts:
    """Nodes refer to parents by id, and to materials and those to textures by their places in the lists."""
    nodes = scene.nodes
    placed = [node.mesh for node in nodes if node.mesh]
    materials = _numbered(material for node in nodes for material in node.materials)
    textures = _numbered(material.texture for material in materials if material.texture)
    low, high = scene.bounds.tolist()
    return {
        "up": scene.up,
        "unit": scene.unit,
        "bounds": [low, high],
        "size": [end - start for start, end in zip(low, high, strict=True)],
        "counts": {"nodes": len(nodes), "meshes": len(set(placed)), **_counts(nodes)},
        "attributes": attribute_names(scene),
        "nodes": [_node(node, materials) for node in nodes],
        "materials": [_material(material, textures) for material in materials],
        "textures": [_texture(texture) for texture in textures],
        "clips": [{"name": clip.name, "duration": clip.duration} for clip in scene.clips],
        "joints": [_joint(joint) for joint in scene.joints.values()],
        "cameras": [
            {"name": name, "orthographic": mount.camera.orthographic, "node": mount.node}
            for name, mount in zip(scene.cameras.names, scene.tree.rig.mounts, strict=True)
        ],
        "variants": [{"name": name} for name in scene.variants],
    }


def _numbered(things: Iterable[T]) -> dict[T, int]:
    return {thing: index for index, thing in enumerate(dict.fromkeys(things))}


def _counts(nodes: Sequence[Node]) -> dict[str, int]:
    meshes = [node.mesh for node in nodes if node.mesh]
    return {
        "vertices": sum(len(mesh.vertices) for mesh in meshes),
        "triangles": sum(len(mesh.faces) for mesh in meshes),
        "lines": sum(len(mesh.lines) for mesh in meshes),
        "points": sum(len(mesh.points) for mesh in meshes),
        "splats": sum(len(node.splats) for node in nodes if node.splats),
    }


def _node(node: Node, materials: dict[Material, int]) -> Facts:
    return {
        "id": node.id,
        "name": node.name,
        "parent": node.parent.id if node.parent else None,
        "visible": node.visible,
        **_counts([node]),
        "materials": [materials[material] for material in node.materials],
    }


def _material(material: Material, textures: dict[Texture, int]) -> Facts:
    return {
        "name": material.name,
        "color": material.color,
        "texture": textures[material.texture] if material.texture else None,
        "double_sided": material.double_sided,
        "unlit": material.unlit,
    }


def _texture(texture: Texture) -> Facts:
    height, width, _ = texture.image.shape
    return {"size": [width, height], "wrap": texture.wrap, "filter": texture.filter}


def _joint(joint: Joint) -> Facts:
    return {
        "name": joint.name,
        "kind": joint.kind,
        "node": joint.node_id,
        "settable": joint.is_settable,
        "value": joint.value,
        # JSON has no infinity.
        "limits": joint.limits and [each if math.isfinite(each) else None for each in joint.limits],
        "follows": joint.mimic and joint.mimic.leader,
    }


# A scene's summary as lines for a person. Long lists and names are cut short, to fit on a screen.

MAX_NODES = 30
MAX_SIBLINGS = 10
MAX_LISTED = 10
MAX_CHOICES = 50
MAX_NAME = 60

_SINGULARS = {
    "nodes": "node",
    "meshes": "mesh",
    "vertices": "vertex",
    "triangles": "triangle",
    "lines": "line",
    "points": "point",
    "splats": "splat",
}


def outline(summary: Facts) -> Iterator[str]:
    low, high = (", ".join(f"{each + 0:.7g}" for each in corner) for corner in summary["bounds"])
    yield f"contents  {', '.join(_amounts(summary['counts']))}"
    yield f"bounds    ({low}) to ({high})"
    yield f"size      {' x '.join(f'{each:.6g}' for each in summary['size'])}"
    yield f"up        {summary['up']}"
    if summary["unit"]:
        yield f"unit      {summary['unit']}"
    if names := summary["attributes"]:
        more = ["..."] * (len(names) > MAX_LISTED)
        yield f"data      {', '.join([*map(_shortened, names[:MAX_LISTED]), *more])}"
    yield from ("", "nodes", *_tree(summary["nodes"]))
    yield from _section("materials", summary["materials"], _material_phrases)
    yield from _section("textures", summary["textures"], _texture_phrases)
    # These are listed more fully, because options ask for them by name.
    yield from _section("clips", summary["clips"], lambda clip: [f"{clip['duration']:.4g} s"], MAX_CHOICES)
    moving = [joint for joint in summary["joints"] if joint["kind"] != "fixed"]
    yield from _section("joints", moving, _joint_phrases, MAX_CHOICES, numbered_by="node")
    yield from _section("cameras", summary["cameras"], _camera, MAX_CHOICES)
    yield from _section("variants", summary["variants"], lambda _: [], MAX_CHOICES)


def _tree(nodes: list[Facts]) -> Iterator[str]:
    children = defaultdict(list)
    for node in nodes:
        children[node["parent"]].append(node)
    most_siblings = MAX_SIBLINGS if len(nodes) > MAX_NODES else MAX_NODES
    shown = 0

    def branch(parent: int | None, indent: str) -> Iterator[str]:
        nonlocal shown
        for place, node in enumerate(children[parent]):
            if place == most_siblings or shown == MAX_NODES:
                yield f"{indent}... {len(children[parent]) - place:,} more"
                return
            shown += 1
            yield indent + _entry(node["id"], node["name"], _amounts(node) + ["hidden"] * (not node["visible"]))
            yield from branch(node["id"], indent + "  ")

    yield from branch(None, "  ")
    if shown < len(nodes):
        yield f"  ({shown} of {len(nodes):,} nodes; --json lists all)"


def _section(
    title: str,
    entries: list[Facts],
    describe: Callable[[Facts], list[str]],
    most: int = MAX_LISTED,
    numbered_by: str = "",
) -> Iterator[str]:
    if entries:
        yield from ("", title)
    for index, entry in enumerate(entries[:most]):
        yield "  " + _entry(entry.get(numbered_by, index), entry.get("name"), describe(entry))
    if len(entries) > most:
        yield f"  ... {len(entries) - most:,} more"


def _entry(number: int, name: str | None, details: list[str]) -> str:
    return f"[{number}] {': '.join(filter(None, [_shortened(name or ''), ', '.join(details)]))}".rstrip()


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_NAME else name[:MAX_NAME] + "..."


def _amounts(counts: Facts) -> list[str]:
    return [counted(counts[plural], noun, plural) for plural, noun in _SINGULARS.items() if counts.get(plural)]


def _material_phrases(material: Facts) -> list[str]:
    details = []
    if material["color"] is not None:
        *rgb, alpha = (round(255 * channel) for channel in material["color"])
        details.append("#" + bytes(rgb if alpha == 255 else [*rgb, alpha]).hex())
    if material["texture"] is not None:
        details.append(f"texture {material['texture']}")
    if not material["double_sided"]:
        details.append("single-sided")
    if material["unlit"]:
        details.append("unlit")
    return details or ["plain"]


def _texture_phrases(texture: Facts) -> list[str]:
    return ["x".join(map(str, texture["size"])), "/".join(dict.fromkeys(texture["wrap"])), texture["filter"]]


def _joint_phrases(joint: Facts) -> list[str]:
    details = [joint["kind"]]
    if joint["limits"]:
        details.append(" to ".join("any" if each is None else f"{each:.4g}" for each in joint["limits"]))
    if joint["follows"] is not None:
        details.append(f"follows {_shortened(str(joint['follows']))}")
    if joint["value"]:
        details.append(f"at {joint['value']:.4g}")
    return details


def _camera(camera: Facts) -> list[str]:
    return ["orthographic" if camera["orthographic"] else "perspective"]
