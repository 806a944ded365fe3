"""Stage 2 with a program: feed its vertex shader, and its geometry shader (OpenGL 3.3, sections 2.11 and 2.12).

Compiled shaders see only lanes. These kernels gather their inputs from arrays, and lay their outputs out as vertices.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.clipping import outcode, to_window
from softcg.gl.pipeline.layout import DrawBatch, Geometry, Invocations, program_at
from softcg.gl.pipeline.transform_and_lighting import saturated, store_group, transform_and_light, user_outcode
from softcg.glsl import abi
from softcg.kernel.arithmetic import floor, lane_index, lowest_bit, minimum, to_doubles, to_ints, where
from softcg.kernel.compiler import ask_linked, formula, inline, kernel
from softcg.kernel.lanes import LANES, Ints
from softcg.kernel.memory import claim, gather, gather_fours, gather_rows, load, store, store_where
from softcg.kernel.spans import Record, ints_in
from softcg.shading.view import draw_holding

VERTICES_PER_TASK = 1024
VERTEX, GEOMETRY, FRAGMENT = range(3)
_COLOR_GROUPS = sum(1 << group for group in (abi.COLOR, abi.SECONDARY, abi.BACK_COLOR, abi.BACK_SECONDARY))


@inline
def run_stage(batch: DrawBatch, shaders: int, code: Any, stage: int, memory: Invocations) -> None:
    """Once a loop has not ended, no more shaders run."""
    if not memory.tallies[layout.ENDLESS_LINE]:
        constants = batch.constants + batch.shaders[shaders, layout.CONSTANTS_OFFSET]
        line = ask_linked((code[0], code[1]), 0, constants, memory.address)
        if line:
            memory.tallies[layout.ENDLESS_LINE], memory.tallies[layout.ENDLESS_STAGE] = line, stage


@kernel
def run_preambles(batch: DrawBatch, memory: Invocations) -> None:
    for shaders in range(len(batch.shaders)):
        run_stage(batch, shaders, program_at(batch.shaders[shaders, layout.PROGRAM_ADDRESS]).preamble, VERTEX, memory)


@kernel
def shade_vertices(
    batch: DrawBatch, geometry: Geometry, run_count: int, next_vertex: NDArray[np.int64], memory: Invocations
) -> None:
    runs = geometry.runs
    starts = runs[layout.FIRST_VERTEX][: run_count + 1]
    while True:
        start = claim(next_vertex, 0, VERTICES_PER_TASK)
        end = min(start + VERTICES_PER_TASK, starts[run_count])
        if start >= end:
            return
        run = draw_holding(starts, start)
        while start < end:
            state, shaders = batch.states[runs[layout.RUN_STATE, run]], runs[layout.RUN_SHADERS, run]
            stop = min(starts[run + 1], end)
            program = program_at(batch.shaders[shaders, layout.PROGRAM_ADDRESS] if shaders >= 0 else 0)
            if shaders >= 0 and program.vertex[0]:
                for first in range(start, stop, LANES):
                    _fetch_inputs(batch, geometry, program, run, minimum(lane_index() + first, stop - 1), memory)
                    store(memory.ints, abi.LIVE * LANES, where(lane_index() + first < stop, to_ints(-1), 0))
                    run_stage(batch, shaders, program.vertex, VERTEX, memory)
                    _store_outputs(geometry, state, program, first, stop, memory)
            else:
                wanted = -1 if geometry.is_captured else program.interpolated_groups if shaders >= 0 else 0
                material = batch.materials[runs[layout.RUN_MATERIAL, run]]
                transform_and_light(geometry, state, material, start, stop, wanted)
            start, run = stop, run + 1


@inline
def _fetch_inputs(
    batch: DrawBatch, geometry: Geometry, program: Record, run: int, vertex: Ints, memory: Invocations
) -> None:
    index, instance = vertex - geometry.runs[layout.FIRST_VERTEX, run], to_ints(0)
    if geometry.runs[layout.RUN_DRAW, run] < 0:
        rows = vertex * (geometry.given.shape[1] >> 2)
        _gather_groups(geometry.given, rows, 1, program.given_groups, abi.INPUTS, memory)
    else:
        draw = batch.draws[geometry.runs[layout.RUN_DRAW, run]]
        if draw.instances > 1:
            instance = _quotient(index, draw.vertices)
            index -= instance * draw.vertices
        index = (gather(ints_in(draw.ids), index) if draw.ids.length else index) + draw.first
        instance += draw.first_instance
        for attribute in batch.attributes[draw.first_attribute : draw.end_attribute]:
            _fetch_attribute(attribute, _quotient(instance, attribute.divisor) if attribute.divisor else index, memory)
    store(memory.ints, abi.VERTEX_ID * LANES, index)
    store(memory.ints, abi.INSTANCE_ID * LANES, instance)


@formula
def _quotient(numbers: Ints, divisor: int) -> Ints:
    return to_ints(floor(to_doubles(numbers) / divisor))


@inline
def _fetch_attribute(attribute: Record, index: Ints, memory: Invocations) -> None:
    """As on a GPU, what lies beyond an array is zero."""
    is_inside = (index >= 0) & (index < attribute.count)
    values = gather_fours(ints_in(attribute.words), where(is_inside, index, 0) * attribute.stride)
    for column in range(4):
        if column < attribute.width:
            default = to_ints(attribute.one if column == 3 else 0)
            value = where(is_inside, values[column], 0) if column < attribute.size else default
            store(memory.ints, (abi.INPUTS + attribute.place + column) * LANES, value)


@inline
def _gather_groups(
    table: NDArray[np.float32], rows: Ints, step: int, groups: int, slot: int, memory: Invocations
) -> None:
    """From a table in which a vertex's groups are `step` rows apart."""
    while groups:
        group = lowest_bit(groups)
        groups &= groups - 1
        values = gather_rows(table, rows + group * step)
        for column in range(4):
            store(memory.floats, (slot + 4 * group + column) * LANES, values[column])


