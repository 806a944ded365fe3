"""Shaders into a program (OpenGL 3.3, section 2.11.2). `link_program` is the way in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from softcg.glsl import abi, tree, varyings
from softcg.glsl.emit import Emitter
from softcg.glsl.lower import FLAT, Lowering
from softcg.glsl.source import FRAGMENT, STAGES, VERTEX, LinkError
from softcg.glsl.stage import Stage
from softcg.glsl.uniforms import Uniforms
from softcg.glsl.varyings import Captured, Located


@dataclass
class Bindings:
    """What a program object was told before it was linked."""

    attributes: dict[str, int] = field(default_factory=dict)
    colors: dict[str, tuple[int, int]] = field(default_factory=dict)
    captured: Sequence[str] = ()


@dataclass
class Program:
    stages: Mapping[str, Stage]
    uniforms: Uniforms
    attributes: list[Located]
    colors: list[Located]
    captured: list[Captured]
    constants: NDArray[np.int32] = field(init=False)  # as they are before any is set
    addresses: dict[str, int] = field(init=False)  # of each stage's code, and the "preamble"'s
    slots: int = abi.EMITTED  # of memory for each thread
    groups: dict[str, list[int]] = field(default_factory=dict)  # those that the vertex and geometry shaders write
    # Of the fragment shader:
    system_values: set[int] = field(default_factory=set)  # the slots that it reads, barycentrics too
    interpolated_groups: set[int] = field(default_factory=set)
    discards: bool = False


def link_program(shaders: Sequence[tree.Shader], bindings: Bindings) -> Program:
    try:
        program = _laid_out(shaders, bindings)
        _compile(program)
    except RecursionError:
        raise LinkError("calls, conditions or expressions nest too deeply") from None
    return program


def _laid_out(shaders: Sequence[tree.Shader], bindings: Bindings) -> Program:
    by_stage = {name: [each for each in shaders if each.dialect.stage == name] for name in STAGES}
    stages = {name: Stage(name, own) for name, own in by_stage.items() if own}
    vertex, geometry, fragment = map(stages.get, STAGES)
    if len({each.dialect.is_es and each.dialect.version for each in shaders}) > 1:
        raise LinkError("a shader in GLSL ES can only be linked with others of its own version")
    if not vertex and (geometry or bindings.captured):
        raise LinkError("a geometry shader, or transform feedback, needs a vertex shader")
    if vertex and vertex.version < 140 and not (vertex.writes("gl_Position") or shaders[0].dialect.is_es):
        raise LinkError("the vertex shader does not write gl_Position")
    if geometry:
        varyings.connect(vertex, geometry)
    captured = varyings.connect(geometry or vertex, fragment, bindings.captured)
    attributes = varyings.locate_attributes(vertex, bindings.attributes) if vertex else []
    colors = varyings.locate_colors(fragment, bindings.colors) if fragment else []
    return Program(stages, Uniforms(list(stages.values())), attributes, colors, captured)


def _compile(program: Program) -> None:
    """From the last stage back, so that each is known to write all that the next one reads."""
    emitter, words = Emitter(len(program.uniforms.words)), program.uniforms.words
    wanted = {abi.COLOR, abi.SECONDARY, abi.SPECIAL, *range(abi.TEXTURE, abi.GENERIC)}  # by fixed function
    for name, stage in reversed(program.stages.items()):  # type: ignore[call-overload]
        own = {place // 4 for each in stage.declared("out") for place in stage.places.get(each.key, ())}
        if {abi.BACK_COLOR, abi.BACK_SECONDARY} & own:  # either side may be shown
            own |= {abi.COLOR, abi.SECONDARY, abi.BACK_COLOR, abi.BACK_SECONDARY}
        groups = [] if name == FRAGMENT else sorted(own | wanted | {abi.POSITION})
        if stage.layout.get("max_vertices", 0) * len(own) > abi.LIMITS["GeometryTotalOutputComponents"]:
            raise LinkError("the geometry shader's outputs are too many for its max_vertices")
        lowering = Lowering(stage, groups)
        live = emitter.add_stage(name, lowering.run())
        program.slots, program.groups[name] = max(program.slots, lowering.slots), groups
        if name == FRAGMENT:
            inputs = [value.detail for value in live if value.op == "interpolate"]
            program.system_values = {value.detail for value in live if value.op == "input"}
            program.system_values |= {abi.BARYCENTRICS + 2 * way for _, way in inputs if way != FLAT}
            program.interpolated_groups = wanted = {place // 4 for place, _ in inputs}
            program.discards = lowering.discards
        elif name != VERTEX:
            wanted = {
                place // 4 % abi.GROUPS for each in stage.declared("in") for place in stage.places.get(each.key, ())
            }
    program.addresses = emitter.compile(list(program.stages))
    program.constants = np.array(words + [0] * (emitter.constant_count - len(words)), np.int32)
