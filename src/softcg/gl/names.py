"""The names of OpenGL's constants and calls, up to version 4.6."""

from functools import cache
from importlib.resources import files
from typing import Self, TypeVar

from softcg.gl import constants

T = TypeVar("T")


class Constant(int):
    """A number that prints as its name, as in PyOpenGL."""

    name: str

    def __new__(cls, name: str, value: int) -> Self:
        constant = super().__new__(cls, value)
        constant.name = name
        return constant

    def __getnewargs__(self) -> tuple[str, int]:  # type: ignore[override]
        return self.name, int(self)

    def __repr__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return f"{self.name} ({int(self)})"


@cache
def all_constants() -> dict[str, int]:
    """Up to OpenGL 4.6. The later ones are there so that programs which mention them can be imported."""
    later = (word.split("=") for word in _words("later_constants.txt"))
    early = {name: value for name, value in vars(constants).items() if name.startswith("GL_")}
    return early | {f"GL_{name}": int(value, 16) for name, value in later}


def by_enumerant(prefix: str, values: dict[str, T]) -> dict[int, T]:
    """Each key is one or more names, without GL_ and the prefix. Those that name nothing are left out."""
    named = {f"GL_{prefix}{name}": value for names, value in values.items() for name in names.split()}
    return {all_constants()[name]: value for name, value in named.items() if name in all_constants()}


def unsupported_calls() -> list[str]:
    return [f"gl{name}" for name in _words("unsupported_calls.txt")]


def name_of(value: float) -> str:
    """For messages. Small numbers and single bits have many names, and are left as numbers."""
    names = (name for name, each in all_constants().items() if each == value and each > 0xFF and "_BIT" not in name)
    return next(names, f"{value:.10g}" if isinstance(value, float) else str(value))


def _words(name: str) -> list[str]:
    return (files("softcg.gl") / name).read_text("ascii").split()
