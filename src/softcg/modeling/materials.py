"""The materials that a shape carries. Their class is in a package above this one, so they go by protocol."""

from collections.abc import Iterable
from typing import Any

from softcg.errors import ArgumentTypeError


def as_materials(name: str, value: object) -> tuple[Any, ...]:
    """The argument `name`, which is None, a Material or several, as a tuple. Among several, None is the default one."""
    materials = () if value is None else tuple(value) if isinstance(value, Iterable) else (value,)
    if not all(each is None or hasattr(each, "alpha_mode") for each in materials):
        raise ArgumentTypeError(f"{name} must be a Material or a list of them, not {value!r}")
    return materials
