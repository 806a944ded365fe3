"""Primitives wait here, each with a copy of the state that it was given in, until their pixels are needed."""

from collections.abc import Iterator
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import stream
from softcg.gl.pipeline.clipping import GUARD_PLANES
from softcg.gl.pipeline.engine import Engine, Needs, Watcher
from softcg.gl.pipeline.layout import ATTRIBUTE, CLEAR, CLIP, DRAW, IMAGE, DrawBatch, Surface
from softcg.gl.pipeline.primitive_assembly import note_attributes
from softcg.gl.state.programs import Executable
from softcg.gl.state.selection import Captured
from softcg.gl.state.textures import Sampler
from softcg.gl.state.variables import DRAWING, FIELDS, MATERIALS, UNIT_COUNT, State

# Past these, the queue is drawn before it takes more. They bound its memory, and keep it near the cache.
MOST_BYTES, MOST_HELD_BYTES, MOST_DRAWN_VERTICES = 4 << 20, 64 << 20, 1 << 17

_SAMPLERS, _ADDRESSES = FIELDS["sampler"].offset, Struct(f"{UNIT_COUNT}d")
_SHADERS, _DRAW = Struct("2q"), Struct(f"{DRAW.itemsize // 8}q")


class _Tables:
    """Those of a DrawBatch, as they are filled."""

    def __init__(self) -> None:
        self.states, self.materials, self.images, self.draws = (bytearray() for _ in range(4))
        self.attributes, self.shaders, self.constants = (bytearray() for _ in range(3))
        self.held: dict[int, object] = {}  # what they point to
        self.needs = Needs()

    def batch(self, tokens: bytes | bytearray, current: NDArray[np.float32]) -> DrawBatch:
        states, materials, images, draws, attributes = map(
            np.frombuffer,
            (self.states, self.materials, self.images, self.draws, self.attributes),
            (DRAWING, MATERIALS, IMAGE, DRAW, ATTRIBUTE),
        )
        shaders = np.frombuffer(self.shaders, np.int64).reshape(-1, 2)
        constants = np.frombuffer(self.constants, np.uint8).ctypes.data if self.constants else 0
        rows = np.frombuffer(bytearray(tokens), np.float32).reshape(-1, 5)
        return DrawBatch(rows, current, states, materials, images, draws, attributes, shaders, constants)


