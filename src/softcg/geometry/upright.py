"""The frame of something that stands along an axis."""

import numpy as np

from softcg.geometry.vectors import FloatArray, as_direction, cross, unit


def model_from_upright(axis: object) -> FloatArray:
    """The rotation that takes +Y to `axis`, and +Z, the front, to where a viewer of that axis stands.

    The front stays as near +Z as it can; where the axis is Z itself, it is -Y. For "x", "y" and "z" every
    entry is 0, 1 or -1, so turning costs no precision.
    """
    up = as_direction("axis", axis)
    right = cross(up, (0.0, 0.0, 1.0))
    right = unit(right) if any(right) else (1.0, 0.0, 0.0)
    matrix = np.eye(4)
    matrix[:3, :3] = np.transpose([right, up, cross(right, up)])
    return matrix
