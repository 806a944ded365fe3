"""What PyOpenGL adds to the C interface. Each expression is evaluated by both, and must give the same thing."""

import ctypes

import numpy as np
import pytest

from softcg.gl import GL, Context

mesa = pytest.importorskip("mesa", exc_type=ImportError)

SIZE = (6, 4)
PICTURE = "glWindowPos2i(0, 0), glDrawPixels(6, 4, GL_RGBA, GL_UNSIGNED_BYTE, np.arange(96, dtype='u1') * 2), "
SEEN = ", glReadPixels(0, 0, 6, 4, GL_RGB, GL_UNSIGNED_BYTE)"
TRIANGLE = "[(-1, -1), (1.1, -1), (-1, 0.9)]"
TEXTURE = "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, bytes(range(16))), "
READ_TEXTURE = "glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE)"
ROW = "glTexImage1D(GL_TEXTURE_1D, 0, GL_RGBA, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, bytes(range(100, 116))), "
READ_ROW = READ_TEXTURE.replace("2D", "1D")
CURVE = "glMap1f(GL_MAP1_VERTEX_3, 0, 1, [(-0.9, 0.1, 0), (0.1, 1, 0), (1, -0.9, 0)]), glEnable(GL_MAP1_VERTEX_3), "
CORNERS = f"glEnableClientState(GL_VERTEX_ARRAY), glVertexPointerf({TRIANGLE}), "
BUFFER = "glBindBuffer(GL_ARRAY_BUFFER, glGenBuffers(1)), "

