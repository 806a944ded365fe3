"""What watches primitives on their way: query objects, and transform feedback (OpenGL 3.3, sections 2.14 to 2.17)."""

from dataclasses import dataclass

import numpy as np

from softcg.gl import constants as c
from softcg.gl.pipeline import layout
from softcg.gl.state.objects import BufferRange, Names


@dataclass(eq=False)
class Query:
    target: int
    result: int = 0  # while it is active, the count at which it began


@dataclass
class Recording:
    """Into one buffer."""

    range: BufferRange
    places: list[int]  # in a shaded vertex
    written: int = 0  # words


class Counters:
    def __init__(self) -> None:
        self.queries: Names[Query] = Names()
        self.active: dict[int, int] = {}  # names, by their targets
        self.totals = {c.GL_PRIMITIVES_GENERATED: 0, c.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN: 0}
        self.recordings: list[Recording] = []
        self.recorded_vertices = 0  # in each primitive, while transform feedback is active
        self.is_conditional = False

    @property
    def is_watching(self) -> bool:
        return bool(self.recordings) or c.GL_PRIMITIVES_GENERATED in self.active

    @property
    def counts_samples(self) -> bool:
        return c.GL_SAMPLES_PASSED in self.active or c.GL_ANY_SAMPLES_PASSED in self.active

    def watch(self, geometry: layout.Geometry, count: int) -> None:
        shapes, size = geometry.primitives[:count, layout.SHAPE], self.recorded_vertices
        self.totals[c.GL_PRIMITIVES_GENERATED] += int(np.count_nonzero(shapes <= layout.TRIANGLE))
        if not self.recordings:
            return
        # Only whole primitives are written, and only those that fit in every buffer.
        room = min((len(each.range.bytes) // 4 - each.written) // (size * len(each.places)) for each in self.recordings)
        vertices = geometry.primitives[:count][shapes == size - 1][: max(room, 0), :size].ravel()
        self.totals[c.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN] += len(vertices) // size
        for each in self.recordings:
            groups = {group: geometry.shaded[group].take(vertices, axis=0) for group in {p // 4 for p in each.places}}
            values = np.stack([groups[place // 4][:, place % 4] for place in each.places], axis=1)
            each.range.bytes[4 * each.written :][: values.nbytes] = values.reshape(-1).view(np.uint8)
            each.range.buffer.derived.clear()
            each.written += values.size
