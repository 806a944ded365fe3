"""Cameras, picking, and the way between object and window coordinates.

Matrices are as `glGetDoublev` gives them, so here points are rows and multiply from the left.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, warn
from softcg.geometry.vectors import FloatArray
from softcg.gl import GL

Matrix = ArrayLike | None


def gluOrtho2D(left: float, right: float, bottom: float, top: float) -> None:
    GL.glOrtho(left, right, bottom, top, -1, 1)


def gluPerspective(fovy: float, aspect: float, zNear: float, zFar: float) -> None:
    """Unlike `glFrustum`, it takes a near plane at 0, as many programs give."""
    slope, depth = float(np.tan(np.radians(fovy / 2))), zNear - zFar
    if slope == 0 or aspect == 0 or depth == 0:
        warn("gluPerspective did nothing: fovy and aspect must not be 0, and zNear and zFar must differ")
        return
    matrix = np.diag([1 / slope / aspect, 1 / slope, (zFar + zNear) / depth, 0])
    matrix[2, 3], matrix[3, 2] = -1, 2 * zNear * zFar / depth
    GL.glMultMatrixd(matrix)


def gluLookAt(
    eyeX: float,
    eyeY: float,
    eyeZ: float,
    centerX: float,
    centerY: float,
    centerZ: float,
    upX: float,
    upY: float,
    upZ: float,
) -> None:
    back = _unit(np.array([eyeX - centerX, eyeY - centerY, eyeZ - centerZ], float))
    right = _unit(np.cross((upX, upY, upZ), back))
    if not right.any():
        warn("gluLookAt flattens the scene: the eye is at the centre, or looks along the up vector")
    matrix = np.eye(4)
    matrix[:3, :3] = np.column_stack([right, np.cross(back, right), back])
    GL.glMultMatrixd(matrix)
    GL.glTranslated(-eyeX, -eyeY, -eyeZ)


def gluPickMatrix(x: float, y: float, delX: float, delY: float, viewport: Matrix = None) -> None:
    if delX <= 0 or delY <= 0:
        warn("gluPickMatrix did nothing: delX and delY must be above 0")
        return
    left, bottom, width, height = _given("viewport", viewport, GL.GL_VIEWPORT, 4).tolist()
    GL.glTranslated((width - 2 * (x - left)) / delX, (height - 2 * (y - bottom)) / delY, 0)
    GL.glScaled(width / delX, height / delY, 1)


def gluProject(
    objX: float, objY: float, objZ: float, model: Matrix = None, proj: Matrix = None, view: Matrix = None
) -> tuple[float, ...]:
    """Window x, y and depth. The matrices and the viewport default to the current ones."""
    return _divided("gluProject", np.array([objX, objY, objZ, 1]) @ to_window(model, proj, view))


def gluUnProject(
    winX: float, winY: float, winZ: float, model: Matrix = None, proj: Matrix = None, view: Matrix = None
) -> tuple[float, ...]:
    return _divided("gluUnProject", np.array(gluUnProject4(winX, winY, winZ, 1, model, proj, view)))


def gluUnProject4(
    winX: float,
    winY: float,
    winZ: float,
    clipW: float,
    model: Matrix = None,
    proj: Matrix = None,
    view: Matrix = None,
    near: float = 0.0,
    far: float = 1.0,
) -> tuple[float, ...]:
    try:
        clip = np.linalg.solve(_window_from_ndc(view, near, far).T, [winX, winY, winZ, 1])
        clip[3] = clipW
        return tuple(np.linalg.solve(_clip_from_object(model, proj).T, clip).tolist())
    except np.linalg.LinAlgError:
        raise ArgumentError("cannot unproject: the matrices or the viewport have no inverse") from None


def to_window(model: Matrix = None, proj: Matrix = None, view: Matrix = None) -> FloatArray:
    return _clip_from_object(model, proj) @ _window_from_ndc(view, 0, 1)


def _clip_from_object(model: Matrix, proj: Matrix) -> FloatArray:
    modelview = _given("model", model, GL.GL_MODELVIEW_MATRIX, 16).reshape(4, 4)
    return modelview @ _given("proj", proj, GL.GL_PROJECTION_MATRIX, 16).reshape(4, 4)


def _window_from_ndc(view: Matrix, near: float, far: float) -> FloatArray:
    left, bottom, width, height = _given("view", view, GL.GL_VIEWPORT, 4)
    half = np.array([width, height, far - near]) / 2
    matrix = np.diag([*half, 1])
    matrix[3, :3] = half + np.array([left, bottom, near])
    return matrix


def _given(name: str, value: Matrix, query: int, count: int) -> FloatArray:
    values = arguments.array(name, GL.glGetDoublev(query) if value is None else value, finite=False).ravel()
    if len(values) != count:
        raise ArgumentError(f"{name} must hold {count} numbers, not {len(values)}")
    return values


def _divided(call: str, point: FloatArray) -> tuple[float, ...]:
    if point[3] == 0:
        raise ArgumentError(f"{call} failed: the point lands at infinity")
    return tuple((point[:3] / point[3]).tolist())


def _unit(vector: FloatArray) -> FloatArray:
    return vector / (math.hypot(*vector) or 1)
