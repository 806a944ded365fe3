"""Where a plane cuts a triangle."""

from softcg.drawing.search import between, dot, point, subtract
from softcg.geometry.vectors import FloatArray, Vector
from softcg.kernel.compiler import inline

# A triangle touches a plane when one of its sides lies in it.
TOUCHES_FROM_BELOW, CROSSES, TOUCHES_FROM_ABOVE, MISSES = -1, 0, 1, 2


@inline
def slice_of(
    corners: FloatArray, face: int, origin: Vector, normal: Vector, tolerance: float
) -> tuple[int, Vector, Vector]:
    """How the triangle meets the plane, and the ends of what they share.

    Corners within the tolerance are in the plane. That is settled for each corner alone, so neighbouring triangles
    agree, and their slices join without a gap. A triangle that lies wholly in the plane misses it.
    """
    a, b, c = point(corners, face, 0), point(corners, face, 1), point(corners, face, 2)
    at_a = _height(a, origin, normal, tolerance)
    at_b = _height(b, origin, normal, tolerance)
    at_c = _height(c, origin, normal, tolerance)
    for _ in range(3):  # turn the triangle until a is alone on its side
        if (at_a > 0 and at_b <= 0 and at_c <= 0) or (at_a < 0 and at_b >= 0 and at_c >= 0):
            kind = CROSSES if at_b != 0 or at_c != 0 else TOUCHES_FROM_ABOVE if at_a > 0 else TOUCHES_FROM_BELOW
            return kind, between(b, a, at_b / (at_b - at_a)), between(c, a, at_c / (at_c - at_a))
        a, b, c, at_a, at_b, at_c = b, c, a, at_b, at_c, at_a
    return MISSES, a, a


@inline
def trimmed(p: Vector, q: Vector, origin: Vector, inward: Vector) -> tuple[bool, Vector, Vector]:
    """Whether any of a segment is on the inner side of a plane, and that part."""
    at_p, at_q = dot(inward, subtract(p, origin)), dot(inward, subtract(q, origin))
    if at_p <= 0 and at_q <= 0:
        return False, p, q
    if at_p >= 0 and at_q >= 0:
        return True, p, q
    crossing = between(p, q, at_p / (at_p - at_q))
    return True, crossing if at_p < 0 else p, crossing if at_q < 0 else q


@inline
def _height(corner: Vector, origin: Vector, normal: Vector, tolerance: float) -> float:
    height = dot(normal, subtract(corner, origin))
    return height if abs(height) > tolerance else 0.0
