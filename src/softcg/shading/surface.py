"""Attribute interpolation: what a mesh holds at a point on one of its triangles. Everything is in camera space."""

from typing import NamedTuple

from softcg.kernel.arithmetic import any_lane, clamp, floor, fma, minimum, sqrt, to_floats, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Vec3
from softcg.kernel.memory import fetch_rows
from softcg.kernel.spans import Record, floats_in
from softcg.kernel.vectors import (
    Triangle,
    blend,
    cross,
    dot,
    narrow,
    normalize,
    only_here,
    spread,
    transform_direction,
    vec3,
    widen,
)
from softcg.renderscene.tables import PER_CORNER, PER_FACE
from softcg.shading.pcss import Receiver
from softcg.shading.texture_filtering import Footprint


class Hit(NamedTuple):
    """Sixteen points on the triangles of one surface. A line is a triangle that repeats a vertex."""

    face: Ints
    vertices: tuple[Ints, Ints, Ints]
    corners: Triangle
    barycentrics: Vec3
    barycentrics_dx: Vec3  # their change from one pixel to the next, across and down
    barycentrics_dy: Vec3
    position: Vec3
    to_eye: Vec3  # of any length
    outward: Vec3  # likewise: the normal of the triangle's plane, on the side that is seen
    alike: bool  # whether all lanes are known to have one triangle
    is_exact: bool  # whether it was found in float64,
    residue: Vec3  # and then what the barycentrics lost in being rounded


class Normals(NamedTuple):
    smooth: Vec3  # of unit length, on the side that is seen
    side: Floats  # -1 where that is not the side that the mesh gave
    at_corners: Triangle  # as the mesh gave them; zero if it is shaded flat


@formula
def exact_hit(
    face: Ints,
    vertices: tuple[Ints, Ints, Ints],
    corners: Triangle,
    barycentrics: Vec3,
    steps: tuple[Vec3, Vec3],
    to_eye: Vec3,
) -> Hit:
    """From corners, barycentrics and a direction in float64."""
    a, b, c = map(narrow, corners)
    position, outward = narrow(blend(corners, barycentrics)), narrow(normalize(outward_of(corners, to_eye)))
    rounded, to_eye = narrow(barycentrics), narrow(normalize(to_eye))
    residue = narrow(barycentrics - widen(rounded))
    return Hit(face, vertices, (a, b, c), rounded, *steps, position, to_eye, outward, False, True, residue)


@formula
def outward_of(corners: Triangle, to_eye: Vec3) -> Vec3:
    """Lines and points face the eye."""
    a, b, c = corners
    normal = cross(b - a, c - a)
    facing = dot(normal, to_eye)
    return where(facing > 0.0, normal, where(facing < 0.0, -normal, to_eye))


@inline
def interpolated(attribute: Record, hit: Hit) -> tuple[Vec3, Floats]:
    """All four columns of an attribute that the surface has."""
    firsts, fourth = corner_values(attribute, hit.face, hit.vertices, hit.alike)
    return blend(firsts, hit.barycentrics), dot(fourth, hit.barycentrics)


@formula
def model_corners(hit: Hit, surface: Record) -> Triangle:
    """The corners in the mesh's own space."""
    offsets, _ = _gather_corners(surface.offsets, hit.vertices, hit.alike)
    a, b, c = (each * to_floats(surface.reach) + spread(surface.centre) for each in offsets)
    return a, b, c


@formula
def corner_uvs(hit: Hit, uvs: Record) -> tuple[Vec3, Vec3]:
    """u at the three corners, and v."""
    a, b, c = (fetch_rows(floats_in(uvs), vertex, 2, hit.alike) for vertex in hit.vertices)
    return Vec3(a[0], b[0], c[0]), Vec3(a[1], b[1], c[1])


@formula
def footprint_between(hit: Hit, corners: tuple[Vec3, Vec3]) -> Footprint:
    def change(values: Vec3, step: Vec3) -> Floats:
        return fma(step.z, values.z - values.x, step.y * (values.y - values.x))

    u, v = (values.x + change(values, hit.barycentrics) for values in corners)
    return Footprint(
        u, v, *(change(values, step) for step in (hit.barycentrics_dx, hit.barycentrics_dy) for values in corners)
    )


@formula
def exact_footprint_between(hit: Hit, corners: tuple[Vec3, Vec3]) -> Footprint:
    """With u and v in float64."""
    _, second, third = widen(only_here(hit.barycentrics)) + widen(only_here(hit.residue))
    u, v = (a + (b - a) * second + (c - a) * third for a, b, c in map(widen, corners))
    return footprint_between(hit, corners)._replace(u=u, v=v)


@formula
def footprint(hit: Hit, uvs: Record) -> Footprint:
    return exact_footprint_between(hit, corner_uvs(hit, uvs))


@formula
def pixel_at(pixel_map: Record, position: Vec3) -> tuple[Floats, Floats]:
    """`pixel_map` holds the fx, fy, cx, cy and perspective of a `Projection`."""
    fx, fy, cx, cy, perspective = (to_floats(pixel_map[each]) for each in range(5))
    per_w = 1.0 / fma(position.z, -perspective, 1.0 - perspective)
    return fma(position.x * per_w, fx, cx), fma(position.y * per_w, -fy, cy)


