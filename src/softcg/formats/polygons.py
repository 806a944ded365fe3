"""Checks on the polygons that files hold."""

from collections.abc import Callable

import numpy as np

from softcg.errors import FormatError
from softcg.formats.model_file import ModelFile
from softcg.formats.ragged import Indices, Ragged


def checked_indices(rows: Ragged, vertex_count: int, error: Callable[[int, str], FormatError]) -> Indices:
    """The values of `rows` as vertex indices from 0. `error` is given the row of one that is not."""
    values = rows.values
    fine = (values >= 0) & (values < vertex_count)
    if values.dtype.kind == "f":
        fine &= values == np.floor(values)
    if not fine.all():
        place = int(fine.argmin())
        raise error(
            rows.row_of(place),
            f"the vertex index {values[place]:.15g} is out of range: there are {vertex_count} vertices, counted from 0",
        )
    return values.astype(np.intp, copy=False)


def warn_of_short_faces(file: ModelFile, sizes: Indices) -> None:
    if count := np.count_nonzero(sizes < 3):
        file.warn(f"faces with fewer than 3 corners are left out ({count} of {len(sizes)})")
