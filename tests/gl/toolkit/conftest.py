import pytest

from softcg.gl import GLUT, current_context
from softcg.gl.toolkit.state import toolkit


@pytest.fixture(autouse=True)
def window():
    """A new toolkit with one window, which no screen shows."""
    GLUT.glutInitWindowSize(200, 120)
    GLUT.glutInitDisplayMode(GLUT.GLUT_DOUBLE)
    yield toolkit.windows[GLUT.glutCreateWindow(b"test")]
    current_context().release()
    toolkit.screen = None
    toolkit.reset()


class Log(list):
    def of(self, name):
        return lambda *values: self.append((name, *values))

    def listen(self, *names):
        for name in names:
            getattr(GLUT, f"glut{name}Func")(self.of(name))


@pytest.fixture
def log():
    return Log()
