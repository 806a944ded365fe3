"""PyOpenGL on Mesa's llvmpipe, with no display: the peer of `softcg.gl` in tests and benchmarks."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
os.environ.setdefault("EGL_PLATFORM", "surfaceless")

from OpenGL import EGL, GL, dispatch, platform


@contextmanager
def mesa_context(size: tuple[int, int], core: bool = False) -> Iterator[None]:
    """A new context, with 8-bit RGBA, 24-bit depth and 8-bit stencil. `core` asks for the core profile."""
    display = EGL.eglGetDisplay(EGL.EGL_DEFAULT_DISPLAY)
    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    wanted = _attributes(
        RED_SIZE=8,
        ALPHA_SIZE=8,
        DEPTH_SIZE=24,
        STENCIL_SIZE=8,
        SURFACE_TYPE=EGL.EGL_PBUFFER_BIT,
        RENDERABLE_TYPE=EGL.EGL_OPENGL_BIT,
    )
    config = EGL.EGLConfig()
    EGL.eglChooseConfig(display, wanted, ctypes.pointer(config), 1, ctypes.pointer(EGL.EGLint()))
    surface = EGL.eglCreatePbufferSurface(display, config, _attributes(WIDTH=size[0], HEIGHT=size[1]))
    profile = _attributes(
        CONTEXT_MAJOR_VERSION=3,
        CONTEXT_MINOR_VERSION=3,
        CONTEXT_OPENGL_PROFILE_MASK=EGL.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
    )
    context = EGL.eglCreateContext(display, config, EGL.EGL_NO_CONTEXT, profile if core else None)
    EGL.eglMakeCurrent(display, surface, surface, context)
    handle = platform.GetCurrentContext()
    dispatch.make_current(handle)  # or PyOpenGL may miss the errors of all but the first context
    try:
        if b"llvmpipe" not in GL.glGetString(GL.GL_RENDERER):
            raise RuntimeError(f"OpenGL is served by {GL.glGetString(GL.GL_RENDERER)}, not by llvmpipe")
        yield
    finally:
        dispatch.forget_context(handle)
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, EGL.EGL_NO_CONTEXT)
        EGL.eglDestroyContext(display, context)
        EGL.eglDestroySurface(display, surface)


def _attributes(**values: int) -> ctypes.Array:
    flat = [number for name, value in values.items() for number in (getattr(EGL, f"EGL_{name}"), value)]
    return (EGL.EGLint * (len(flat) + 1))(*flat, EGL.EGL_NONE)
