"""An OpenGL context that draws into memory, and the display list that it may be compiling."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.errors import Error, GLError, NoContext, invalid_enum, invalid_operation
from softcg.gl.pipeline.layout import BYTES, DEPTH, Surface
from softcg.gl.queue import Queue
from softcg.gl.state import built_in_uniforms
from softcg.gl.state.counting import Counters
from softcg.gl.state.evaluators import initial_maps
from softcg.gl.state.framebuffer import BACK_BUFFER, FRONT_BUFFER, Framebuffer, Renderbuffer, View, Window
from softcg.gl.state.images import SAMPLES, decode, encode
from softcg.gl.state.objects import Buffer, BufferRange, Names, VertexArray, padded
from softcg.gl.state.programs import MODE_VERTICES, Executable, ProgramObject, ShaderObject
from softcg.gl.state.selection import Selection
from softcg.gl.state.textures import TextureState
from softcg.gl.state.variables import DRAW_BUFFER_COUNT, FIELDS, UNIT_COUNT, State
from softcg.kernel.spans import aligned
from softcg.processes import fork_safe

Action = Callable[[], None]


ENTRIES: dict[str, Callable[..., Any]] = {}  # every call by its name; `entries` fills it


class _Thread(threading.local):
    context: "Context | None" = None

    def write(self, token: bytes) -> None:
        """Replaced by the `extend` of the stream that vertices go to."""
        raise NoContext("a vertex or its attribute")


thread = _Thread()


class ListCommand(NamedTuple):
    entry: Callable[..., Any]  # to blame
    action: Action
    inside: bool  # whether it is allowed between glBegin and glEnd


class ListCompiler:
    """The list that is open. Tokens collect in `tokens` until any other call cuts them off as a step."""

    def __init__(self, gl: "Context", name: int, executes: bool) -> None:
        self.gl, self.name, self.executes = gl, name, executes
        self.steps: list[ListCommand] = []
        self.tokens = bytearray()
        self._has_primitives = False
        self._open: tuple[int, int] | None = None  # where a glBegin is that has no glEnd yet, and its mode

    def add(self, step: ListCommand) -> None:
        self.cut()
        self._keep(step)

    def begin(self, mode: int) -> None:
        if self._open is not None or mode not in stream.MODES:
            self.add(ListCommand(ENTRIES["glBegin"], partial(self.gl.begin, mode), True))
        else:
            self._open = len(self.tokens), mode
            self.tokens += stream.token(stream.BEGIN, mode, 0, 0, 0)

    def end(self) -> None:
        if self._open is None:
            self.add(ListCommand(ENTRIES["glEnd"], self.gl.end, True))
        else:
            self._open, self._has_primitives = None, True
            self.tokens += stream.END_TOKEN
            if self.executes:
                self.cut()

    def cut(self) -> None:
        tokens, opened, has_primitives = bytes(self.tokens), self._open, self._has_primitives
        self.tokens.clear()
        self._open, self._has_primitives = None, False
        self._keep_tokens(tokens if opened is None else tokens[: opened[0]], has_primitives)
        if opened is not None:
            self._keep(ListCommand(ENTRIES["glBegin"], partial(self.gl.begin, opened[1]), True))
            self._keep_tokens(tokens[opened[0] + stream.TOKEN.size :], False)

    def _keep_tokens(self, tokens: bytes, has_primitives: bool) -> None:
        if tokens:
            play = self.gl.draw if has_primitives else self.gl.queue.tokens.extend
            self._keep(ListCommand(ENTRIES["glBegin"], partial(play, tokens), not has_primitives))

    def _keep(self, step: ListCommand) -> None:
        self.steps.append(step)
        if self.executes:
            self.gl.run(step)


_BEGIN_TOKENS = {mode: stream.token(stream.BEGIN, mode, 0, 0, 0) for mode in stream.MODES}
COPIED_BYTES = 1 << 18  # of a buffer, which takes about as long as to start drawing
_claiming = fork_safe(threading.Lock())


class Context:
    """Make it current with `with`, or with `make_current`, and call the functions in `softcg.gl.GL`.

    `alpha`, `depth` and `stencil` say which buffers it has. A test whose buffer is missing always passes. With any
    `samples`, it has four for each pixel. `core` gives the core profile's defaults, and leaves every call in.
    """

    error_checking = True  # if false, errors wait for glGetError instead of being raised

    def __init__(
        self,
        size: int | tuple[int, int],
        *,
        double_buffered: bool = False,
        alpha: bool = True,
        depth: bool = True,
        stencil: bool = True,
        samples: int = 0,
        core: bool = False,
        threads: int | None = None,
    ) -> None:
        flags = {"double_buffered": double_buffered, "alpha": alpha, "depth": depth, "stencil": stencil}
        buffers = {name: arguments.flag(name, value) for name, value in flags.items()}
        self.window = Window(**buffers, samples=SAMPLES * bool(arguments.integer("samples", samples, 0)))
        self.window.resize(arguments.picture_size(size))
        self.is_core = arguments.flag("core", core)
        self.state = State()
        self.textures = TextureState(self.state, self.is_core)
        self.queue = Queue(self.state, None if threads is None else arguments.integer("threads", threads, 1))
        self.framebuffers: Names[Framebuffer] = Names()
        self.renderbuffers: Names[Renderbuffer] = Names()
        self.draw_framebuffer: Framebuffer = self.window
        self.read_framebuffer: Framebuffer = self.window
        self.renderbuffer: Renderbuffer | None = None
        self.programs: Names[ProgramObject | ShaderObject] = Names()
        self.program_name = 0
        self.executable: Executable | None = None  # which outlives a link of its program that fails
        self.counters = Counters()
        self.syncs: Names[bool] = Names()
        self.selection = Selection()
        self.vertex_arrays: Names[VertexArray] = Names()
        self.vertex_array = self.default_vertex_array = VertexArray(0)
        self.buffer_ranges: dict[tuple[int, int], BufferRange] = {}  # by target and index
        self.buffers: Names[Buffer] = Names()
        self.lists: Names[list[ListCommand]] = Names()
        self.maps = initial_maps()
        self.pixel_maps = {name: np.zeros(1) for name in range(c.GL_PIXEL_MAP_I_TO_I, c.GL_PIXEL_MAP_A_TO_A + 1)}
        self.matrix_stacks: list[list[bytes]] = [[] for _ in range(2 + UNIT_COUNT)]
        self.attribute_stack: list[Action] = []
        self.client_attribute_stack: list[Action] = []

        self.open_list: ListCompiler | None = None
        self.list_depth = self.lists_ignored = 0
        self.is_inside = False  # of glBegin and glEnd
        self.has_changed = True  # since the queue last copied the state
        self.error: GLError | None = None
        self._owner: threading.Thread | None = None
        self._outer: list[Context | None] = []
        self._surface: Surface | None = None
        self._record = built_in_uniforms.record_of(self.state)

        for name in (c.GL_VIEWPORT, c.GL_SCISSOR_BOX):
            self.state.set(name, 0, 0, *self.size)
        self.set_draw_buffers(self.window.draw_buffers)
        self.state.set(c.GL_READ_BUFFER, self.window.read_buffer)
        self.state.set(c.GL_POINT_SPRITE, self.is_core)

    @property
    def size(self) -> tuple[int, int]:
        return self.window.size

    def make_current(self) -> None:
        """For this thread, in place of any other context."""
        _switch_to(self)

    def release(self) -> None:
        """Stop being current, so that another thread may take the context."""
        if thread.context is self:
            _switch_to(None)

    def __enter__(self) -> Self:
        outer = thread.context
        _switch_to(self)
        self._outer.append(outer)
        return self

    def __exit__(self, *exception: object) -> None:
        _switch_to(self._outer.pop())

    def resize(self, size: int | tuple[int, int]) -> None:
        """The buffers start anew. As with a window, the viewport is left to the program."""
        size = arguments.picture_size(size)
        if size != self.size:
            self.retarget()
            self.window.resize(size)

    def swap_buffers(self) -> None:
        """Show the back buffer, which keeps its pixels. With one buffer, this only finishes the drawing."""
        self.finish()
        if self.window.double_buffered:
            front, back = self.window.images[:2]
            front.words[:] = back.words

    def image(self, buffer: str = "front") -> NDArray[np.uint8]:
        """A copy of the "front" or "back" buffer: RGBA, with row 0 on top. With one buffer, both are that."""
        is_back = arguments.choice("buffer", buffer, ("front", "back")) == "back" and self.window.double_buffered
        self.finish()
        view = View(self.window.images[BACK_BUFFER if is_back else FRONT_BUFFER], 0)
        return self.resolved(view)[::-1].copy().view(np.uint8)

    def finish(self) -> None:
        """Draw everything that is queued."""
        if self._owner not in (None, threading.current_thread()) and self._owner.is_alive():
            raise Error("the context is current in another thread, which must release it first")
        if self.is_inside:
            raise invalid_operation("a glBegin has no glEnd")
        self.has_changed = True
        if self.state[c.GL_RENDER_MODE] != c.GL_RENDER:
            for captured in self.queue.capture():
                self.selection.take(captured, self.state.integer(c.GL_RENDER_MODE))
        elif self.queue.has_work:
            self.queue.draw(self._surface or self.surface(), self.counters.watch if self.counters.is_watching else None)
        else:
            self.queue.drop_tokens()

    # The rest serves the entry points.

    def begin(self, mode: int) -> None:
        if self.is_inside:
            raise invalid_operation("the last glBegin has no glEnd")
        if mode not in _BEGIN_TOKENS:
            raise invalid_enum("primitive", mode)
        self.check_mode(mode)
        self.draw(_BEGIN_TOKENS[mode])
        self.is_inside = True

    def end(self) -> None:
        if not self.is_inside:
            raise invalid_operation("there was no glBegin")
        self.queue.tokens += stream.END_TOKEN
        self.is_inside = False

    def draw(self, tokens: bytes) -> None:
        """Queue tokens, to be drawn with the present state."""
        self.prepare()
        self.queue.tokens += tokens

    def check_mode(self, mode: int) -> None:
        executable, recorded = self.executable, self.counters.recorded_vertices
        if executable and executable.input_vertices not in (0, MODE_VERTICES[mode]):
            raise invalid_operation(
                f"the geometry shader takes {executable.input_vertices} vertices, not {MODE_VERTICES[mode]}"
            )
        if recorded and executable:
            made = executable.output_vertices or MODE_VERTICES[mode] >> (mode >= c.GL_LINES_ADJACENCY)
            if made != recorded:
                raise invalid_operation(f"transform feedback takes primitives of {recorded} vertices, not of {made}")

    def prepare(self, uses_program: bool = True) -> None:
        """Make the queue ready for primitives."""
        executable = self.executable if uses_program else None
        if not self.queue.can_take(executable):
            self.finish()
        if self.has_changed or executable is not self.executable:
            self.surface()
            is_fixed = not (executable and executable.has_fragment_shader)
            if executable:
                self._fill_constants(executable)
            self.queue.copy_state(self.textures.for_fixed_function(self.queue.batch) if is_fixed else [], executable)
            self.has_changed = executable is not self.executable

    def _fill_constants(self, executable: Executable) -> None:
        """With what is not the program's own: its textures, its blocks and the built-in uniforms."""
        queue, uniforms = self.queue, executable.program.uniforms
        if executable.units:
            pairs = zip(executable.targets, executable.units, strict=True)
            addresses = [queue.hold_sampler(self.textures.for_shader(*pair, queue.batch)) for pair in pairs]
            executable.sampler_addresses.pack_into(executable.constants, 0, *addresses)
        for block in uniforms.blocks:
            bound, room = self.buffer_ranges.get((c.GL_UNIFORM_BUFFER, block.binding)), 4 * block.size
            data = bound.bytes[:room].tobytes() if bound else b""
            executable.constants[4 * block.start : 4 * block.start + room] = data.ljust(room, b"\0")
        if uniforms.built_in:
            self.track_color()
            with np.errstate(all="ignore"):
                for name, place in uniforms.built_in.items():
                    executable.words.view(np.float32)[place] = np.ravel(built_in_uniforms.reader_of(name)(self._record))

    def bytes_of(self, buffer: Buffer, is_written: bool) -> NDArray[np.uint8]:
        """For the program to read or write now. What is queued keeps the data that it was given."""
        if buffer.mapped is not None:
            raise invalid_operation(f"buffer {buffer.name} is mapped")
        is_in_use = is_written and buffer.batch == self.queue.batch
        if self.counters.recordings or (is_in_use and len(buffer.data) > COPIED_BYTES):
            self.finish()
        elif is_in_use:
            old, buffer.data, buffer.batch = buffer.data, padded(len(buffer.data)), -1
            buffer.data[:] = old
        if is_written:
            buffer.derived.clear()
        return buffer.data

    def track_color(self) -> None:
        """Kernels take tracked properties from each vertex. The state catches up here, before it is read or left."""
        if self.state[c.GL_COLOR_MATERIAL]:
            self.state.track(self.queue.current()[stream.COLOR].tolist())

    # Where the queue draws to. It has one surface, so it is drawn before that changes.

    def surface(self) -> Surface:
        known = self._surface
        if known and known.samples > 1 and bool(known.sample_pattern[0, 0]) != bool(self.state[c.GL_MULTISAMPLE]):
            self.retarget()
        if self._surface is None:
            self._surface = self.draw_framebuffer.surface(
                bool(self.state[c.GL_MULTISAMPLE]), self.counters.counts_samples
            )
        return self._surface

    def retarget(self) -> None:
        try:
            self.finish()
        finally:
            self._surface = None

    def set_draw_buffers(self, buffers: Sequence[float]) -> None:
        drawn, buffer_of_target = 0, [0] * DRAW_BUFFER_COUNT
        for index, buffer in enumerate(buffers):
            self.state.write(FIELDS["draw_buffer"], [buffer], index)
            places = self.draw_framebuffer.places_of(int(buffer)) if buffer else 0
            drawn |= places
            if index and places:
                buffer_of_target[places.bit_length() - 1] = index
        self.state.write(FIELDS["drawn_targets"], [drawn])
        self.state.write(FIELDS["buffer_of_target"], buffer_of_target)

    def resolved(self, view: View) -> NDArray[np.int32]:
        """(height, width, words), with the mean of each pixel's samples. Depths and integers take the first."""
        (image, layer), format = view, view.image.format
        if not image.samples or format.storage == DEPTH or format.is_integer:
            return view.samples[0]  # type: ignore[no-any-return]
        if format.storage != BYTES:
            return encode(format, decode(format, view.samples).mean(axis=0))
        out = aligned(image.shape[1:], np.int32)
        self.queue.engine.resolve(image.words[layer * SAMPLES * out.size :], out.reshape(-1))
        return out[: image.height, : image.width]

    def perform(self, entry: Callable[..., Any], action: Action, inside: bool) -> None:
        """Run an action, or record it, or both."""
        if self.open_list is None:
            self.run(ListCommand(entry, action, inside))
        else:
            self.open_list.add(ListCommand(entry, action, inside))
        self.raise_error()

    def run(self, step: ListCommand) -> None:
        try:
            if self.is_inside and not step.inside:
                raise invalid_operation("not allowed between glBegin and glEnd")
            self.has_changed = True
            step.action()
        except GLError as error:
            self._keep(error, step.entry)

    def report(self, error: GLError, entry: Callable[..., Any]) -> None:
        self._keep(error, entry)
        self.raise_error()

    def raise_error(self) -> None:
        """As in PyOpenGL, an error waits for the end of its primitive and of the list that was called."""
        if self.error is not None and self.error_checking and not self.is_inside and not self.list_depth:
            error, self.error = self.error, None
            raise error.with_traceback(None) from None

    def route_vertices(self) -> None:
        thread.write = (self.queue if self.open_list is None else self.open_list).tokens.extend  # type: ignore

    def _keep(self, error: GLError, entry: Callable[..., Any]) -> None:
        if self.error is None:
            self.error, error.baseOperation = error, entry


def current_context() -> Context | None:
    return thread.context


def needed_context(call: str) -> Context:
    if thread.context is None:
        raise NoContext(call)
    return thread.context


def _switch_to(context: Context | None) -> None:
    with _claiming:
        me = threading.current_thread()
        if context is not None and context._owner not in (None, me) and context._owner.is_alive():
            raise Error("the context is current in another thread, which must release it first")
        if thread.context is not None:
            thread.context._owner = None
        vars(thread).clear()
        if context is not None:
            thread.context, context._owner = context, me
            context.route_vertices()
