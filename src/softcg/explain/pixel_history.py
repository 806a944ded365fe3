"""Pixel history: what covers a pixel, and what stopped each loser. It is drawn with every test off, then each on."""

import math

import numpy as np
from numpy.typing import NDArray

from softcg.explain.capture import Capture, without_depth_test
from softcg.explain.findings import Contender, Verdict, Winner
from softcg.raster.tiles import NO_GLASS
from softcg.renderscene.tables import BACK, BLENDED, FRONT, MASKED, UNBENT, DrawList
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene
from softcg.shading.aovs import LEAST_VISIBLE, AovOptions
from softcg.shading.view import NEAR_SHARE


def contenders_at(
    capture: Capture, scene: Scene, camera: Camera, pixel: tuple[int, int], winner: Winner | None
) -> tuple[list[Contender], int | None]:
    """From front to back; and the id of the winner's primitive."""
    geometry, view = capture.picture, capture.picture.camera
    unculled = geometry._replace(scene=_all_blended(geometry.scene), sides=FRONT | BACK)
    near = min(view.near, view.reversed_z_offset * NEAR_SHARE) if view.perspective else 0.0

    capture.bin_again(unculled._replace(camera=view._replace(near=near, far=math.inf)))
    ids = np.unique(capture.fragments_at(pixel).ids)
    options = AovOptions(camera.world_from_camera, wires_only=capture.shading.wires_only)
    aovs = capture.aovs_at(pixel, ids, options)
    capture.bin_again(unculled)
    in_range = set(capture.fragments_at(pixel).ids.tolist())
    capture.bin_again(unculled._replace(sides=geometry.sides))
    facing = capture.fragments_at(pixel)
    opacities = dict(zip(facing.ids.tolist(), (1 - facing.transmittance.mean(axis=1)).tolist(), strict=True))
    capture.bin_again(geometry)
    shaded = set(capture.fragments_at(pixel).ids.tolist())

    def verdict(primitive: int, depth: float) -> tuple[Verdict, str]:
        if primitive == winning:
            return "won", "it is painted last" if len(geometry.paint_order) else "it is the nearest that is drawn"
        if primitive not in in_range and primitive not in opacities:
            is_near = abs(depth - view.near) < abs(depth - view.far)
            return "clipped", f"nearer than near={view.near:g}" if is_near else f"beyond far={view.far:g}"
        if primitive not in opacities:
            return "culled", f"its {'front' if geometry.sides == BACK else 'back'} is towards the camera"
        if opacities[primitive] < LEAST_VISIBLE:
            return "cut out", "its alpha leaves a hole here"
        if primitive in shaded and depth > glass_depth:
            return "refracted", "glass over it bends or blurs the view, so the pixel may show another place"
        if primitive in shaded and winning is not None and winning >= geometry.scene.first_blended_id:
            return "shows through", "what is over it is blended"
        if len(geometry.paint_order):
            return "painted over", "it is earlier in the painter's order"
        if winner is None or depth <= winner.depth * (1 + 1e-6):
            return "tied", "too close to call, so rounding or the order of drawing decides"
        return "behind", f"{depth - winner.depth:.4g} farther than the winner"

    order = np.argsort(aovs.depth, kind="stable")
    columns = (ids, aovs.instance, aovs.triangle, aovs.depth)
    rows = list(zip(*(column[order].tolist() for column in columns), strict=True))
    glass_depth = min((row[3] for row in rows if row[0] in shaded and _refracts(capture, row[0])), default=math.inf)
    same = [row for row in rows if winner and row[1:3] == (winner.instance, winner.triangle) and row[0] in opacities]
    winning = min(same, key=lambda row: abs(row[3] - winner.depth))[0] if winner and same else None
    found = [Contender(node, scene[node].name, face, at, *verdict(own, at)) for own, node, face, at in rows]
    if winner and winning is None:  # a ray, which is not snapped, can meet a triangle a hair beyond its samples
        found.append(Contender(*winner[:4], "won", "the pixel's ray meets it"))
        found.sort(key=lambda contender: contender.depth)
    return found, winning


def draw_of(draws: DrawList, primitive: int) -> int:
    return int(np.searchsorted(draws.first_id, primitive, side="right")) - 1


def _refracts(capture: Capture, primitive: int) -> bool:
    draws = capture.picture.scene
    material = draws.materials[draws.draws["material"][draw_of(draws, primitive)]]
    return bool(capture.shading.glass.step != NO_GLASS and material["refraction"] != UNBENT)


def _all_blended(draws: DrawList) -> DrawList:
    """A masked material then reports its holes, as a blended one does its alpha."""
    materials: NDArray[np.void] = draws.materials.copy()
    materials["alpha_mode"][materials["alpha_mode"] == MASKED] = BLENDED
    return without_depth_test(draws)._replace(materials=materials)
