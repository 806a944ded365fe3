"""Rays that are marched through pictures instead of a scene: out of a solid, and on to what is behind it.

The pictures are those of a `GlassPass`, and all points are in camera space. They know only what the camera sees, so
the way through a convex solid is right, and the rest is a fair guess.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import (
    all_alike,
    any_lane,
    bits_of,
    clamp,
    exp2,
    floor,
    fma,
    log2,
    maximum,
    minimum,
    mix,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import fetch_rows, gather_rows, gather_twos
from softcg.kernel.vectors import dot, normalize, vec3
from softcg.shading.view import Projection

# The planes of the picture behind the glass. The colours take three each; see `Shaded`. DEPTH is times COVERAGE, so
# that a blurred edge keeps its depth. A photo for a background follows: its premultiplied colour, and 1 - alpha.
ADDED, THROUGH, COVERAGE, DEPTH, SCENE_PLANES, PHOTO_PLANES = 0, 3, 6, 7, 8, 4
# The rows of a pixel in `GlassPass.faces`. The first two are planes: an outward normal and an offset. FACTS says
# whether each is curved, and then has the bits of the solid's instance.
ENTRY, EXIT, FACTS = range(3)
OWNER = 2

TEXEL_BLUR = 0.645  # the deviation, in its own texels, of a bilinear lookup in one of the mipmaps
FIRST_STEP, GROWTH = 3.0, 1.25  # of a march, which begins in pixels
LEAST_SHARE = 1e-5  # of a march, for its first step, which bounds their number
MOST_PASSED = 3  # outlines that a ray goes behind
SURFACE_DEPTH = 8.0  # in pixels: how thick what the picture shows is taken to be, close to the glass
HALVINGS = 5  # of its last step
COARSE_PROBES, MOST_PROBES = 4, 18  # for the way out of a solid
COARSE = 8  # pixels between those that the first probes read, which then stay in the CPU's cache
SEEN = 0.02  # the least coverage that stops a ray


class Behind(NamedTuple):
    """The picture behind the glass, for one film."""

    camera: Projection
    texels: NDArray[np.float32]
    levels: NDArray[np.int32]
    nearest: float  # of its depths
    farthest: float


class Cone(NamedTuple):
    """A ray with a blur around it, whose deviation is `width + spread * t`."""

    origin: Vec3
    direction: Vec3
    width: Floats
    spread: Floats


class Place(NamedTuple):
    """Where to look in the mipmaps."""

    x: Floats
    y: Floats
    level: Floats


@formula
def pixel_size(view: Projection, point: Vec3) -> Floats:
    return _divisor(view, point) / view.fx


@formula
def _divisor(view: Projection, point: Vec3) -> Floats:
    perspective = to_floats(view.perspective)
    return maximum(fma(point.z, -perspective, 1.0 - perspective), 1e-20)


@formula
def _project(view: Projection, point: Vec3) -> tuple[Floats, Floats]:
    """The inverse of `unproject`."""
    per_w = 1.0 / _divisor(view, point)
    up = point.y * per_w
    return point.x * per_w * view.fx - up * view.skew + view.cx, to_floats(view.cy) - up * view.fy


@formula
def _on_screen(view: Projection, x: Floats, y: Floats) -> Mask:
    return (x >= -0.5) & (x < to_floats(view.width) - 0.5) & (y >= -0.5) & (y < to_floats(view.height) - 0.5)


@formula
def place_along(view: Projection, cone: Cone, t: Floats) -> Place:
    point = fma(cone.direction, t, cone.origin)
    blur = fma(cone.spread, t, cone.width) / (pixel_size(view, point) * TEXEL_BLUR)
    return Place(*_project(view, point), log2(clamp(blur, 1.0, 1e6)))


class Exit(NamedTuple):
    is_found: Mask
    distance: Floats
    outward: Vec3
    is_curved: Mask
    is_at_edge: Mask  # within a pixel of another face, or of the outline


class _Face(NamedTuple):
    """A solid's, as one pixel knows it."""

    outward: Vec3  # zero if it knows none
    past: Floats  # how far a point is outside it
    is_curved: Mask


@formula
def _faces_at(
    view: Projection, faces: NDArray[np.float32], owner: int, x: Floats, y: Floats, point: Vec3
) -> tuple[Mask, _Face, _Face]:
    """Whether the pixel at (x, y), rounded down, has both of a solid's faces; and those."""
    column, row = (
        to_ints(clamp(each, 0.0, to_floats(side) - 1.0)) for each, side in ((x, view.width), (y, view.height))
    )
    *planes, facts = (gather_rows(faces, (row * view.width + column) * 3 + each) for each in (ENTRY, EXIT, FACTS))
    entry, exit = (
        _Face(Vec3(*plane[:3]), dot(Vec3(*plane[:3]), point) - plane[3], is_curved > 0.0)
        for plane, is_curved in zip(planes, facts, strict=False)
    )
    return (bits_of(facts[OWNER]) == owner) & (dot(exit.outward, exit.outward) > 0.0), entry, exit


