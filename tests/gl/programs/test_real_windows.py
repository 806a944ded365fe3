"""Real windows on our own X server, with xdotool as the user."""

import ctypes
import importlib.util
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from PIL import ImageGrab

pytestmark = pytest.mark.slow

GLUT_PROGRAM = """
from OpenGL.GL import *
from OpenGL.GLUT import *
def say(name):
    return lambda *values: print(name, *values, flush=True)
def display():
    glClear(GL_COLOR_BUFFER_BIT)
    glColor3f(1, 0, 0)
    glRectf(-1, 0, 1, 1)
    glutSwapBuffers()
    say("drawn")()
def key(key, x, y):
    say("key")(key, glutGetModifiers(), x, y)
    if key == b"r":
        glutReshapeWindow(150, 100)
glutInit()
glutInitDisplayMode(GLUT_DOUBLE)
glutInitWindowSize(200, 160)
glutInitWindowPosition(100, 100)
glutCreateWindow(b"under test")
glClearColor(0, 0, 1, 1)
glutDisplayFunc(display)
glutKeyboardFunc(key)
glutReshapeFunc(lambda *size: (glViewport(0, 0, *size), say("Reshape")(*size)))
for name in ("KeyboardUp", "Special", "Mouse", "Motion", "Close"):
    globals()[f"glut{name}Func"](say(name))
glutCreateMenu(say("chose"))
glutAddMenuEntry(b"first", 11)
glutAddMenuEntry(b"second", 22)
glutAttachMenu(GLUT_RIGHT_BUTTON)
glutMainLoop()
"""
PYGAME_PROGRAM = """
import pygame
from OpenGL.GL import *
pygame.init()
pygame.display.set_mode((200, 160), pygame.OPENGL | pygame.DOUBLEBUF | pygame.RESIZABLE)
while True:
    for event in pygame.event.get():
        if event.type == pygame.QUIT:
            raise SystemExit(5)
        if event.type == pygame.VIDEORESIZE:
            glViewport(0, 0, *event.size)
    glColor3f(1, 0, 0)
    glRectf(-1, 0, 1, 1)
    pygame.display.flip()
    print("drawn", flush=True)
"""
GLFW_PROGRAM = """
import glfw
from OpenGL.GL import *
def say(name):
    return lambda window, *values: print(name, *values, flush=True)
def key(window, key, scancode, action, mods):
    say("key")(window, key, action, mods, glfw.get_key(window, key))
    if action == glfw.RELEASE and key in ORDERS:
        print("did", ORDERS[key](), flush=True)
ORDERS = {
    glfw.KEY_F1: lambda: glfw.set_input_mode(window, glfw.STICKY_KEYS, True),
    glfw.KEY_F2: lambda: glfw.set_input_mode(window, glfw.CURSOR, glfw.CURSOR_DISABLED),
    glfw.KEY_F3: lambda: glfw.set_window_size(window, 150, 100),
    glfw.KEY_F4: lambda: glfw.get_cursor_pos(window),
    glfw.KEY_F5: lambda: glfw.set_cursor_pos(window, 50, 60),
}
glfw.init()
glfw.window_hint_string(glfw.X11_CLASS_NAME, "test")
window = glfw.create_window(200, 160, "under test", None, None)
glfw.make_context_current(window)
glfw.set_key_callback(window, key)
for name in "char mouse_button cursor_pos cursor_enter scroll window_size framebuffer_size window_close".split():
    getattr(glfw, f"set_{name}_callback")(window, say(name))
while not glfw.window_should_close(window):
    glViewport(0, 0, *glfw.get_framebuffer_size(window))
    glClearColor(0, 0, 1, 1)
    glClear(GL_COLOR_BUFFER_BIT)
    glColor3f(1, 0, 0)
    glRectf(-1, 0, 1, 1)
    glfw.swap_buffers(window)
    print("drawn", flush=True)
    glfw.wait_events()
glfw.terminate()
"""
# What the user does, and every line that the program then says.
GLFW_SESSION = [
    ("key a", "key 65 1 0 1, char 97, key 65 0 0 0"),
    ("keydown shift key b", "key 340 1 0 1, key 66 1 1 1, char 66, key 66 0 1 0"),
    ("click 3 keyup shift", "mouse_button 1 1 1, mouse_button 1 0 1, key 340 0 1 0"),
    ("key Escape Left", "key 256 1 0 1, key 256 0 0 0, key 263 1 0 1, key 263 0 0 0"),
    ("key KP_Enter", "key 335 1 0 1, key 335 0 0 0"),
    ("mousedown 1 mousemove 150 160 mouseup 1", "mouse_button 0 1 0, cursor_pos 50.0 60.0, mouse_button 0 0 0"),
    ("click 4 click 6 click 8", "scroll 0.0 1.0, scroll 1.0 0.0, mouse_button 3 1 0, mouse_button 3 0 0"),
    ("windowsize {} 320 240", "framebuffer_size 320 240, window_size 320 240"),
    ("mousemove 140 130", "cursor_pos 40.0 30.0"),
    ("key F5", "key 294 1 0 1, key 294 0 0 0, did None"),
    ("key F4", "key 293 1 0 1, key 293 0 0 0, did (50.0, 60.0)"),
    ("key F3", "key 292 1 0 1, key 292 0 0 0, did None, framebuffer_size 150 100, window_size 150 100"),
    ("key F2", "key 291 1 0 1, key 291 0 0 0, did None"),
    *(("sleep 0.1 mousemove_relative 60 5", f"cursor_pos {50.0 + 60 * n} {60.0 + 5 * n}") for n in (1, 2, 3)),
    ("key F1 Tab", "key 290 1 0 1, key 290 0 0 0, did None, key 258 1 0 1, key 258 0 0 1"),
]
RED, BLUE = (255, 0, 0), (0, 0, 255)
PATIENCE = 120  # seconds; the first picture may wait for the compiler