@inline
def _store_outputs(
    geometry: Geometry, state: Record, program: Record, first: int, end: int, memory: Invocations
) -> None:
    groups = program.vertex_groups
    while groups:
        group = lowest_bit(groups)
        groups &= groups - 1
        values = slots_from(memory.floats, abi.OUTPUTS + 4 * group)
        if _COLOR_GROUPS >> group & 1 and state.clamp_vertex_color:
            values = saturated(values)
        store_group(geometry.shaded[group], first, end, values)
    if not program.geometry[0]:
        _project(geometry, state, program, slots_from(memory.floats, abi.OUTPUTS + 4 * abi.POSITION), first, end)


@inline
def slots_from(floats: NDArray[np.float32], slot: int) -> layout.Vec4:
    at = slot * LANES
    return load(floats, at), load(floats, at + LANES), load(floats, at + 2 * LANES), load(floats, at + 3 * LANES)


@inline
def _project(geometry: Geometry, state: Record, program: Record, clip: layout.Vec4, first: int, end: int) -> None:
    store_group(geometry.shaded[layout.WINDOW], first, end, to_window(state, clip))
    eye = clip
    if program.writes_clip_vertex:
        eye = gather_rows(geometry.shaded[layout.EYE], minimum(lane_index() + first, end - 1))
    bits = outcode(state, clip) | user_outcode(geometry, state, eye, program.clip_distances, first, end)
    store_where(geometry.outcodes, first, lane_index() + first < end, (bits,))


# Geometry shaders. How much they make is not known beforehand, so they fill a table, which is drawn, and go on.