@formula
def _probe(
    view: Projection, faces: NDArray[np.float32], owner: int, cone: Cone, t: Floats, grid: float
) -> tuple[Mask, Floats]:
    """Whether a point is inside, and how far on the ray would leave if the faces at its pixel were whole planes."""
    point = fma(cone.direction, t, cone.origin)
    (x, y), slack = _project(view, point), pixel_size(view, cone.origin) * 0.25
    column, row = (floor(each * (1.0 / to_floats(grid)) + 0.5) * grid for each in (x, y))
    is_known, entry, exit = _faces_at(view, faces, owner, column, row, point)
    ahead = minimum(_way_out(entry, cone.direction), _way_out(exit, cone.direction))
    return is_known & (entry.past < slack) & (exit.past < slack), where(is_known, ahead, np.inf)


@inline
def find_exit(view: Projection, faces: NDArray[np.float32], owner: int, size: float, cone: Cone, wanted: Mask) -> Exit:
    """Where rays leave a solid that is no larger than `size`: by Newton's method, or bisection where that strays."""
    pixel, t, going = pixel_size(view, cone.origin), to_floats(size / 32), wanted
    for _ in range(COARSE_PROBES):  # short steps first, or a ray would jump the hollow of a cup
        is_inside, ahead = _probe(view, faces, owner, cone, t, float(COARSE))
        going &= is_inside & (ahead > pixel)
        if not any_lane(going):
            break
        t = where(going, minimum(t + ahead - pixel * 0.5, minimum(t * 4.0, size)), t)
    inside, outside, going = to_floats(0.0), to_floats(size), wanted
    for _ in range(MOST_PROBES):
        is_inside, ahead = _probe(view, faces, owner, cone, t, 1.0)
        inside, outside = where(going & is_inside, t, inside), where(going & ~is_inside, t, outside)
        going &= (outside - inside > pixel) & ~(is_inside & (ahead < pixel))
        if not any_lane(going):
            break
        guess = t + ahead - pixel * 0.5
        guess = where((guess > inside) & (guess < outside - pixel * 0.25), guess, (inside + outside) * 0.5)
        t = where(going, minimum(guess, t * 4.0), t)
    face = _face_ahead(view, faces, owner, fma(cone.direction, inside, cone.origin), cone.direction)
    distance = maximum(inside + minimum(face.distance, outside - inside), 0.0)
    is_unseen = face.is_found & (face.distance > pixel * 4.0)  # it left by a face that is edge-on to the camera
    return Exit(wanted & face.is_found, distance, face.outward, face.is_curved, face.is_at_edge | is_unseen)


@inline
def _face_ahead(view: Projection, faces: NDArray[np.float32], owner: int, point: Vec3, direction: Vec3) -> Exit:
    """The first that a ray leaves by, of the four pixels around a point.

    That puts the edges of facets between pixels. Curved faces have their normals interpolated instead.
    """
    (x, y), first = _project(view, point), to_floats(np.inf)
    flat = curved = total = vec3(0.0, 0.0, 0.0)
    for corner in range(4):
        column, row = floor(x) + float(corner & 1), floor(y) + float(corner >> 1)
        is_known, entry, exit = _faces_at(view, faces, owner, column, row, point)
        to_entry, to_exit = _way_out(entry, direction), _way_out(exit, direction)
        t, face = where(is_known, minimum(to_entry, to_exit), np.inf), where(to_entry < to_exit, entry, exit)
        weight = where(t < np.inf, fma(1.0 - abs(x - column), 1.0 - abs(y - row), 1e-6), 0.0)
        curved = where(face.is_curved, fma(face.outward, weight, curved), curved)
        flat = where(t < first, where(face.is_curved, vec3(0.0, 0.0, 0.0), face.outward), flat)
        first, total = minimum(t, first), where(t < np.inf, total + face.outward, total)
    is_flat, are_alike = dot(flat, flat) > 0.0, dot(total, total) > 15.99  # as four unit normals that agree
    return Exit(first < np.inf, first, where(is_flat, flat, normalize(curved)), ~is_flat, is_flat & ~are_alike)


@formula
def _way_out(face: _Face, direction: Vec3) -> Floats:
    rate = dot(face.outward, direction)
    return where(rate > 0.0, -face.past / rate, np.inf)


