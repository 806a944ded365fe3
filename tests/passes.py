"""Running the rasteriser's passes one at a time, and whole-number coverage to hold them to."""

import numpy as np
from shapes import at_pixels

import softcg as cg
from softcg.raster.pipeline import Rasterizer
from softcg.raster.tiles import RenderTargets, ShadePass
from softcg.raster.transform import GeometryPass
from softcg.renderscene.render_scene import NORMALS, PLANES, Needs, borrow
from softcg.renderscene.tables import MAPS
from softcg.scene.posing import Pose
from softcg.scene.scene import as_scene
from softcg.shading.view import MSAA_PATTERNS, SamplePatterns, projection_of, sample_patterns


def binned(scene, camera, samples=1, threads=1, **options):
    """A rasteriser that has been through cull, transform, clip and bin."""
    scene, rasterizer = as_scene("scene", scene), Rasterizer()
    with borrow(scene, Pose.at(scene.tree, None, None), Needs(NORMALS | PLANES, MAPS)) as arrays:
        view = projection_of(camera, camera.size, arrays.bounds)
        rasterizer.threads, rasterizer.held = threads, [scene, arrays]
        geometry = GeometryPass(arrays.draw_list, view, camera.camera_from_world, **options)
        rasterizer.bin(geometry, sample_patterns(samples, wants_color=True, wants_ids=False))
    return rasterizer


def listed_under(rasterizer, tile):
    """In order, the id, (3, 2) subpixels and three reversed depths of each triangle in a tile's lists."""
    bins, found = rasterizer.bins, []
    for entry in bins.first_entry[:, tile]:
        while entry >= 0:
            entry, packet, live = bins.entries[entry]
            for rows in bins.packets[packet].T[(live >> np.arange(16)) & 1 == 1]:
                corners = rows[:9].reshape(3, 3)
                found.append((int(rows[9]), corners[:, :2].astype(np.int64), corners[:, 2].view(np.float32)))
    return found


def visibility_buffer(rasterizer):
    """The ids and reversed depths of a picture of one tile, each (64, 64, samples)."""
    patterns = rasterizer.patterns
    rasterizer.patterns = SamplePatterns(color=patterns.color[:0], centre=patterns.color)
    rasterizer.draw(ShadePass(), RenderTargets())
    rasterizer.patterns, tile, samples = patterns, rasterizer._memory[0].tile, len(patterns.color)
    blocks = (each[: 64 * 64 * samples].reshape(16, 16, samples, 4, 4) for each in (tile.ids, tile.reversed_z))
    return [each.transpose(0, 3, 1, 4, 2).reshape(64, 64, samples).copy() for each in blocks]


def random_corners(seed, count, reach, size=(64, 64), step=1):
    """(count, 3, 2) whole subpixels. A coarse step puts many samples exactly on edges."""
    random = np.random.default_rng(seed)
    pixels = random.uniform((0, 0), size, (count, 1, 2)) + random.uniform(-reach, reach, (count, 3, 2))
    return np.rint(pixels * 256 / step).astype(np.int64) * step


def mesh_at(corners, depths, **options):
    """For `pixel_camera`, from subpixels and a depth for each corner."""
    vertices = at_pixels(corners.reshape(-1, 2) / 256, np.broadcast_to(depths, corners.shape[:2]).ravel())
    return cg.Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), **options)


def twice_area(corners):
    (ax, ay), (bx, by) = corners[1] - corners[0], corners[2] - corners[0]
    return ax * by - ay * bx


def weights_at_samples(corners, samples, size=(64, 64)):
    """Whether one triangle covers each (row, column, sample), and its three screen-space weights there.

    The top-left rule is the same as moving each sample a hair to the right, and far less than that down.
    """
    dx, dy = MSAA_PATTERNS[samples].T * 8
    y, x = np.mgrid[: size[1], : size[0]][..., None] * 256 + np.array([dy, dx])[:, None, None]
    area, inside, weights = twice_area(corners), True, []
    for (px, py), (qx, qy) in zip(np.roll(corners, -1, 0), np.roll(corners, -2, 0), strict=True):
        edge = (qx - px) * (y - py) - (qy - py) * (x - px)
        inside &= np.where(edge != 0, edge, py - qy or qx - px) * np.sign(area) > 0
        weights.append(edge / (area or 1))
    return inside, np.stack(weights, axis=-1)
