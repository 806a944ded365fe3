"""The commands in the [test] section of piglit's shader tests: those that its GLSL 1.10 to 3.30 tests use."""

import ctypes
import re
from collections.abc import Callable

import numpy as np
import piglit_textures as textures

TOLERANCE = 0.01
CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)  # of a triangle strip
DTYPES = {"f": np.float32, "i": np.int32, "ui": np.uint32}
COMMANDS: dict[tuple[str, ...], Callable] = {}


class Failure(Exception):
    """The implementation did not do what the test expects, or the test cannot be understood."""


def command(name: str, *given: object) -> Callable:
    """Registers a method for the lines that start with `name`. It takes `given`, then the line's other words."""

    def register(method: Callable) -> Callable:
        COMMANDS[tuple(name.split())] = lambda script, *words: method(script, *given, *words)
        return method

    return register


def floats(words) -> np.ndarray:
    return numbers(words, "f")


def numbers(words, suffix: str) -> np.ndarray:
    """Of the type that OpenGL's calls name with `suffix`. A hexadecimal word gives the bits, of a float too."""
    if suffix != "f":
        return np.array([_integer(word) for word in words], np.int64).astype(DTYPES[suffix])
    with np.errstate(over="ignore"):
        return np.array([_float(word) for word in words], np.float32)


def _integer(word: str) -> int:
    """As in C, what follows the digits is ignored: tests write `1u` and `1.0`."""
    digits = re.match(r"[-+]?(0x[\da-fA-F]+|\d+)", word)[0]
    return int(digits, 16 if "x" in digits else 10)


def _float(word: str) -> float:
    if word.startswith("0x"):
        return np.uint32(int(word, 16)).view(np.float32)
    return float(word if word.endswith("inf") else word.removesuffix("f"))


def suffix_of(glsl_type: str) -> str:
    return {"i": "i", "u": "ui"}.get(glsl_type[0], "f")