@kernel
def shade_primitives(
    batch: DrawBatch, source: Geometry, start: int, end: int, out: Geometry, memory: Invocations
) -> tuple[int, int]:
    """Returns the first primitive that is left for the next call, and how many it has made."""
    vertices = made = 0
    while start < end:
        primitive = source.primitives[start]
        state, shaders = batch.states[primitive[layout.STATE]], primitive[layout.SHADERS]
        program = program_at(batch.shaders[shaders, layout.PROGRAM_ADDRESS])
        if vertices + LANES * program.max_vertices > len(out.outcodes):
            break
        step, count = 2 if program.input_vertices > 3 else 1, 0
        while count < LANES and _joins(source.primitives[:end], start + count * step, primitive, program):
            count += 1
        if not count:  # it is of another kind, which a display list can bring about
            start += 1
            continue
        _gather_primitives(source, program, (minimum(lane_index(), count - 1) * step + start) * len(primitive), memory)
        store(memory.ints, abi.LIVE * LANES, where(lane_index() < count, to_ints(-1), 0))
        run_stage(batch, shaders, program.geometry, GEOMETRY, memory)
        if memory.tallies[layout.ENDLESS_LINE]:
            return end, 0
        first = vertices
        for lane in range(count):
            vertices, made = _take_strips(out, state, program, primitive, lane, vertices, made, memory)
        for at in range(first, vertices, LANES):
            clip = gather_rows(out.shaded[layout.CLIP], minimum(lane_index() + at, vertices - 1))
            _project(out, state, program, clip, at, vertices)
        start += count * step
    return start, made


@inline
def _joins(primitives: NDArray[np.int32], index: int, first: NDArray[np.int32], program: Record) -> bool:
    if index >= len(primitives):
        return False
    row, shape = primitives[index], primitives[index, layout.SHAPE]
    has_adjacency = index + 1 < len(primitives) and primitives[index + 1, layout.SHAPE] == layout.ADJACENT
    is_alike = row[layout.STATE] == first[layout.STATE] and row[layout.SHADERS] == first[layout.SHADERS]
    return bool(is_alike and shape <= layout.TRIANGLE and (shape + 1) << has_adjacency == program.input_vertices)


@inline
def _gather_primitives(source: Geometry, program: Record, rows: Ints, memory: Invocations) -> None:
    primitives, count, adjacent = source.primitives, program.input_vertices, source.primitives.shape[1]
    for vertex in range(count):
        column = vertex
        if count > 3:  # its own vertices and the adjacent ones are in two rows
            column = (adjacent, 0, 1, adjacent + 1)[vertex] if count == 4 else (vertex >> 1) + adjacent * (vertex & 1)
        slot, vertices = abi.INPUTS + 4 * abi.GROUPS * vertex, gather(primitives, rows + column)
        _gather_groups(source.shaded, vertices, source.shaded.shape[1], program.vertex_groups, slot, memory)
    store(memory.ints, abi.PRIMITIVE_ID * LANES, gather(primitives, rows + layout.FLAGS) >> layout.ID_SHIFT)


@inline
def _take_strips(
    out: Geometry, state: Record, program: Record, source: Any, lane: int, vertices: int, made: int, memory: Invocations
) -> tuple[int, int]:
    """The vertices that one lane has emitted, and their primitives."""
    at, shape, length = abi.EMITTED * LANES + lane, program.output_shape, 0
    for _ in range(memory.ints[abi.EMITTED_COUNT * LANES + lane]):
        length, at, groups = 1 if memory.ints[at] else length + 1, at + LANES, program.last_groups
        while groups:
            group = lowest_bit(groups)
            groups &= groups - 1
            is_clamped = _COLOR_GROUPS >> group & 1 and state.clamp_vertex_color
            for column in range(4):
                value, at = memory.floats[at], at + LANES
                out.shaded[group, vertices, column] = (
                    min(max(value, np.float32(0)), np.float32(1)) if is_clamped else value
                )
        if length > shape:
            row, is_odd = out.primitives[made], shape == layout.TRIANGLE and not length & 1
            row[0], row[1], row[2] = vertices - shape + is_odd, vertices - (shape >> 1) - is_odd, vertices
            is_first = state.provoking_vertex == c.GL_FIRST_VERTEX_CONVENTION
            row[layout.PROVOKING], row[layout.SHAPE] = vertices - shape * is_first, shape
            row[layout.STATE], row[layout.SHADERS] = source[layout.STATE], source[layout.SHADERS]
            row[layout.FLAGS] = layout.ALL_EDGES | (layout.RESTARTS if shape != layout.LINE or length == 2 else 0)
            made += 1
        vertices += 1
    return vertices, made