# Only the last item of a tuple is compared.
EXPRESSIONS = [
    "glGenTextures(1)",
    "glGenTextures(3)",
    "glGenBuffers(1)",
    "glIsList(glGenLists(2) + 1)",
    "glGenTextures(1, name := GLuint()), name.value",
    "glTranslate(1, 2, 3), glRotate(30, 0, 1, 0), glScale(1, 2, 3), glGetFloatv(GL_MODELVIEW_MATRIX)",
    "glLoadMatrixf(np.arange(16).reshape(4, 4)), glGetDouble(GL_MODELVIEW_MATRIX)",
    "glMultMatrixd((GLdouble * 16)(*range(16))), glGetDoublev(GL_TRANSPOSE_MODELVIEW_MATRIX)",
    "glGetInteger(GL_VIEWPORT)",
    "glGetIntegerv(GL_MATRIX_MODE)",
    "glGetBooleanv(GL_DITHER)",
    "glGetFloatv(GL_VIEWPORT, out := (GLfloat * 4)()), list(out)",
    "glGetIntegerv(GL_VIEWPORT, out := np.zeros(4, 'i')), out",
    "glIsEnabled(GL_DITHER)",
    "glColor(0.5, 0.25, 1), glGetFloatv(GL_CURRENT_COLOR)",
    "glColor([0.5, 0.25, 1, 0]), glGetFloatv(GL_CURRENT_COLOR)",
    "glColor3ub(256, -1, 3), glGetFloatv(GL_CURRENT_COLOR)",
    "glColor4usv(np.array([1, 2000, 30000, 65535])), glGetFloatv(GL_CURRENT_COLOR)",
    "glColor3ubv(b'abc'), glGetFloatv(GL_CURRENT_COLOR)",
    "glColor3f(GLfloat(0.5), np.float32(1), True), glGetFloatv(GL_CURRENT_COLOR)",
    "glNormal(1, 2, 3), glGetFloatv(GL_CURRENT_NORMAL)",
    "glNormal3b(0, -128, 127), glGetFloatv(GL_CURRENT_NORMAL)",
    "glTexCoord(1, 2), glGetFloatv(GL_CURRENT_TEXTURE_COORDS)",
    "glRasterPos((0.5, 0, 0)), glGetFloatv(GL_CURRENT_RASTER_POSITION)",
    "glRasterPos(5, 0), glGetBooleanv(GL_CURRENT_RASTER_POSITION_VALID)",
    "glLight(GL_LIGHT0, GL_DIFFUSE, GLfloat_4(1, 0, 1, 0)), glGetLightfv(GL_LIGHT0, GL_DIFFUSE)",
    "glMaterial(GL_FRONT, GL_SHININESS, 9), glGetMaterialfv(GL_FRONT, GL_SHININESS)",
    "glLightiv(GL_LIGHT1, GL_AMBIENT, (2**30, 0, 0, 0)), glGetLightfv(GL_LIGHT1, GL_AMBIENT)",
    "glTexParameter(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP), glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S)",
    "glClipPlane(GL_CLIP_PLANE1, [1, 2, 3, 4]), glGetClipPlane(GL_CLIP_PLANE1)",
    "glPolygonStipple(bytes(range(128))), glGetPolygonStipple()",
    "glBindTexture(GL_TEXTURE_2D, 5), glDeleteTextures([5]), glGetIntegerv(GL_TEXTURE_BINDING_2D)",
    "glBindTexture(GL_TEXTURE_2D, 5), glDeleteTextures(5), glIsTexture(5)",
    f"glBegin(GL_TRIANGLES), [glVertex(v) for v in {TRIANGLE}], glEnd()" + SEEN,
    f"glBegin(GL_TRIANGLES), [glVertex(*v, 0, 1) for v in {TRIANGLE}], glEnd()" + SEEN,
    f"glEnableClientState(GL_VERTEX_ARRAY), glVertexPointerd({TRIANGLE}), glDrawElementsui(4, [0, 1, 2])" + SEEN,
    f"glInterleavedArrays(GL_V2F, 0, np.float32({TRIANGLE})), glDrawArrays(GL_TRIANGLES, 0, 3)" + SEEN,
    f"glInterleavedArrays(GL_C4UB_V2F, 0, b''.join(b'abcd' + np.float32(v).tobytes() for v in {TRIANGLE})), "
    "glBegin(GL_TRIANGLES), [glArrayElement(i) for i in range(3)], glEnd()" + SEEN,
    f"glEnable(GL_VERTEX_ARRAY), glVertexPointer(2, GL_FLOAT, 0, v := np.zeros((3, 2), 'f')), "
    f"np.copyto(v, {TRIANGLE}), glDrawArrays(GL_TRIANGLES, 0, 3)" + SEEN,
    BUFFER + f"glBufferData(GL_ARRAY_BUFFER, np.float32([(9, 9), *{TRIANGLE}]), GL_STATIC_DRAW), "
    "glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 7), "
    "glBufferData(GL_ELEMENT_ARRAY_BUFFER, 4, b'\\7\\0\\1\\2', GL_STATIC_DRAW), "
    "glVertexPointer(2, GL_FLOAT, 8, ctypes.c_void_p(8)), glEnableClientState(GL_VERTEX_ARRAY), "
    "glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, ctypes.c_void_p(1))" + SEEN,
    BUFFER + "glBufferData(GL_ARRAY_BUFFER, 8, None, GL_STREAM_DRAW), glBufferSubData(GL_ARRAY_BUFFER, 2, b'xyz'), "
    "ctypes.memmove(glMapBuffer(GL_ARRAY_BUFFER, GL_READ_WRITE), b'ab', 2), glUnmapBuffer(GL_ARRAY_BUFFER), "
    "glGetBufferSubData(GL_ARRAY_BUFFER, 1, 4)",
    "glNewList(98, GL_COMPILE), glTranslate(1, 0, 0), glEndList(), glListBase(1), glCallLists(b'aba'), "
    "glCallLists([97]), glCallLists(1, GL_2_BYTES, b'\\0a'), glGetFloatv(GL_MODELVIEW_MATRIX)",
    "glRenderMode(GL_RENDER)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_RGB, GL_UNSIGNED_BYTE)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_BGRA, GL_UNSIGNED_BYTE, outputType=None)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_RGB, GL_FLOAT)",
    PICTURE + "glReadPixelsus(1, 1, 3, 2, GL_GREEN)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_LUMINANCE, GL_UNSIGNED_BYTE)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8)",
    PICTURE + "glReadPixels(1, 1, 3, 2, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV)",
    PICTURE + "glPixelStorei(GL_PACK_ROW_LENGTH, 5), glPixelStorei(GL_PACK_SKIP_ROWS, 1), "
    "glReadPixels(1, 1, 3, 2, GL_RGB, GL_UNSIGNED_BYTE, np.zeros(50, 'u1'))",
    "glReadPixelsf(0, 0, 3, 2, GL_DEPTH_COMPONENT)",
    "glWindowPos2i(0, 0), glDrawPixelsf(GL_RGB, np.linspace(0, 1, 18).reshape(3, 2, 3))" + SEEN,
    "glWindowPos2i(0, 0), glDrawPixels(2, 1, GL_RGB, GL_UNSIGNED_SHORT_5_6_5, [0xF81F, 0x07E0])" + SEEN,
    "glWindowPos2i(0, 0), glPixelStorei(GL_UNPACK_LSB_FIRST, 1), glPixelStorei(GL_UNPACK_SKIP_PIXELS, 3), "
    "glBitmap(6, 2, 0, 0, 0, 0, b'abcdefgh')" + SEEN,
    "glWindowPos2i(0, 0), [glPixelMapfv(GL_PIXEL_MAP_I_TO_R + i, 2, [i % 2, 0.2]) for i in range(4)], "
    "glDrawPixels(3, 1, GL_COLOR_INDEX, GL_UNSIGNED_BYTE, [0, 1, 2, 0])" + SEEN,
    PICTURE + "glPixelMapfv(GL_PIXEL_MAP_G_TO_G, 2, [1, 0.2]), glPixelTransferi(GL_MAP_COLOR, 1)" + SEEN,
    TEXTURE + "glTexSubImage2Dub(GL_TEXTURE_2D, 0, 1, 0, GL_LUMINANCE, [[[200]]]), " + READ_TEXTURE,
    TEXTURE + PICTURE + "glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 1, 2, 2, 2, 1), " + READ_TEXTURE,
    PICTURE + "glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_LUMINANCE_ALPHA, 1, 1, 4, 2, 0), " + READ_TEXTURE,
    "glTexImage2Df(GL_TEXTURE_2D, 0, 3, 0, GL_RGB, np.ones((4, 2, 3))), glGetTexImagef(GL_TEXTURE_2D, 0, GL_RGB)",
    "glTexParameteri(GL_TEXTURE_2D, GL_GENERATE_MIPMAP, 1), " + TEXTURE + READ_TEXTURE.replace("0,", "1,"),
    "glTexImage2D(GL_PROXY_TEXTURE_2D, 0, 4, 2**20, 1, 0, GL_RGB, GL_FLOAT, None), "
    "glGetTexLevelParameteriv(GL_PROXY_TEXTURE_2D, 0, GL_TEXTURE_WIDTH)",
    "glMap1f(GL_MAP1_VERTEX_3, 0, 1, [(-1, 0.1, 0), (0, 1, 0), (1, -0.9, 0)]), glEnable(GL_MAP1_VERTEX_3), "
    "glBegin(GL_POINTS), glEvalCoord1f(0.4), glEvalCoord1dv([0.9]), glEnd()" + SEEN,
    ROW + "glTexSubImage1D(GL_TEXTURE_1D, 0, 1, 2, GL_RGBA, GL_UNSIGNED_BYTE, bytes(range(8))), " + READ_ROW,
    PICTURE + "glCopyTexImage1D(GL_TEXTURE_1D, 0, GL_RGB, 1, 2, 4, 0), " + READ_ROW,
    PICTURE + ROW + "glCopyTexSubImage1D(GL_TEXTURE_1D, 0, 1, 3, 2, 2), " + READ_ROW.replace("RGBA", "RGB"),
    "glBindTexture(GL_TEXTURE_2D, 5), glPrioritizeTextures(1, [5], [0.25]), "
    "glGetTexParameterfv(GL_TEXTURE_2D, GL_TEXTURE_PRIORITY)",
    CURVE + "glMapGrid1f(5, 0, 1), glBegin(GL_POINTS), glEvalPoint1(2), glEnd()" + SEEN,
    CURVE + "glGetMapfv(GL_MAP1_VERTEX_3, GL_COEFF, out := np.zeros(9, 'f')), out",
    "glPixelMapfv(GL_PIXEL_MAP_R_TO_R, 2, [1, 0.5]), glGetPixelMapfv(GL_PIXEL_MAP_R_TO_R, out := np.zeros(2, 'f')), "
    "out",
    CORNERS + "glEnable(GL_LIGHTING), glEnable(GL_LIGHT0), glEnableClientState(GL_NORMAL_ARRAY), "
    "glNormalPointerf([(0, 0.8, 0.6)] * 3), glDrawArrays(GL_TRIANGLES, 0, 3)" + SEEN,
    "glEnableClientState(GL_VERTEX_ARRAY), glVertexPointerf([(-0.5, -0.3), (0.5, -0.3), (0.1, 0.7)]), "
    "glPolygonMode(GL_FRONT_AND_BACK, GL_POINT), glEnableClientState(GL_EDGE_FLAG_ARRAY), "
    "glEdgeFlagPointer(0, np.array([1, 0, 1], 'B')), glDrawArrays(GL_TRIANGLES, 0, 3)" + SEEN,
    "glIndexMask(5), glGetIntegerv(GL_INDEX_WRITEMASK)",
    "glIndexPointer(GL_SHORT, 4, np.zeros(4, 'h')), glGetIntegerv(GL_INDEX_ARRAY_TYPE)",
    "glReadBuffer(GL_FRONT_LEFT), glGetIntegerv(GL_READ_BUFFER)",
    "repr(GL_LINES) + GL_LINES.name",
]


