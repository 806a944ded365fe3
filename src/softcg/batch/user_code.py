"""Which code is the user's own, and a digest of it, by which a later run knows that a recipe is the same."""

import argparse
import dataclasses
import functools
import hashlib
import os
import site
import sys
import sysconfig
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from softcg.geometry.mesh import Mesh
from softcg.geometry.splats import Splats
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment, Panorama
from softcg.scene.lights import Light
from softcg.scene.material import Material
from softcg.scene.scene import Scene
from softcg.scene.texture import Texture

_PLAIN = (type(None), bool, int, float, complex, bytes, range, np.generic)
_OF_FIELDS = (Camera, Environment, Light, Material, Panorama, Splats)
_CACHED_PROPERTY = functools.cached_property  # noqa: TID251 (the user's, and the base of ours)
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
INSTALLED = tuple(f"{each}{os.sep}" for each in (*_LIBRARIES, Path(__file__).parents[1]))


def is_installed(value: object) -> bool:
    if isinstance(value, FunctionType):
        return value.__code__.co_filename.startswith((*INSTALLED, "<frozen"))
    module = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
    return getattr(module, "__name__", "__main__") != "__main__" and (
        getattr(module, "__file__", None) or INSTALLED[0]
    ).startswith(INSTALLED)


def digest_of(function: Callable[..., Any], folder: Path) -> str:
    """Of the user's code that it reaches, and the data that it reads. `folder` is where it is written.

    Comments, line numbers and the place of the project do not count. Of another library's object only the type does,
    because its state may be a cache.
    """
    return hashlib.sha256(_Fingerprint(folder, {}).whole(function).encode()).hexdigest()[:16]


class _Fingerprint:
    def __init__(self, folder: Path, seen: MutableMapping[int, object]) -> None:
        self._folder, self._seen = folder, seen
        self._names: set[str] = set()  # all that the code looks up, in anything
        self._namespaces: list[tuple[dict[str, Any], set[str]]] = []  # each with the names that are counted

    def whole(self, value: object) -> str:
        return repr([self.of(value), *self._attributes()])

    def of(self, value: Any) -> object:
        if isinstance(value, PurePath | str):
            return self._without_place(str(value))
        if isinstance(value, _PLAIN):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, np.ndarray):
            is_numbers = value.dtype.kind not in "OU"
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest() if is_numbers else self.of(value.tolist())
        if isinstance(value, tuple | list):
            return [self.of(each) for each in value] if self._is_new(value, again=isinstance(value, tuple)) else None
        if isinstance(value, set | frozenset):
            # Each by itself: the order of a set changes from one process to the next.
            return sorted(_Fingerprint(self._folder, ChainMap({}, self._seen)).whole(each) for each in value)
        if isinstance(value, CodeType):
            self._names.update(value.co_names)
            return value.co_code, value.co_names, self.of(value.co_consts)
        return self.of(tuple(self._parts(value))) if self._is_new(value) else None

    def _attributes(self) -> Iterator[object]:
        """Of modules and parsed options, only what the code names, so that a script's `--count` is left out."""
        while new := [
            (space, counted, name)
            for space, counted in self._namespaces
            for name in sorted(self._names & space.keys() - counted)
        ]:
            for space, counted, name in new:
                counted.add(name)
                yield name, self.of(space[name])

    def _parts(self, value: Any) -> Iterator[object]:
        yield value.__name__ if isinstance(value, ModuleType) else getattr(value, "__qualname__", type(value).__name__)
        if isinstance(value, ModuleType | argparse.Namespace | SimpleNamespace):
            if not (isinstance(value, ModuleType) and is_installed(value)):
                self._namespaces.append((vars(value), set()))
        elif isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, MethodType):
            yield from (value.__self__, value.__func__)
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, _CACHED_PROPERTY):
            yield value.func
        elif isinstance(value, FunctionType) and not is_installed(value):
            cells = [each.cell_contents for each in value.__closure__ or () if not repr(each).endswith("empty>")]
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, cells)
            used = sorted(value.__globals__.keys() & set(_names_in(value.__code__)))
            yield from ((name, value.__globals__[name]) for name in used)
        elif isinstance(value, type):
            if not is_installed(value):
                yield value.__bases__
                yield {name: each for name, each in vars(value).items() if callable(each) or name[0] != "_"}
        elif not is_installed(type(value)):  # of a class of the user's, such as one for settings
            yield from (type(value), _fields_of(value))
        elif isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ()):
            yield value.__wrapped__  # what a library's decorator holds
        else:
            yield _contents_of(value)

    def _without_place(self, text: str) -> str:
        """A path in or near the project counts from there, so that the project may move."""
        if PurePath(text).is_absolute() and PurePath(text).parts[:2] == self._folder.parts[:2]:
            return PurePath(os.path.relpath(text, self._folder)).as_posix()
        return text

    def _is_new(self, value: object, again: bool = False) -> bool:
        is_new = again or id(value) not in self._seen
        self._seen[id(value)] = value  # held, so that its id is not used again
        return is_new


def _contents_of(value: Any) -> object:
    """Of what a script may make once, at its top. None for anything else."""
    if isinstance(value, Mesh):
        return _fields_of(value), value.faces, value.lines, value.points, value.material_ids
    if isinstance(value, Texture):
        return value.image, value.wrap, value.filter, value.transform
    if isinstance(value, Scene):
        nodes = [dataclasses.replace(each, world_from_model=None) for each in value.tree.entries.values()]
        return value.environment, value.up, value.unit, nodes
    is_plain = isinstance(value, _OF_FIELDS) or dataclasses.is_dataclass(value)
    return _fields_of(value) if is_plain else None


def _fields_of(value: Any) -> dict[str, Any]:
    """Without what it has worked out and kept."""
    slots = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ()) if name[0] != "_"}
    return {
        name: each
        for name, each in (slots | getattr(value, "__dict__", {})).items()
        if name != "_derived" and not isinstance(getattr(type(value), name, None), _CACHED_PROPERTY)
    }


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        yield from _names_in(each) if isinstance(each, CodeType) else ()
