"""Runs the same OpenGL 3.3 calls on softcg and on Mesa. A scene is a generator of labelled results."""

import ctypes
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest

from softcg.gl import GL, Context

SIZE = (38, 30)  # not whole blocks
PLANE = """out vec2 p;
void main() { p = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2; gl_Position = vec4(p * 2 - 1, 0, 1); }"""
PASS = """layout(location = 0) in vec4 place; layout(location = 1) in vec4 given; out vec4 tint;
void main() { gl_Position = place; tint = given; }"""
TINT = "in vec4 tint; out vec4 color; void main() { color = tint; }"
TYPES = {"f4": "FLOAT", "f2": "HALF_FLOAT", "f8": "DOUBLE", "i1": "BYTE", "i2": "SHORT", "i4": "INT"}
TYPES |= {f"u{size}": f"UNSIGNED_{TYPES[f'i{size}']}" for size in (1, 2, 4)}


class Api:
    """`gl.Enable("BLEND")` is `glEnable(GL_BLEND)`. The methods in lower case are common sequences of calls."""

    def __init__(self, module, seed=0):
        self.module, self.rng, self.size = module, np.random.default_rng(seed), SIZE
        self.BindVertexArray(self.GenVertexArrays(1))
        self.PixelStorei("UNPACK_ALIGNMENT", 1)
        self.clear()

    def __getattr__(self, name):
        if name.isupper():
            return getattr(self.module, f"GL_{name}")
        module = self.module
        if name.startswith("raw") and module is not GL:  # PyOpenGL's wrappers lack the later types of pixel
            module = import_module("OpenGL.raw.GL.VERSION.GL_1_1")
        call = getattr(module, f"gl{name.removeprefix('raw')}")
        return lambda *given: call(*(getattr(self, a) if isinstance(a, str) and a.isupper() else a for a in given))

    def random(self, *shape, low=0.0, high=1.0):
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def one_of(self, names):
        return str(self.rng.choice(names.split()))

    def switch(self, name, on):
        (self.Enable if on else self.Disable)(name)

    def error_of(self, name, *arguments):
        try:
            getattr(self, name)(*arguments)
        except self.module.GLError as error:
            return int(error.err)
        return 0

    def program(self, vertex, fragment=None, geometry=None, captured=(), mode="INTERLEAVED_ATTRIBS", version=330):
        self.used = self.CreateProgram()
        for stage, source in {"VERTEX": vertex, "GEOMETRY": geometry, "FRAGMENT": fragment}.items():
            if source:
                shader = self.CreateShader(f"{stage}_SHADER")
                self.ShaderSource(shader, f"#version {version}\n{source}")
                self.CompileShader(shader)
                assert self.GetShaderiv(shader, "COMPILE_STATUS"), self.GetShaderInfoLog(shader)
                self.AttachShader(self.used, shader)
        if captured:
            names = (ctypes.c_char_p * len(captured))(*(name.encode() for name in captured))
            pointer = ctypes.cast(names, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))
            self.TransformFeedbackVaryings(self.used, len(captured), pointer, mode)
        self.LinkProgram(self.used)
        assert self.GetProgramiv(self.used, "LINK_STATUS"), self.GetProgramInfoLog(self.used)
        self.UseProgram(self.used)

    def uniforms(self, **values):
        for name, value in values.items():
            numbers = np.ravel(value)
            call = getattr(self, f"Uniform{len(numbers)}{'f' if numbers.dtype.kind == 'f' else 'i'}")
            call(self.GetUniformLocation(self.used, name), *numbers.tolist())

    def buffer(self, target, data):
        self.BindBuffer(target, name := self.GenBuffers(1))
        self.BufferData(target, data.nbytes, data.view(np.uint8), "DYNAMIC_DRAW")
        return name

    def attribute(self, index, values):
        name = self.buffer("ARRAY_BUFFER", np.array(values, np.float32))
        self.VertexAttribPointer(index, np.shape(values)[-1], "FLOAT", False, 0, None)
        self.EnableVertexAttribArray(index)
        return name

    def scatter(self, count, reach=1.0):
        """Vertices for PASS, in perspective."""
        places = np.c_[self.random(count, 3, low=-reach, high=reach), np.ones(count)]
        return self.attribute(0, places * self.random(count, 1, low=1, high=2)), self.attribute(
            1, self.random(count, 4)
        )

    def fill(self):
        """With PLANE."""
        self.DrawArrays("TRIANGLES", 0, 3)

    def texture(self, target="TEXTURE_2D", **parameters):
        self.BindTexture(target, name := self.GenTextures(1))
        self.parameters(target, **parameters)
        return name

    def parameters(self, target, **values):
        for name, value in values.items():
            call = self.TexParameterfv if np.ndim(value) else self.TexParameterf
            call(target, f"TEXTURE_{name.upper()}", getattr(self, value) if isinstance(value, str) else value)

    def image(self, target, level, internal, values, format="RGBA"):
        """`values` has a last axis of channels."""
        call, size = getattr(self, f"TexImage{values.ndim - 1}D"), values.shape[-2::-1]
        call(target, level, internal, *size, 0, format, TYPES[values.dtype.str[1:]], values)

    def renderbuffer(self, attachment, internal, samples=0, size=None):
        self.BindRenderbuffer("RENDERBUFFER", name := self.GenRenderbuffers(1))
        self.RenderbufferStorageMultisample("RENDERBUFFER", samples, internal, *size or self.size)
        self.FramebufferRenderbuffer("FRAMEBUFFER", attachment, "RENDERBUFFER", name)
        return name

    def framebuffer(self, *colors, depth=False, samples=0, size=SIZE):
        """It is cleared, if anything is attached."""
        self.BindFramebuffer("FRAMEBUFFER", name := self.GenFramebuffers(1))
        self.size = size
        self.Viewport(0, 0, *size)
        for index, internal in enumerate(colors):
            self.renderbuffer(f"COLOR_ATTACHMENT{index}", internal, samples)
        if depth:
            self.renderbuffer("DEPTH_STENCIL_ATTACHMENT", "DEPTH24_STENCIL8", samples)
        if colors:
            self.DrawBuffers(len(colors), [self.COLOR_ATTACHMENT0 + index for index in range(len(colors))])
            self.clear()
        return name

    def clear(self):
        self.Clear(self.COLOR_BUFFER_BIT | self.DEPTH_BUFFER_BIT | self.STENCIL_BUFFER_BIT)

    def read(self, format="RGBA", dtype="f4"):
        out = np.zeros((*self.size[::-1], 4 if "RGBA" in format else 1), dtype)
        self.PixelStorei("PACK_ALIGNMENT", 1)
        self.ReadPixels(0, 0, *self.size, format, TYPES[dtype], out)
        return out

    def take(self):
        """The colours, which are then cleared."""
        colors = self.read()
        self.clear()
        return colors

    def texels(self, target, level, shape, format="RGBA", dtype="f4"):
        self.PixelStorei("PACK_ALIGNMENT", 1)
        self.GetTexImage(target, level, format, TYPES[dtype], out := np.zeros(shape, dtype))
        return out

    def contents(self, target, count, dtype="f4"):
        self.GetBufferSubData(target, 0, 4 * count, out := np.zeros(4 * count, np.uint8))
        return out.view(dtype)

    @contextmanager
    def counting(self, target, results):
        self.BeginQuery(target, query := int(self.GenQueries(1)[0]))
        yield query
        self.EndQuery(target)
        results.append(int(self.GetQueryObjectuiv(query, "QUERY_RESULT")))


def on_softcg(scene, *arguments, **settings):
    with Context(SIZE, **settings):
        return list(scene(Api(GL), *arguments))


def agree(scene, *arguments, within=0.01, but=0.0, core=True):
    """Each result is `within` Mesa's, `but` for a share of its pixels."""
    mesa = pytest.importorskip("mesa", exc_type=ImportError)
    with mesa.mesa_context(SIZE, core):
        theirs = list(scene(Api(mesa.GL), *arguments))
    faults = []
    for (label, wanted), (_, found) in zip(theirs, on_softcg(scene, *arguments, core=core), strict=True):
        gaps = np.abs(np.array(wanted, float) - found)
        share = np.mean(~((gaps.max(axis=-1) if gaps.ndim > 1 else gaps) <= within))
        if share > but:
            worst = np.unravel_index(gaps.argmax(), gaps.shape)[: -1 if gaps.ndim > 1 else 0]
            faults.append(f"{label}: {share:.1%} differ, as {np.array(found)[worst]} for {np.array(wanted)[worst]}")
    assert any(np.any(result) for _, result in theirs)
    assert not faults, "\n".join(faults)
