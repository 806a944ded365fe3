"""A script, run as `python script.py` would run it, but with softcg as its OpenGL."""

import builtins
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from softcg.errors import MissingExtraError
from softcg.gl.running.pygame_display import PygameDisplay
from softcg.gl.running.recording import Recording, recorded_window
from softcg.gl.running.takeover import take_over
from softcg.gl.toolkit.desktop import Desktop, NoDisplay
from softcg.gl.toolkit.state import toolkit


def run_script(script: str, arguments: Sequence[str], recording: Recording | None) -> int:
    """Returns the script's exit status. A recording is saved only if that is 0. The process is left changed."""
    source = Path(script).read_bytes()
    take_over()
    display = PygameDisplay(recording)
    sys.meta_path.insert(0, _AfterImport("pygame", display.install))
    toolkit.screen = recording or Desktop()
    if recording:
        recording.clock.install()

    status = _run_as_main(script, source, arguments, recording)
    if recording and status == 0:
        window = recorded_window()
        recording.save(window.composed() if window else display.picture())
    return status


def _run_as_main(script: str, source: bytes, arguments: Sequence[str], recording: Recording | None) -> int:
    main, file = ModuleType("__main__"), str(Path(script).absolute())
    loader = SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __builtins__=builtins, __loader__=loader, __cached__=None)
    sys.modules["__main__"], sys.argv = main, [script, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(script).resolve().parent)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(main))
    except SystemExit as leaving:
        if recording and recording.is_done:  # a bare `except:` may have taken our stop for a failure
            return 0
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except (NoDisplay, MissingExtraError):
        raise
    except Exception as error:
        from_the_script = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(from_the_script), from_the_script)
        return 1
    return 0


class _AfterImport(MetaPathFinder):
    """Changes a module if and when the script imports it. GLUT programs should not wait for pygame to load."""

    def __init__(self, name: str, change: Callable[[Any], None]) -> None:
        self._name, self._change = name, change

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname != self._name:
            return None
        self._name = ""
        spec = importlib.util.find_spec(fullname)
        self._name = fullname
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_change(module: ModuleType) -> None:
                load(module)
                self._change(module)

            spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec
