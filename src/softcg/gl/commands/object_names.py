"""The arrays of names that the glGen and glDelete calls of textures and buffers give and take."""

from typing import Any

import numpy as np

from softcg.gl.client_memory import as_array, deliver, first
from softcg.gl.conversions import as_count
from softcg.gl.state.objects import Names


def generate(names: Names[Any], count: int, out: Any) -> Any:
    return deliver(np.array(names.reserve(count), np.uint32), out)


def listed_names(count: Any, names: Any) -> list[int]:
    """PyOpenGL lets the count be left out."""
    if names is None:
        return as_array(count, np.uint32).ravel().tolist()  # type: ignore[no-any-return]
    return first(as_count("the count", count), names, np.uint32).tolist()  # type: ignore[no-any-return]