class User:
    def __init__(self, process, environment):
        self.process, self.environment, self.lines = process, environment, queue.Queue()
        self.reader = threading.Thread(target=lambda: [self.lines.put(line.strip()) for line in process.stdout])
        self.reader.start()

    def do(self, line):
        return subprocess.check_output(["xdotool", *line.split()], env=self.environment, text=True)

    def hears(self, *expected):
        for line in expected:
            while (heard := self.lines.get(timeout=PATIENCE)) != line:
                print("passed over:", heard)

    def sees(self, x, y, color):
        """At a place in a window whose corner is at (100, 100)."""
        deadline = time.monotonic() + 20
        while (seen := ImageGrab.grab(xdisplay=self.environment["DISPLAY"]).getpixel((100 + x, 100 + y))) != color:
            assert time.monotonic() < deadline, seen

    def closes(self):
        """As a window manager does when its close button is clicked."""
        x11 = ctypes.CDLL("libX11.so.6")
        x11.XOpenDisplay.restype = ctypes.c_void_p
        display = ctypes.c_void_p(x11.XOpenDisplay(self.environment["DISPLAY"].encode()))
        protocols, delete = (x11.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
        client_message = (ctypes.c_long * 24)(33, 0, 0, 0, self.window, protocols, 32, delete)
        x11.XSendEvent(display, ctypes.c_ulong(self.window), 0, ctypes.c_long(0), client_message)
        x11.XCloseDisplay(display)
        return self.process.wait(PATIENCE)


@contextmanager
def running(source, folder, environment, command=("-m", "softcg", "gl")):
    pytest.importorskip("pygame")
    if not shutil.which("xdotool"):
        pytest.skip("xdotool is not installed")
    (script := folder / "script.py").write_text(source)
    line = [sys.executable, *command, script]
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, text=True) as process:
        user = User(process, environment)
        try:
            user.hears("drawn")
            user.window = int(user.do("search --onlyvisible --class ."))
            user.do(f"windowmove {user.window} 100 100 windowfocus --sync {user.window} mousemove 130 120")
            yield user
        finally:
            process.kill()
            user.reader.join()


@pytest.fixture
def user(with_display, tmp_path):
    with running(GLUT_PROGRAM, tmp_path, with_display) as user:
        yield user


def test_the_picture_is_on_the_screen_the_right_way_up(user):
    user.sees(5, 5, RED)
    user.sees(5, 95, BLUE)
    assert user.do(f"getwindowname {user.window}") == "under test\n"


