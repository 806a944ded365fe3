"""A pose as a scale, then a rotation, then a translation: the parts that an animation replaces one by one."""

from typing import NamedTuple

import numpy as np

from softcg.geometry.vectors import FloatArray, cross, dot, length


class Factors(NamedTuple):
    translation: FloatArray
    rotation: FloatArray  # 3x3
    scale: FloatArray

    def matrix(self) -> FloatArray:
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation * self.scale
        matrix[:3, 3] = self.translation
        return matrix


def factors_of(matrix: FloatArray) -> Factors:
    """A mirror goes into the scale's x, and a shear stays in the rotation, so the product is the same matrix."""
    x, y, z = matrix[:3, :3].T.tolist()
    scale = np.array([length(x), length(y), length(z)])
    if dot(x, cross(y, z)) < 0:
        scale[0] = -scale[0]
    rotation = np.divide(matrix[:3, :3], scale, out=np.eye(3), where=scale != 0)
    return Factors(matrix[:3, 3], rotation, scale)
