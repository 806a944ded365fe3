"""From the polygons that files hold to the triangles and vertices that a Mesh needs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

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


def split_vertices(corners: Indices, labels: NDArray[np.int64], count: int) -> tuple[Indices, Indices]:
    """Give a vertex one copy for each different label among its corners, as at a seam in a texture.

    Returns each corner's new vertex, and each new vertex's original. The `count` originals keep
    their places, and the copies follow them.
    """
    kept_labels = np.zeros(count, np.int64)
    kept_labels[corners] = labels
    differing = np.flatnonzero(kept_labels[corners] != labels)
    # Labels are numbered densely first, so that one int64 can hold both a label and a vertex.
    _, dense_labels = np.unique(labels[differing], return_inverse=True)
    copies, copy_of_corner = np.unique(dense_labels * count + corners[differing], return_inverse=True)
    new_corners = corners.copy()
    new_corners[differing] = count + copy_of_corner
    return new_corners, np.concatenate([np.arange(count), copies % count])
