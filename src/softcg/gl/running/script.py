"""A script, run as `python script.py` would run it, but with softcg as its OpenGL."""

import atexit
import builtins
import importlib
import os
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from softcg.errors import MissingExtraError, warn
from softcg.gl.errors import Ended
from softcg.gl.glfw.state import library
from softcg.gl.running.glfw_recording import RecordedScreen
from softcg.gl.running.import_hook import AfterImport, install_import_hook
from softcg.gl.running.other_toolkits import UnsupportedToolkit, refusals
from softcg.gl.running.pygame_display import PygameDisplay
from softcg.gl.running.recording import Recording, recorded_window
from softcg.gl.toolkit.desktop import Desktop, NoDisplay
from softcg.gl.toolkit.state import Picture, toolkit

_IMAGE_LOADERS = {"pygame.image": ["load", "load_basic", "load_extended"], "cv2": ["imread", "imreadmulti"]}


class ScriptExit(NamedTuple):
    status: int
    is_cut_short: bool = False  # by softcg, so nothing has told the script's threads to stop


def run_script(script: str, arguments: Sequence[str], recording: Recording | None) -> ScriptExit:
    """A recording is saved only if the script's exit status is 0. The process is left changed."""
    source = Path(script).read_bytes()
    install_import_hook()
    display = PygameDisplay(recording)
    for module, change in {"pygame": display.install, **refusals()}.items():
        sys.meta_path.insert(0, AfterImport(module, change))
    toolkit.screen = recording or Desktop()
    if recording:
        library.screen = RecordedScreen(recording)
        recording.clock.install()
        recording.note_input(script)
        _watch_reading(recording.note_input)

    report = threading.excepthook
    threading.excepthook = lambda failure: None if issubclass(failure.exc_type, Ended) else report(failure)

    outcome = _run_as_main(script, source, arguments, recording)
    if recording and outcome.status == 0:
        while not (outcome.is_cut_short or recording.has_stopped) and (threads := _working_threads()):
            threads[0].join(0.05)  # one of them may be drawing
        recording.save(_unshown_picture(display) if recording.is_empty else None)
        return ScriptExit(0, outcome.is_cut_short or recording.has_stopped)
    return outcome


def _watch_reading(note: Callable[[object], None]) -> None:
    """Tell `note` of each file that Python opens to read, and that the usual loaders of images, written in C, do."""

    def audit(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not details[2] & (os.O_WRONLY | os.O_TRUNC):
            note(details[0])

    def noting(load: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(load)
        def note_and_load(*arguments: Any, **keywords: Any) -> Any:
            for each in (*arguments, *keywords.values()):
                note(each)
            return load(*arguments, **keywords)

        return note_and_load

    def watch(names: list[str], module: ModuleType) -> None:
        vars(module).update({name: noting(getattr(module, name)) for name in names if hasattr(module, name)})

    sys.addaudithook(audit)
    for module, names in _IMAGE_LOADERS.items():
        sys.meta_path.insert(0, AfterImport(module, partial(watch, names)))


def abandon_threads() -> None:
    """End the process well, if Python would otherwise wait for the script's threads."""
    if _working_threads():
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def _working_threads() -> list[threading.Thread]:
    """Those that Python waits for, but for an executor's, which last until Python itself stops them."""
    return [
        thread
        for thread in threading.enumerate()
        if not (thread.daemon or thread is threading.current_thread())
        and not str(getattr(getattr(thread, "_target", None) or thread, "__module__", "")).startswith("concurrent.")
    ]


def _unshown_picture(display: PygameDisplay) -> Picture | None:
    """Of a script that showed no frame. If it is black for one of a beginner's usual reasons, a warning says which."""
    window = recorded_window()
    if window is None:
        picture = display.picture()
        return library.screen.picture() if picture is None and isinstance(library.screen, RecordedScreen) else picture
    picture = window.composed()
    if not picture[..., :3].any():
        if window.context.image("back")[..., :3].any():
            warn("the picture is blank: a GLUT_DOUBLE window shows nothing until glutSwapBuffers is called")
        elif "display" not in window.callbacks:
            warn("the picture is blank: the window has no display callback; pass glutDisplayFunc a function")
        elif window.known_size is None:
            warn("the picture is blank: the display callback never ran, since glutMainLoop was not called")
    return picture


def _run_as_main(script: str, source: bytes, arguments: Sequence[str], recording: Recording | None) -> ScriptExit:
    main, file = ModuleType("__main__"), str(Path(script).absolute())
    loader = SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __builtins__=builtins, __loader__=loader, __cached__=None)
    sys.modules["__main__"], sys.argv = main, [script, *arguments]
    if not sys.flags.safe_path:
        put_first_on_path(Path(script).resolve().parent)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(main))
    except SystemExit as leaving:
        # A bare `except:` may have taken our stop for a failure.
        if isinstance(leaving, Ended) or (recording and recording.has_stopped):
            return ScriptExit(0, is_cut_short=True)
        if leaving.code is None or isinstance(leaving.code, int):
            return ScriptExit(leaving.code or 0)
        print(leaving.code, file=sys.stderr)
        return ScriptExit(1)
    except (NoDisplay, MissingExtraError, UnsupportedToolkit):
        raise
    except Exception as error:
        from_the_script = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(from_the_script), from_the_script)
        return ScriptExit(1)
    return ScriptExit(0)