def test_keys_come_as_bytes_with_modifiers_and_the_pointers_place(user):
    user.do("mousemove 131 121 key a shift+b ctrl+c Escape Left F5")
    user.hears("key b'a' 0 31 21", "KeyboardUp b'a' 31 21", "key b'B' 1 31 21", r"key b'\x03' 2 31 21")
    user.hears(r"key b'\x1b' 0 31 21", "Special 100 31 21", "Special 5 31 21")


def test_buttons_drags_and_the_wheel_come_in_window_coordinates(user):
    user.do("mousemove 140 130 mousedown 1 mousemove 150 160 mouseup 1 click 4")
    user.hears("Mouse 0 0 40 30", "Motion 50 60", "Mouse 0 1 50 60", "Mouse 3 0 50 60")


def test_a_menu_appears_gives_its_value_and_goes(user):
    user.do("mousemove 110 110 click 3")
    user.sees(14, 14, (244, 244, 244))
    user.do("mousemove 120 140 click 1")
    user.hears("chose 22")
    user.sees(14, 14, RED)


def test_both_the_user_and_the_program_can_resize_the_window(user):
    user.do(f"windowsize {user.window} 320 240")
    user.hears("Reshape 320 240", "drawn")
    user.sees(310, 110, RED)
    user.do("key r")
    user.hears("Reshape 150 100", "drawn")
    user.sees(310, 110, (0, 0, 0))


def test_closing_the_window_tells_the_program_and_ends_it(user):
    assert user.closes() == 0
    user.hears("Close")


def test_a_window_outlives_an_error_in_a_callback_and_its_closing_ends_other_threads(with_display, tmp_path):
    source = "import threading; threading.Thread(target=threading.Event().wait).start()" + GLUT_PROGRAM
    with running(source.replace("glutReshapeWindow(150, 100)", "1 / 0"), tmp_path, with_display) as user:
        user.do("key r a")
        user.hears("key b'a' 0 30 20")
        assert user.closes() == 0


def test_with_one_buffer_a_flush_shows_before_the_callback_ends(with_display, tmp_path):
    source = GLUT_PROGRAM.replace("GLUT_DOUBLE", "GLUT_SINGLE").replace("glutSwapBuffers()", "glFlush()")
    with running(
        source.replace('("drawn")()', '("drawn")(); os.read(os.pipe()[0], 1)'), tmp_path, with_display
    ) as other:
        other.sees(5, 5, RED)


def test_without_the_command_the_main_loop_opens_the_window_and_ctrl_c_ends_it(with_display, tmp_path):
    with running(GLUT_PROGRAM.replace("OpenGL.", "softcg.gl."), tmp_path, with_display, command=[]) as other:
        other.sees(5, 5, RED)
        other.process.send_signal(signal.SIGINT)
        assert other.process.wait(PATIENCE) == -signal.SIGINT


def test_a_pygame_window_shows_its_picture_resizes_and_closes(with_display, tmp_path):
    with running(PYGAME_PROGRAM, tmp_path, with_display) as player:
        player.sees(5, 5, RED)
        player.do(f"windowsize {player.window} 320 240")
        player.sees(310, 110, RED)
        assert player.closes() == 5


@pytest.mark.parametrize("whose", ["softcg", "real"])
def test_a_glfw_window_gets_the_same_events_in_the_same_order_as_a_real_one(with_display, tmp_path, whose):
    if whose == "real" and not all(map(importlib.util.find_spec, ["glfw", "OpenGL"])):
        pytest.skip("glfw or PyOpenGL is not installed")
    with running(GLFW_PROGRAM, tmp_path, with_display, ["-m", "softcg", "gl"] * (whose == "softcg")) as user:
        user.sees(5, 5, RED)
        user.sees(5, 95, BLUE)
        user.do("mousemove 131 121")
        user.hears("cursor_pos 31.0 21.0")
        said = (line for line in iter(lambda: user.lines.get(timeout=20), None) if line != "drawn")
        for deed, lines in GLFW_SESSION:
            user.do(deed.format(user.window))
            for line in re.split(", (?=[a-z])", lines):
                assert next(said) == line, deed
        assert user.closes() == 0
        assert next(said) == "window_close"
