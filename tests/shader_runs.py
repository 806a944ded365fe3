"""Runs shaders on softcg.gl or on Mesa, and reads back the exact bits that they give."""

import numpy as np

from softcg.gl import GL, Context
from softcg.glsl.check import compile_shader
from softcg.glsl.link import Bindings, link_program
from softcg.glsl.source import LinkError

SIDE = 16
UNTOUCHED = 0xDEADBEEF
VERTEX = "#version 330 core\nlayout(location = 0) in vec2 corner; void main() { gl_Position = vec4(corner, 0, 1); }"


def log_of(**sources):
    """What compiling and linking say of shaders, which are named by their stages. Nothing, if all is well."""
    compiled = [compile_shader(text, stage) for stage, text in sources.items()]
    if not all(each.shader for each in compiled):
        return "".join(each.log for each in compiled)
    try:
        link_program([each.shader for each in compiled], Bindings())
    except LinkError as error:
        return str(error)
    return ""


def use_program(gl, vertex, fragment, geometry=None):
    program = gl.glCreateProgram()
    for kind, text in {
        gl.GL_VERTEX_SHADER: vertex,
        gl.GL_GEOMETRY_SHADER: geometry,
        gl.GL_FRAGMENT_SHADER: fragment,
    }.items():
        if text:
            gl.glShaderSource(shader := gl.glCreateShader(kind), text)
            gl.glCompileShader(shader)
            assert gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS), gl.glGetShaderInfoLog(shader)
            gl.glAttachShader(program, shader)
    gl.glLinkProgram(program)
    assert gl.glGetProgramiv(program, gl.GL_LINK_STATUS), gl.glGetProgramInfoLog(program)
    gl.glUseProgram(program)
    return program


def draw(gl, as_points=False, side=SIDE):
    """One triangle over all of an RGBA32UI target, or a point in each of its pixels."""
    gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, gl.glGenFramebuffers(1))
    gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, target := gl.glGenRenderbuffers(1))
    gl.glRenderbufferStorage(gl.GL_RENDERBUFFER, gl.GL_RGBA32UI, side, side)
    gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_RENDERBUFFER, target)
    gl.glViewport(0, 0, side, side)
    gl.glClearBufferuiv(gl.GL_COLOR, 0, np.full(4, UNTOUCHED, np.uint32))
    centres = (np.mgrid[:side, :side][::-1].reshape(2, -1).T + 0.5) * 2 / side - 1
    corners = np.ascontiguousarray(centres if as_points else [[-1, -1], [3, -1], [-1, 3]], np.float32)
    gl.glBindVertexArray(gl.glGenVertexArrays(1))
    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, gl.glGenBuffers(1))
    gl.glBufferData(gl.GL_ARRAY_BUFFER, corners, gl.GL_STATIC_DRAW)
    gl.glVertexAttribPointer(0, 2, gl.GL_FLOAT, False, 0, None)
    gl.glEnableVertexAttribArray(0)
    gl.glDrawArrays(gl.GL_POINTS if as_points else gl.GL_TRIANGLES, 0, len(corners))
    pixels = np.zeros((side, side, 4), np.uint32)
    gl.glReadPixels(0, 0, side, side, gl.GL_RGBA_INTEGER, gl.GL_UNSIGNED_INT, pixels)
    return pixels


def fragment_shader(body, head=""):
    """`body` has the pixel's column `x` and row `y`, and writes `result`."""
    start = "int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y); result = uvec4(0u);"
    return f"#version 330 core\nout uvec4 result; {head}\nvoid main() {{ {start}\n{body}\n}}"


def first_row(body, head=""):
    """The first component of `result`, for each x."""
    with Context((SIDE, SIDE)):
        use_program(GL, VERTEX, fragment_shader(body, head))
        return draw(GL)[0, :, 0].view(np.int32).tolist()
