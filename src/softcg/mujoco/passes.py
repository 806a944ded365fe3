"""A frame of MuJoCo's, for one world or many: a shadow map for each lamp, the picture in the mirror, then the view."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import read_only
from softcg.errors import ArgumentError
from softcg.formats.mjcf.shapes import BOX, PLANE
from softcg.geometry import vectors
from softcg.geometry.portable import compose, sin_cos_each
from softcg.immediate.frames import axes_around, inverse, looking, turned, unit
from softcg.immediate.shadows import Casters, Lamp, draw_shadow_map, shadow_side
from softcg.immediate.tables import NO_SAMPLES, UPWARD_PATTERNS, Tables, as_bytes, draw_corners, point_to, tiled
from softcg.mujoco.assets import Assets
from softcg.mujoco.classic import CLASSIC, UNIFORMS
from softcg.mujoco.layout import Layout, is_blended, pose_meshes
from softcg.mujoco.snapshots import DECOR, GEOM, HAZE, SKY, SPOT, Snapshot
from softcg.raster.tiles import OPAQUE_ONLY, ShadePass
from softcg.raster.transform import GeometryPass
from softcg.raster.worlds import WorldRows, dispatch, joined
from softcg.renderscene.tables import BACK, FRONT, DrawList
from softcg.shading.film import Film
from softcg.shading.lights import NO_LIGHTING
from softcg.shading.pcss import SHADOW_MAP
from softcg.shading.view import MSAA_PATTERNS, Projection, SamplePatterns

SKY_DISTANCE = 0.7  # of the far plane's
WIDEST_SHADOW_CONE = 80.0  # degrees off a spot's axis
PIXELS_AT_ONCE = 1 << 21  # of pictures and shadow maps
MOST_LAYOUTS_KEPT = 8

_SHADING = ShadePass(
    NO_LIGHTING._replace(key=CLASSIC), OPAQUE_ONLY, film=Film(background=(0.0, 0.0, 0.0, 1.0), encodes=False)
)
Floats = NDArray[np.float64]


class Pictures(NamedTuple):
    """Of each world, with row 0 on top. One that is not wanted is empty."""

    color: NDArray[np.uint8]  # RGBA
    depth: NDArray[np.float32]  # infinite where nothing is drawn


class _View(NamedTuple):
    """A camera for each world."""

    size: tuple[int, int]
    projection: Floats  # the fields of `Projection` after the size
    camera_from_world: Floats
    eye: Floats


class Stage:
    """Draws the snapshots of one model."""

    def __init__(self, model: Any) -> None:
        self.assets = Assets(model)
        self._layouts: dict[object, Layout] = {}

    def draw(
        self, snapshots: Sequence[Snapshot], size: tuple[int, int], color: bool, depth: bool, threads: int
    ) -> Pictures:
        (width, height), count = size, len(snapshots)
        out = Pictures(
            np.empty((count * color, height, width, 4), np.uint8), np.empty((count * depth, height, width), np.float32)
        )
        step, first = max(threads, PIXELS_AT_ONCE // (width * height + self._shadow_side(size) ** 2)), 0
        for key, alike in itertools.groupby(snapshots, _shape_of):
            while chosen := list(itertools.islice(alike, step)):
                own = slice(first, first := first + len(chosen))
                _Frame(self, key, chosen, size, threads).draw(Pictures(out.color[own], out.depth[own]))
        return out

    def layout(self, key: object, *arguments: Any) -> Layout:
        key = key, self.assets.version, arguments[-1]
        kept = self._layouts.pop(key, None)
        layout = self._layouts[key] = kept or Layout(self.assets, *arguments)
        if len(self._layouts) > MOST_LAYOUTS_KEPT:
            del self._layouts[next(iter(self._layouts))]
        return layout

    def _shadow_side(self, size: tuple[int, int]) -> int:
        """A map is fitted around the casters, so it can be far smaller than MuJoCo's own."""
        return max(min(shadow_side(size), self.assets.shadow_side), 16)


def _shape_of(snapshot: Snapshot) -> object:
    """Worlds that agree in this have one layout, and the same passes."""
    geoms, flags = snapshot.geoms, snapshot.flags
    columns = [geoms[name] for name in ("type", "dataid", "texid")] + [
        is_blended(geoms, flags),
        geoms["reflectance"] > 0,
    ]
    columns += [snapshot.lights["castshadow"], geoms["size"][geoms["type"] == PLANE, :2] == 0]
    posed = tuple((row, int(geoms["objid"][row]), len(each.vertices)) for row, each in snapshot.deformed.items())
    return tuple(each.tobytes() for each in columns), posed, flags


