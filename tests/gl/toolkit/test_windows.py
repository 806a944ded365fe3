import pytest

import softcg as cg
from softcg.gl import GL, GLUT
from softcg.gl.running.recording import Finished, Recording
from softcg.gl.toolkit.state import toolkit


@pytest.fixture
def recording(tmp_path):
    toolkit.screen = Recording(tmp_path / "out.png", frames=100, fps=25)
    yield toolkit.screen
    toolkit.screen.close()


def fill(*color):
    GL.glClearColor(*color, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GLUT.glutSwapBuffers()


def test_a_new_window_is_reshaped_then_visible_then_drawn_once(log):
    log.listen("Display", "Visibility", "Reshape")
    GLUT.glutPostRedisplay()
    GLUT.glutMainLoopEvent()
    GLUT.glutMainLoopEvent()
    assert log == [("Reshape", 200, 120), ("Visibility", GLUT.GLUT_VISIBLE), ("Display",)]


@pytest.mark.parametrize(("mode", "samples"), [("double", 0), ("double samples>=8", 4), ("samples=0", 0)])
def test_a_window_reports_the_samples_that_it_has(window, mode, samples):
    GLUT.glutInitDisplayString(mode)
    GLUT.glutCreateWindow("next")
    assert GLUT.glutGet(GLUT.GLUT_WINDOW_NUM_SAMPLES) == GL.glGetIntegerv(GL.GL_SAMPLES) == samples


def test_without_a_reshape_callback_the_viewport_follows_the_window(window):
    GLUT.glutReshapeWindow(64, 48)
    GLUT.glutMainLoopEvent()
    assert GL.glGetIntegerv(GL.GL_VIEWPORT).tolist() == [0, 0, 64, 48]
    assert window.composed().shape == (48, 64, 4)


def test_a_hidden_window_is_drawn_only_once_it_is_shown(log):
    log.listen("Display", "Visibility")
    GLUT.glutHideWindow()
    GLUT.glutMainLoopEvent()
    GLUT.glutShowWindow()
    GLUT.glutMainLoopEvent()
    assert log == [("Visibility", 0), ("Visibility", 1), ("Display",)]


def test_subwindows_have_their_own_contexts_and_lie_on_their_parent_in_order(window):
    fill(1, 0, 0)
    green = GLUT.glutCreateSubWindow(window.number, -10, 10, 50, 50)
    fill(0, 1, 0)
    blue = GLUT.glutCreateSubWindow(window.number, 30, 30, 500, 20)
    fill(0, 0, 1)
    places = ([5, 35, 35, 35], [5, 5, 35, 199])
    assert window.composed()[places][:, :3].argmax(axis=1).tolist() == [0, 1, 2, 2]
    GLUT.glutSetWindow(green)
    assert GL.glGetFloatv(GL.GL_COLOR_CLEAR_VALUE).tolist() == [0, 1, 0, 1]
    GLUT.glutPopWindow()
    assert window.composed()[places][:, :3].argmax(axis=1).tolist() == [0, 1, 1, 2]
    GLUT.glutDestroyWindow(blue)
    assert window.composed()[places][:, :3].argmax(axis=1).tolist() == [0, 1, 1, 0]
    assert (GLUT.glutGetWindow(), GLUT.glutGet(GLUT.GLUT_WINDOW_PARENT)) == (green, window.number)


def test_timers_run_in_order_at_their_times_after_the_first_picture(recording, log):
    GLUT.glutInit()
    log.listen("Display")
    for delay in (5000, 0, 70, 70):
        GLUT.glutTimerFunc(delay, lambda _: log.append(GLUT.glutGet(GLUT.GLUT_ELAPSED_TIME)), delay)
    with pytest.raises(Finished):
        GLUT.glutMainLoop()
    assert log == [("Display",), 40, 70, 70, 5000]  # the first frame takes 40 ms


@pytest.mark.parametrize("returns", [False, True])
def test_leaving_the_loop_closes_windows_and_ends_the_program_unless_told_otherwise(recording, log, returns):
    log.listen("Close")
    GLUT.glutIdleFunc(GLUT.glutLeaveMainLoop)
    if returns:
        GLUT.glutSetOption(GLUT.GLUT_ACTION_ON_WINDOW_CLOSE, GLUT.GLUT_ACTION_GLUTMAINLOOP_RETURNS)
        GLUT.glutMainLoop()
    else:
        with pytest.raises(SystemExit, match="0"):
            GLUT.glutMainLoop()
    assert (log, GLUT.glutGetWindow()) == ([("Close",)], 0)


@pytest.mark.parametrize("kind", ["Display", "Idle", "Timer"])
def test_on_a_watched_screen_a_callbacks_error_is_printed_once_and_the_loop_goes_on(kind, recording, log, capsys):
    def fail(*_):
        log.append(kind)
        GLUT.glutLeaveMainLoop() if len(log) == 3 else register()
        GLUT.glutPostRedisplay()
        GL.glBegin(GL.GL_POINTS)
        raise KeyError("my mistake")

    def register():
        GLUT.glutTimerFunc(0, fail, 0) if kind == "Timer" else getattr(GLUT, f"glut{kind}Func")(fail)

    recording.is_watched = True
    register()
    with pytest.raises(SystemExit, match="0"):
        GLUT.glutMainLoop()
    printed = capsys.readouterr().err
    assert (len(log), printed.count("Traceback"), printed.splitlines()[-1]) == (3, 1, "KeyError: 'my mistake'")


def test_a_callback_can_destroy_its_window_and_go_on_using_it(window, recording):
    GLUT.glutDisplayFunc(lambda: (GLUT.glutDestroyWindow(window.number), fill(1, 1, 1), GLUT.glutPostRedisplay()))
    with pytest.raises(SystemExit, match="0"):
        GLUT.glutMainLoop()


def test_full_screen_gives_the_old_size_back():
    GLUT.glutFullScreenToggle()
    assert GLUT.glutGet(GLUT.GLUT_WINDOW_WIDTH) == GLUT.glutGet(GLUT.GLUT_SCREEN_WIDTH)
    GLUT.glutFullScreenToggle()
    assert GLUT.glutGet(GLUT.GLUT_WINDOW_WIDTH) == 200


def test_init_takes_its_geometry_and_a_display_string_sets_the_buffers():
    assert GLUT.glutInit(["a.py", "-geometry", "40x30+1+2", "b"]) == [b"a.py", b"b"]
    GLUT.glutInitDisplayString("rgb stencil>=2 double alpha=0")
    GLUT.glutCreateWindow("second")
    queries = ["WIDTH", "HEIGHT", "X", "STENCIL_SIZE", "ALPHA_SIZE", "DOUBLEBUFFER"]
    assert [GLUT.glutGet(getattr(GLUT, f"GLUT_WINDOW_{name}")) for name in queries] == [40, 30, 1, 8, 0, 1]


def test_a_display_list_of_shapes_and_text_draws_what_they_do(window):
    def draw():
        GLUT.glutWireTeapot(0.4)
        GL.glRasterPos2f(-0.9, 0.7)
        GLUT.glutBitmapString(GLUT.GLUT_BITMAP_9_BY_15, "one\ntwo")

    GL.glNewList(1, GL.GL_COMPILE)
    draw()
    GL.glEndList()
    assert not window.context.image("back")[..., :3].any()
    GL.glCallList(1)
    listed = window.context.image("back")
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    draw()
    assert listed[:40, :40, 0].any()
    assert (listed == window.context.image("back")).all()


def test_shapes_and_text_leave_the_programs_state_alone():
    GL.glEnableClientState(GL.GL_COLOR_ARRAY)
    GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 8)
    GLUT.glutSolidTeapot(0.5)
    GLUT.glutBitmapString(GLUT.GLUT_BITMAP_8_BY_13, "ab")
    assert GL.glIsEnabled(GL.GL_COLOR_ARRAY)
    assert GL.glGetIntegerv(GL.GL_UNPACK_ALIGNMENT) == 8
    assert GL.glGetFloatv(GL.GL_CURRENT_RASTER_POSITION)[0] == 16


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: GLUT.glutSetWindow(9), "still open"),
        (lambda: GLUT.glutDisplayFunc(3), "glutDisplayFunc takes a function"),
        (lambda: GLUT.glutAddMenuEntry(b"a", 1), "glutCreateMenu"),
        (lambda: GLUT.glutReshapeWindow(10**6, 1), "width"),
        (lambda: GLUT.glutSolidSphere(1, 10**5, 10**5), "stacks"),
        (lambda: GLUT.glutBitmapCharacter(GLUT.GLUT_STROKE_ROMAN, 65), "GLUT_BITMAP_"),
        (lambda: GLUT.glutInitDisplayMode(GLUT.GLUT_INDEX) or GLUT.glutCreateWindow(b""), "GLUT_INDEX"),
        (lambda: (GL.glBegin(GL.GL_QUADS), GLUT.glutSolidCube(1), GL.glEnd()), "GLUT shape: invalid operation"),
        (lambda: GL.glClearColor(0, 0, 0), "missing a required argument: 'alpha'"),
        (GLUT.glutEstablishOverlay, "glutEstablishOverlay is not supported"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(cg.Error, match=message):
        mistake()