# A script's own modules, where they have the names of others. Under `python main.py`, a queue.py beside the script is
# `queue`. Here softcg has imported the standard one already, and its compiler will ask for it again. So the script's
# side is in `sys.modules`, and a library's import swaps the other in.

# Python has the first two before any script runs, and the others are softcg's whatever lies beside the script.
_NEVER_OWN = ("__main__", "encodings", "OpenGL", "glfw")
# `import_module` and pickle look in `sys.modules`, so for these it is the script's import that swaps.
_FOUND_BY_KERNELS = {"copyreg", "llvmlite", "numba", "numpy", "softcg"}
_LIBRARY_FOLDERS = {Path(entry) for entry in sys.path[1:]}


def put_first_on_path(folder: Path) -> None:
    """As `sys.path[0]`, in place of the command's own folder."""
    clashes = {each.name for each in pkgutil.iter_modules([str(folder)]) if _is_taken(each.name, folder)}
    for name in clashes & _FOUND_BY_KERNELS:
        importlib.import_module(name)
    sys.path[0] = str(folder)
    if clashes:
        builtins.__import__ = _Importer(folder, clashes)


def _is_taken(name: str, folder: Path) -> bool:
    if name in _NEVER_OWN or BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name):
        return False
    if name in sys.modules:
        return not _is_of_the_script(vars(sys.modules[name]), folder)
    return PathFinder.find_spec(name, _path_without(folder)) is not None


def _is_of_the_script(namespace: Mapping[str, Any], folder: Path) -> bool:
    """Whether a module was found through the folder. A virtual environment in the folder has its own way in."""
    file = Path(str(namespace.get("__file__")))
    entries = [entry for entry in map(Path, sys.path) if entry.is_absolute() and file.is_relative_to(entry)]
    entry = max(entries, key=lambda each: len(each.parts), default=None)
    is_beside = (
        entry is not None and entry.is_relative_to(folder) and (entry == folder or entry not in _LIBRARY_FOLDERS)
    )
    return is_beside or namespace.get("__name__") == "__main__"


def _path_without(folder: Path) -> list[str]:
    return [entry for entry in sys.path if Path(entry).resolve() != folder]


class _Importer:
    """In place of `__import__`."""

    def __init__(self, folder: Path, clashes: set[str]) -> None:
        self._folder, self._clashes = folder, clashes
        self._import = builtins.__import__
        self._aside: dict[str, ModuleType] = {}
        self._own_shown: set[str] = set()  # the names under which `sys.modules` has the script's side
        self._swap(clashes - _FOUND_BY_KERNELS)

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        importer = globals or sys._getframe(1).f_globals
        top = str(importer.get("__package__") if level else name).partition(".")[0]
        if top in self._clashes:
            is_own = _is_of_the_script(importer, self._folder)
            if is_own != (top in self._own_shown):
                with self._other_side(top, is_own):
                    return self._import(name, globals, locals, fromlist, level)
        return self._import(name, globals, locals, fromlist, level)

    @contextmanager
    def _other_side(self, top: str, is_own: bool) -> Iterator[None]:
        path = sys.path
        sys.path = [str(self._folder)] * is_own + _path_without(self._folder)
        self._swap({top})
        try:
            yield
        finally:
            self._swap({top})
            sys.path = path

    def _swap(self, tops: set[str]) -> None:
        def taken_from(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
            return {name: modules.pop(name) for name in list(modules) if name.partition(".")[0] in tops}

        shown, hidden = taken_from(sys.modules), taken_from(self._aside)
        sys.modules.update(hidden)
        self._aside.update(shown)
        self._own_shown ^= tops
