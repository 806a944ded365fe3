"""Why each primitive is culled, and so why a picture is empty.

The geometry kernel keeps no such record. So its tests are called again here, for one primitive in each lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import warn
from softcg.kernel.arithmetic import lane_index, minimum, sqrt, to_ints, where
from softcg.kernel.compiler import formula, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import store_where
from softcg.kernel.vectors import cross, dot, largest
from softcg.raster.cull import BEYOND_FAR, BEYOND_NEAR, is_finite, shared_outcodes, shows_a_side, sides_and_width
from softcg.raster.transform import ClipPoint, ClipTriangle, GeometryPass, corners_in_clip_space
from softcg.renderscene.tables import SIDES_DRAWN, TRIANGLES, DrawList
from softcg.scene.camera import Camera
from softcg.settings import Settings
from softcg.shading.view import Projection, placements_of

# In the order of the tests. THIN is under a pixel across, and so may fall between the samples.
NOT_FINITE, BEHIND_CAMERA, TOO_NEAR, TOO_FAR, BESIDE, CULLED, THIN, KEPT = range(8)


def diagnose_culling(geometry: GeometryPass) -> NDArray[np.int32]:
    """The verdict on each primitive but the ground's."""
    verdicts = np.empty(int(geometry.scene.first_id[-1]), np.int32)
    _diagnose(geometry, placements_of(geometry.scene, geometry.camera_from_world), verdicts)
    return verdicts[: geometry.scene.first_ground_id]


@kernel
def _diagnose(geometry: GeometryPass, placements: NDArray[Any], verdicts: NDArray[np.int32]) -> None:
    scene, view = geometry.scene, geometry.camera
    for index in range(len(scene.draws)):
        part, matrix = scene.parts[scene.draws[index].part], placements[index].camera_from_model
        sides, width = sides_and_width(geometry, index, placements[index].mirrored)
        count = scene.first_id[index + 1] - scene.first_id[index]
        for first in range(0, count, LANES):
            corners = corners_in_clip_space(view, matrix, part, minimum(lane_index() + first, count - 1))
            verdict = to_ints(KEPT)
            if part.kind == TRIANGLES:
                verdict = where(shows_a_side(corners, sides), where(_is_thin(corners), THIN, verdict), CULLED)
            verdict = _unless_outside(corners, shared_outcodes(view, corners, width + 1.0), verdict)
            store_where(verdicts, scene.first_id[index] + first, lane_index() < count - first, (verdict,))


@formula
def _unless_outside(corners: ClipTriangle, outcode: Ints, verdict: Ints) -> Ints:
    """The sides overrule the clip range, because no change of that would bring in what is beside the view."""
    is_behind = largest(Vec3(*(corner.depth for corner in corners))) <= 0.0
    verdict = where((outcode & BEYOND_NEAR) != 0, TOO_NEAR, where((outcode & BEYOND_FAR) != 0, TOO_FAR, verdict))
    verdict = where((outcode & ~(BEYOND_NEAR | BEYOND_FAR)) != 0, BESIDE, verdict)
    verdict = where(is_behind & ((outcode & BEYOND_NEAR) != 0), BEHIND_CAMERA, verdict)
    return where(is_finite(corners), verdict, NOT_FINITE)


@formula
def _is_thin(corners: ClipTriangle) -> Mask:
    """Whether some corner is within a pixel of the line through the other two."""

    def slack(corner: ClipPoint, start: ClipPoint, end: ClipPoint) -> Floats:
        line = cross(Vec3(*start[:3]), Vec3(*end[:3]))
        return abs(corner.w) * sqrt(line.x * line.x + line.y * line.y) - abs(dot(line, Vec3(*corner[:3])))

    a, b, c = corners
    return largest(Vec3(slack(a, b, c), slack(b, c, a), slack(c, a, b))) >= 0.0


def why_empty(geometry: GeometryPass) -> str:
    """Each reason that holds, with the commonest first, and what to do about that one."""
    each, draws = diagnose_culling(geometry), geometry.scene
    # What passes every test and still covers nothing goes by a corner of the picture, or is cut away in view.
    counts = np.bincount(np.where(each == KEPT, BESIDE, each))
    reasons = _reasons(geometry.camera, geometry.sides)
    held = [
        (int(counts[verdict]), *reasons[verdict]) for verdict in np.argsort(-counts, kind="stable") if counts[verdict]
    ]
    noun = "triangle" if (draws.parts["kind"] == TRIANGLES).all() else "primitive"
    _, reason, advice = held[0]
    if len(held) == 1:
        return f"{f'all {len(each):,} {noun}s are' if len(each) > 1 else f'its one {noun} is'} {reason}; {advice}"
    *most, last = (f"{count:,} {'is' if count == 1 else 'are'} {reason}" for count, reason, _ in held)
    return f"of {len(each):,} {noun}s, {', '.join(most)} and {last}; {advice}"


def _reasons(view: Projection, sides: int) -> dict[int, tuple[str, str]]:
    show_both_sides = "leave cull out" if sides else "make the material double_sided"
    return {
        NOT_FINITE: ("at NaN or infinite coordinates", "check the vertices and the transforms"),
        BEHIND_CAMERA: ("behind the camera", "turn the camera round, or move it back"),
        TOO_NEAR: (f"outside the clip range (nearer than near={view.near:g})", "make near smaller"),
        TOO_FAR: (f"outside the clip range (beyond far={view.far:g})", "make far larger"),
        BESIDE: ("outside the field of view", "aim the camera at the scene, or widen its view"),
        CULLED: ("culled", f"look from the other side, or {show_both_sides}"),
        THIN: ("smaller than a pixel, or edge-on", "move the camera closer or aside, and check the units"),
    }


def warn_of_an_empty_picture(draws: DrawList, view: Projection, camera: Camera, settings: Settings) -> None:
    if camera.optics:  # the reasons are worked out for a pinhole
        warn("the picture is empty: everything is out of the camera's view, culled, or smaller than a pixel")
        return
    geometry = GeometryPass(draws, view, camera.camera_from_world, SIDES_DRAWN[settings.cull])
    warn(f"the picture is empty: {why_empty(geometry)}")
