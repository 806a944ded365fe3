"""The names that a shader has declared, scope by scope (section 4.2)."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from softcg.glsl import functions, prelude, tree
from softcg.glsl.source import CompileError, Dialect, Location
from softcg.glsl.types import BUILT_IN, Type

# A Pick is a member of an interface block that has no instance name.
Symbol = tree.Variable | tree.Pick | Type | list[tree.Function]

_FROM_HLSL = {"lerp": "mix", "saturate": "clamp", "fmod": "mod", **{f"float{n}": f"vec{n}" for n in (2, 3, 4)}}
_OF_GLSL_4 = re.compile(
    r"texture(Gather(Offsets?)?|Query(Lod|Levels)|Samples)|interpolateAt(Centroid|Sample|Offset)|(un)?pack[SU]norm4x8"
    r"|bitfield(Extract|Insert|Reverse)|bitCount|find[LM]SB|frexp|ldexp|(dFd[xy]|fwidth)(Fine|Coarse)"
    r"|image(Load|Store|Size)|gl_(Sample(ID|Position|Mask)|ViewportIndex|InvocationID|DrawID|Base(Vertex|Instance))"
)


class Symbols:
    def __init__(self, dialect: Dialect, compile_built_in: Callable[[str], None]) -> None:
        self._dialect, self._compile_built_in = dialect, compile_built_in
        self._scopes: list[dict[str, Symbol]] = [{}, {}]  # the built-ins that have been named, and the globals
        self._withdrawn: set[str] = set()
        self.function_places: dict[str, Location] = {}  # of the whole shader, to explain a call that comes too early

    @property
    def is_global(self) -> bool:
        return len(self._scopes) <= 2

    @property
    def is_built_in(self) -> bool:
        """Whether a line of the prelude is being compiled."""
        return len(self._scopes) == 1

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append({})
        try:
            yield
        finally:
            self._scopes.pop()

    def function_key(self, name: str) -> str:
        """In GLSL 1.10, a variable does not hide a function."""
        return f"{name}()" if self._dialect.version == 110 else name

    def here(self, name: str) -> Symbol | None:
        return self._scopes[-1].get(name)

    def find(self, name: str) -> Symbol | None:
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        if name in self._withdrawn or not (text := prelude.declaration_of(name.removesuffix("()"), self._dialect)):
            return None
        inner, self._scopes = self._scopes, self._scopes[:1]
        try:
            if name.removesuffix("()") not in self._scopes[0]:
                self._compile_built_in(text)
        finally:
            self._scopes = inner
        return self._scopes[0].get(name)

    def declare(self, at: Location, name: str, symbol: Symbol) -> None:
        if name.startswith("gl_") and not self.is_built_in:
            raise CompileError(at, f"'{name.removesuffix('()')}' is reserved, as every name is that starts with gl_")
        if name in self._scopes[-1]:
            raise CompileError(at, f"'{name}' is declared already")
        self._scopes[-1][name] = symbol

    def replace(self, name: str, symbol: Symbol) -> None:
        self._scopes[-1][name] = symbol

    def withdraw(self, names: Iterable[str]) -> None:
        """Built-ins that a redeclaration of gl_PerVertex has left out."""
        for name in names:
            self._withdrawn.add(name)
            del self._scopes[0][name]

    def undeclared(self, at: Location, name: str) -> CompileError:
        if place := prelude.where_to_find(name, self._dialect.stage):
            return CompileError(at, f"'{name}' is only in {place}")
        if (later := self.function_places.get(name, at)).row > at.row:
            return CompileError(at, f"'{name}' is not declared until line {later.line}; move it up, or add a prototype")
        if _OF_GLSL_4.fullmatch(name):
            return CompileError(at, f"'{name}' is of GLSL 4, and softcg lacks it")
        known = [key.removesuffix("()") for scope in self._scopes for key in scope if len(key) < 64][-1000:]
        known += [*functions.NAMES, *BUILT_IN, "texture", "gl_Position", "gl_FragCoord", "gl_FragColor"]
        near = [_FROM_HLSL[name]] if name in _FROM_HLSL else difflib.get_close_matches(name[:64], known, 1)
        hint = "".join(f"; is '{each}' meant?" for each in near if each != name)
        return CompileError(at, f"'{name}' is not declared{hint}")
