"""The user's function that makes scenes: how it reaches a worker, and how a later run knows that it is the same."""

import hashlib
import io
import os
import pickle
import random
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from functools import _lru_cache_wrapper, lru_cache, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from softcg.errors import ArgumentTypeError, Error
from softcg.formats.load_cache import LoadCache
from softcg.geometry.mesh import Mesh
from softcg.processes import cached_property
from softcg.scene.scene import Scene

SceneMaker = Callable[[int, np.random.Generator], Any]

_PLAIN = (type(None), bool, int, float, complex, bytes, range, np.generic)
_INSTALLED = (*(sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1]))


class Recipe:
    def __init__(self, function: SceneMaker) -> None:
        if not callable(function):
            raise ArgumentTypeError(f"make_scene must be a function of an index and a generator, not {function!r}")
        self._pickled, self._folder, self._imports = (
            _pickled(function),
            Path.cwd(),
            [str(Path(p).absolute()) for p in sys.path],
        )
        self.digest = hashlib.sha256(repr(_Fingerprint().of(function)).encode()).hexdigest()[:16]
        written_in = Path(getattr(function, "__globals__", {}).get("__file__") or "-").absolute()
        # The files that it loads are recorded by their paths from here.
        self.file = written_in if written_in.is_file() else self._folder / "-"

    @cached_property
    def function(self) -> SceneMaker:
        """In a worker, which on a cluster starts in another folder."""
        if self._folder.is_dir():
            os.chdir(self._folder)
        sys.path += [each for each in self._imports if each not in sys.path]
        try:
            function: SceneMaker = pickle.loads(self._pickled)
        except Exception as error:
            raise Error(f"it cannot load make_scene: {type(error).__name__}: {error}") from error
        return function

    @cached_property
    def _models(self) -> LoadCache:
        return LoadCache()

    def make(self, index: int, seed: int) -> Any:
        function = self.function
        # The global generators too, for the libraries that use them.
        random.seed(f"{seed}/{index}")
        np.random.seed([seed, index])  # noqa: NPY002
        try:
            with self._models.in_use():
                return function(index, np.random.default_rng([seed, index]))
        except MemoryError:
            raise
        except Exception as error:
            own = [
                each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_INSTALLED)
            ]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            raise Error(f"make_scene raised {type(error).__name__}: {error}{place}") from error


def _pickled(function: SceneMaker) -> bytes:
    """By value, so that it may come from a script, a notebook or a closure, and no worker runs the script again."""
    from numba import cloudpickle  # its copy saves a dependency

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, _lru_cache_wrapper) and not _is_installed(value.__wrapped__):  # it goes by its name
                return _cached_again, (value.__wrapped__, value.cache_parameters())
            module = sys.modules.get(value.__module__) if isinstance(value, FunctionType | type) else None
            if (
                module
                and module.__name__ in sys.modules
                and not _is_installed(module)
                and (value is function or not _can_be_imported(module.__name__))
            ):
                cloudpickle.register_pickle_by_value(module)
            return super().reducer_override(value)

    data = io.BytesIO()
    try:
        Pickler(data).dump(function)
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
        raise ArgumentTypeError(
            f"make_scene uses something that cannot be sent to a worker ({error}); make that inside the function"
        ) from error
    return data.getvalue()


def _can_be_imported(name: str) -> bool:
    """A test runner or a plug-in system may have loaded it by its path."""
    return any(
        finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path if hasattr(finder, "find_spec")
    )


def _cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)  # type: ignore[no-any-return]


def _is_installed(value: object) -> bool:
    if isinstance(value, FunctionType):
        return value.__code__.co_filename.startswith((*_INSTALLED, "<frozen"))
    module = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
    return getattr(module, "__name__", "__main__") != "__main__" and (
        getattr(module, "__file__", None) or _INSTALLED[0]
    ).startswith(_INSTALLED)


class _Fingerprint:
    """The user's code that a function reaches, and the plain data and the meshes that it reads.

    Comments, line numbers and the folder of the project do not count. Of any other object only the type does, because
    its state may be a cache.
    """

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def of(self, value: Any, names: frozenset[str] = frozenset()) -> object:
        """`names` are those that the code may look up in a module."""
        if isinstance(value, PurePath | str):
            return PurePath(value).name if os.path.isabs(value) else str(value)  # noqa: PTH117
        if isinstance(value, _PLAIN):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple | list):
            return [self.of(each) for each in value] if self._is_new(value, again=isinstance(value, tuple)) else None
        if isinstance(value, set | frozenset):
            return sorted(repr(self.of(each)) for each in value)
        if isinstance(value, Mesh):
            return self.of((value.vertices, value.faces))
        if isinstance(value, Scene):
            return [self.of(entry.content) for entry in value.tree.entries.values() if isinstance(entry.content, Mesh)]
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self.of(value.co_consts)
        if isinstance(value, ModuleType):
            return value.__name__ if _is_installed(value) else self._looked_up(vars(value), names)
        return self.of(tuple(self._parts(value))) if self._is_new(value) else None

    def _parts(self, value: Any) -> Iterator[object]:
        yield getattr(value, "__qualname__", type(value).__qualname__)
        if isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, MethodType):
            yield value.__self__
        elif isinstance(value, _lru_cache_wrapper | staticmethod | classmethod):
            yield value.__wrapped__
        elif isinstance(value, FunctionType) and not _is_installed(value):
            cells = [each.cell_contents for each in value.__closure__ or () if "empty" not in repr(each)[-7:]]
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, cells)
            yield repr(self._looked_up(value.__globals__, frozenset(_names_in(value.__code__))))
        elif isinstance(value, type) and not _is_installed(value):
            yield {name: each for name, each in vars(value).items() if callable(each) or name[0] != "_"}
        elif not _is_installed(type(value)):  # of a class of the user's, such as one for settings
            yield from (type(value), getattr(value, "__dict__", None))

    def _looked_up(self, namespace: dict[str, Any], names: frozenset[str]) -> object:
        found = [(name, namespace[name]) for name in sorted(names & namespace.keys())]
        return [(name, self.of(each, names - {name})) for name, each in found]

    def _is_new(self, value: object, again: bool = False) -> bool:
        is_new = again or id(value) not in self._seen
        self._seen[id(value)] = value  # held, so that its id is not used again
        return is_new


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        yield from _names_in(each) if isinstance(each, CodeType) else ()
