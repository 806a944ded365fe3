"""Shader and program objects (OpenGL 3.3, section 2.11), and a linked program as the kernels are given it."""

from dataclasses import dataclass, field
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.engine import Needs
from softcg.gl.state.textures import TARGETS
from softcg.glsl import abi
from softcg.glsl.source import FRAGMENT, GEOMETRY, VERTEX
from softcg.glsl.types import Type
from softcg.kernel.helpers import digest_of

if TYPE_CHECKING:  # programs that have no shaders do not wait for the compiler to be imported
    from softcg.glsl import link, tree

STAGES = {c.GL_VERTEX_SHADER: VERTEX, c.GL_GEOMETRY_SHADER: GEOMETRY, c.GL_FRAGMENT_SHADER: FRAGMENT}
# For what a geometry shader takes and makes: its enumerant, and how many vertices it has.
PRIMITIVES = {
    "points": (c.GL_POINTS, 1),
    "lines": (c.GL_LINES, 2),
    "triangles": (c.GL_TRIANGLES, 3),
    "lines_adjacency": (c.GL_LINES_ADJACENCY, 4),
    "triangles_adjacency": (c.GL_TRIANGLES_ADJACENCY, 6),
    "line_strip": (c.GL_LINE_STRIP, 2),
    "triangle_strip": (c.GL_TRIANGLE_STRIP, 3),
}
MODE_VERTICES = (1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 6, 6)  # in a primitive of each of `stream.MODES`

_TARGET_OF = {each.shape: target for target, each in TARGETS.items()}
_ADDRESSES = digest_of("int64", "int64", "int64")  # a stage's result, and its two arguments


@dataclass(eq=False)
class ShaderObject:
    type: int
    source: str = ""
    compiled: "tree.Shader | None" = None
    log: str = ""
    is_deleted: bool = False


@dataclass(eq=False)
class ProgramObject:
    shaders: list[int] = field(default_factory=list)
    attribute_locations: dict[str, int] = field(default_factory=dict)
    color_locations: dict[str, tuple[int, int]] = field(default_factory=dict)
    captured: list[str] = field(default_factory=list)
    buffer_mode: int = c.GL_INTERLEAVED_ATTRIBS
    linked: "Executable | None" = None
    log: str = ""
    is_valid: bool = False
    is_deleted: bool = False


class Slot(NamedTuple):
    """What a uniform's location stands for."""

    name: str
    type: Type  # of one element
    start: int  # in words
    remaining: int  # elements, from this one to the end of its array; 0 if it is not in one


class Input(NamedTuple):
    """An attribute that the vertex shader reads."""

    tag: int
    place: int
    width: int


_FIXED_INPUTS = {
    abi.POSITION: [Input(stream.POSITION, 0, 4)],
    abi.NORMAL: [Input(stream.NORMAL, 4 * abi.NORMAL, 3)],
    abi.COLOR: [Input(stream.COLOR, 4 * abi.COLOR, 4)],
    abi.SECONDARY: [
        Input(stream.SECONDARY_COLOR, 4 * abi.SECONDARY, 3),
        Input(stream.FOG_COORD, 4 * abi.SECONDARY + 3, 1),
    ],
}


