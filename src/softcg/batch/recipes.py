"""The user's function that makes scenes: how it reaches a worker, and how it is called there."""

import io
import os
import pickle
import random
import sys
import traceback
from collections.abc import Callable
from functools import _lru_cache_wrapper, cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np

from softcg.batch.user_code import INSTALLED, digest_of, is_installed
from softcg.errors import ArgumentTypeError, Error
from softcg.formats.load_cache import LoadCache, cached_with_its_files
from softcg.processes import cached_property

SceneMaker = Callable[[int, np.random.Generator], Any]


class Recipe:
    def __init__(self, function: SceneMaker) -> None:
        if not callable(function):
            raise ArgumentTypeError(f"make_scene must be a function of an index and a generator, not {function!r}")
        self._pickled, self._folder = _pickled(function), Path.cwd()
        self._imports = [str(Path(each).absolute()) for each in sys.path]
        written_in = Path(getattr(function, "__globals__", {}).get("__file__") or "-").absolute()
        # The files that it loads are recorded by their paths from here.
        self.file = written_in if written_in.is_file() else self._folder / "-"
        self.digest = digest_of(function, self.file.parent)
        self._modules_seen: set[str] = set()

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
        self._watch_caches()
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
                each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(INSTALLED)
            ]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            raise Error(f"make_scene raised {type(error).__name__}: {error}{place}") from error

    def _watch_caches(self) -> None:
        """Those in the user's modules that the worker has imported. The others were replaced as they were sent."""
        new = [sys.modules[name] for name in sys.modules.keys() - self._modules_seen]
        self._modules_seen = set(sys.modules)
        for names in (vars(each) for each in new if isinstance(each, ModuleType) and not is_installed(each)):
            names.update({name: _watched(each) for name, each in names.items() if _is_own_cache(each)})


@cache  # so that modules which share one still do
def _watched(cached: "_lru_cache_wrapper[Any]") -> Callable[..., Any]:
    return cached_with_its_files(cached.__wrapped__, cached.cache_parameters())


def _pickled(function: SceneMaker) -> bytes:
    """By value, so that it may come from a script, a notebook or a closure, and no worker runs the script again."""
    from numba import cloudpickle  # its copy saves a dependency

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if _is_own_cache(value):  # it goes by its name
                return cached_with_its_files, (value.__wrapped__, value.cache_parameters())
            module = sys.modules.get(value.__module__) if isinstance(value, FunctionType | type) else None
            if (
                module
                and module.__name__ in sys.modules
                and not is_installed(module)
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


def _is_own_cache(value: object) -> TypeGuard["_lru_cache_wrapper[Any]"]:
    return type(value) is _lru_cache_wrapper and not is_installed(value.__wrapped__)
