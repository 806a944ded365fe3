"""State in the type that a query asks for (section 6.1.2)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softcg.gl.client_memory import SUFFIXES, TYPES, deliver
from softcg.gl.state.kinds import LEVEL, REAL


def answer(values: ArrayLike, suffix: str, out: Any = None, form: int = REAL) -> Any:
    """`suffix` is the query's, such as "fv"; or "bool"."""
    numbers = np.array(values, np.float64)
    if suffix == "bool":
        return deliver((numbers != 0).astype(np.uint8), out)
    dtype = TYPES[SUFFIXES[suffix.rstrip("v")]]
    with np.errstate(over="ignore"):
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            scaled = np.nan_to_num(numbers * limits.max if form == LEVEL else numbers)
            numbers = np.clip(np.trunc(scaled + np.copysign(0.5, scaled)), limits.min, limits.max)
        return deliver(numbers.astype(dtype), out)