class Executable:
    """A linked program, with the values of its uniforms."""

    def __init__(self, program: "link.Program", buffer_mode: int) -> None:
        self.program, self.buffer_mode, uniforms = program, buffer_mode, program.uniforms
        self.constants = bytearray(program.constants.tobytes())
        self.words = np.frombuffer(self.constants, np.int32)
        self.units = list(uniforms.units)
        self.targets = [_TARGET_OF[sampler.shape] for sampler in uniforms.samplers]
        self.sampler_addresses = Struct(f"{len(self.units)}q")
        self.has_vertex_shader, self.has_fragment_shader = VERTEX in program.stages, FRAGMENT in program.stages

        self.locations: dict[str, int] = {}
        self.slots: dict[int, Slot] = {}
        for each in (each for each in uniforms.active if each.location >= 0):
            self.locations[each.name], element = each.location, each.type.innermost
            for index in range(each.type.length or 1):
                start, remaining = each.start + index * element.size, each.type.length and each.type.length - index
                self.slots[each.location + index] = Slot(each.name, element, start, remaining)
                if remaining:
                    self.locations[f"{each.name}[{index}]"] = each.location + index

        vertex = program.stages.get(VERTEX)
        given = {p // 4 for each in vertex.declared("in") for p in vertex.places.get(each.key, ())} if vertex else set()
        self.inputs = [each for group in sorted(given) for each in _inputs_of(group)]
        geometry = program.stages[GEOMETRY].layout if GEOMETRY in program.stages else {}
        self.input_vertices, self.output_vertices = (
            PRIMITIVES.get(str(geometry.get(way)), (0, 0))[1] for way in ("in", "out")
        )
        last_group = max([abi.VARYINGS - 1, *(group for groups in program.groups.values() for group in groups)])
        self.needs = Needs(last_group + 1, program.slots, bool(geometry))
        self.record = self._record(given, int(geometry.get("max_vertices", 0)))
        self.address = self.record.ctypes.data

    def _record(self, given: set[int], max_vertices: int) -> np.ndarray:
        program, record = self.program, np.zeros(1, layout.PROGRAM)
        fragment, last = program.stages.get(FRAGMENT), program.stages.get(GEOMETRY) or program.stages.get(VERTEX)
        fields: dict[str, object] = {name: (address, _ADDRESSES) for name, address in program.addresses.items()}
        fields |= {
            "given_groups": _bits(given),
            "interpolated_groups": _bits(program.interpolated_groups),
            "colors": -1,
        }
        if last:
            distances = last.globals["gl_ClipDistance"].type.length if last.writes("gl_ClipDistance") else 0
            fields |= {
                "vertex_groups": _bits(program.groups[VERTEX]),
                "last_groups": _bits(program.groups[last.name]),
                "input_vertices": self.input_vertices,
                "output_shape": self.output_vertices - 1,
                "max_vertices": max_vertices,
                "clip_distances": distances,
                "writes_point_size": last.writes("gl_PointSize"),
                "writes_layer": last.writes("gl_Layer"),
                "writes_clip_vertex": last.writes("gl_ClipVertex"),
                "writes_back_colors": {abi.BACK_COLOR, abi.BACK_SECONDARY} <= set(program.groups[last.name]),
            }
        if fragment:
            outputs = {place // 4 for each in fragment.declared("out") for place in fragment.places.get(each.key, ())}
            qualifiers = {name: each.qualifiers for name, each in fragment.globals.items()}
            colors = {"gl_Color": abi.COLOR, "gl_SecondaryColor": abi.SECONDARY}
            fields |= {
                "system_values": _bits(program.system_values),
                "broadcasts": fragment.writes("gl_FragColor"),
                "colors": -1 if fragment.writes("gl_FragColor") else _bits(outputs),
                "groups_of_shade_model": _bits(
                    {g for name, g in colors.items() if name in qualifiers and not qualifiers[name].interpolation}
                ),
                "features": layout.PROGRAMMED
                | layout.DISCARDS * program.discards
                | layout.GIVES_DEPTH * fragment.writes("gl_FragDepth"),
                **(qualifiers["gl_FragCoord"].layout if "gl_FragCoord" in qualifiers else {}),
            }
        for name, value in fields.items():
            record[name] = value
        return record


def _bits(numbers: set[int] | list[int]) -> int:
    return sum(1 << number for number in numbers)


def _inputs_of(group: int) -> list[Input]:
    tag = stream.GENERIC + group - abi.GENERIC if group >= abi.GENERIC else stream.TEXCOORD + group - abi.TEXTURE
    return _FIXED_INPUTS.get(group, [Input(tag, 4 * group, 4)])
