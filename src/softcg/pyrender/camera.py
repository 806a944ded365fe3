"""Cameras. Each is its projection matrix, so a subclass with its own `get_projection_matrix` works too."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.portable import tan
from softcg.pyrender.constants import DEFAULT_Z_FAR, DEFAULT_Z_NEAR
from softcg.pyrender.utils import Checked, default, number

Matrix = NDArray[np.float64]


def _positive(name: str, value: object) -> float:
    return arguments.positive(name, number()(name, value))


def _size(width: object, height: object) -> tuple[float, float] | None:
    return None if width is None or height is None else (_positive("width", width), _positive("height", height))


class Camera(Checked, ABC, znear=number(0), zfar=default(None, _positive)):
    def __init__(
        self, znear: float = DEFAULT_Z_NEAR, zfar: float | None = DEFAULT_Z_FAR, name: str | None = None
    ) -> None:
        self.name, self.znear, self.zfar = name, znear, zfar
        self._planes()

    @abstractmethod
    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        """OpenGL's, for a picture of this size."""

    def _planes(self) -> tuple[float, float | None]:
        """They are set one at a time, so they are compared when they are used."""
        if self.zfar is not None and self.zfar <= self.znear:
            raise ArgumentError(f"zfar must be beyond znear, which is {self.znear}, not {self.zfar}")
        return self.znear, self.zfar

    def _perspective(self, scale_x: float, scale_y: float, shift_x: float = 0.0, shift_y: float = 0.0) -> Matrix:
        near, far = self._planes()
        depth = (-1.0, -2 * near) if far is None else ((far + near) / (near - far), 2 * far * near / (near - far))
        return np.array([(scale_x, 0, shift_x, 0), (0, scale_y, shift_y, 0), (0, 0, *depth), (0, 0, -1, 0)])


class PerspectiveCamera(Camera, yfov=_positive, aspectRatio=default(None, _positive)):
    """`yfov` is in radians. Without an `aspectRatio`, it has the picture's."""

    def __init__(
        self,
        yfov: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float | None = None,
        aspectRatio: float | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.yfov, self.aspectRatio = yfov, aspectRatio

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        size = _size(width, height)
        aspect = self.aspectRatio or (size and size[0] / size[1])
        if not aspect:
            raise ArgumentError("a camera with no aspectRatio needs the picture's width and height")
        scale = 1 / tan(math.degrees(self.yfov) / 2)
        return self._perspective(scale / aspect, scale)


class OrthographicCamera(Camera, xmag=_positive, ymag=_positive, zfar=_positive):
    """`ymag` is half the height that it sees. A picture's shape overrules `xmag`."""

    def __init__(
        self,
        xmag: float,
        ymag: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float = DEFAULT_Z_FAR,
        name: str | None = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.xmag, self.ymag = xmag, ymag

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        size, (near, far) = _size(width, height), self._planes()
        assert far is not None
        half_width = self.ymag * size[0] / size[1] if size else self.xmag
        matrix = np.diag([1 / half_width, 1 / self.ymag, 2 / (near - far), 1.0])
        matrix[2, 3] = (far + near) / (near - far)
        return matrix


class IntrinsicsCamera(Camera, fx=number(), fy=number(), cx=number(), cy=number()):
    """In pixels, whose centres are at halves: OpenCV's `cx` and `cy` are 0.5 less."""

    def __init__(
        self,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float | None = DEFAULT_Z_FAR,
        name: str | None = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.fx, self.fy, self.cx, self.cy = fx, fy, cx, cy

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        if not (size := _size(width, height)):
            raise ArgumentError("an IntrinsicsCamera needs the picture's width and height")
        width, height = size
        return self._perspective(
            2 * self.fx / width, 2 * self.fy / height, 1 - 2 * self.cx / width, 2 * self.cy / height - 1
        )
