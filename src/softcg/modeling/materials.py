"""The materials that a shape carries. Their class is in a package above this one, so they go by protocol."""

from collections.abc import Iterable
from typing import Any

from softcg.errors import ArgumentTypeError


def as_materials(name: str, value: object) -> tuple[Any, ...]:
    """The argument `name`, which is None, a Material or several, as a tuple."""
    materials = () if value is None else tuple(value) if isinstance(value, Iterable) else (value,)
    if not all(hasattr(each, "alpha_mode") for each in materials):
        raise ArgumentTypeError(f"{name} must be a Material or a list of them, not {value!r}")
    return materials


def with_defaults(materials: tuple[Any, ...]) -> tuple[Any, ...]:
    """A new, plain material in place of None, which stands for unpainted faces among painted ones."""
    kind = next((type(each) for each in materials if each is not None), None)
    return tuple(kind() if each is None else each for each in materials) if kind else ()
