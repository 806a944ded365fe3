import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import softcg
from softcg.gl import GL, Context

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def compiled_kernels():
    """Draws once, so that no child process has to compile, say so on stderr, or be waited for."""
    with Context(8):
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glRectf(-1, -1, 1, 1)
        GL.glGetFloatv(GL.GL_CURRENT_COLOR)
        GL.glFinish()
        GL.glSelectBuffer(8)
        GL.glRenderMode(GL.GL_SELECT)
        GL.glRectf(-1, -1, 1, 1)
        GL.glRenderMode(GL.GL_RENDER)


@pytest.fixture(scope="session")
def headless(compiled_kernels):
    """The environment of a machine with no display."""
    inherited = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "SDL_" not in name}
    return inherited | {"PYTHONPATH": str(Path(softcg.__file__).parents[1]), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture(scope="session")
def with_display(headless):
    """The environment of a machine with a display: an X server of our own."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield headless | {"DISPLAY": f":{server.stdout.readline().strip()}", "LIBGL_ALWAYS_SOFTWARE": "1"}
        server.terminate()


@pytest.fixture(scope="session")
def with_mesa(with_display):
    from ctypes.util import find_library

    if not (importlib.util.find_spec("OpenGL") and all(map(find_library, ["GLU", "gle", "glut"]))):
        pytest.skip("PyOpenGL, GLU, GLE or freeglut is not installed")
    return with_display


@pytest.fixture(scope="session")
def answers(with_mesa, headless, tmp_path_factory):
    """What each function in questions.py returns: with PyOpenGL on Mesa, and with softcg."""
    folder, script = tmp_path_factory.mktemp("answers"), HERE / "questions.py"
    ours = [sys.executable, "-m", "softcg", "gl", script, "-o", folder / "unused.png", folder / "softcg"]
    with subprocess.Popen([sys.executable, script, folder / "mesa"], env=with_mesa):
        subprocess.run(ours, env=headless, check=True)
    mesa, soft = (pickle.loads((folder / side).read_bytes()) for side in ("mesa", "softcg"))
    return lambda name: [(case, theirs, soft[name][case]) for case, theirs in mesa[name].items()]