@formula
def at_pixel_centre(hit: Hit, pixel_map: Record) -> Hit:
    """The engine shades a fragment at its centroid. OpenGL takes the centre, even if that lies outside the triangle."""
    across, down = (floor(each + 0.5) - each for each in pixel_at(pixel_map, hit.position))
    return hit._replace(barycentrics=fma(hit.barycentrics_dx, across, fma(hit.barycentrics_dy, down, hit.barycentrics)))


@formula
def face_normal(hit: Hit) -> Vec3:
    return _unit_outward(hit.outward, hit.to_eye)


@formula
def _unit_outward(outward: Vec3, to_eye: Vec3) -> Vec3:
    """Even of one so short or long that its square is out of range. A triangle that rounds to nothing faces the eye."""
    size = abs(outward.x) + abs(outward.y) + abs(outward.z)
    return normalize(where(size > 1e-37, outward * (1.0 / size), to_eye))


@inline
def corner_normals(hit: Hit, surface: Record, placement: Record, flat: bool) -> Normals:
    if flat or surface.normals.rows.length == 0:
        zero = vec3(0.0, 0.0, 0.0)
        return Normals(face_normal(hit), to_floats(1.0), (zero, zero, zero))
    given, _ = corner_values(surface.normals, hit.face, hit.vertices, hit.alike)
    normal = transform_direction(placement.camera_from_normal, blend(given, hit.barycentrics))
    # Go by the normals themselves and not by the winding, which real meshes often get wrong.
    side = where(dot(hit.outward, normal) < 0.0, to_floats(-1.0), 1.0)
    return Normals(_unit_or_face(hit, normal * side), side, given)


@inline
def normal_at(hit: Hit, normals: Normals, placement: Record, barycentrics: Vec3) -> Vec3:
    """Elsewhere on the same triangles."""
    return _unit_or_face(
        hit, transform_direction(placement.camera_from_normal, blend(normals.at_corners, barycentrics)) * normals.side
    )


@inline
def _unit_or_face(hit: Hit, normal: Vec3) -> Vec3:
    """The face's own, where those of its corners cancel out."""
    usable = dot(normal, normal) > 1e-30
    normal = normalize(normal)
    if any_lane(~usable):
        normal = where(usable, normal, _unit_outward(only_here(hit.outward), hit.to_eye))
    return normal


@formula
def terminator_offset(hit: Hit, normals: Normals, placement: Record) -> Vec3:
    """To the curved surface that the normals suggest, which hides the shadow terminator's facets (Hanika, 2021)."""
    units = (
        normalize(transform_direction(placement.camera_from_normal, each)) * normals.side for each in normals.at_corners
    )
    a, b, c = (
        unit * -minimum(dot(hit.position - corner, unit), 0.0) for corner, unit in zip(hit.corners, units, strict=True)
    )
    return blend((a, b, c), hit.barycentrics)


@inline
def shadow_receiver(hit: Hit, normals: Normals, placement: Record, has_shadow_maps: bool) -> Receiver:
    if not has_shadow_maps:  # nothing will read it
        return Receiver(hit.position, hit.position, hit.position)
    return Receiver(hit.position + terminator_offset(hit, normals, placement), normals.smooth, normalize(hit.to_eye))


@inline
def corner_values(
    attribute: Record, face: Ints, vertices: tuple[Ints, Ints, Ints], alike: bool
) -> tuple[Triangle, Vec3]:
    rows = vertices
    if attribute.rate == PER_CORNER:
        rows = (face * 3, face * 3 + 1, face * 3 + 2)
    elif attribute.rate == PER_FACE:
        rows = (face, face, face)
    return _gather_corners(attribute.rows, rows, alike)


@formula
def _gather_corners(span: Record, rows: tuple[Ints, Ints, Ints], alike: bool) -> tuple[Triangle, Vec3]:
    """The first three columns at each corner, and the fourth column at all three."""
    a, b, c = (fetch_rows(floats_in(span), row, 4, alike) for row in rows)
    return (Vec3(*a[:3]), Vec3(*b[:3]), Vec3(*c[:3])), Vec3(a[3], b[3], c[3])


@formula
def wire_coverage(hit: Hit, width: float, perspective: float) -> Floats:
    """A barycentric over its gradient is the pixels to the opposite edge (Baerentzen et al., 2006)."""
    # That holds where they are linear on the screen, so take the perspective out of the gradients.
    barycentrics, depths = hit.barycentrics, Vec3(*(corner.z for corner in hit.corners))
    depths = where(to_floats(perspective) > 0.0, depths * (1.0 / dot(depths, barycentrics)), vec3(0.0, 0.0, 0.0))
    across, down = (step - barycentrics * dot(depths, step) for step in (hit.barycentrics_dx, hit.barycentrics_dy))
    a, b, c = (weight / sqrt(dx * dx + dy * dy) for weight, dx, dy in zip(barycentrics, across, down, strict=True))
    return clamp((to_floats(width) + 1.0) * 0.5 - minimum(minimum(a, b), c), 0.0, minimum(to_floats(width), 1.0))
