"""The calls of OpenGL 2.0 to 3.3, as PyOpenGL offers them and as Mesa answers them. Both evaluate each expression."""

import ctypes
import importlib
import re
from types import SimpleNamespace

import numpy as np
import pytest

import softcg as cg
from softcg.gl import GL, Context
from softcg.gl.commands.queries import EXTENSIONS
from softcg.gl.running import import_hook, shaders

mesa = pytest.importorskip("mesa", exc_type=ImportError)
glm, pyrr = pytest.importorskip("glm"), pytest.importorskip("pyrr")

SIZE = (6, 4)
VERTEX = """#version 330 compatibility
struct Light { vec3 way; mat2 turn; float powers[2]; };
layout(std140) uniform Block { float one; Light lights[2]; layout(row_major) mat2x3 rows; bool flag; mat3 spins[2]; };
layout(std140, row_major) uniform Named { Light light; uvec2 pair; } named[2];
uniform mat4 matrix = mat4(1.0);
uniform mat2x3 narrow;
uniform vec3 tints[3];
uniform Light own;
uniform bool is_on;
uniform uint count;
layout(location = 0) in vec4 place;
layout(location = 1) in vec4 shade;
layout(location = 4) in mat2 twist;
in ivec2 cell;
out vec4 tint;
void main() {
    float unseen = one + named[0].light.way.x + named[1].pair.x + narrow[0].x + tints[count].x + twist[1].x + cell.x;
    tint = shade + float(is_on) * (unseen + own.way.x + own.turn[0].x + own.powers[1]);
    gl_Position = matrix * place;
}"""
FRAGMENT = """#version 330 compatibility
uniform sampler2D image;
uniform float gain = 1.0;
in vec4 tint;
out vec4 color;
void main() { color = gain * tint + texture(image, tint.xy); }"""

# Each starts with program `p` in use, which has the shaders `v` and `f`. Only the last item of a tuple is compared.
HELPERS = """
v, f, p = glCreateShader(GL_VERTEX_SHADER), glCreateShader(GL_FRAGMENT_SHADER), glCreateProgram()
for shader, source in ((v, VERTEX), (f, FRAGMENT)):
    glShaderSource(shader, source), glCompileShader(shader), glAttachShader(p, shader)
glLinkProgram(p), glUseProgram(p), glClear(GL_COLOR_BUFFER_BIT)

def at(name):
    return glGetUniformLocation(p, name)

def value(name, size):
    glGetUniformfv(p, at(name), out := np.zeros(size, "f"))
    return out

def active(kind, describe):
    return sorted((bytes(name), int(size), int(type))
                  for name, size, type in (describe(p, i) for i in range(glGetProgramiv(p, kind))))

def layout(pname):
    count = glGetProgramiv(p, GL_ACTIVE_UNIFORMS)
    glGetActiveUniformsiv(p, count, np.arange(count, dtype="I"), pname, out := np.zeros(count, "i"))
    return sorted(zip([bytes(glGetActiveUniform(p, i)[0]) for i in range(count)], out.tolist()))

def of_block(name, pname):
    glGetActiveUniformBlockiv(p, glGetUniformBlockIndex(p, name), pname, out := np.zeros(1, "i"))
    return out

def texts(*given):
    return ctypes.cast((ctypes.c_char_p * len(given))(*given), ctypes.POINTER(ctypes.POINTER(GLchar)))

def buffered(*data):
    glBindBuffer(GL_ARRAY_BUFFER, glGenBuffers(1)), glBufferData(GL_ARRAY_BUFFER, *data, GL_STATIC_DRAW)
    return bytes(glGetBufferSubData(GL_ARRAY_BUFFER, 0, glGetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE)))

def triangle():
    glBegin(GL_TRIANGLES), [glVertexAttrib2f(0, *each) for each in [(-1, -1), (1.1, -1), (-1, 0.9)]], glEnd()

def seen():
    return glReadPixels(0, 0, 6, 4, GL_RGB, GL_UNSIGNED_BYTE)

def one(generate):
    return int(np.ravel(generate(1))[0])
"""
MOVED = "glm.translate(glm.vec3(1, 2, 3))"
MATRICES = [
    f"np.array({MOVED})",
    f"{MOVED}.to_list()",
    "pyrr.Matrix44.from_translation([1, 2, 3])",
    "pyrr.matrix44.create_from_translation([1, 2, 3]).T",
    "(GLfloat * 16)(*range(16))",
]
ADDRESSES = [
    f"glm.value_ptr(m := {MOVED})",
    "(m := np.arange(16, dtype='f')).ctypes.data_as(ctypes.POINTER(GLfloat))",
    "ctypes.c_void_p((m := np.arange(16, dtype='f')).ctypes.data)",
]
VECTORS = "glm.array(glm.vec3(1, 2, 3), glm.vec3(4, 5, 6))"
QUERY = "glBeginQuery(GL_SAMPLES_PASSED, q := one(glGenQueries)), triangle(), glEndQuery(GL_SAMPLES_PASSED), "
FENCE = "s := glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0), glFinish(), "
GREY = "glVertexAttrib4f(1, 0.4, 0.4, 0.4, 1), "
BROKEN = "glShaderSource(f, 'nonsense'), glCompileShader(f), "
CURRENT = ", glGetVertexAttribfv(1, GL_CURRENT_VERTEX_ATTRIB)"

