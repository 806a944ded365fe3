"""An address is never taken for the text or the data that it points to."""

import ctypes
import sys

import numpy as np
import pytest

import softcg as cg
from softcg.gl import GL, GLU, GLUT, Context
from softcg.gl.toolkit.state import toolkit

TEXTS = {
    "c_char_p": ctypes.c_char_p,
    "c_wchar_p": lambda text: ctypes.c_wchar_p(text.decode()),
    "buffer": lambda text: ctypes.create_string_buffer(text, 99),
    "wide buffer": lambda text: ctypes.create_unicode_buffer(text.decode(), 99),
    "byref": lambda text: ctypes.byref(ctypes.create_string_buffer(text)),
    "cast": lambda text: ctypes.cast(ctypes.c_char_p(text), ctypes.POINTER(ctypes.c_ubyte)),
    "cast buffer": lambda text: ctypes.cast(ctypes.create_string_buffer(text), ctypes.c_char_p),
    "bytearray": bytearray,
    "codes": lambda text: np.array(list(text)),
}


@pytest.mark.parametrize("form", TEXTS.values(), ids=TEXTS)
def test_text_is_the_same_in_every_form(form, monkeypatch):
    def drawn(text):
        with Context((200, 40)) as canvas:
            GL.glWindowPos2i(4, 12)
            GLUT.glutBitmapString(GLUT.GLUT_BITMAP_9_BY_15, text)
            return canvas.image()

    words = b"Hello, pointer"
    assert drawn(words)[..., 0].any()
    np.testing.assert_array_equal(drawn(form(words)), drawn(words))
    assert GLUT.glutBitmapLength(GLUT.GLUT_BITMAP_9_BY_15, form(words)) == 9 * len(words)
    assert GLU.gluCheckExtension(form(b"GL_b"), form(b"GL_a GL_b"))
    monkeypatch.setattr(toolkit, "options", dict(toolkit.options))
    GLUT.glutInitDisplayString(form(b"double depth"))
    assert GLUT.glutGet(GLUT.GLUT_INIT_DISPLAY_MODE) == GLUT.GLUT_DOUBLE | GLUT.GLUT_DEPTH


def test_glut_takes_argc_and_argv_as_c_does(monkeypatch):
    monkeypatch.setattr(toolkit, "started", None)
    assert GLUT.glutInit(ctypes.byref(ctypes.c_int(2)), (ctypes.c_char_p * 2)(b"a", b"b")) == [b"a", b"b"]


def test_a_typed_pointer_is_an_offset_into_a_bound_buffer():
    with Context(1) as canvas:
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 1)
        GL.glBufferData(GL.GL_PIXEL_UNPACK_BUFFER, bytes(range(8)), GL.GL_STATIC_DRAW)
        GL.glDrawPixels(1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, ctypes.cast(4, ctypes.POINTER(ctypes.c_ubyte)))
        assert canvas.image().tolist() == [[[4, 5, 6, 7]]]


def test_data_behind_a_c_char_p_goes_on_past_a_zero():
    with Context(1) as canvas:
        GL.glDrawPixels(1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, ctypes.c_char_p(b"\1\0\3\4"))
        assert canvas.image().tolist() == [[[1, 0, 3, 4]]]


@pytest.mark.parametrize(
    "address", [ctypes.c_char_p(), ctypes.c_wchar_p("abcd"), (ctypes.c_void_p * 2)(), ctypes.py_object(1)]
)
def test_an_address_is_not_data(address):
    with Context(1), pytest.raises(cg.ArgumentError, match="pointer"):
        GL.glDrawPixels(1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, address)


def test_a_buffer_that_is_larger_than_its_data_ends_in_zeros():
    data = np.float32([1, 2, 3])
    size = sys.getsizeof(data)
    with Context((4, 4)):
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, size, data, GL.GL_STATIC_DRAW)
        assert bytes(GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, size)) == data.tobytes().ljust(size, b"\0")


def test_a_draw_with_no_index_buffer_says_so():
    with Context((4, 4)), pytest.raises(GL.GLError, match="no GL_ELEMENT_ARRAY_BUFFER"):
        GL.glDrawElements(GL.GL_TRIANGLES, 3, GL.GL_UNSIGNED_INT, None)
