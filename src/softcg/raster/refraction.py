"""Screen-space refraction: the two pictures that glass looks into, which are drawn before the frame itself.

The first holds the faces by which each pixel's ray enters and leaves the nearest solid (Wyman, 2005). The second is
the scene without the nearest glass, with its depths and mipmaps. `glass.py` is their part in each tile, and
`glass_rays.py` follows rays through them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import warn
from softcg.geometry.boxes import posed_boxes
from softcg.images.outputs import SHADED
from softcg.kernel.arithmetic import picked
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats
from softcg.kernel.memory import load, store
from softcg.raster.pipeline import Rasterizer
from softcg.raster.screen_rays import COVERAGE, DEPTH, PHOTO_PLANES, SCENE_PLANES, THROUGH
from softcg.raster.tiles import (
    BEHIND_GLASS,
    FINDING_FACES,
    PHOTO,
    PLAIN_BACKGROUND,
    SKY,
    THROUGH_GLASS,
    GlassPass,
    RenderTargets,
    ShadePass,
)
from softcg.raster.transform import GeometryPass
from softcg.renderscene.draw_table import as_bytes
from softcg.renderscene.render_scene import RenderScene
from softcg.renderscene.tables import BACK, FRONT, SOLID, UNBENT, DrawList
from softcg.scene.camera import Camera
from softcg.settings import Settings
from softcg.shading.film import blank_planes, develop_radiance, linear_film
from softcg.shading.view import placements_of, sample_patterns

MOST_PIXELS = 1 << 26  # texels are counted in int32
# Glass cannot show what is in front of it, so that is clipped away, but for this share of the glass's own depth.
FOREGROUND_KEPT = 0.25


def refracts(draws: DrawList, settings: Settings) -> bool:
    """Whether a frame has glass that bends or blurs."""
    if draws.first_blended_id == draws.first_ground_id or SHADED.isdisjoint(settings.outputs):
        return False
    return settings.shading == "pbr" and settings.wireframe != "only" and bool((_kinds(draws) != UNBENT).any())


def draw_behind_glass(
    rasterizer: Rasterizer,
    geometry: GeometryPass,
    shading: ShadePass,
    scene: RenderScene,
    camera: Camera,
    settings: Settings,
) -> ShadePass:
    """The same pass, with all that its glass needs."""
    (width, height), draws, kinds = settings.size, geometry.scene, _kinds(geometry.scene)
    if width * height > MOST_PIXELS:
        warn(f'glass bends and absorbs nothing in over {MOST_PIXELS:,} pixels; use method="raytrace"')
        return shading
    # glTF's double-sidedness has no say over the boundary of a volume.
    both_sides = _with_sides(draws, np.where(kinds == SOLID, FRONT | BACK, draws.draws["sides"]))
    faces = np.zeros((height * width * bool((kinds == SOLID).any()), 3, 4), np.float32)
    if len(faces):
        solids = _with_sides(draws, np.where(kinds == SOLID, FRONT | BACK, 0))
        rasterizer.bin(geometry._replace(scene=solids, sides=0), sample_patterns(1, True, False))
        rasterizer.draw(shading._replace(glass=GlassPass(FINDING_FACES, faces)), RenderTargets())

    photo = _photo(scene, camera, settings)
    background = SKY if isinstance(settings.background, str) else PLAIN_BACKGROUND if photo is None else PHOTO
    planes = SCENE_PLANES if photo is None else SCENE_PLANES + PHOTO_PLANES
    levels = _levels(width, height, planes)
    films = {"color": shading.film, "radiance": linear_film(shading.film)}
    wanted = [film for name, film in films.items() if name in settings.outputs]
    texels = np.zeros((len(wanted), levels[-1, 0] + planes + LANES), np.float32)
    view = geometry.camera._replace(near=max(geometry.camera.near, _front_of(geometry, kinds != UNBENT)))
    rasterizer.bin(geometry._replace(scene=both_sides, camera=view), sample_patterns(settings.samples, True, False))
    for own, film in zip(texels, wanted, strict=True):
        picture = own[: planes * height * width].reshape(planes, height, width)
        picture[THROUGH:COVERAGE] = 1
        if photo is not None:
            picture[SCENE_PLANES:] = photo
        behind = shading._replace(film=film, glass=GlassPass(BEHIND_GLASS, faces, own[None], levels))
        rasterizer.draw(behind, RenderTargets(radiance=picture[:COVERAGE].view(np.int32)))
        _build_mipmaps(own, levels, planes, np.zeros(width + 4 * LANES, np.float32))
    is_seen = picture[COVERAGE] > 0
    depths = (
        float(picture[DEPTH].min(where=is_seen, initial=np.inf)),
        float(picture[DEPTH].max(where=is_seen, initial=-np.inf)),
    )
    reach = math.sqrt(sum((high - low) * (high - low) for low, high in zip(*scene.bounds, strict=True)))
    return shading._replace(glass=GlassPass(THROUGH_GLASS, faces, texels, levels, background, reach, *depths))


def _kinds(draws: DrawList) -> NDArray[np.int8]:
    return np.asarray(draws.materials["refraction"][draws.draws["material"]])


def _with_sides(draws: DrawList, sides: NDArray[Any]) -> DrawList:
    """What is hidden stays so."""
    rows = as_bytes(draws.draws).copy().view(draws.draws.dtype)
    rows["sides"] = np.where(rows["sides"], sides, 0)
    return draws._replace(draws=rows)


def _front_of(geometry: GeometryPass, is_glass: NDArray[np.bool_]) -> float:
    draws = geometry.scene
    poses = placements_of(draws, geometry.camera_from_world)["camera_from_model"][is_glass]
    low, high = posed_boxes(poses, draws.parts["bounds"][draws.draws["part"][is_glass]])
    return float((-high[:, 2] * 0.999 - (high[:, 2] - low[:, 2]) * FOREGROUND_KEPT).min())


def _photo(scene: RenderScene, camera: Camera, settings: Settings) -> NDArray[np.float32] | None:
    """The linear planes of the background, if it is a picture."""
    if isinstance(settings.background, str | tuple):
        return None
    photo = np.moveaxis(develop_radiance(blank_planes(settings.size), scene, camera, settings), 2, 0)
    photo[3] = 1 - photo[3]
    return photo


def _levels(width: int, height: int, planes: int) -> NDArray[np.int32]:
    rows = [(0, width, height, width * height)]
    while width > 1 or height > 1:
        width, height = (width + 1) // 2, (height + 1) // 2
        rows.append((rows[-1][0] + planes * rows[-1][3], width, height, width * height))
    return np.array(rows, np.int32)


@kernel
def _build_mipmaps(
    texels: NDArray[np.float32], levels: NDArray[np.int32], planes: int, line: NDArray[np.float32]
) -> None:
    """With the weights 1, 3, 3, 1 each way: a box's would show as blocks. Each row overwrites the last's spill."""
    for level in range(1, len(levels)):
        width, height, out = levels[level - 1, 1], levels[level - 1, 2], int(levels[level, 0])
        for plane in range(planes):
            start = levels[level - 1, 0] + plane * width * height
            for row in range(0, height, 2):
                a, b = start + max(row - 1, 0) * width, start + row * width
                c, d = start + min(row + 1, height - 1) * width, start + min(row + 2, height - 1) * width
                for x in range(0, width, LANES):
                    above, below = (
                        (load(texels, a + x), load(texels, b + x)),
                        (load(texels, c + x), load(texels, d + x)),
                    )
                    store(line, x + 1, _binomial(above[0], above[1], below[0], below[1]))
                line[0] = line[1]
                line[width + 1] = line[width + 2] = line[width]
                for x in range(0, levels[level, 1], LANES):
                    taps = (
                        _evens(line, 2 * x),
                        _evens(line, 2 * x + 1),
                        _evens(line, 2 * x + 2),
                        _evens(line, 2 * x + 3),
                    )
                    store(texels, out + x, _binomial(taps[0], taps[1], taps[2], taps[3]))
                out += levels[level, 1]


@inline
def _evens(line: NDArray[np.float32], start: int) -> Floats:
    return _every_other(load(line, start), load(line, start + LANES))


@formula
def _every_other(first: Floats, second: Floats) -> Floats:
    return picked(first, second, list(range(0, 2 * LANES, 2)))


@formula
def _binomial(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    return (a + d) * 0.125 + (b + c) * 0.375