@inline
def march(behind: Behind, cone: Cone, length: Floats, wanted: Mask) -> tuple[Mask, Mask, Floats]:
    """Whether each ray meets the depths; whether it ends out of sight behind them instead; and for either, its t.

    That of a ray which ends out of sight is where it was last seen.
    """
    pixel, sinking = pixel_size(behind.camera, cone.origin), -cone.direction.z
    step, meets, is_hidden = pixel * FIRST_STEP, wanted & ~wanted, wanted & ~wanted
    # Only between these does it pass the depths that the picture has.
    start, end = (cone.origin.z + behind.nearest - step) / sinking, (cone.origin.z + behind.farthest + step) / sinking
    start, end = where(sinking < 0.0, (end, start), (start, end))
    before = found = maximum(start, 0.0)
    end = minimum(end, minimum(length, 1e30))
    going = wanted & (before < end) & (step > 0.0) & (to_floats(behind.farthest - behind.nearest) >= 0.0)
    for _ in range(MOST_PASSED):
        after, dips = before, wanted & ~wanted
        while any_lane(going & ~dips):
            marching = going & ~dips
            before = where(marching, after, before)
            after = where(marching, minimum(maximum(fma(before, GROWTH, step), end * LEAST_SHARE), end), after)
            is_behind = _gap(behind, cone, after)[0] >= 0.0
            dips |= marching & is_behind & ~is_hidden
            is_hidden = (marching & is_behind) | (is_hidden & ~marching)
            going &= dips | (after < end)
        if not any_lane(dips):
            break
        # It has met a surface, or else gone behind its outline, far from it.
        t, is_outline = _crossing(behind, cone, before, after)
        gap, is_in_picture = _gap(behind, cone, fma(pixel, 2.0, t))
        depth = fma(pixel, SURFACE_DEPTH, t * 0.1) + fma(cone.spread, t, cone.width) * 4.0
        meets |= dips & ((gap < depth) | ~is_in_picture)
        t = where(is_outline, t + step, t)  # or half of the background beside it would show
        found = where(dips, where(meets, t, maximum(t * 0.9 - step * 2.0, 0.0)), found)
        going, before = dips & ~meets & (after < end), after
    return meets, is_hidden & ~meets, found


@inline
def _crossing(behind: Behind, cone: Cone, before: Floats, after: Floats) -> tuple[Floats, Mask]:
    """Also says whether the picture was empty just before it."""
    for _ in range(HALVINGS):
        middle = (before + after) * 0.5
        before, after = where(_gap(behind, cone, middle)[0] >= 0.0, (before, middle), (middle, after))
    # The rest from the slope, so that a flat wall is met exactly.
    short, over = _gap(behind, cone, before)[0], _gap(behind, cone, after)[0]
    is_outline = short == -np.inf
    return mix(before, after, where(is_outline, 1.0, clamp(short / (short - over), 0.0, 1.0))), is_outline


@inline
def _gap(behind: Behind, cone: Cone, t: Floats) -> tuple[Floats, Mask]:
    """How far a point is beyond the depth at its pixel, or at the nearest in the picture; and whether it is in that."""
    place = place_along(behind.camera, cone, t)
    coverage, depth, _ = look_up(behind, place, COVERAGE, 2)
    gap = -fma(cone.direction.z, t, cone.origin.z) - depth / coverage
    return where(coverage > SEEN, gap, -np.inf), _on_screen(behind.camera, place.x, place.y)


@inline
def look_up(behind: Behind, place: Place, plane: int, count: int) -> Vec3:
    """Trilinear, of two or three planes."""
    level = minimum(place.level, len(behind.levels) - 1.0)
    sharper = to_ints(level)
    between, found = level - to_floats(sharper), vec3(0.0, 0.0, 0.0)
    for step in range(2 if any_lane(between > 0.0) else 1):
        taps = _taps(behind.levels, place, minimum(sharper + step, len(behind.levels) - 1))
        third = _bilinear(behind.texels, taps, plane + 2) if count == 3 else between
        values = Vec3(_bilinear(behind.texels, taps, plane), _bilinear(behind.texels, taps, plane + 1), third)
        found = mix(found, values, between) if step else values
    return found


class _Taps(NamedTuple):
    upper: Ints
    lower: Ints
    pixels: Ints  # of a plane
    across: Floats
    down: Floats


@formula
def _taps(levels: NDArray[np.int32], place: Place, level: Ints) -> _Taps:
    start, width, height, pixels = fetch_rows(levels, level, 4, all_alike(level))
    scale = exp2(-to_floats(level))
    x, y = (
        clamp((each + 0.5) * scale - 0.5, 0.0, to_floats(side - 1))
        for each, side in ((place.x, width), (place.y, height))
    )
    column, row = to_ints(x), to_ints(y)
    upper, lower = (start + each * width + column for each in (row, minimum(row + 1, height - 1)))
    return _Taps(upper, lower, pixels, x - to_floats(column), y - to_floats(row))


@formula
def _bilinear(texels: NDArray[np.float32], taps: _Taps, plane: int) -> Floats:
    """Past the last column lies some other texel, which gets no weight."""
    upper, lower = (mix(*gather_twos(texels, row + taps.pixels * plane), taps.across) for row in taps[:2])
    return mix(upper, lower, taps.down)  # type: ignore[no-any-return]