class Script:
    """The state of one test, in a context that is current. `link_log` is None if the program linked."""

    def __init__(self, GL, size: tuple[int, int], core: bool, program: int, link_log: str | None) -> None:
        self.GL, self.size, self.core, self.program, self.link_log = GL, size, core, program, link_log
        self.tolerance = np.full(4, TOLERANCE)
        self.clear_bits = 0
        self.expects_link_error = False
        self.warnings: list[str] = []
        self.pixels: np.ndarray | None = None  # the colour buffer, from the first probe until the next draw
        self.block_buffers: list[int] = []
        self.rectangle_arrays: dict[bool, tuple[int, int]] = {}  # by whether they have texture coordinates
        self.vertex_array = GL.glGenVertexArrays(1)
        self.vertex_count: int | None = None

    def run(self, vertex_data: list[str], lines: list[str]) -> None:
        self.GL.glClear(self.GL.GL_COLOR_BUFFER_BIT | self.GL.GL_DEPTH_BUFFER_BIT)
        if self.program and self.link_log is None:
            self.GL.glUseProgram(self.program)
            self._bind_uniform_blocks()
            if vertex_data:
                self._load_vertex_data(*(line.split() for line in vertex_data))
        for line in lines:
            words = re.sub("[(),;]", " ", line).split()
            try:
                name = next((name for n in (4, 3, 2, 1) if (name := tuple(words[:n])) in COMMANDS), None)
                if name is None:
                    raise Failure("unknown command")
                COMMANDS[name](self, *words[len(name) :])
            except Exception as error:
                error.add_note(f"`{line}`:")
                raise
        if not self.expects_link_error:
            self.link_success()

    @command("link success")
    def link_success(self) -> None:
        if self.link_log is not None:
            raise Failure(f"the program did not link: {self.link_log}")

    @command("link error")
    def link_error(self) -> None:
        if self.link_log is None:
            raise Failure("an invalid program was linked")
        self.expects_link_error = True

    # State

    @command("enable", "glEnable")
    @command("disable", "glDisable")
    @command("hint", "glHint")
    @command("polygon mode", "glPolygonMode")
    def call_with_enums(self, call: str, *names: str) -> None:
        names = [name.replace("CLIP_PLANE", "CLIP_DISTANCE") for name in names]  # the same numbers, but eight of them
        getattr(self.GL, call)(*(getattr(self.GL, name) for name in names))

    @command("shade model")
    def shade_model(self, model: str) -> None:
        self.call_with_enums("glShadeModel", f"GL_{model.upper()}")

    @command("provoking vertex")
    def provoking_vertex(self, which: str) -> None:
        self.call_with_enums("glProvokingVertex", f"GL_{which.upper()}_VERTEX_CONVENTION")

    @command("clip plane")
    def clip_plane(self, index: str, *equation: str) -> None:
        self.GL.glClipPlane(self.GL.GL_CLIP_PLANE0 + int(index), [float(word) for word in equation])

    @command("color")
    def color(self, *color: str) -> None:
        self.GL.glColor4f(*floats(color).tolist())

    @command("light")
    def light(self, index: str, name: str, _type: str, *values: str) -> None:
        self.GL.glLightfv(self.GL.GL_LIGHT0 + int(index), getattr(self.GL, name), floats(values))

    @command("ortho")
    def ortho(self, *sides: str) -> None:
        self.project("glOrtho", *(sides or (0, self.size[0], 0, self.size[1])), -1, 1)

    @command("frustum", "glFrustum")
    def project(self, call: str, *planes: str | float) -> None:
        GL = self.GL
        GL.glMatrixMode(GL.GL_PROJECTION)
        GL.glLoadIdentity()
        getattr(GL, call)(*map(float, planes))
        GL.glMatrixMode(GL.GL_MODELVIEW)
        GL.glLoadIdentity()

    # Uniforms

    @command("uniform")
    def uniform(self, glsl_type: str, name: str, *words: str) -> None:
        self.link_success()
        if not (match := re.fullmatch(r"float|u?int|[iu]?vec(\d)|mat(\d)(?:x(\d))?", glsl_type)):
            raise Failure("unknown type")
        columns, rows = int(match[2] or 1), int(match[1] or match[3] or match[2] or 1)
        suffix = suffix_of(glsl_type)
        values = numbers(words[: columns * rows], suffix).reshape(columns, rows)
        location = self.GL.glGetUniformLocation(self.program, name)
        if location < 0:
            self._set_in_block(name, values)
        elif columns == 1:
            getattr(self.GL, f"glUniform{rows}{suffix}v")(location, 1, values.ravel())
        else:
            shape = rows if rows == columns else f"{columns}x{rows}"
            getattr(self.GL, f"glUniformMatrix{shape}fv")(location, 1, False, values.ravel())

    @command("active uniform")
    def active_uniform(self, name: str, query: str, expected: str) -> None:
        self.link_success()
        wanted = getattr(self.GL, expected) if expected.startswith("GL_") else int(expected)
        if (found := self._query_uniform(self._uniform_index(name), query)) != wanted:
            raise Failure(f"found {found}")

    def _uniform_index(self, name: str) -> int:
        for index in range(self.GL.glGetProgramiv(self.program, self.GL.GL_ACTIVE_UNIFORMS)):
            if bytes(self.GL.glGetActiveUniform(self.program, index)[0]).rstrip(b"\0").decode() in (name, f"{name}[0]"):
                return index
        raise Failure(f"{name} is not an active uniform")

    def _query_uniform(self, index: int, query: str) -> int:
        answer = np.zeros(1, np.int32)
        self.GL.glGetActiveUniformsiv(self.program, 1, np.array([index], np.uint32), getattr(self.GL, query), answer)
        return int(answer[0])

    def _bind_uniform_blocks(self) -> None:
        GL, size = self.GL, np.zeros(1, np.int32)
        for block in range(GL.glGetProgramiv(self.program, GL.GL_ACTIVE_UNIFORM_BLOCKS)):
            GL.glGetActiveUniformBlockiv(self.program, block, GL.GL_UNIFORM_BLOCK_DATA_SIZE, size)
            self.block_buffers.append(self._new_buffer(GL.GL_UNIFORM_BUFFER, np.zeros(size[0], np.uint8)))
            GL.glUniformBlockBinding(self.program, block, block)
            GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, block, self.block_buffers[-1])

    def _set_in_block(self, name: str, columns: np.ndarray) -> None:
        GL = self.GL
        array, element = re.fullmatch(r"(.*?)(?:\[(\d+)\])?", name).groups()
        index = self._uniform_index(array)
        block, offset, array_stride, matrix_stride, is_row_major = (
            self._query_uniform(index, f"GL_UNIFORM_{query}")
            for query in ("BLOCK_INDEX", "OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE", "IS_ROW_MAJOR")
        )
        if block < 0:
            raise Failure(f"{name} has no location, and is in no block")
        offset += int(element or 0) * array_stride
        GL.glBindBuffer(GL.GL_UNIFORM_BUFFER, self.block_buffers[block])
        for n, vector in enumerate(columns.T.copy() if is_row_major and len(columns) > 1 else columns):
            GL.glBufferSubData(GL.GL_UNIFORM_BUFFER, offset + n * matrix_stride, vector.nbytes, vector)

    # Textures

    @command("texture rgbw", textures.rgbw)
    @command("texture miptree", textures.miptree)
    @command("texture checkerboard", textures.checkerboard)
    @command("texture shadow2D", textures.shadow, "2D")
    def texture_2d(self, make: Callable, *words: str) -> None:
        make(self.GL, *words)
        if not self.core:
            self.GL.glEnable(self.GL.GL_TEXTURE_2D)  # for a program without a fragment shader

    @command("texture rgbw 1D", textures.rgbw_1d)
    @command("texture rgbw 3D", textures.rgbw_3d)
    @command("texture shadow1D", textures.shadow, "1D")
    @command("texture shadowRect", textures.shadow, "RECTANGLE")
    @command("texparameter", textures.set_parameter)
    def texture(self, call: Callable, *words: str) -> None:
        call(self.GL, *words)

    # Drawing

    @command("clear color")
    def clear_color(self, *color: str) -> None:
        self.GL.glClearColor(*floats(color).tolist())
        self.clear_bits |= self.GL.GL_COLOR_BUFFER_BIT

    @command("clear depth")
    def clear_depth(self, depth: str) -> None:
        self.GL.glClearDepth(float(depth))
        self.clear_bits |= self.GL.GL_DEPTH_BUFFER_BIT

    @command("clear")
    def clear(self) -> None:
        """Only the buffers for which the test has given a value."""
        self.GL.glClear(self.clear_bits)
        self.pixels = None

    @command("draw arrays")
    @command("draw arrays instanced")
    def draw_arrays(self, mode: str, first: str, count: str, instances: str | None = None) -> None:
        if self.vertex_count is not None and int(first) + int(count) > self.vertex_count:
            raise Failure(f"there are only {self.vertex_count} vertices")
        self.GL.glBindVertexArray(self.vertex_array)
        self._draw(getattr(self.GL, mode), int(first), int(count), instances)

    @command("draw rect")
    @command("draw rect tex")
    def draw_rect(self, *words: str) -> None:
        self._draw_rectangle(floats(words[:4]), floats(words[4:8]) if words[4:] else None)

    @command("draw rect ortho", None)
    @command("draw instanced rect ortho")
    def draw_rect_ortho(self, instances: str | None, *words: str) -> None:
        self._draw_rectangle(2 * floats(words) / np.float32(self.size * 2) - np.float32((1, 1, 0, 0)), None, instances)

    def _draw_rectangle(self, place: np.ndarray, texture: np.ndarray | None, instances: str | None = None) -> None:
        """Both rectangles are (x, y, width, height)."""
        self.link_success()
        GL, is_textured = self.GL, texture is not None
        vertices = np.tile(np.float32((0, 0, 0, 1, 0, 0)), (4, 1))
        vertices[:, :2] = place[:2] + CORNERS * place[2:]
        if is_textured:
            vertices[:, 4:] = texture[:2] + CORNERS * texture[2:]
        if is_textured not in self.rectangle_arrays:
            self.rectangle_arrays[is_textured] = self._new_rectangle_array(vertices, is_textured)
        array, buffer = self.rectangle_arrays[is_textured]
        GL.glBindVertexArray(array)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_STATIC_DRAW)
        self._draw(GL.GL_TRIANGLE_STRIP, 0, 4, instances)

    def _new_rectangle_array(self, vertices: np.ndarray, is_textured: bool) -> tuple[int, int]:
        """It feeds piglit_vertex and piglit_texcoord if the program has the first, or else the built-in attributes."""
        GL, stride = self.GL, vertices.strides[0]
        GL.glBindVertexArray(array := GL.glGenVertexArrays(1))
        buffer = self._new_buffer(GL.GL_ARRAY_BUFFER, vertices)
        is_generic = self.core or (self.program and GL.glGetAttribLocation(self.program, "piglit_vertex") >= 0)
        attributes = [
            (4, 0, "glVertexPointer", "GL_VERTEX_ARRAY"),
            (2, 16, "glTexCoordPointer", "GL_TEXTURE_COORD_ARRAY"),
        ]
        for location, (count, offset, point, state) in enumerate(attributes[: 1 + is_textured]):
            if is_generic:
                GL.glVertexAttribPointer(location, count, GL.GL_FLOAT, False, stride, ctypes.c_void_p(offset))
                GL.glEnableVertexAttribArray(location)
            else:
                getattr(GL, point)(count, GL.GL_FLOAT, stride, ctypes.c_void_p(offset))
                GL.glEnableClientState(getattr(GL, state))
        return array, buffer

    def _load_vertex_data(self, header: list[str], *rows: list[str]) -> None:
        """Each word of the header is name/type/count."""
        GL, start = self.GL, 0
        GL.glBindVertexArray(self.vertex_array)
        for name, glsl_type, count in (column.split("/") for column in header):
            if (location := GL.glGetAttribLocation(self.program, name)) < 0:
                raise Failure(f"{name} is not an active attribute")
            kind = {"float": GL.GL_FLOAT, "int": GL.GL_INT, "uint": GL.GL_UNSIGNED_INT}[glsl_type]
            values = np.array([numbers(row[start : start + int(count)], suffix_of(glsl_type)) for row in rows])
            self._new_buffer(GL.GL_ARRAY_BUFFER, values.reshape(len(rows), int(count)))
            if glsl_type == "float":
                GL.glVertexAttribPointer(location, int(count), kind, False, 0, ctypes.c_void_p(0))
            else:
                GL.glVertexAttribIPointer(location, int(count), kind, 0, ctypes.c_void_p(0))
            GL.glEnableVertexAttribArray(location)
            start += int(count)
        self.vertex_count = len(rows)

    def _new_buffer(self, target: int, data: np.ndarray) -> int:
        self.GL.glBindBuffer(target, buffer := self.GL.glGenBuffers(1))
        self.GL.glBufferData(target, data.nbytes, data, self.GL.GL_STATIC_DRAW)
        return buffer

    def _draw(self, mode: int, first: int, count: int, instances: str | None) -> None:
        self.link_success()
        if instances is None:
            self.GL.glDrawArrays(mode, first, count)
        else:
            self.GL.glDrawArraysInstanced(mode, first, count, int(instances))
        self.pixels = None

    # Probes

    @command("tolerance")
    def set_tolerance(self, *words: str) -> None:
        self.tolerance = floats(words)

    @command("probe rect rgb", 3)
    @command("probe rect rgba", 4)
    def probe_rect(self, channels: int, *words: str | int) -> None:
        x, y, width, height = map(int, words[:4])
        expected = floats(words[4 : 4 + channels]).reshape(channels)
        if self.pixels is None:
            data = self.GL.glReadPixels(0, 0, *self.size, self.GL.GL_RGBA, self.GL.GL_UNSIGNED_BYTE)
            self.pixels = np.frombuffer(data, np.uint8).reshape(*self.size[::-1], 4)
        found = self.pixels[y : y + height, x : x + width, :channels] / 255
        if min(x, y) < 0 or found.shape[:2] != (height, width):
            raise Failure("the probe is outside the window")
        is_right = (np.abs(found - expected) <= self.tolerance[:channels]).all(axis=2)
        if not is_right.all():
            row, column = np.argwhere(~is_right)[0]
            raise Failure(f"found {found[row, column].round(3).tolist()} at ({x + column}, {y + row})")

    @command("probe rgb", 3)
    @command("probe rgba", 4)
    def probe(self, channels: int, x: str, y: str, *color: str) -> None:
        self.probe_rect(channels, int(float(x)), int(float(y)), 1, 1, *color)

    @command("probe all rgb", 3)
    @command("probe all rgba", 4)
    def probe_all(self, channels: int, *color: str) -> None:
        self.probe_rect(channels, 0, 0, *self.size, *color)

    @command("probe warn all rgba")
    def probe_warn(self, *color: str) -> None:
        try:
            self.probe_all(4, *color)
        except Failure as failure:
            self.warnings.append(f"warning: {failure}")

    @command("relative probe rgb", 3)
    @command("relative probe rgba", 4)
    def relative_probe(self, channels: int, *words: str) -> None:
        pixel = (floats(words[:2]) * np.float32(self.size)).astype(int)
        self.probe_rect(channels, *np.minimum(pixel, np.subtract(self.size, 1)), 1, 1, *words[2:])

    @command("relative probe rect rgb", 3)
    def relative_probe_rect(self, channels: int, *words: str) -> None:
        self.probe_rect(channels, *(floats(words[:4]) * np.float32(self.size * 2)).astype(int), *words[4:])

    @command("probe depth")
    def probe_depth(self, x: str, y: str, expected: str) -> None:
        GL = self.GL
        found = np.frombuffer(GL.glReadPixels(int(x), int(y), 1, 1, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT), np.float32)[0]
        if not abs(found - float(expected)) < TOLERANCE:
            raise Failure(f"found {found:.4f}")