class _Frame:
    """Worlds of one shape. Every array has a row for each."""

    def __init__(
        self, stage: Stage, key: object, snapshots: list[Snapshot], size: tuple[int, int], threads: int
    ) -> None:
        self.stage, self.assets, self.key, self.threads = stage, stage.assets, key, threads
        self.flags, self.count = snapshots[0].flags, len(snapshots)
        self.view = _view(_stacked([each.eyes for each in snapshots]), size)
        self.lights = _stacked([each.lights for each in snapshots])
        self.posed = [pose_meshes(self.assets, each.geoms, each.deformed) for each in snapshots]
        self.geoms = _stacked([each.geoms for each in snapshots])
        if self.flags.segment:
            self.geoms["rgba"] = _segment_colors(self.geoms["segid"], self.flags.idcolor)
        elif self.flags.skybox and self.assets.skybox >= 0 and not self.flags.wireframe:
            self.geoms = _stacked(list(zip(self.geoms, self._sky(), strict=True)))
        # Only the first surface that could mirror does.
        geoms = self.geoms[0]
        could = (
            ((geoms["type"] == PLANE) | (geoms["type"] == BOX))
            & (geoms["reflectance"] > 0)
            & ~is_blended(geoms, self.flags)
        )
        self.mirror = int(could.argmax()) if could.any() and self.flags.reflection and not self.flags.segment else -1
        self.reflectance = self.geoms["reflectance"][:, self.mirror].copy() if self.mirror >= 0 else None
        self.geoms["reflectance"] = np.arange(len(geoms)) == self.mirror

    def draw(self, out: Pictures) -> None:
        layout, tables = self._tables(is_coarse=False)
        samples = (
            1 if self.flags.segment else max(count for count in MSAA_PATTERNS if count <= max(self.assets.samples, 1))
        )
        pattern = UPWARD_PATTERNS[samples] if len(out.color) else NO_SAMPLES
        rows = WorldRows(*tables, self.view.projection, self.view.camera_from_world)
        if len(out.depth):
            rows = rows._replace(depth_bits=out.depth.view(np.int32))
        if len(out.color):
            casts = (self.lights["castshadow"][0] != 0) & (
                self.flags.shadow and not self.flags.segment and self.assets.shadow_side > 0
            )
            lights = self.lights.take(np.argsort(casts, kind="stable"), axis=1)
            uniforms = self._uniforms(lights, self.view.camera_from_world, int((~casts).sum()))
            coarse = self._tables(is_coarse=True) if casts.any() or self.mirror >= 0 else None
            if coarse and casts.any():
                maps, _held_depths = self._shadow_maps(*coarse, lights[:, np.count_nonzero(~casts) :])
                rows = rows._replace(shadow_maps=maps)
                rows.draws["tint"][:, layout.unlit_in_each_pass, :3] *= 1 + maps.shape[1]
            if coarse and self.mirror >= 0:
                _held_reflections = self._reflections(*coarse, lights, pattern, uniforms)
            rows = rows._replace(color=out.color.view(np.int32)[..., 0], uniforms=as_bytes(uniforms))
        self._dispatch(layout.draw_list, rows, SamplePatterns(pattern, MSAA_PATTERNS[1][: len(out.depth) > 0]))

    def _tables(self, is_coarse: bool) -> tuple[Layout, Tables]:
        layout = self.stage.layout(self.key, self.geoms[0], self.posed[0], self.flags, is_coarse)
        return layout, layout.tables(self.geoms, self.posed)

    def _dispatch(self, listed: DrawList, rows: WorldRows, patterns: SamplePatterns) -> None:
        wires = self.assets.line_width * self.flags.wireframe
        geometry = GeometryPass(listed, Projection(*self.view.size), rows.camera_from_world[0], wire_width=float(wires))
        shading = _SHADING._replace(wires_only=True, wire_width=float(wires)) if wires else _SHADING
        dispatch(geometry, shading, patterns, rows, self.count, self.threads)

    def _sky(self) -> NDArray[Any]:
        """Geoms for the skybox, and for the haze where the first endless plane meets it. Both go with the camera."""
        planes = np.flatnonzero((self.geoms["type"][0] == PLANE) & ~self.geoms["size"][0, :, :2].any(axis=1))
        sky, distance = (
            np.zeros((self.count, 1 + (self.flags.haze and len(planes) > 0)), GEOM),
            self.view.projection[:, 7:8] * SKY_DISTANCE,
        )
        sky["pos"], sky["size"], sky["rgba"], sky["category"] = self.view.eye[:, None], distance[..., None], 1, DECOR
        sky["type"], sky["texid"], sky["mat"] = SKY, self.assets.skybox, (1, 0, 0, 0, 0, -1, 0, 1, 0)
        if sky.shape[1] > 1:
            haze, ground = sky[:, 1], self.geoms[:, planes[0]]
            up = ground["mat"][:, 2::3]
            height = ((self.view.eye - ground["pos"]) * up).sum(axis=1, keepdims=True)
            haze["type"], haze["texid"], haze["mat"], haze["rgba"][:, :3] = (
                HAZE,
                -1,
                ground["mat"],
                self.assets.haze_color,
            )
            haze["pos"], haze["size"][:, 2:] = self.view.eye - up * height, height
        return sky

    def _uniforms(self, lights: NDArray[Any], camera_from_lights: Floats, first_casting: int) -> NDArray[Any]:
        uniforms, count = np.zeros(self.count, UNIFORMS), lights.shape[1]
        uniforms["lights"], uniforms["first_casting"], uniforms["unlit_ambient"] = (
            count,
            first_casting,
            0.3 * (not count),
        )
        uniforms["pixel_map"], uniforms["size"] = self.view.projection.take((0, 1, 3, 4, 5), axis=1), self.view.size
        turn, shift = camera_from_lights[:, None, :3, :3], camera_from_lights[:, None, :3, 3]
        uniforms["position"][:, :count] = turned(turn, lights["pos"]) + shift
        uniforms["backward"][:, :count] = unit(turned(turn, -lights["dir"]))
        for name in ("attenuation", "ambient", "diffuse", "specular", "exponent"):
            uniforms[name][:, :count] = lights[name]
        uniforms["exponent"][:, :count] *= lights["cutoff"] < 180  # which to OpenGL means no cone
        uniforms["is_spot"][:, :count] = lights["type"] == SPOT
        uniforms["cosine"][:, :count] = _cosines(lights["cutoff"].tobytes()).reshape(lights.shape)
        start, end = self.assets.fog
        if self.flags.fog and not self.flags.segment and end > start:
            uniforms["fog"], uniforms["fog_color"] = (1 / (end - start), start / (start - end)), self.assets.fog_color
        return uniforms

    def _reflections(
        self, layout: Layout, tables: Tables, lights: NDArray[Any], pattern: NDArray[np.int32], uniforms: NDArray[Any]
    ) -> NDArray[np.int32]:
        """The mirrored scene, dimmed, under mirrored lamps and without shadows. `uniforms` gets to point to it."""
        mirror, view = self.geoms[:, self.mirror], self.view
        normal = mirror["mat"][:, 2::3].astype(np.float64)
        level = (normal * mirror["pos"]).sum(axis=1) + mirror["size"][:, 2] * (mirror["type"] == BOX)
        flip = tiled(np.eye(4), self.count)
        flip[:, :3, :3] -= 2 * normal[:, :, None] * normal[:, None]
        flip[:, :3, 3] = 2 * normal * level[:, None]
        height = (normal * view.eye).sum(axis=1) - level

        own = self._uniforms(lights, compose(view.camera_from_world, flip), lights.shape[1])
        own["mirror"][:, :3], own["mirror"][:, 3] = turned(view.camera_from_world[:, :3, :3], normal), height
        draws, (width, rows) = tiled(tables.draws, 1)[0], view.size
        draws["tint"][..., :3] *= self.reflectance[:, None, None]  # type: ignore[index]
        reach = (draw_corners(tables) * normal[:, None, None]).sum(axis=-1).max(axis=-1) - level[:, None]
        draws["sides"] *= (layout.geom != self.mirror) & (layout.kinds > HAZE) & (reach > 0) & (height[:, None] > 0)
        pictures = np.empty((self.count, rows, width), np.int32)
        mirrored = tables._replace(draws=draws, world_from_model=compose(flip[:, None], tables.world_from_model))
        seen = WorldRows(*mirrored, view.projection, view.camera_from_world, uniforms=as_bytes(own), color=pictures)
        self._dispatch(layout.draw_list, seen, SamplePatterns(pattern, NO_SAMPLES))

        uniforms["mirror"] = own["mirror"]
        point_to(uniforms["reflection"], pictures)
        return pictures

    def _shadow_maps(self, layout: Layout, tables: Tables, lights: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
        """A row of SHADOW_MAP for each world and lamp, and the depths that they point to."""
        side, own = self.stage._shadow_side(self.view.size), self.geoms.take(layout.geom, axis=1)
        maps, held, corners = np.zeros(lights.shape, SHADOW_MAP), [], draw_corners(tables)
        planes = np.flatnonzero(layout.kinds == PLANE)
        normals, world_from_camera = own["mat"][:, planes, 2::3], inverse(self.view.camera_from_world)
        # How far each draw's middle lies above each plane.
        heights = ((corners.mean(axis=2)[:, None] - own["pos"][:, planes, None]) * normals[:, :, None]).sum(axis=-1)
        for index, light in enumerate(lights.T):
            is_spot, backward = light["type"] == SPOT, unit(-light["dir"].astype(np.float64))
            casts = (own["castshadow"] != 0) & (own["category"] != DECOR)
            # A floor, with nothing beyond it, would only widen the map.
            to_light = np.where(
                is_spot[:, None, None], light["pos"][:, None] - own["pos"][:, planes], backward[:, None]
            )
            beyond = heights * np.sign((to_light * normals).sum(axis=-1))[..., None] < -1e-6
            casts[:, planes] &= (beyond & (layout.kinds > HAZE)).any(axis=-1)

            lamp_from_world = looking(axes_around(backward).swapaxes(1, 2), light["pos"])
            sine, cosine = sin_cos_each(
                np.minimum(light["cutoff"] * float(self.assets.shadow_scale), WIDEST_SHADOW_CONE).astype(np.float64)
            )
            limit = np.where(is_spot, sine / cosine, self.assets.shadow_clip)
            lamp = Lamp(lamp_from_world, is_spot, limit, *self.view.projection[:, 6:8].T)
            casters = Casters(layout.draw_list, tables, corners, casts * (FRONT | BACK))
            held.append(draw_shadow_map(casters, lamp, side, world_from_camera, maps[:, index], self.threads))
        return maps, held


def _view(eyes: NDArray[Any], size: tuple[int, int]) -> _View:
    """From between the two eyes."""
    (width, height), numbers = size, eyes.view(np.float32).reshape(len(eyes), 2, -1)[..., :-1]
    means, projections, matrices = (numbers[:, 0].astype(np.float64) + numbers[:, 1]) / 2, [], []
    for mean, is_parallel in zip(means.tolist(), eyes["orthographic"][:, 0].tolist(), strict=True):
        centre, half_width, bottom, top, near, far = mean[9:]
        if not (top > bottom and far > near > 0):
            raise ArgumentError("the MjvScene has no camera yet: call mjv_updateScene, or update_scene, first")
        half_width, distance = half_width or (top - bottom) * width / height / 2, 1.0 if is_parallel else near
        fx, fy = width / (2 * half_width), height / (top - bottom)
        lens = fx * distance, fy * distance, 0.0, (half_width - centre) * fx - 0.5, top * fy - 0.5
        projections.append((*lens, 0.0, near, far, near, -1.0) if is_parallel else (*lens, 1.0, near, far, far, 0.0))
        if not any(vectors.cross(mean[6:9], mean[3:6])):
            raise ArgumentError("the camera has no pose yet: call mj_forward, or mj_step, before update_scene")
        backward = vectors.unit(vectors.scale(-1, mean[3:6]))
        right = vectors.unit(vectors.cross(mean[6:9], backward))
        axes = right, vectors.cross(backward, right), backward
        matrices.append([*((*each, -vectors.dot(each, mean[:3])) for each in axes), (0, 0, 0, 1)])
    return _View(size, np.array(projections), read_only(np.array(matrices)), means[:, :3])


@lru_cache(maxsize=8)
def _cosines(degrees: bytes) -> Floats:
    return sin_cos_each(np.frombuffer(degrees, np.float32).astype(np.float64))[1]


def _segment_colors(ids: NDArray[np.int32], are_ids: bool) -> Floats:
    """The bytes of each id + 1; or else of a hash of it, which tells neighbours apart."""
    codes = (ids + 1).astype(np.int64) * (1 if are_ids else 0x9E3779)
    return np.asarray((((codes | 0xFF000000)[..., None] >> (0, 8, 16, 24)) & 255) / 255)


def _stacked(rows: Sequence[Any]) -> NDArray[Any]:
    """Each is an array of records, or a tuple of such arrays to join."""
    arrays = [each for row in rows for each in (row if isinstance(row, tuple) else (row,))]
    return joined(arrays).reshape(len(rows), -1)