HABITS = [
    "p",
    *[
        f"glGen{kind}({n})"
        for kind in ("VertexArrays", "Framebuffers", "Renderbuffers", "Queries", "Samplers")
        for n in (1, 2)
    ],
    "glGenVertexArrays(1, a := GLuint()), glBindVertexArray(a), glDeleteVertexArrays(1, a), glIsVertexArray(1)",
    "glDeleteQueries(1, glGenQueries(1))",
    "glIsProgram(p)",
    "glIsShader(p)",
    "glGetShaderiv(v, GL_COMPILE_STATUS)",
    "glGetShaderiv(v, GL_SHADER_TYPE, ctypes.byref(out := GLint())), out.value",
    "glGetProgramiv(p, GL_LINK_STATUS)",
    "glGetProgramiv(p, GL_LINK_STATUS, ctypes.pointer(out := GLint())), out.value",
    "glGetShaderInfoLog(v)",
    "glGetProgramInfoLog(p)",
    BROKEN + "type(glGetShaderInfoLog(f))",
    "glGetShaderSource(f)",
    *[f"glShaderSource(f, {source}), glGetShaderSource(f)" for source in ("b'a'", "['a', b'b']", "('a', 'é')")],
    "glGetAttachedShaders(p)",
    "at('missing')",
    "at(b'tints[2]') - at('tints')",
    "[at(name) >= 0 for name in ('tints[0]', 'tints[3]', 'own', 'own.powers[1]', 'one', 'gl_Fog')]",
    "[glGetAttribLocation(p, name) for name in ('place', b'shade', 'twist', 'tint', 'gl_Vertex')]",
    "glBindAttribLocation(p, 9, 'cell'), glLinkProgram(p), glGetAttribLocation(p, 'cell')",
    "glBindFragDataLocation(p, 2, 'color'), glLinkProgram(p), glGetFragDataLocation(p, 'color')",
    "glGetFragDataIndex(p, 'color')",
    "[type(each) for each in glGetActiveUniform(p, 0)]",
    "[type(each) for each in glGetActiveAttrib(p, 0)]",
    "type(glGetActiveUniform(p, 0, 99)[0])",
    "glGetUniformBlockIndex(p, 'missing')",
    "glGetUniformBlockIndex(p, 'Named') == glGetUniformBlockIndex(p, 'Named[0]')",
    "glGetActiveUniformBlockName(p, glGetUniformBlockIndex(p, 'Block'), 4, None, out := (GLchar * 9)()), out.value",
    "glGetUniformIndices(p, 2, texts(b'gain', b'no'), out := np.zeros(2, 'I')), glGetActiveUniform(p, out[0])[0]",
    "glGetUniformIndices(p, 1, texts(b'no'))",
    "glTransformFeedbackVaryings(p, 1, texts(b'tint'), GL_SEPARATE_ATTRIBS), glLinkProgram(p), "
    "glGetTransformFeedbackVarying(p, 0, 9, GLint(), GLint(), GLuint(), out := (GLchar * 9)()), out.value",
    "glUniform3fv(at('tints[1]'), 5, np.arange(15.0)), value('tints[2]', 3)",
    "glUniform1f(at('is_on'), 0.5), value('is_on', 1)",
    "glUniform1i(at('image'), 3), value('image', 1)",
    "glUniform1ui(at('count'), 2**32 - 1), glGetUniformuiv(p, at('count'), out := np.zeros(1, 'I')), out",
    "glUniform1fv(at('gain'), 1, 0.5), value('gain', 1)",
    "glUniform1f(at('gain'), 1e300), value('gain', 1)",
    "glUniform1iv(at('image'), 1, ctypes.pointer(GLint(2))), value('image', 1)",
    "glUniformMatrix2x3fv(at('narrow'), 1, True, np.arange(6)), value('narrow', 6)",
    *[f"glUniformMatrix4fv(at('matrix'), 1, False, {each}), value('matrix', 16)" for each in MATRICES + ADDRESSES],
    *[f"glLoadMatrixf({each}), glGetFloatv(GL_MODELVIEW_MATRIX)" for each in MATRICES],
    f"glUniform3fv(at('tints'), 2, (a := {VECTORS}).ptr), value('tints[1]', 3)",
    "glUniform3fv(at('tints'), 1, glm.value_ptr(a := glm.vec3(2))), value('tints', 3)",
    "glUniform3fv(at('tints'), 1, pyrr.Vector3([1, 2, 3])), value('tints', 3)",
    f"buffered(24, (a := {VECTORS}).ptr)",
    f"buffered(64, glm.value_ptr(m := {MOVED}))",
    "buffered(b'abcd'), glGetBufferSubData(GL_ARRAY_BUFFER, 0, 4, ctypes.pointer(out := GLint())), out.value",
    "buffered(np.float32([9, -1, -1, 1.1, -1, -1, 0.9])), glEnableVertexAttribArray(0), "
    + GREY
    + "glVertexAttribPointer(0, 2, GL_FLOAT, False, 0, ctypes.c_void_p(4)), "
    "glDrawArrays(GL_TRIANGLES, 0, 3), seen()",
    "glMaterialfv(GL_FRONT, GL_SHININESS, ctypes.pointer(GLfloat(9))), glGetMaterialfv(GL_FRONT, GL_SHININESS)",
    "glLightfv(GL_LIGHT0, GL_POSITION, glm.value_ptr(a := glm.vec4(2))), glGetLightfv(GL_LIGHT0, GL_POSITION)",
    "glVertexAttrib4Nub(1, 0, 51, 255, 1)" + CURRENT,
    "glVertexAttrib4Nsv(1, [32767, -32768, 32767, 32767])" + CURRENT,
    "glVertexAttrib4bv(1, [0, -3, 7, 5])" + CURRENT,
    "glVertexAttribP3ui(1, GL_INT_2_10_10_10_REV, True, 0x12345678)" + CURRENT,
    "glVertexAttribI2i(1, -3, 7), glGetVertexAttribIiv(1, GL_CURRENT_VERTEX_ATTRIB, out := np.zeros(4, 'i')), out",
    "glGetVertexAttribiv(1, GL_VERTEX_ATTRIB_ARRAY_SIZE)[0]",
    QUERY + "glGetQueryObjectuiv(q, GL_QUERY_RESULT)",
    QUERY + "glGetQueryObjectiv(q, GL_QUERY_RESULT)",
    QUERY + "glGetQueryObjectui64v(q, GL_QUERY_RESULT, ctypes.byref(out := GLuint64())), out.value",
    "glGetQueryiv(GL_SAMPLES_PASSED, GL_CURRENT_QUERY)",
    FENCE + "glClientWaitSync(s, GL_SYNC_FLUSH_COMMANDS_BIT, 10**10)",
    FENCE + "glGetSynciv(s, GL_SYNC_STATUS, 1, None, out := GLint()), out.value",
    FENCE + "glDeleteSync(s), glIsSync(s)",
    "glCheckFramebufferStatus(GL_FRAMEBUFFER)",
    "glGetInteger64v(GL_VIEWPORT)",
    "glGetIntegeri_v(GL_UNIFORM_BUFFER_BINDING, 1)",
    "glGetBooleani_v(GL_COLOR_WRITEMASK, 1)",
    "glIsEnabledi(GL_BLEND, 1)",
    "glGetIntegerv(GL_CURRENT_PROGRAM)",
    "glGetFloatv(GL_CURRENT_RASTER_SECONDARY_COLOR, out := np.zeros(4, 'f')), out",
    "buffered(bytes(8)), glTexBuffer(GL_TEXTURE_BUFFER, GL_R32F, 1), "
    "glGetIntegerv(GL_TEXTURE_BUFFER_DATA_STORE_BINDING, out := GLint()), out.value",
    *[
        f"glTexImage2D(GL_TEXTURE_2D, 0, {format}, 1, 1, 0, GL_RGBA, GL_FLOAT, np.float32([-2.5, 1, 1, 300.25])), "
        "glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_FLOAT)"
        for format in map(int, (GL.GL_R32F, GL.GL_ALPHA16F, GL.GL_INTENSITY32F, GL.GL_LUMINANCE_ALPHA32F))
    ],
    "int(GL_TIMEOUT_IGNORED)",
    "type(glGetStringi(GL_EXTENSIONS, 0))",
    "glGetSamplerParameteriv(glGenSamplers(1), GL_TEXTURE_WRAP_S)",
    "buffered(bytes(8)), type(glMapBufferRange(GL_ARRAY_BUFFER, 0, 4, GL_MAP_WRITE_BIT))",
    "glBindFramebuffer(GL_FRAMEBUFFER, glGenFramebuffers(1)), glDrawBuffers([GL_NONE, GL_COLOR_ATTACHMENT1]), "
    "glGetIntegerv(GL_DRAW_BUFFER1)",
    "glBindRenderbuffer(GL_RENDERBUFFER, glGenRenderbuffers(1)), "
    "glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH)",
    "q := shaders.compileProgram(shaders.compileShader([FRAGMENT], GL_FRAGMENT_SHADER)), glIsProgram(q)",
]
INTROSPECTION = [
    "active(GL_ACTIVE_UNIFORMS, glGetActiveUniform)",
    "active(GL_ACTIVE_ATTRIBUTES, glGetActiveAttrib)",
    *[
        f"layout(GL_UNIFORM_{name})"
        for name in ("OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE", "IS_ROW_MAJOR", "NAME_LENGTH")
    ],
    *[
        f"[int(of_block(name, GL_UNIFORM_BLOCK_{name})[0]) for name in ('Block', 'Named[1]')]"
        for name in (
            "DATA_SIZE",
            "NAME_LENGTH",
            "ACTIVE_UNIFORMS",
            "REFERENCED_BY_VERTEX_SHADER",
            "REFERENCED_BY_FRAGMENT_SHADER",
        )
    ],
    "[int(glGetProgramiv(p, name)) for name in (GL_ACTIVE_UNIFORM_MAX_LENGTH, GL_ACTIVE_ATTRIBUTE_MAX_LENGTH, "
    "GL_ACTIVE_UNIFORM_BLOCKS, GL_ACTIVE_UNIFORM_BLOCK_MAX_NAME_LENGTH, GL_TRANSFORM_FEEDBACK_BUFFER_MODE)]",
]
LIFETIMES = [
    GREY + "glDeleteProgram(p), triangle(), seen()",
    "glDeleteProgram(p), glGetProgramiv(p, GL_DELETE_STATUS)",
    "glDeleteProgram(p), glDeleteShader(v), glUseProgram(0), [glIsProgram(p), glIsShader(v), glIsShader(f)]",
    "glDeleteShader(v), was := glIsShader(v), glDetachShader(p, v), [was, glIsShader(v)]",
    GREY + "glUniform1f(at('gain'), 2), triangle(), glLinkProgram(p), seen()",
    GREY + "glUniform1f(at('gain'), 2), glLinkProgram(p), triangle(), seen()",
    "glUniformBlockBinding(p, 0, 3), glLinkProgram(p), of_block('Block', GL_UNIFORM_BLOCK_BINDING)",
    BROKEN + "glGetProgramiv(p, GL_LINK_STATUS)",
    BROKEN + "glLinkProgram(p), glGetProgramiv(p, GL_ACTIVE_UNIFORMS)",
    GREY + "glNewList(1, GL_COMPILE), glUseProgram(p), glUniform1fv(at('gain'), 1, gain := np.full(1, 2, 'f')), "
    "triangle(), glUseProgram(0), glEndList(), gain.fill(0), glUseProgram(0), glCallList(1), seen()",
    "glNewList(1, GL_COMPILE), glVertexAttrib1f(1, 0.4), glUniform1f(at('gain'), 2), glEndList(), value('gain', 1)",
    "glNewList(1, GL_COMPILE), glVertexAttrib1f(1, 0.4), glEndList(), glCallList(1), triangle(), seen()",
    "glPushAttrib(GL_CURRENT_BIT), " + GREY + "glPopAttrib()" + CURRENT,
    "glBindVertexArray(a := glGenVertexArrays(1)), glPushClientAttrib(GL_CLIENT_VERTEX_ARRAY_BIT), "
    "glBindVertexArray(0), glPopClientAttrib(), glGetIntegerv(GL_VERTEX_ARRAY_BINDING)",
]
MISTAKES = [
    "glCreateShader(GL_FLOAT)",
    *[f"gl{call}({name})" for call in ("UseProgram", "LinkProgram", "DeleteProgram") for name in ("v", "99")],
    *[f"gl{call}({name})" for call in ("CompileShader", "DeleteShader") for name in ("p", "99")],
    "glAttachShader(p, v)",
    "glAttachShader(v, p)",
    "glDetachShader(p, glCreateShader(GL_VERTEX_SHADER))",
    "glUseProgram(glCreateProgram())",
    *[f"glGet{what}(glCreateProgram(), 'a')" for what in ("UniformLocation", "AttribLocation")],
    "glGetActiveAttrib(p, 99)",
    "glGetProgramiv(p, GL_COMPILE_STATUS, GLint())",
    "glGetProgramiv(p, GL_GEOMETRY_VERTICES_OUT, GLint())",
    "glBindAttribLocation(p, 99, 'a')",
    "glBindAttribLocation(p, 1, 'gl_a')",
    "glUniform1f(-1, 1)",
    "glUniform1f(999, 1)",
    "glUseProgram(0), glUniform1f(-1, 1)",
    *[
        f"glUniform{call}(at('{name}'), 1)"
        for call, name in [("1i", "gain"), ("1f", "image"), ("1i", "count"), ("1f", "tints")]
    ],
    "glUniform1i(at('image'), GL_TEXTURE0)",
    "glUniform1fv(at('gain'), 2, [1, 2])",
    "glUniform1fv(at('gain'), -1, [1])",
    "glUniform4fv(at('own.turn'), 1, [1, 2, 3, 4])",
    "glUniformBlockBinding(p, GL_INVALID_INDEX, 0)",
    "glEnableVertexAttribArray(-1)",
    "glVertexAttrib1f(99, 0)",
    *[
        f"buffered(bytes(8)), glVertexAttribPointer(1, {given}, None)"
        for given in (
            "5, GL_FLOAT, False, 0",
            "GL_BGRA, GL_FLOAT, True, 0",
            "GL_BGRA, GL_UNSIGNED_BYTE, False, 0",
            "3, GL_INT_2_10_10_10_REV, True, 0",
        )
    ],
    "glBindVertexArray(99)",
    "glBindSampler(0, 99)",
    "glBindBufferBase(GL_ARRAY_BUFFER, 0, 0)",
    *[
        f"buffered(bytes(8)), glMapBufferRange(GL_ARRAY_BUFFER, 0, {given})"
        for given in ("9, 2", "0, 2", "4, 0", "4, 5", "4, 0x11", "4, 0x21")
    ],
    "buffered(bytes(8)), glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY), glFlushMappedBufferRange(GL_ARRAY_BUFFER, 0, 4)",
    "glEndQuery(GL_SAMPLES_PASSED)",
    "glBeginQuery(GL_SAMPLES_PASSED, 0)",
    "glBeginConditionalRender(99, GL_QUERY_WAIT)",
    "glBeginTransformFeedback(GL_POINTS)",
    "glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 1)",
    "glGetStringi(GL_EXTENSIONS, 9999)",
]

