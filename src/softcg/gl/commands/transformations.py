"""Coordinate transformations: the matrix stacks, the viewport, clip planes and the scissor box (2.11, 2.12, 4.1.2).

Matrices are sixteen floats, column by column. For so few, plain Python is quicker than NumPy.
"""

import math
from collections.abc import Sequence

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.geometry.portable import sin_cos
from softcg.gl import constants as c
from softcg.gl.context import Context
from softcg.gl.conversions import Matrix, Numbers
from softcg.gl.entries import command
from softcg.gl.errors import ArgumentError, GLError, check_size, invalid_enum, invalid_value
from softcg.gl.state.variables import CLIP_PLANE_COUNT, FIELDS, GENERAL, IDENTITY, Values

STACK_DEPTH = 64

_MATRIX = GENERAL[c.GL_MODELVIEW_MATRIX].layout
_FIRST = GENERAL[c.GL_MODELVIEW_MATRIX].offset  # the projection and the texture matrices follow
_MODE = GENERAL[c.GL_MATRIX_MODE].offset // 8


def apply(m: Sequence[float], x: float, y: float, z: float, w: float) -> Values:
    return (
        m[0] * x + m[4] * y + m[8] * z + m[12] * w,
        m[1] * x + m[5] * y + m[9] * z + m[13] * w,
        m[2] * x + m[6] * y + m[10] * z + m[14] * w,
        m[3] * x + m[7] * y + m[11] * z + m[15] * w,
    )


def plane_to_eye(gl: Context, plane: Sequence[float]) -> Values:
    """The plane times the inverse of the modelview matrix, by Cramer's rule. A singular matrix leaves it as it is."""
    m = gl.state.values(c.GL_MODELVIEW_MATRIX)
    rows = [m[row::4] for row in range(4)]
    whole = _determinant(rows)
    if not whole:
        return tuple(plane)
    return tuple(_determinant([*rows[:row], plane, *rows[row + 1 :]]) / whole for row in range(4))


def _determinant(rows: Sequence[Sequence[float]]) -> float:
    """Laplace's expansion by the first two rows."""
    upper, lower = (
        [p[i] * q[j] - p[j] * q[i] for i, j in ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))]
        for p, q in (rows[:2], rows[2:])
    )
    total = 0.0
    for sign, a, b in zip((1, -1, 1, 1, -1, 1), upper, reversed(lower), strict=True):
        total += sign * a * b
    return total


def _stack(gl: Context) -> int:
    mode = int(gl.state.numbers[_MODE])
    return 2 + gl.state.unit if mode == c.GL_TEXTURE else mode - c.GL_MODELVIEW


def _top(gl: Context) -> tuple[int, Values]:
    at = _FIRST + _MATRIX.size * _stack(gl)
    return at, _MATRIX.unpack_from(gl.state.memory, at)


def _sixteen(m: Sequence[float]) -> Sequence[float]:
    if len(m) != 16:
        raise ArgumentError(f"a matrix has 16 numbers, not {len(m)}")
    return m


def transposed(m: Sequence[float]) -> Matrix:
    return Matrix(tuple(value for row in range(4) for value in _sixteen(m)[row::4]))


@command()
def glPushMatrix(gl: Context) -> None:
    index = _stack(gl)
    stack, at = gl.matrix_stacks[index], _FIRST + _MATRIX.size * index
    if len(stack) + 1 >= STACK_DEPTH:
        raise GLError(c.GL_STACK_OVERFLOW, f"the stack holds {STACK_DEPTH} matrices: is a glPopMatrix missing?")
    stack.append(bytes(gl.state.memory[at : at + _MATRIX.size]))


@command()
def glPopMatrix(gl: Context) -> None:
    index = _stack(gl)
    stack, at = gl.matrix_stacks[index], _FIRST + _MATRIX.size * index
    if not stack:
        raise GLError(c.GL_STACK_UNDERFLOW, "no matrix was pushed in this matrix mode")
    gl.state.memory[at : at + _MATRIX.size] = stack.pop()


@command()
def glLoadIdentity(gl: Context) -> None:
    glLoadMatrix(gl, Matrix(IDENTITY))


@command("f d")
def glLoadMatrix(gl: Context, m: Matrix) -> None:
    _MATRIX.pack_into(gl.state.memory, _FIRST + _MATRIX.size * _stack(gl), *_sixteen(m))


