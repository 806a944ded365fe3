"""What a mesh holds at a point on one of its triangles. Everything is in camera space."""

from typing import NamedTuple

import numpy as np

from softcg.kernel.arithmetic import any_lane, minimum, to_doubles, to_floats, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Ints, Vec3
from softcg.kernel.memory import gather_pairs, gather_rows
from softcg.kernel.spans import SPAN, Record, floats_in
from softcg.kernel.vectors import Triangle, blend, cross, dot, narrow, normalize, transform_direction, widen
from softcg.shading.sampling import Footprint
from softcg.shading.shadows import Receiver

# The rows of an attribute belong to vertices, to the corners of faces, or to faces.
PER_VERTEX, PER_CORNER, PER_FACE = range(3)

# Rows of four float32. It is empty where the mesh lacks the attribute.
ATTRIBUTE = np.dtype([("rows", SPAN), ("rate", np.int64)])

SURFACE = np.dtype(
    [
        ("vertices", SPAN),
        ("uvs", SPAN),
        ("uvs2", SPAN),
        ("normals", ATTRIBUTE),
        ("tangents", ATTRIBUTE),
        ("colors", ATTRIBUTE),
    ]
)

# Where a surface lies in one view.
PLACEMENT = np.dtype(
    [("camera_from_model", np.float64, (3, 4)), ("camera_from_normal", np.float32, (3, 3)), ("mirrored", np.bool_)],
    align=True,
)


class Hit(NamedTuple):
    """Sixteen points on the triangles of one surface. A line is a triangle that repeats a vertex."""

    face: Ints
    vertices: tuple[Ints, Ints, Ints]
    corners: Triangle  # float64
    weights: Vec3  # barycentric, float64
    weights_dx: Vec3  # their change from one pixel to the next, across and down
    weights_dy: Vec3
    to_eye: Vec3  # of any length, float64


class Normals(NamedTuple):
    at_corners: Triangle  # on the side that is seen
    side: Floats  # -1 where that is not the side that the mesh gave


@inline
def interpolated(attribute: Record, hit: Hit) -> tuple[Vec3, Floats]:
    """All four columns of an attribute that the surface has."""
    firsts, fourth = _at_corners(attribute, hit)
    return blend(firsts, narrow(hit.weights)), dot(fourth, narrow(hit.weights))


@formula
def footprint(hit: Hit, uvs: Record) -> Footprint:
    a, b, c = (gather_pairs(floats_in(uvs), vertex) for vertex in hit.vertices)

    def exactly(axis: int) -> Floats:
        return dot(widen(Vec3(a[axis], b[axis], c[axis])), hit.weights)

    def change(axis: int, step: Vec3) -> Floats:
        return (b[axis] - a[axis]) * step.y + (c[axis] - a[axis]) * step.z  # type: ignore[no-any-return]

    dx, dy = hit.weights_dx, hit.weights_dy
    return Footprint(exactly(0), exactly(1), change(0, dx), change(1, dx), change(0, dy), change(1, dy))


@formula
def face_normal(hit: Hit) -> Vec3:
    """The unit normal of the triangle's plane, on the side that is seen. Lines and points face the eye."""
    return narrow(normalize(_outward(hit)))


@inline
def corner_normals(hit: Hit, surface: Record, placement: Record, flat: bool) -> Normals:
    if flat or surface.normals.rows.length == 0:
        normal = face_normal(hit)
        return Normals((normal, normal, normal), to_floats(1.0))
    given, _ = _at_corners(surface.normals, hit)
    return _facing_the_eye(hit, placement.camera_from_normal, given)


@inline
def smooth_normal(hit: Hit, normals: Normals, weights: Vec3) -> Vec3:
    """The unit normal between the corners; the face's own, where theirs cancel out."""
    normal = blend(normals.at_corners, weights)
    usable = dot(normal, normal) > 1e-30
    normal = normalize(normal)
    if any_lane(~usable):
        normal = where(usable, normal, face_normal(hit))
    return normal


@formula
def bulge(hit: Hit, normals: Normals) -> Vec3:
    """The way to the curved surface that the normals suggest. On its facets, it would shadow itself (Hanika, 2021)."""
    point = blend(hit.corners, hit.weights)
    a, b, c = (
        unit * -minimum(dot(narrow(point - corner), unit), 0.0)
        for corner, unit in zip(hit.corners, map(normalize, normals.at_corners), strict=True)
    )
    return blend((a, b, c), narrow(hit.weights))


@formula
def shadow_receiver(hit: Hit, normals: Normals) -> Receiver:
    position = narrow(blend(hit.corners, hit.weights)) + bulge(hit, normals)
    return Receiver(position, normalize(blend(normals.at_corners, narrow(hit.weights))))


@inline
def _at_corners(attribute: Record, hit: Hit) -> tuple[Triangle, Vec3]:
    rows = hit.vertices
    if attribute.rate == PER_CORNER:
        rows = (hit.face * 3, hit.face * 3 + 1, hit.face * 3 + 2)
    elif attribute.rate == PER_FACE:
        rows = (hit.face, hit.face, hit.face)
    return _gather_corners(attribute.rows, rows)


@formula
def _gather_corners(span: Record, rows: tuple[Ints, Ints, Ints]) -> tuple[Triangle, Vec3]:
    """The first three columns at each corner, and the fourth column at all three."""
    a, b, c = (gather_rows(floats_in(span), row) for row in rows)
    return (Vec3(*a[:3]), Vec3(*b[:3]), Vec3(*c[:3])), Vec3(a[3], b[3], c[3])


@formula
def _outward(hit: Hit) -> Vec3:
    a, b, c = hit.corners
    normal = cross(b - a, c - a)
    facing = dot(normal, hit.to_eye)
    return where(facing == 0.0, hit.to_eye, normal * where(facing < 0.0, to_doubles(-1.0), 1.0))


@formula
def _facing_the_eye(hit: Hit, camera_from_normal: Record, given: Triangle) -> Normals:
    """Go by the normals themselves and not by the winding, which real meshes often get wrong."""
    a, b, c = (transform_direction(camera_from_normal, normal) for normal in given)
    side = where(dot(_outward(hit), widen(a + b + c)) < 0.0, to_floats(-1.0), 1.0)
    return Normals((a * side, b * side, c * side), side)