EXPRESSIONS = HABITS + INTROSPECTION + LIFETIMES + MISTAKES


def evaluate(gl, shaders, expression):
    names = globals() | vars(gl) | {"shaders": shaders, "ctypes": ctypes}
    exec(HELPERS, names)
    try:
        return eval(f"({expression},)[-1]", names)
    except gl.GLError as error:
        return f"error {error.err:#x}"


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
def test_an_expression_gives_what_it_gives_in_pyopengl(expression):
    from OpenGL.GL import shaders as their_shaders

    with mesa.mesa_context(SIZE), Context(SIZE):
        theirs, ours = evaluate(mesa.GL, their_shaders, expression), evaluate(GL, shaders, expression)
    assert type(ours) is type(theirs)
    if isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    else:
        assert ours == theirs


MATRIX_USES = [
    "glUniformMatrix4fv(at('matrix'), 1, False, {}), value('matrix', 16)",
    "glLoadMatrixf({}), glGetFloatv(GL_MODELVIEW_MATRIX)",
    "glNewList(1, GL_COMPILE), glUseProgram(p), glUniformMatrix4fv(at('matrix'), 1, False, {}), glEndList(), "
    "glUseProgram(0), glCallList(1), value('matrix', 16)",
]
VECTOR_USES = [
    "glUniform3fv(at('tints'), 1, {}), value('tints', 3)",
    "glVertexAttrib3fv(1, {})" + CURRENT + "[:3]",
    "glNormal3fv({}), glGetFloatv(GL_CURRENT_NORMAL)",
    "glLightfv(GL_LIGHT0, GL_SPOT_DIRECTION, {}), glGetLightfv(GL_LIGHT0, GL_SPOT_DIRECTION)",
]


