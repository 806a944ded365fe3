"""Where each stage's inputs and outputs lie: attributes, the varyings between stages, and the fragment's colours.

A place is the number of a component in a vertex, four to each of the groups in `abi`.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from softcg.glsl import abi
from softcg.glsl.abi import LIMITS
from softcg.glsl.source import GEOMETRY, LinkError
from softcg.glsl.stage import Stage
from softcg.glsl.tree import Variable
from softcg.glsl.types import ARRAY, STRUCT, Type

_GIVEN = {"Vertex": abi.POSITION, "Normal": abi.NORMAL, "Color": abi.COLOR, "SecondaryColor": abi.SECONDARY}
_GIVEN |= {f"MultiTexCoord{unit}": abi.TEXTURE + unit for unit in range(LIMITS["TextureCoords"])}
GIVEN = {f"gl_{name}": 4 * group for name, group in _GIVEN.items()} | {"gl_FogCoord": 4 * abi.SECONDARY + 3}

_GROUPS = {
    abi.POSITION: "Position",
    abi.COLOR: "FrontColor Color",
    abi.SECONDARY: "FrontSecondaryColor SecondaryColor",
    abi.BACK_COLOR: "BackColor",
    abi.BACK_SECONDARY: "BackSecondaryColor",
    abi.TEXTURE: "TexCoord",
    abi.CLIP_VERTEX: "ClipVertex",
    abi.CLIP_DISTANCES: "ClipDistance",
}
_SPECIAL = {"PointSize": abi.POINT_SIZE, "Layer": abi.LAYER, "PrimitiveID": abi.PRIMITIVE, "FogFragCoord": abi.FOG}
SHADED = {f"gl_{name}": 4 * group for group, names in _GROUPS.items() for name in names.split()}
SHADED |= {f"gl_{name}": 4 * abi.SPECIAL + place for name, place in _SPECIAL.items()}


class Located(NamedTuple):
    """An attribute, or a fragment shader's output."""

    name: str
    type: Type
    location: int  # -1 for a built-in
    blend_index: int = 0


class Captured(NamedTuple):
    """By transform feedback."""

    name: str
    type: Type
    places: list[int]


def _from(start: int, type: Type) -> list[int]:
    return list(range(start, start + type.size))


def _in_columns(type: Type, groups: Sequence[int]) -> list[int]:
    return [4 * group + row for group in groups for row in range(type.innermost.rows)]