def evaluate(gl, expression):
    gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT)
    return eval(f"({expression},)[-1]", vars(gl) | {"np": np, "ctypes": ctypes})


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
def test_an_expression_gives_what_it_gives_in_pyopengl(expression):
    with mesa.mesa_context(SIZE), Context(SIZE):
        theirs, ours = evaluate(mesa.GL, expression), evaluate(GL, expression)
    assert type(ours) is type(theirs)
    if isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    else:
        assert ours == theirs


def test_an_error_is_raised_once_and_at_the_end_of_its_primitive():
    with mesa.mesa_context(SIZE), Context(SIZE):
        for gl in (mesa.GL, GL):
            gl.glBegin(gl.GL_POINTS)
            gl.glEnable(gl.GL_BLEND)
            with pytest.raises(gl.GLError) as caught:
                gl.glEnd()
            assert (caught.value.err, gl.glGetError()) == (gl.GL_INVALID_OPERATION, gl.GL_NO_ERROR)
            assert "invalid operation" in str(caught.value)


def test_every_call_and_constant_of_pyopengl_has_its_name_here():
    for name, theirs in vars(mesa.GL).items():
        if name.startswith("GL_") and isinstance(theirs, int) and theirs >= 0:
            assert getattr(GL, name) == theirs
        elif name[:2] == "gl" and name[2].isupper() and not name.startswith("glInit"):
            assert name in GL.__all__
