"""OpenGL 3.3 in software. `GL`, `GLU` and `GLUT` have PyOpenGL's interface, and draw into the current `Context`."""

from softcg.gl.context import Context, current_context
from softcg.gl.errors import GLError

__all__ = ["Context", "GLError", "current_context", "install"]


def install() -> None:
    """From now on, `import OpenGL` and `import glfw` in this process give softcg's, whatever is installed."""
    from softcg.gl.running.import_hook import install_import_hook

    install_import_hook()
