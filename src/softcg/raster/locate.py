"""From a primitive's id and a place on the screen to the exact point on the primitive.

The corners used here were neither clipped nor snapped, which is what makes depth exact.
"""

import math
from typing import NamedTuple

from softcg.kernel.arithmetic import any_lane, clamp, first_of, to_doubles, where
from softcg.kernel.compiler import inline
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather_points, gather_rows
from softcg.kernel.spans import Record, doubles_in, ints_in
from softcg.kernel.vectors import cross, narrow, transform_point
from softcg.raster.transform import divisor
from softcg.shading.draws import DrawList, View, draw_holding
from softcg.shading.surface import Hit


class Fragments(NamedTuple):
    """Places on the screen, in pixels, and the id of what is seen at each."""

    ids: Ints
    x: Floats
    y: Floats


class _Sheared(NamedTuple):
    """A triangle's corners, sheared so that the pixel's ray is the axis x = y = 0. Each field has all three."""

    x: Vec3
    y: Vec3
    w: Vec3


@inline
def next_draw(scene: DrawList, fragments: Fragments, waiting: Mask) -> tuple[int, Mask, Fragments]:
    """The draw of the first waiting lane, and its lanes. The rest become copies, so that all can be worked on."""
    first = first_of(fragments.ids, waiting)
    index = draw_holding(scene.first_id, first)
    own = waiting & (fragments.ids >= scene.first_id[index]) & (fragments.ids < scene.first_id[index + 1])
    if any_lane(~own):
        x, y = first_of(fragments.x, waiting), first_of(fragments.y, waiting)
        fragments = Fragments(where(own, fragments.ids, first), where(own, fragments.x, x), where(own, fragments.y, y))
    return index, own, fragments


@inline
def locate(
    view: View, part: Record, placement: Record, fragments: Fragments, first_id: int, is_stroke: bool
) -> tuple[Hit, Vec3]:
    """The nearest point of the primitive; and the weights of where the ray meets its plane, maybe outside it."""
    primitives = fragments.ids - first_id
    hit, sheared = meet_plane(view, part, placement.camera_from_model, primitives, fragments.x, fragments.y)
    on_plane = weights = hit.weights
    inside = (weights.x >= 0.0) & (weights.y >= 0.0) & (weights.z >= 0.0) & (weights.x + weights.y + weights.z < 2.0)
    # Snapping lets a triangle cover samples a hair outside it, and on an edge-on sliver that is a long way.
    if is_stroke:
        inside &= ~inside
    if any_lane(~inside):
        weights = where(inside, weights, _nearest_on_edges(sheared))
    return Hit(hit.face, hit.vertices, hit.corners, weights, hit.weights_dx, hit.weights_dy, hit.to_eye), on_plane


@formula
def meet_plane(
    view: View, part: Record, camera_from_model: Record, primitives: Ints, x: Floats, y: Floats
) -> tuple[Hit, _Sheared]:
    first, second, third, face = gather_rows(ints_in(part.primitives), primitives)
    points = (gather_points(doubles_in(part.surface.vertices), each) for each in (first, second, third))
    a, b, c = (transform_point(camera_from_model, point) for point in points)

    # The ray passes through (ray_x, ray_y) where w is 1.
    per_fx, per_fy = 1.0 / to_doubles(view.fx), 1.0 / to_doubles(view.fy)
    ray_y = (to_doubles(view.cy) - to_doubles(y)) * per_fy
    ray_x = (to_doubles(x) - view.cx + ray_y * view.skew) * per_fx
    w = Vec3(divisor(view, a), divisor(view, b), divisor(view, c))
    sheared = _Sheared(Vec3(a.x, b.x, c.x) - w * ray_x, Vec3(a.y, b.y, c.y) - w * ray_y, w)

    # Each weight is the area that the ray cuts off opposite its corner. They are perspective-correct as they are.
    areas = cross(sheared.x, sheared.y)
    per_total = 1.0 / (areas.x + areas.y + areas.z)
    weights = areas * per_total

    def change(of_areas: Vec3) -> Vec3:
        """The quotient rule."""
        return narrow((of_areas - weights * (of_areas.x + of_areas.y + of_areas.z)) * per_total)

    across = cross(sheared.y, w) * per_fx
    down = (cross(sheared.x, w) - across * view.skew) * per_fy
    to_eye = Vec3(-ray_x * view.perspective, -ray_y * view.perspective, to_doubles(1.0))
    return Hit(face, (first, second, third), (a, b, c), weights, change(across), change(down), to_eye), sheared


@inline
def _nearest_on_edges(corners: _Sheared) -> Vec3:
    """The weights of the point on the triangle's outline that is nearest to the pixel, on the screen."""
    zero = to_doubles(0.0)
    best, best_distance = Vec3(zero + 1.0, zero, zero), to_doubles(math.inf)
    for _ in range(3):
        fraction, distance = _nearest_on_first_edge(corners)
        best = where(distance < best_distance, Vec3(1.0 - fraction, fraction, zero), best)
        best_distance = where(distance < best_distance, distance, best_distance)
        corners, best = _Sheared(_rolled(corners.x), _rolled(corners.y), _rolled(corners.w)), _rolled(best)
    return best


@formula
def _nearest_on_first_edge(corners: _Sheared) -> tuple[Floats, Floats]:
    """How far from the first corner to the second, and the squared distance from the pixel there."""
    (ax, bx, _), (ay, by, _), (aw, bw, _) = corners
    along_x, along_y = bx * aw - ax * bw, by * aw - ay * bw
    a_ahead, b_ahead = ax * along_x + ay * along_y, bx * along_x + by * along_y
    fraction = clamp(a_ahead / (a_ahead - b_ahead), 0.0, 1.0)
    # Past a line's vanishing point the formula comes round from behind the eye.
    fraction = where((bw > 0.0) & (b_ahead <= 0.0), 1.0, fraction)
    fraction = where((aw > 0.0) & (a_ahead >= 0.0), 0.0, fraction)
    x, y, w = ax + (bx - ax) * fraction, ay + (by - ay) * fraction, aw + (bw - aw) * fraction
    return fraction, where(w > 0.0, (x * x + y * y) / (w * w), math.inf)


@formula
def _rolled(v: Vec3) -> Vec3:
    return Vec3(v.y, v.z, v.x)
