"""What a mesh and its material hold at a point on a triangle. Everything is in camera space."""

from typing import NamedTuple

import numpy as np

from softcg.kernel.arithmetic import any_lane, to_doubles, to_floats, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Ints, Vec3
from softcg.kernel.memory import gather_pairs, gather_rows
from softcg.kernel.spans import SPAN, Record, floats_in
from softcg.kernel.vectors import Triangle, blend, cross, dot, narrow, normalize, spread, transform_direction, widen
from softcg.shading.sampling import TEXTURE, Footprint, sample

# The rows of an attribute belong to vertices, to the corners of faces, or to faces.
PER_VERTEX, PER_CORNER, PER_FACE = range(3)

# Rows of four float32, of which three count. It is empty where the mesh lacks the attribute.
ATTRIBUTE = np.dtype([("rows", SPAN), ("rate", np.int64)])

SURFACE = np.dtype([("vertices", SPAN), ("uvs", SPAN), ("normals", ATTRIBUTE), ("colors", ATTRIBUTE)])

# Colours are linear.
MATERIAL = np.dtype(
    [
        ("texture", TEXTURE),
        ("color", np.float32, (3,)),
        ("specular", np.float32, (3,)),
        ("emissive", np.float32, (3,)),
        ("shininess", np.float32),
        ("unlit", np.bool_),
    ],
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


@inline
def albedo(hit: Hit, surface: Record, material: Record) -> Vec3:
    color = spread(material.color)
    if surface.colors.rows.length:
        color *= blend(_at_corners(surface.colors, hit), narrow(hit.weights))
    if material.texture.texels.length:
        color *= sample(material.texture, footprint(hit, surface))
    return color


@formula
def footprint(hit: Hit, surface: Record) -> Footprint:
    """The surface must have texture coordinates."""
    a, b, c = (gather_pairs(floats_in(surface.uvs), vertex) for vertex in hit.vertices)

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
def vertex_normals(hit: Hit, surface: Record, camera_from_normal: Record) -> Triangle:
    """The normals at the three corners, on the side that is seen. The surface must have normals."""
    return _facing_the_eye(hit, _turned(camera_from_normal, _at_corners(surface.normals, hit)))


@inline
def smooth_normal(hit: Hit, normals: Triangle, weights: Vec3) -> Vec3:
    """The unit normal between the corners; the face's own, where theirs cancel out."""
    normal = blend(normals, weights)
    usable = dot(normal, normal) > 1e-30
    normal = normalize(normal)
    if any_lane(~usable):
        normal = where(usable, normal, face_normal(hit))
    return normal


@inline
def _at_corners(attribute: Record, hit: Hit) -> Triangle:
    rows = hit.vertices
    if attribute.rate == PER_CORNER:
        rows = (hit.face * 3, hit.face * 3 + 1, hit.face * 3 + 2)
    elif attribute.rate == PER_FACE:
        rows = (hit.face, hit.face, hit.face)
    return _gather_corners(attribute.rows, rows)


@formula
def _gather_corners(span: Record, rows: tuple[Ints, Ints, Ints]) -> Triangle:
    a, b, c = (Vec3(*gather_rows(floats_in(span), row)[:3]) for row in rows)
    return a, b, c


@formula
def _turned(matrix: Record, normals: Triangle) -> Triangle:
    a, b, c = (transform_direction(matrix, normal) for normal in normals)
    return a, b, c


@formula
def _outward(hit: Hit) -> Vec3:
    a, b, c = hit.corners
    normal = cross(b - a, c - a)
    facing = dot(normal, hit.to_eye)
    return where(facing == 0.0, hit.to_eye, normal * where(facing < 0.0, to_doubles(-1.0), 1.0))


@formula
def _facing_the_eye(hit: Hit, normals: Triangle) -> Triangle:
    """Go by the normals themselves and not by the winding, which real meshes often get wrong."""
    a, b, c = normals
    agreement = dot(_outward(hit), widen(a + b + c))
    sign = where(agreement < 0.0, to_floats(-1.0), 1.0)
    return a * sign, b * sign, c * sign
