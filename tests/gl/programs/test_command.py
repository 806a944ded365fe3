"""`softcg gl` with no display. Each test is a process, since running a script changes the one that it runs in."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from softcg.cli.program import run

ROOT = Path(__file__).parents[3]
GLUT_PROGRAM = """
from OpenGL.GL import *
from OpenGL.GLUT import *
import time
steps = 0
def display():
    glClearColor(steps / 255, (time.time() - start) * 100 / 255, 0.5, 0)
    glClear(GL_COLOR_BUFFER_BIT)
    glutSwapBuffers() if glutGet(GLUT_WINDOW_DOUBLEBUFFER) else glFlush()
def step(*_):
    global steps
    steps += 10
    glutPostRedisplay()
start = time.time()
glutInit(sys.argv)
glutInitDisplayMode(GLUT_SINGLE if "single" in sys.argv else GLUT_DOUBLE)
glutInitWindowSize(32, 16)
glutCreateWindow(b"test")
glutDisplayFunc(display)
"""
ANIMATION = GLUT_PROGRAM + "glutIdleFunc(step)\nglutMainLoop()\n"
PYGAME_PROGRAM = """
import pygame
from pygame.locals import *
from OpenGL.GL import *
pygame.init()
pygame.display.gl_set_attribute(pygame.GL_STENCIL_SIZE, 8)
pygame.display.gl_set_attribute(pygame.GL_MULTISAMPLESAMPLES, 8)
pygame.display.set_mode((32, 16), DOUBLEBUF | OPENGL)
assert glGetIntegerv(GL_STENCIL_BITS) == 8
assert glGetIntegerv(GL_SAMPLES) == pygame.display.gl_get_attribute(pygame.GL_MULTISAMPLESAMPLES) == 4
clock = pygame.time.Clock()
while not any(event.type == QUIT for event in pygame.event.get()):
    glClear(GL_COLOR_BUFFER_BIT)
    glColor3ub(pygame.time.get_ticks() // 100, 200, 0)
    glRectf(-1, 0, 0, 1)
    pygame.display.flip()
    clock.tick(1)
"""


@pytest.fixture
def gl(tmp_path, headless):
    def command(source, *arguments):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        line = [sys.executable, "-m", "softcg", "gl", "script.py", *arguments]
        return subprocess.run(line, cwd=tmp_path, env=headless, capture_output=True, text=True, timeout=300)

    return command


def frames_of(path):
    with Image.open(path) as image:
        return np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)])


@pytest.mark.parametrize(
    ("source", "arguments", "color"),
    [
        (ANIMATION, [], [0, 0]),
        (ANIMATION, ["--frames", "4"], [30, 12]),
        (ANIMATION, ["--frames", "4", "--fps", "10", "single"], [30, 30]),
        (GLUT_PROGRAM + "glutIdleFunc(lambda: (time.sleep(1), step()))\nglutMainLoop()", ["--frames", "2"], [10, 104]),
        (GLUT_PROGRAM + "glutTimerFunc(2000, step, 0)\nglutMainLoop()", ["--frames", "9"], [10, 200]),
        (GLUT_PROGRAM + "glutIdleFunc(lambda: None)\nglutMainLoop()", ["--frames", "9"], [0, 0]),
        (GLUT_PROGRAM + "while True: display(); step()", ["--frames", "3"], [20, 8]),
        (GLUT_PROGRAM + "step(); display()", ["single"], [10, 0]),
        (GLUT_PROGRAM + "glutIdleFunc(display)\nglutMainLoop()", ["single", "--frames", "3"], [0, 8]),
        (GLUT_PROGRAM + "try: glutMainLoop()\nexcept: sys.exit(1)", [], [0, 0]),
    ],
    ids=["first", "fourth", "single", "sleep", "timer", "no drawing", "own loop", "no loop", "flush", "bare except"],
)
def test_frame_n_is_saved_opaque_on_a_fixed_clock(gl, tmp_path, source, arguments, color):
    result = gl(source, "-o", "out.png", *arguments)
    assert (result.returncode, result.stdout, result.stderr) == (0, "wrote out.png\n", "")
    (picture,) = frames_of(tmp_path / "out.png")
    assert picture.shape == (16, 32, 4)
    assert picture[8, 8].tolist() == [*color, 128, 255]


def test_a_gif_has_every_frame(gl, tmp_path):
    gl(ANIMATION, "-o", "out.gif", "--frames", "5")
    assert frames_of(tmp_path / "out.gif")[:, 0, 0, 0].tolist() == pytest.approx([0, 10, 20, 30, 40], abs=3)


def test_a_still_program_fills_its_mp4(gl, tmp_path):
    av = pytest.importorskip("av")
    gl(GLUT_PROGRAM + "glutMainLoop()", "-o", "out.mp4", "--frames", "7")
    with av.open(tmp_path / "out.mp4") as movie:
        assert len(list(movie.decode(video=0))) == 7


def test_a_pygame_program_is_recorded_the_right_way_up_on_its_own_clock(gl, tmp_path):
    pytest.importorskip("pygame")
    assert gl(PYGAME_PROGRAM, "-o", "out.png", "--frames", "21").stderr == ""
    (picture,) = frames_of(tmp_path / "out.png")
    assert picture[[0, 0, 15], [0, 31, 0], :3].tolist() == [[200, 200, 0], [0, 0, 0], [0, 0, 0]]


def test_the_script_sees_what_it_would_under_python(gl, tmp_path, headless):
    source = """
        import atexit, pickle, sys, warnings, neighbour
        class Thing: pass
        print(__name__, __file__, sys.argv, sys.path[0], __package__, __spec__, __doc__)
        atexit.register(lambda: print(len(pickle.dumps(Thing()))))
        warnings.warn("my own")
        sys.exit(3)
    """
    (tmp_path / "neighbour.py").touch()
    ours = gl(source, "--size", "5", "-o", "out.png", "a b", "--", "-o", "--help")
    line = [sys.executable, "script.py", "--size", "5", "a b", "-o", "--help"]
    python = subprocess.run(line, cwd=tmp_path, env=headless, capture_output=True, text=True)
    assert (ours.returncode, ours.stdout, ours.stderr) == (3, python.stdout, python.stderr)


def test_an_error_in_a_callback_gives_its_traceback_and_no_file(gl, tmp_path):
    result = gl(GLUT_PROGRAM + "glutDisplayFunc(lambda: glDispatchCompute(1, 1, 1))\nglutMainLoop()", "-o", "out.png")
    assert result.returncode == 1
    assert "script.py" in result.stderr.splitlines()[1]
    assert "glDispatchCompute is not supported" in result.stderr.splitlines()[-1]
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize(
    "source",
    [
        "threading.Thread(target=threading.Event().wait).start()" + ANIMATION,
        f"threading.Thread(target=lambda: (threading.Event().wait(0.2), exec({ANIMATION!r}, {{}}))).start()",
    ],
    ids=["one never ends", "one draws"],
)
def test_threads_are_waited_for_until_the_last_frame_and_no_longer(gl, tmp_path, source):
    result = gl("import atexit, threading; atexit.register(print, 'bye')\n" + source, "-o", "out.png", "--frames", "2")
    assert (result.returncode, result.stdout, result.stderr) == (0, "wrote out.png\nbye\n", "")
    assert frames_of(tmp_path / "out.png")[0, 0, 0, 0] == 10


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        (ANIMATION.replace("glutSwapBuffers", "glFlush"), "glutSwapBuffers"),
        (GLUT_PROGRAM.replace("glutDisplayFunc(display)", "glutMainLoop()"), "glutDisplayFunc"),
        (GLUT_PROGRAM, "glutMainLoop"),
    ],
    ids=["swap", "callback", "loop"],
)
def test_a_forgotten_call_that_leaves_the_picture_blank_is_named(gl, source, missing):
    result = gl(source, "-o", "out.png")
    (warning,) = result.stderr.splitlines()
    assert result.returncode == 0
    assert missing in warning


def test_a_script_that_moves_and_ends_early_is_saved_with_a_warning(gl, tmp_path):
    result = gl(GLUT_PROGRAM + "os.chdir('..'); display(); sys.exit()", "-o", "out.png", "--frames", "3")
    assert (result.returncode, result.stderr) == (0, "softcg: warning: the script ended after frame 1 of 3\n")
    assert (tmp_path / "out.png").exists()


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [("pass", ["-o", "a.png"], "opened no window"), (ANIMATION, [], "-o out.png"), (PYGAME_PROGRAM, [], "-o out.png")],
    ids=["no window", "GLUT", "pygame"],
)
def test_nothing_to_show_or_nowhere_to_show_it_is_one_line(gl, source, arguments, message, headless, monkeypatch):
    if sys.platform != "linux":  # other systems always have a display
        monkeypatch.setitem(headless, "SDL_VIDEODRIVER", "absent")
    result = gl(source, *arguments)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert message in result.stderr.splitlines()[-1]  # before it, pygame may complain that there is no sound card


@pytest.mark.parametrize(
    "line", ["missing.py", "{} --frames 2", "{} -o a.txt", "{} -o a.png --frames 0", "{} -o a.gif --fps 99"]
)
def test_a_bad_command_line_is_refused_before_the_script_runs(line, capsys):
    assert run(["gl", *(word.format(__file__) for word in line.split())]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_sub_modules_that_programs_import_work(gl, tmp_path):
    source = """
        import numpy as np, OpenGL
        OpenGL.ERROR_CHECKING = False
        from OpenGL.GL import *
        from OpenGL.GLUT import *
        from OpenGL import GLU, constants, error, extensions
        from OpenGL.arrays import ArrayDatatype, vbo
        from OpenGL.GL import shaders
        from OpenGL.GL.ARB.multitexture import *
        from OpenGL.GL.EXT.framebuffer_object import *
        from OpenGL.GL.ARB.shader_objects import glCreateShaderObjectARB
        from OpenGL.raw.GL.VERSION.GL_1_1 import glBindTexture
        glutInitWindowSize(8, 8)
        glutCreateWindow("")
        glEnable(12345)
        assert glGetError() == GL_INVALID_ENUM and error.GLError is GLError and constants.GLfloat is GLfloat
        assert glInitMultitextureARB() and extensions.hasGLExtension("GL_ARB_multitexture")
        assert all([glInitFramebufferObjectEXT(), glGenFramebuffersEXT, glCreateShaderObjectARB, shaders.compileShader])
        extensions.alternate("name", glDispatchCompute, glActiveTextureARB)(GL_TEXTURE0_ARB)

        corners = vbo.VBO(np.array([(-1, -1, 1, 0, 0), (9, -1, 1, 0, 0), (-1, 9, 1, 0, 0)], "f"))
        assert ArrayDatatype.arrayByteCount(corners.data) == corners.size == 60
        corners.bind()
        corners[:, 3] = 1
        with corners:
            glEnableClientState(GL_VERTEX_ARRAY)
            glEnableClientState(GL_COLOR_ARRAY)
            glVertexPointer(2, GL_FLOAT, 20, corners)
            glColorPointer(3, GL_FLOAT, 20, corners + 8)
        with vbo.VBO(np.array([(-1, -1), (9, -1), (-1, 9)], "f")) as flat:
            glVertexPointerf(flat)
        with vbo.VBO(np.arange(3, dtype="H"), target=GL_ELEMENT_ARRAY_BUFFER) as indices:
            glDrawElements(GL_TRIANGLES, len(indices), GL_UNSIGNED_SHORT, indices)
        assert glGetError() == 0
    """
    assert gl(source, "-o", "out.png").stderr == ""
    assert (frames_of(tmp_path / "out.png") == (255, 255, 0, 255)).all()


def test_the_name_opengl_is_taken_over_only_on_request(headless):
    source = """
        import importlib.util, softcg.gl
        from softcg.gl import GL, GLU, GLUT
        before = importlib.util.find_spec("OpenGL")
        assert before is None or "site-packages" in before.origin
        softcg.gl.install()
        import OpenGL.GLUT
        assert OpenGL.GLUT.glutSolidTeapot is GLUT.glutSolidTeapot
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(source)], env=headless, check=True)