class Queue:
    def __init__(self, state: State, threads: int | None) -> None:
        self.tokens = bytearray()
        self.engine = Engine(threads)
        self.batch = 0  # how many have been drawn. What is marked with this number is still to be read
        self._state = state
        memory = memoryview(state.memory)
        self._drawing, self._material = memory[: DRAWING.itemsize], memory[: MATERIALS.itemsize]
        self._at_start: NDArray[np.float32] = stream.initial_values()
        self._clears = bytearray()
        self._is_textured = False  # as the state was last copied
        self._start_anew()

    def _start_anew(self) -> None:
        self.tokens.clear()
        self.batch += 1
        self._tables = _Tables()
        self._places, self._shaders = (-1, -1, -1), -1
        self._held_bytes = self._drawn_vertices = 0
        self._current, self._scanned = self._at_start.copy(), 0

    @property
    def has_primitives(self) -> bool:
        return bool(self._tables.states)

    @property
    def has_work(self) -> bool:
        return bool(self._tables.states or self._clears)

    def add_clear(self, record: bytes) -> None:
        """It comes before every primitive in the queue."""
        self._clears += record

    def can_take(self, executable: Executable | None = None) -> bool:
        tables = self._tables
        return (
            len(self.tokens) + len(tables.states) + len(tables.constants) + len(self._clears) <= MOST_BYTES
            and self._held_bytes <= MOST_HELD_BYTES
            and self._drawn_vertices < MOST_DRAWN_VERTICES
            and (
                tables.needs.has_geometry_shader == bool(executable and executable.input_vertices) or not tables.states
            )
        )

    def copy_state(self, samplers: list[Sampler | None], executable: Executable | None) -> None:
        """`samplers` are those of fixed function."""
        tables = self._tables
        if samplers or self._is_textured:
            addresses = [self.hold_sampler(each) if each else 0 for each in samplers or [None] * UNIT_COUNT]
            _ADDRESSES.pack_into(self._state.memory, _SAMPLERS, *addresses)
            self._is_textured = bool(samplers)
        if not tables.states.endswith(self._drawing):
            tables.states += self._drawing
        if executable is None:
            self._shaders = -1
        else:
            if id(executable) not in tables.held:
                tables.held[id(executable)], tables.needs = executable, Needs(*map(max, tables.needs, executable.needs))  # type: ignore
            self._shaders = len(tables.shaders) // _SHADERS.size
            tables.shaders += _SHADERS.pack(executable.address, len(tables.constants))
            tables.constants += executable.constants
        self.copy_material()

    def copy_material(self) -> None:
        tables = self._tables
        if not tables.materials.endswith(self._material):
            tables.materials += self._material
        places = (
            len(tables.states) // DRAWING.itemsize - 1,
            len(tables.materials) // MATERIALS.itemsize - 1,
            self._shaders,
        )
        if places != self._places:
            self._places = places
            self.tokens += stream.token(stream.STATE, *places, 0)

    def add_image(self, record: bytes, pixels: NDArray[Any]) -> None:
        self.tokens += stream.token(stream.IMAGE, len(self._tables.images) // IMAGE.itemsize, 0, 0, 0)
        self._tables.images += record
        self.hold(pixels)

    def add_draw(
        self, spans: tuple[int, ...], mode: int, first: int, vertices: int, instances: range, attributes: bytes
    ) -> None:
        """See DRAW. The caller holds what it points to."""
        tables, size = self._tables, ATTRIBUTE.itemsize
        self.tokens += stream.token(stream.DRAW, len(tables.draws) // DRAW.itemsize, 0, 0, 0)
        ends = len(tables.attributes) // size, (len(tables.attributes) + len(attributes)) // size
        tables.draws += _DRAW.pack(*spans, mode, first, vertices, instances.start, len(instances), *ends)
        tables.attributes += attributes
        self._drawn_vertices += max(vertices, spans[1] >> 2) * len(instances)

    def hold(self, array: NDArray[Any]) -> None:
        if id(array) not in self._tables.held:
            self._tables.held[id(array)] = array
            self._held_bytes += array.nbytes

    def hold_sampler(self, sampler: Sampler) -> int:
        if sampler.address not in self._tables.held:
            self._tables.held[sampler.address] = sampler
            self.hold(sampler.held[1].words)
        return sampler.address

    def current(self) -> NDArray[np.float32]:
        """The current value of each attribute, by its tag."""
        if self._scanned < len(self.tokens):
            rows = np.frombuffer(self.tokens[self._scanned :], np.float32).reshape(-1, 5)
            note_attributes(rows, self._current)
            self._scanned = len(self.tokens)
        return self._current

    def shade_point(self, *position: float) -> list[list[float]] | None:
        """The groups of a vertex, at once and by fixed function with the present state; None if it is clipped."""
        tables, tokens = _Tables(), stream.token(stream.BEGIN, 0, 0, 0, 0) + stream.token(stream.POSITION, *position)
        tables.states, tables.materials = bytearray(self._drawing), bytearray(self._material)
        geometry, _ = self.engine.shade(tables.batch(tokens, self.current()), tables.needs, is_captured=True)
        if geometry.outcodes[0] & ~GUARD_PLANES or not geometry.shaded[CLIP, 0, 3]:
            return None
        return geometry.shaded[:, 0].tolist()  # type: ignore[no-any-return]

    def draw(self, surface: Surface, watch: Watcher | None) -> None:
        clears, self._clears = np.frombuffer(self._clears, CLEAR), bytearray()
        batch, tables = self._take()
        self.engine.draw(batch, tables.needs, clears, surface, watch)

    def drop_tokens(self) -> None:
        """With no work, they can only be attributes."""
        if self.tokens:
            self._take()

    def capture(self) -> Iterator[Captured]:
        """For selection and feedback."""
        batch, tables = self._take()
        yield from self.engine.capture(batch, tables.needs)

    def _take(self) -> tuple[DrawBatch, _Tables]:
        """The queue is emptied before it is drawn, so that an interruption leaves it sound."""
        tables = self._tables
        batch = tables.batch(self.tokens if self.has_primitives else b"", self._at_start)
        self._at_start = self.current()
        self._start_anew()
        return batch, tables
