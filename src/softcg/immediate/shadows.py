"""One hard shadow map for a lamp, fitted around the casters. It needs no look at the picture, so worlds can share a
dispatch; `raster.shadow_maps` has the cascades that do."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.portable import compose
from softcg.immediate.frames import Floats, turned
from softcg.immediate.tables import Tables, point_to, tiled
from softcg.raster.pipeline import CENTRES_ONLY
from softcg.raster.tiles import ShadePass
from softcg.raster.transform import GeometryPass
from softcg.raster.worlds import WorldRows, dispatch
from softcg.renderscene.tables import DrawList
from softcg.shading.pcss import LEAST_MARGIN
from softcg.shading.view import Projection

LEAST_SIDE, TEXELS_PER_PIXEL = 128, 1.2


class Casters(NamedTuple):
    listed: DrawList
    tables: Tables
    corners: Floats  # see `draw_corners`
    sides: NDArray[Any]  # of each draw in each world, those that cast shadows


class Lamp(NamedTuple):
    """In each world. It shines down its -Z."""

    lamp_from_world: Floats
    is_positional: NDArray[np.bool_]
    limit: Floats  # how far from its axis the map may reach, at w = 1
    near: Floats
    far: Floats


def shadow_side(picture: tuple[int, int]) -> int:
    return max(LEAST_SIDE, 64 * round(max(picture) * TEXELS_PER_PIXEL / 64))


def draw_shadow_map(
    casters: Casters, lamp: Lamp, side: int, world_from_camera: Floats, out: NDArray[Any], threads: int
) -> NDArray[np.int32]:
    """Fill in a SHADOW_MAP for each world, and return the depths that they point to. Blended draws cast fully."""
    end, matrices = casters.listed.first_ground_id, lamp.lamp_from_world
    seen = turned(matrices[:, None, None, :3, :3], casters.corners) + matrices[:, None, None, :3, 3]
    projection = _fitted(lamp, seen, casters.sides != 0, side)
    draws, depths = tiled(casters.tables.draws, 1)[0], np.empty((len(out), side, side), np.int32)
    draws["sides"] = casters.sides
    listed = casters.listed._replace(first_masked_id=end, first_blended_id=end)
    rows = WorldRows(*casters.tables._replace(draws=draws), projection, matrices, depth_bits=depths)
    dispatch(
        GeometryPass(listed, Projection(side, side), matrices[0], faces_only=True),
        ShadePass(),
        CENTRES_ONLY,
        rows,
        len(out),
        threads,
    )

    out["width"], out["height"], out["margin"] = side, side, LEAST_MARGIN
    out["lamp_from_camera"] = compose(matrices, world_from_camera)[:, :3]
    out["focal_length"], out["cx"], out["cy"], out["perspective"] = projection.take((0, 3, 4, 5), axis=1).T
    point_to(out["depths"], depths)
    return depths


def _fitted(lamp: Lamp, corners: Floats, casts: NDArray[np.bool_], side: int) -> Floats:
    """The fields of a `Projection` after its size."""
    _, is_positional, limit, near, far = lamp
    depth = -corners[..., 2]
    w = np.where(is_positional[:, None, None], np.maximum(depth, near[:, None, None]), 1.0)
    shows, on_plane = (casts & (depth.max(axis=-1) > near[:, None]))[..., None, None], corners[..., :2] / w[..., None]
    bound = limit[:, None]
    low = np.clip(on_plane.min(axis=(1, 2), where=shows, initial=np.inf), -bound, bound)
    high = np.clip(on_plane.max(axis=(1, 2), where=shows, initial=-np.inf), -bound, bound)
    # Texels have a few sizes, and lie on a grid, so that the edges of still shadows do not crawl.
    mantissa, exponent = np.frexp(np.maximum((high - low).max(axis=1), limit * 1e-4) / (side - 2 * LEAST_MARGIN - 2))
    texel = np.ldexp(np.ceil(mantissa * 8) / 8, exponent)
    (x, y), centre = np.rint((low + high) / (2 * texel[:, None])).T, (side - 1) / 2
    lens = 1 / texel, 1 / texel, 0 * texel, centre - x, centre + y, is_positional
    return np.array([*lens, near, far, np.where(is_positional, far, near), is_positional - 1.0]).T.copy()