def _locate(variables: list[Variable], bound: Mapping[str, int], count: int, may_share: bool) -> dict[str, range]:
    """A location for each column of each variable: as the shader says, or else the program, or else any."""
    sizes = {each.name: each.type.size // each.type.innermost.rows for each in variables}
    wishes = {each.name: each.qualifiers.layout.get("location", bound.get(each.name)) for each in variables}
    found = {name: range(first, first + sizes[name]) for name, first in wishes.items() if first is not None}
    taken = [location for locations in found.values() for location in locations if location < count]
    if len(taken) < sum(map(len, found.values())) or (len(set(taken)) < len(taken) and not may_share):
        raise LinkError(f"the locations of {', '.join(found)} overlap, or are not all below {count}")
    for name in [name for name in sizes if name not in found]:
        places = (range(first, first + sizes[name]) for first in range(count - sizes[name] + 1))
        if not (free := next((each for each in places if set(each).isdisjoint(taken)), None)):
            raise LinkError(f"there is no room for '{name}': there are {count} locations")
        found[name] = free
        taken += free
    return found


def locate_attributes(stage: Stage, bound: Mapping[str, int]) -> list[Located]:
    used = [each for each in stage.declared("in") if each.is_used]
    own = [each for each in used if not each.name.startswith("gl_")]
    # Location 0 is the position, so it is free only if gl_Vertex is not used.
    position = [each for each in used if each.name == "gl_Vertex"]
    found = _locate(own + position, {**bound, "gl_Vertex": 0}, LIMITS["VertexAttribs"], may_share=True)
    for each in used:
        if each.name in GIVEN:
            stage.places[each.key] = _from(GIVEN[each.name], each.type)
        elif each in own:
            stage.places[each.key] = _in_columns(each.type, list(map(attribute_group, found[each.name])))
    return [Located(each.name, each.type, found[each.name][0] if each in own else -1) for each in used]


def attribute_group(location: int) -> int:
    return abi.GENERIC + location if location else abi.POSITION


def locate_colors(stage: Stage, bound: Mapping[str, tuple[int, int]]) -> list[Located]:
    """`bound` has locations, each with its index for dual-source blending."""
    count, located = LIMITS["DrawBuffers"], []
    outputs = [each for each in stage.declared("out") if not each.name.startswith("gl_") or each.is_assigned]
    indices = {each: each.qualifiers.layout.get("index", bound.get(each.name, (0, 0))[1]) for each in outputs}
    if max(indices.values(), default=0) > 1:
        raise LinkError("an output's index is 0 or 1")
    for index in (0, 1):
        variables = [each for each in outputs if indices[each] == index and each.name != "gl_FragDepth"]
        found = _locate(variables, {name: each[0] for name, each in bound.items()}, 1 if index else count, False)
        for each in variables:
            columns = found[each.name][: None if each.is_indexed or each.name != "gl_FragData" else each.least_length]
            stage.places[each.key] = _in_columns(each.type, [location + count * index for location in columns])
            located.append(Located(each.name, each.type, -1 if each.name.startswith("gl_") else columns[0], index))
    return located


def connect(producer: Stage | None, consumer: Stage | None, captured: Sequence[str] = ()) -> list[Captured]:
    """Fixed function stands in for a stage that is None. Outputs that nothing reads get no place, and cost nothing."""
    outputs = producer.declared("out") if producer else []
    free = itertools.count(4 * abi.VARYINGS)

    def place(output: Variable) -> list[int]:
        assert producer
        if output.key not in producer.places:
            producer.places[output.key] = list(itertools.islice(free, output.type.size))
            if producer.places[output.key][-1] >= 4 * abi.GROUPS:
                raise LinkError(f"the {producer.name} shader passes on more than {LIMITS['VaryingFloats']} numbers")
        return producer.places[output.key]

    if producer and consumer:
        _check_colors(producer, consumer)
    for output in outputs:
        if producer and output.name in SHADED and output.is_used:
            producer.places[output.key] = _from(SHADED[output.name], output.type)
    for each in consumer.declared("in") if consumer else ():
        assert consumer
        is_per_vertex = consumer.name == GEOMETRY and each.type.kind == ARRAY
        type = each.type.element if is_per_vertex else each.type
        if each.name == "gl_in":
            places = [place for member in type.members for place in _from(SHADED[member.name], member.type)]
        elif each.name in SHADED:
            places = _from(SHADED[each.name], type)
        elif each.name.startswith("gl_") or not (producer and (source := _match(producer, consumer, each, type))):
            continue
        else:
            places = place(source) if each.is_used else []
        vertices = range(each.type.length if is_per_vertex else 1)
        consumer.places[each.key] = [4 * abi.GROUPS * vertex + place for vertex in vertices for place in places]
    found = [_find(outputs, name) for name in captured]
    return [
        Captured(name, type, place(output)[start : start + type.size])
        for name, (output, type, start) in zip(captured, found, strict=True)
    ]


def _check_colors(producer: Stage, consumer: Stage) -> None:
    for side, name in itertools.product(("Front", "Back"), ("Color", "SecondaryColor")):
        written, read = producer.globals.get(f"gl_{side}{name}"), consumer.globals.get(f"gl_{name}")
        if (
            written
            and read
            and written.is_assigned
            and read.is_used
            and written.qualifiers.interpolation != read.qualifiers.interpolation
        ):
            raise LinkError(f"{written.name} and {read.name} must be redeclared with the same interpolation")


def _match(producer: Stage, consumer: Stage, given: Variable, type: Type) -> Variable | None:
    name, location = given.block or given.name, given.qualifiers.layout.get("location")
    outputs = producer.declared("out")
    matches = [each for each in outputs if location is not None and each.qualifiers.layout.get("location") == location]
    matches += [each for each in outputs if (each.block or each.name, bool(each.block)) == (name, bool(given.block))]
    if not matches or (producer.version <= 120 and given.is_used and not matches[0].is_assigned):
        if given.is_used:
            raise LinkError(
                f"the {consumer.name} shader reads '{name}', which the {producer.name} shader does not write"
            )
        return None
    output, version = matches[0], max(producer.version, consumer.version)
    if output.type.kind == type.kind == ARRAY and output.is_implicitly_sized and output.type.element == type.element:
        output.type = max(output.type, type, key=lambda each: each.length)
        type = output.type if given.is_implicitly_sized and consumer.name != GEOMETRY else type
    if _shape(output.type, version) != _shape(type, version):
        other = "has other members" if str(type) == str(output.type) else type
        raise LinkError(
            f"'{name}' is {output.type} in the {producer.name} shader, but {other} in the {consumer.name} shader"
        )
    # Every output is invariant here, so that qualifier need not match.
    if version < 400 and len({each.qualifiers.interpolation or "smooth" for each in (output, given)}) > 1:
        raise LinkError(f"'{name}' has another interpolation in the {producer.name} shader than in the next")
    return output


def _shape(type: Type, version: int) -> object:
    """Structs need not have one name."""
    members = [(m.name, _shape(m.type, version), version < 400 and (m.interpolation or "smooth")) for m in type.members]
    return (type.length, members) if members else type


def _find(outputs: list[Variable], name: str) -> tuple[Variable, Type, int]:
    stem, index = split_index(name)
    for output in outputs:
        prefix = (
            output.block * bool(output.name) if output.type.innermost.kind == STRUCT and output.block else output.name
        )
        for leaf, type, start in output.type.leaves(prefix):
            if leaf == name:
                return output, type, start
            if leaf == stem and index < type.length:
                return output, type.element, start + index * type.element.size
    raise LinkError(f"transform feedback is to capture '{name}', which is not an output")


def split_index(name: str) -> tuple[str, int]:
    """a[2] is a and 2; any other name is itself and 0."""
    found = re.fullmatch(r"(.*)\[(\d{1,9})\]", name)
    return (found[1], int(found[2])) if found else (name, 0)