def test_the_example_gives_the_picture_in_the_manual(gl, tmp_path):
    gl((ROOT / "examples/opengl/tea_table.py").read_text(), "-o", "out.png")
    difference = frames_of(tmp_path / "out.png").astype(int) - frames_of(ROOT / "docs/images/tea-table.png")
    assert np.abs(difference).mean() < 0.1


@pytest.mark.parametrize(
    ("events", "draws_when_idle"),
    [
        ("pygame.event.get()", True),
        ("pygame.event.get()", False),
        ("[pygame.event.poll()]", False),
        ("[pygame.event.wait()]", False),
        ("[pygame.event.wait(70)]", False),
    ],
)
def test_pygames_timers_follow_the_fixed_clock(gl, events, draws_when_idle):
    source = f"""
        import pygame
        pygame.init()
        pygame.display.set_mode((8, 8))
        pygame.time.set_timer(pygame.USEREVENT, 400, loops=3)
        pygame.time.set_timer(pygame.USEREVENT + 1, 100)
        pygame.time.set_timer(pygame.USEREVENT + 1, 0)
        while True:
            fired = [event for event in {events} if event.type >= pygame.USEREVENT]
            for event in fired:
                print(pygame.time.get_ticks())
            if fired or {draws_when_idle}:
                pygame.display.flip()
    """
    result = gl(source, "-o", "a.png", "--frames", "60")
    assert (result.returncode, result.stdout.splitlines()[-4:]) == (0, ["400", "800", "1200", "wrote a.png"])
