"""A scene's summary as lines for a person. Long lists and names are cut short, to fit on a screen."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from softcg.cli.messages import counted
from softcg.cli.summary import Facts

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
}


def outline(summary: Facts) -> Iterator[str]:
    low, high = (", ".join(f"{each + 0:.7g}" for each in corner) for corner in summary["bounds"])
    yield f"contents  {', '.join(_amounts(summary['counts']))}"
    yield f"bounds    ({low}) to ({high})"
    yield f"size      {' x '.join(f'{each:.6g}' for each in summary['size'])}"
    yield f"up        {summary['up']}"
    if names := summary["attributes"]:
        more = ["..."] * (len(names) > MAX_LISTED)
        yield f"data      {', '.join([*map(_shortened, names[:MAX_LISTED]), *more])}"
    yield from ("", "nodes", *_tree(summary["nodes"]))
    yield from _section("materials", summary["materials"], _material)
    yield from _section("textures", summary["textures"], _texture)
    # These are listed more fully, because options ask for them by name.
    yield from _section("clips", summary["clips"], lambda clip: [f"{clip['duration']:.4g} s"], MAX_CHOICES)
    moving = [joint for joint in summary["joints"] if joint["kind"] != "fixed"]
    yield from _section("joints", moving, _joint, MAX_CHOICES, numbered_by="node")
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


def _material(material: Facts) -> list[str]:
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


def _texture(texture: Facts) -> list[str]:
    return ["x".join(map(str, texture["size"])), "/".join(dict.fromkeys(texture["wrap"])), texture["filter"]]


def _joint(joint: Facts) -> list[str]:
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