@command("f d")
def glMultMatrix(gl: Context, m: Matrix) -> None:
    at, top = _top(gl)
    columns = apply(top, *_sixteen(m)[:4]) + apply(top, *m[4:8]) + apply(top, *m[8:12]) + apply(top, *m[12:])
    _MATRIX.pack_into(gl.state.memory, at, *columns)


@command("f d")
def glLoadTransposeMatrix(gl: Context, m: Matrix) -> None:
    glLoadMatrix(gl, transposed(m))


@command("f d")
def glMultTransposeMatrix(gl: Context, m: Matrix) -> None:
    glMultMatrix(gl, transposed(m))


@command("f d -")
def glTranslate(gl: Context, x: float, y: float, z: float) -> None:
    at, top = _top(gl)
    _MATRIX.pack_into(gl.state.memory, at, *top[:12], *apply(top, x, y, z, 1.0))


@command("f d -")
def glScale(gl: Context, x: float, y: float, z: float) -> None:
    at, top = _top(gl)
    factors = (x, x, x, x, y, y, y, y, z, z, z, z)
    _MATRIX.pack_into(gl.state.memory, at, *map(float.__mul__, factors, top), *top[12:])


@command("f d -")
def glRotate(gl: Context, angle: float, x: float, y: float, z: float) -> None:
    length = math.sqrt(x * x + y * y + z * z)
    if not length:
        return
    x, y, z = x / length, y / length, z / length
    sine, cosine = sin_cos(angle) if math.isfinite(angle) else (math.nan, math.nan)
    rest = 1.0 - cosine
    at, top = _top(gl)
    _MATRIX.pack_into(
        gl.state.memory,
        at,
        *apply(top, x * x * rest + cosine, y * x * rest + z * sine, z * x * rest - y * sine, 0.0),
        *apply(top, x * y * rest - z * sine, y * y * rest + cosine, z * y * rest + x * sine, 0.0),
        *apply(top, x * z * rest + y * sine, y * z * rest - x * sine, z * z * rest + cosine, 0.0),
        *top[12:],
    )


@command()
def glFrustum(gl: Context, left: float, right: float, bottom: float, top: float, zNear: float, zFar: float) -> None:
    width, height, depth = _extents(right - left, top - bottom, zFar - zNear)
    if zNear <= 0 or zFar <= 0:
        raise invalid_value("the near and far distances must be positive")
    x, y = (2 * zNear / width, 0, 0, 0), (0, 2 * zNear / height, 0, 0)
    z = (right + left) / width, (top + bottom) / height, -(zFar + zNear) / depth, -1
    glMultMatrix(gl, Matrix((*x, *y, *z, 0, 0, -2 * zFar * zNear / depth, 0)))


@command()
def glOrtho(gl: Context, left: float, right: float, bottom: float, top: float, zNear: float, zFar: float) -> None:
    width, height, depth = _extents(right - left, top - bottom, zFar - zNear)
    shift = -(right + left) / width, -(top + bottom) / height, -(zFar + zNear) / depth, 1
    glMultMatrix(gl, Matrix((2 / width, 0, 0, 0, 0, 2 / height, 0, 0, 0, 0, -2 / depth, 0, *shift)))


def _extents(*extents: float) -> Values:
    if not all(extents):
        raise invalid_value("left and right, bottom and top, and near and far must differ")
    return extents


@command()
def glViewport(gl: Context, x: int, y: int, width: int, height: int) -> None:
    check_size(width, height)
    gl.state.set(c.GL_VIEWPORT, x, y, min(width, MAX_PICTURE_SIDE), min(height, MAX_PICTURE_SIDE))


@command()
def glScissor(gl: Context, x: int, y: int, width: int, height: int) -> None:
    check_size(width, height)
    gl.state.set(c.GL_SCISSOR_BOX, x, y, width, height)


@command()
def glClipPlane(gl: Context, plane: int, equation: Numbers) -> None:
    if len(equation) < 4:
        raise ArgumentError(f"a plane has 4 numbers, not {len(equation)}")
    gl.state.write(FIELDS["clip_plane"], plane_to_eye(gl, equation[:4]), clip_plane_index(plane))


def clip_plane_index(plane: int) -> int:
    if not 0 <= plane - c.GL_CLIP_PLANE0 < CLIP_PLANE_COUNT:
        raise invalid_enum("clip plane", plane)
    return plane - c.GL_CLIP_PLANE0
