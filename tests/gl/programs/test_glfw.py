"""The stand-in for GLFW with no display, and the refusal of other toolkits. Each test is a process."""

import subprocess
import sys
import textwrap

import pytest
from PIL import Image, ImageSequence

OPENING = """
import glfw
from OpenGL.GL import *
glfw.init()
def opened(title="test"):
    window = glfw.create_window(32, 16, title, None, None)
    glfw.make_context_current(window)
    return window
def paint(red):
    glClearColor(red / 255, 0, 1, 1)
    glClear(GL_COLOR_BUFFER_BIT)
"""
HIDDEN = """
glfw.window_hint(glfw.VISIBLE, False)
window = opened()
for red in (10, 20, 30):
    paint(red)
    glfw.swap_buffers(window)
    glfw.poll_events()
    print(glReadPixels(0, 0, 1, 1, GL_RGB, GL_UNSIGNED_BYTE)[0])
glfw.terminate()
"""
# A program, and the red of each of its first three frames at 10 a second.
MOVIES = {
    "on the clock": (
        """
        from glfw.GLFW import *
        glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4)
        glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 6)
        glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_COMPAT_PROFILE)
        window = opened()
        glfwSetTime(1)
        while not glfwWindowShouldClose(window) and glfwGetKey(window, GLFW_KEY_ESCAPE) != GLFW_PRESS:
            paint(glfwGetTime() * 100)
            glfwSwapBuffers(window)
            glfwPollEvents()
        """,
        [100, 110, 120],
    ),
    "drawn on refresh, then still": (
        """
        window = opened()
        glfw.set_window_refresh_callback(window, lambda window: (paint(70), glfw.swap_buffers(window)))
        while True:
            glfw.wait_events()
        """,
        [70, 70, 70],
    ),
    "spinning until its time comes": (
        """
        window, due = opened(), 0
        while True:
            glfw.poll_events()
            if glfw.get_time() >= due:
                paint(due * 10)
                glfw.swap_buffers(window)
                due += 1
        """,
        [0, 10, 20],
    ),
    "the first window that is seen": (
        """
        windows = [opened(), opened(), opened()]
        glfw.hide_window(windows[0])
        while True:
            for number, window in enumerate(windows):
                glfw.make_context_current(window)
                paint(number * 50 + glfw.get_time() * 100 * (number == 1))
                glfw.swap_buffers(window)
        """,
        [50, 60, 70],
    ),
    "with one buffer": (
        """
        glfw.window_hint(glfw.DOUBLEBUFFER, False)
        opened()
        for red in range(10, 99, 10):
            glfw.poll_events()
            paint(red)
            glFlush()
        """,
        [10, 20, 30],
    ),
}


@pytest.fixture
def gl(tmp_path, headless):
    def command(source, *arguments, opening=OPENING, runner=("-m", "softcg", "gl")):
        (tmp_path / "script.py").write_text(opening + textwrap.dedent(source))
        line = [sys.executable, *runner, "script.py", *arguments]
        return subprocess.run(line, cwd=tmp_path, env=headless, capture_output=True, text=True, timeout=300)

    return command


def reds(path):
    """Of each tenth of a second: a GIF joins frames that are the same."""
    with Image.open(path) as image:
        return [
            frame.convert("RGB").getpixel((3, 3))[0]
            for frame in ImageSequence.Iterator(image)
            for _ in range(frame.info.get("duration", 100) // 100)
        ]


@pytest.mark.parametrize("name", MOVIES)
def test_frames_are_counted_on_the_fixed_clock(gl, tmp_path, name):
    source, expected = MOVIES[name]
    result = gl(source, "-o", "out.gif", "--frames", "3", "--fps", "10")
    assert (result.returncode, "warning" in result.stderr.lower()) == (0, False), result.stderr
    assert reds(tmp_path / "out.gif") == expected


def test_a_hidden_window_needs_no_display_and_its_program_runs_to_its_end(gl, tmp_path):
    assert gl(HIDDEN).stdout == "10\n20\n30\n"
    assert gl(HIDDEN, "-o", "out.png").stdout == "10\n20\n30\nwrote out.png\n"
    assert reds(tmp_path / "out.png") == [10]


def test_a_picture_that_was_never_swapped_outlives_terminate(gl, tmp_path):
    assert gl("opened(); paint(40); glfw.terminate()", "-o", "out.png").returncode == 0
    assert reds(tmp_path / "out.png") == [40]


def test_a_visible_window_with_no_display_says_what_to_do(gl):
    result = gl("opened()")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "-o out.png" in result.stderr


def test_install_replaces_a_glfw_that_was_imported_and_what_is_missing_is_named(gl):
    opening = "import sys, softcg.gl\nsys.modules['glfw'] = sys.modules['wx.glcanvas'] = sys\nsoftcg.gl.install()"
    source = """
    glfw.window_hint(glfw.VISIBLE, False)
    window, gone = opened(), opened()
    glfw.destroy_window(gone)
    for call in (
        lambda: glfw.create_window(8, 8, "", None, window),
        lambda: glfw.get_proc_address("glClear"),
        lambda: glfw.swap_buffers(gone),
        lambda: glfw.set_window_size(window, 1.5, 2),
        glFlush,
        lambda: (glfw.window_hint(glfw.CLIENT_API, glfw.NO_API), opened()),
    ):
        try:
            call()
        except softcg.Error as error:
            print(error)
    """
    result = gl(source, opening=opening + OPENING, runner=())
    words = ["share no objects", "glfw.get_proc_address", "still open", "width must", "from wx", "CLIENT_API"]
    assert all(word in line for word, line in zip(words, result.stdout.splitlines(), strict=True)), result


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("moderngl.create_context", "import moderngl; print('imported'); moderngl.create_context()"),
        ("pyglet.window.Window", "import pyglet.window; print('imported'); pyglet.window.Window()"),
        ("mujoco.viewer.launch_passive", "import mujoco.viewer as v; print('imported'); v.launch_passive(None, None)"),
        ("pyopengltk", "print('imported'); import pyopengltk"),
        (
            "PyQt5.QtWidgets.QOpenGLWidget",
            "from PyQt5.QtWidgets import *\nclass View(QOpenGLWidget): pass\nQLabel(); print('imported'); View()",
        ),
    ],
)
def test_another_toolkit_imports_but_its_context_is_refused_in_one_line(gl, tmp_path, name, source):
    if name.startswith("PyQt5"):
        (tmp_path / "PyQt5").mkdir()
        (tmp_path / "PyQt5/__init__.py").touch()
        (tmp_path / "PyQt5/QtWidgets.py").write_text("class QLabel: pass\nclass QOpenGLWidget: pass")
    elif name == "pyopengltk":
        (tmp_path / "pyopengltk.py").write_text("from OpenGL import GL, GLX")
    else:
        pytest.importorskip(name.partition(".")[0])
    result = gl(source, "-o", "out.png", opening="")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "imported\n", 1), result.stderr
    assert name in result.stderr
    assert "GLUT, GLFW and pygame" in result.stderr