@pytest.mark.parametrize("use", MATRIX_USES + VECTOR_USES, ids=range(len(MATRIX_USES + VECTOR_USES)))
def test_pyglm_s_objects_work_in_forms_that_pyopengl_refuses(use):
    """The pointer to a temporary is among them."""
    made = f"{MOVED} * glm.scale(glm.vec3(2))" if use in MATRIX_USES else "glm.vec3(1, 2, 3) * 2"
    for form in ("{}", "glm.value_ptr({})", "glm.array({})", "(a := glm.array({})).ptr"):
        with Context(SIZE):
            assert evaluate(GL, shaders, use.format(form.format(made))).tobytes() == eval(made).to_bytes()
    with Context(SIZE), pytest.raises(cg.ArgumentError, match="pointer"):
        evaluate(GL, shaders, use.format("ctypes.cast(16, ctypes.POINTER(GLfloat))"))


@pytest.mark.parametrize("maker", EXTENSIONS)
def test_an_extension_that_is_claimed_has_all_of_pyopengl_s_names(maker):
    types = vars(importlib.import_module("OpenGL.raw.GL._types"))
    for extension in set(EXTENSIONS[maker].split()) - {"texture_edge_clamp"}:  # PyOpenGL lacks EXT's
        theirs = vars(importlib.import_module(f"OpenGL.raw.GL.{maker}.{extension}"))
        ours = import_hook._extension(maker, extension)
        for name in (name for name in theirs if re.match("GL_|gl[A-Z]", name) and name not in types):
            assert ours[name] == theirs[name] if name.startswith("GL_") else ours[name], name


def test_the_calls_from_before_version_2_serve_shaders_and_programs():
    expression = """[glGetHandleARB(GL_PROGRAM_OBJECT_ARB) == p,
        glGetObjectParameterfvARB(p, GL_OBJECT_LINK_STATUS_ARB),
        glGetObjectParameterivARB(v, GL_OBJECT_TYPE_ARB) == GL_SHADER_OBJECT_ARB]"""
    with Context(SIZE):
        assert all(evaluate(SimpleNamespace(**import_hook._extension("ARB", "shader_objects")), shaders, expression))
