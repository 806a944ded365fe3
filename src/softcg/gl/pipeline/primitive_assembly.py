"""Stage 1: read the tokens, and make vertices and primitives of them (section 2.6.1)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.pipeline import layout
from softcg.gl.pipeline.layout import ALL_EDGES, LINE, POINT, RECTANGLE, RESTARTS, TRIANGLE, DrawBatch, Geometry
from softcg.glsl import abi
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import load, store
from softcg.kernel.spans import Record, ints_in

EDGE_FLAG = 4 * layout.NORMAL + 3
# For each attribute, by its tag: its first place in a vertex, and how many numbers go there.
PLACES = (0, 4 * layout.NORMAL, EDGE_FLAG, 4 * layout.COLOR, 4 * layout.SECONDARY, 4 * layout.SECONDARY + 3, 0)
PLACES += (*range(4 * layout.TEXTURE, 4 * abi.GENERIC, 4), 0, *range(4 * abi.GENERIC, 4 * abi.GIVEN_GROUPS, 4))  # type: ignore
WIDTHS = (4, 3, 1, 4, 3, 1, 0, *[4] * (abi.GENERIC - layout.TEXTURE), 0, *[4] * (abi.GIVEN_GROUPS - abi.GENERIC))

NEXT_VERTEX, CURRENT = range(2)


@kernel
def note_attributes(tokens: NDArray[np.float32], current: NDArray[np.float32]) -> None:
    """Keep the last value of each tag."""
    for row in range(len(tokens)):
        for column in range(4):
            current[int(tokens[row, 0]), column] = tokens[row, 1 + column]


@kernel
def count_tokens(batch: DrawBatch) -> tuple[int, int, int, int]:
    """The most that they can make of given vertices, of all vertices, of elements and primitives, and of runs."""
    tokens, given, vertices, elements, runs = batch.tokens, 0, 0, 0, 0
    for row in range(len(tokens)):
        tag = tokens[row, 0]
        if tag == stream.POSITION or tag == stream.POSITION + stream.PASSING or tag == stream.IMAGE:
            vertices, elements = vertices + 1, elements + 1
            given = vertices
        elif tag == stream.DRAW:
            draw = batch.draws[int(tokens[row, 1])]
            vertices += draw.vertices * draw.instances
            elements += max(draw.elements.length, draw.vertices) * draw.instances
        elements += 4 * (tag == stream.ELEMENTS)
        runs += tag >= stream.STATE
    return given, vertices, 2 * elements, 2 * runs + 2  # a primitive with adjacency takes two rows


@kernel
def assemble(batch: DrawBatch, geometry: Geometry, attributes: NDArray[np.float32]) -> tuple[int, int, int]:
    """Returns the counts of vertices, runs and primitives. `attributes` is room for two vertices."""
    tokens, runs = batch.tokens, geometry.runs
    upcoming, current = attributes[NEXT_VERTEX], attributes[CURRENT]
    for tag in range(1, len(WIDTHS)):
        _set(current, tag, batch.current[tag])
    _copy(current, upcoming)
    run = _start_run(runs, -1, 0, (0, 0, -1), -1)
    vertices = base = elements = primitives = 0
    mode, settings = -1, (0, 0, -1)  # the places of the state, the material and the shaders

    for row in range(len(tokens)):
        tag, values = int(tokens[row, 0]), tokens[row, 1:]
        if tag == stream.POSITION or tag == stream.POSITION + stream.PASSING:
            if mode >= 0:
                _copy(upcoming, geometry.given[vertices])
                _set(geometry.given[vertices], stream.POSITION, values)
                geometry.elements[elements] = vertices
                elements += tag == stream.POSITION
                vertices += 1
        elif tag < stream.BEGIN:
            _set(upcoming, tag % stream.PASSING, values)
            if tag < stream.PASSING:
                _set(current, tag, values)
        elif tag == stream.BEGIN:
            mode, base, elements = int(values[0]), vertices, 0
        elif tag == stream.END:
            strip = Strip(mode, geometry.elements[:elements], 0, True)
            primitives, mode = _add_primitives(batch, geometry, primitives, strip, settings), -1
        elif tag == stream.ELEMENTS:
            for index in values:
                if 0 <= index < vertices - base:
                    geometry.elements[elements] = base + int(index)
                    elements += 1
        elif tag == stream.RESTORE:
            _copy(current, upcoming)
        elif tag == stream.STATE:
            settings = int(values[0]), int(values[1]), int(values[2])
            run = _start_run(runs, run, vertices, settings, -1)
        elif tag == stream.DRAW:
            draw = batch.draws[int(values[0])]
            run = _start_run(runs, run, vertices, settings, int(values[0]))
            primitives = _add_instances(batch, geometry, primitives, draw, vertices, settings)
            vertices += draw.vertices * draw.instances
            run = _start_run(runs, run, vertices, settings, -1)
        else:  # an image, with a vertex for the raster position's attributes. It passes through no shader
            _copy(upcoming, geometry.given[vertices])
            corners = (vertices, int(values[0]), vertices, vertices)
            _add(geometry.primitives[primitives], corners, RECTANGLE, 0, (settings[0], 0, -1))
            vertices, primitives = vertices + 1, primitives + 1
    runs[layout.FIRST_VERTEX, run + 1] = vertices
    return vertices, run + 1, primitives


@inline
def _start_run(runs: NDArray[np.int32], run: int, vertex: int, settings: tuple[int, int, int], draw: int) -> int:
    """It takes the place of one that is empty."""
    run += run < 0 or runs[layout.FIRST_VERTEX, run] < vertex
    runs[layout.FIRST_VERTEX, run], runs[layout.RUN_DRAW, run] = vertex, draw
    runs[layout.RUN_STATE, run], runs[layout.RUN_MATERIAL, run], runs[layout.RUN_SHADERS, run] = settings
    return run


@inline
def _set(vertex: NDArray[np.float32], tag: int, values: NDArray[np.float32]) -> None:
    place, width = PLACES[tag], WIDTHS[tag]
    for column in range(4):
        if column < width:
            vertex[place + column] = values[column]


@inline
def _copy(source: NDArray[np.float32], target: NDArray[np.float32]) -> None:
    for start in range(0, len(target), LANES):
        store(target, start, load(source, start))


@inline
def _add(row: NDArray[np.int32], corners: tuple[int, int, int, int], shape: int, flags: int, settings: Any) -> None:
    """The fourth of `corners` gives the colour under flat shading."""
    row[0], row[1], row[2], row[layout.PROVOKING] = corners
    row[layout.SHAPE], row[layout.FLAGS] = shape, flags
    row[layout.STATE], _, row[layout.SHADERS] = settings


class Strip(NamedTuple):
    """What lies between glBegin and glEnd, or between two restarts."""

    mode: int
    elements: NDArray[np.int32]
    first_id: int
    has_edge_flags: bool


@inline
def _add_instances(batch: DrawBatch, geometry: Geometry, made: int, draw: Record, base: int, settings: Any) -> int:
    """The first is assembled, and the others are copies of it."""
    primitives, indices, first, count = geometry.primitives, ints_in(draw.elements), made, 0
    total = len(indices) or draw.vertices
    for place in range(total + 1):
        index = -1 if place == total else indices[place] if len(indices) else place
        if index >= 0:
            geometry.elements[count] = base + index
            count += 1
        else:
            first_id = (made - first) >> (draw.mode >= c.GL_LINES_ADJACENCY)
            strip = Strip(draw.mode, geometry.elements[:count], first_id, False)
            made, count = _add_primitives(batch, geometry, made, strip, settings), 0
    each = made - first
    for row in range(made, first + each * draw.instances):
        for column in range(layout.SHADERS + 1):
            primitives[row, column] = primitives[row - each, column] + draw.vertices * (column <= layout.PROVOKING)
    return int(first + each * draw.instances)


@inline
def _add_primitives(batch: DrawBatch, geometry: Geometry, made: int, strip: Strip, settings: Any) -> int:
    state, mode, elements = batch.states[settings[0]], strip.mode, strip.elements
    if state.is_skipped:
        return made
    is_first = state.provoking_vertex == c.GL_FIRST_VERTEX_CONVENTION
    if mode >= c.GL_LINES_ADJACENCY:
        return _add_with_adjacency(geometry.primitives, made, strip, is_first, settings)
    shape = POINT if mode == c.GL_POINTS else LINE if mode <= c.GL_LINE_STRIP else TRIANGLE
    has_edge_flags = strip.has_edge_flags and (mode == c.GL_TRIANGLES or mode == c.GL_QUADS or mode == c.GL_POLYGON)
    is_filled = state.polygon_mode[0] == c.GL_FILL and state.polygon_mode[1] == c.GL_FILL
    for index in range(_primitive_count(mode, len(elements))):
        i, j, k, provoking, flags = _primitive(mode, index, len(elements), is_filled)
        if is_first and mode < c.GL_QUADS:
            provoking = j if mode == c.GL_TRIANGLE_FAN else min(i, j) if mode == c.GL_TRIANGLE_STRIP else i
        corners = (elements[i], elements[j], elements[k], elements[provoking])
        if has_edge_flags:
            for corner in range(3):
                if geometry.given[corners[corner], EDGE_FLAG] == 0:
                    flags &= ~(1 << corner)
        id = strip.first_id + (0 if mode == c.GL_POLYGON else index >> (mode >= c.GL_QUADS))
        _add(geometry.primitives[made], corners, shape, flags | id << layout.ID_SHIFT, settings)
        made += 1
    return made


@inline
def _add_with_adjacency(primitives: NDArray[np.int32], made: int, strip: Strip, is_first: bool, settings: Any) -> int:
    """Table 2.4. The adjacent vertices are those before and after a line, or across each edge of a triangle."""
    mode, elements = strip.mode, strip.elements
    length, step = (4, 4 if mode == c.GL_LINES_ADJACENCY else 1)
    if mode >= c.GL_TRIANGLES_ADJACENCY:
        length, step = 6, 6 if mode == c.GL_TRIANGLES_ADJACENCY else 2
    count = (len(elements) - length) // step + 1
    for index in range(count):
        n = index * step
        own = (n + 1, n + 2, n + 2) if length == 4 else (n, n + 2, n + 4)
        adjacent = (n, n + 3, n + 3) if length == 4 else (n + 1, n + 3, n + 5)
        provoking = own[0] if is_first else own[2]
        if mode == c.GL_TRIANGLE_STRIP_ADJACENCY:
            before, after = n - 2 if index else 1, n + 6 if index + 1 < count else n + 5
            own, adjacent = ((n + 2, n, n + 4), (before, n + 3, after)) if index & 1 else (own, (before, after, n + 3))
        flags = ALL_EDGES | RESTARTS | (strip.first_id + index) << layout.ID_SHIFT
        for places, shape in ((own, LINE if length == 4 else TRIANGLE), (adjacent, layout.ADJACENT)):
            corners = elements[places[0]], elements[places[1]], elements[places[2]], elements[provoking]
            _add(primitives[made], corners, shape, flags, settings)
            made += 1
    return made


@inline
def _primitive_count(mode: int, count: int) -> int:
    if mode == c.GL_POINTS or (mode == c.GL_LINE_LOOP and count > 1):
        return count
    if mode == c.GL_LINES:
        return count // 2
    if mode == c.GL_LINE_STRIP:
        return count - 1
    if mode == c.GL_TRIANGLES:
        return count // 3
    if mode == c.GL_QUADS:
        return count // 4 * 2
    if mode == c.GL_QUAD_STRIP:
        return count // 2 * 2 - 2
    return count - 2 if mode > 0 else 0


@inline
def _primitive(mode: int, n: int, count: int, is_filled: bool) -> tuple[int, int, int, int, int]:
    """The elements of the nth point, line or triangle, then its provoking one, and its flags."""
    is_odd, restarts = n & 1, RESTARTS if n == 0 else 0
    if mode == c.GL_POINTS:
        return n, n, n, n, 0
    if mode == c.GL_LINES:
        return 2 * n, 2 * n + 1, 2 * n + 1, 2 * n + 1, RESTARTS
    if mode <= c.GL_LINE_STRIP:
        end = n + 1 if n + 1 < count else 0
        return n, end, end, end, restarts
    if mode == c.GL_TRIANGLES:
        return 3 * n, 3 * n + 1, 3 * n + 2, 3 * n + 2, ALL_EDGES | RESTARTS
    if mode == c.GL_TRIANGLE_STRIP:
        return n + is_odd, n + 1 - is_odd, n + 2, n + 2, ALL_EDGES | RESTARTS
    if mode == c.GL_TRIANGLE_FAN:
        return 0, n + 1, n + 2, n + 2, ALL_EDGES | RESTARTS
    if mode == c.GL_POLYGON:
        return n + 1, n + 2, 0, 0, 0b001 | (0b010 if n + 3 == count else 0) | (0b100 if n == 0 else 0) | restarts
    start = (n - is_odd) * (2 if mode == c.GL_QUADS else 1)
    if mode == c.GL_QUADS and not is_filled:  # then Mesa takes the other diagonal, also on a side that is filled
        flags = 0b011 if is_odd else 0b101 | RESTARTS
        return start + is_odd, start + is_odd + 1, start + 3, start + 3, flags
    if mode == c.GL_QUADS and is_odd:
        return start + 2, start + 3, start, start + 3, 0b011
    if mode == c.GL_QUADS:
        return start, start + 1, start + 2, start + 3, 0b011 | RESTARTS
    if is_odd:
        return start, start + 1, start + 3, start + 3, 0b011
    return start + 2, start, start + 3, start + 3, 0b101 | RESTARTS
