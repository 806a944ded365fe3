"""What one model is drawn with: its settings, and its meshes and textures, each made when it is first drawn."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.formats.mjcf import shapes
from softcg.formats.mjcf.shapes import BOX, CAPSULE, CYLINDER, ELLIPSOID, HFIELD, MESH, PLANE, SDF, SPHERE
from softcg.geometry.boxes import box_corners
from softcg.geometry.mesh import Mesh
from softcg.images import mipmaps
from softcg.immediate.tables import Uploaded, uploaded
from softcg.kernel.compiler import kernel
from softcg.kernel.lanes import LANES
from softcg.kernel.memory import load, store
from softcg.mujoco.snapshots import (
    ARROW,
    ARROW1,
    ARROW2,
    FLEX,
    HAZE,
    LINE,
    LINEBOX,
    ROD,
    SKIN,
    SKY,
    TRIANGLE,
    Deformed,
    check_id,
)
from softcg.renderscene.tables import CUBE_MAP
from softcg.scene.texture import Texture

TEXTURE_2D, _, SKYBOX = range(3)  # mjtTexture
SRGB = 2  # mjtColorSpace
ARROWHEAD = 1.75  # times as wide as its shaft


class Piece(NamedTuple):
    """A mesh, and how a geom's (size, 1) gives its three scales and its shift along Z."""

    mesh: Mesh
    from_size: Any


def _sized(x: Any = 1.0, y: Any = 1.0, z: Any = (0, 0, 1, 0), shift: Any = (0, 0, 0, 0)) -> Any:
    return [(x, 0, 0, 0), (0, y, 0, 0), z, shift]


_AS_IT_IS = [(0, 0, 0, 1)] * 3 + [(0, 0, 0, 0)]
_FLAT = _sized(z=(0, 0, 0, 1))


class Assets:
    """`version` goes up when something that was drawn is replaced."""

    def __init__(self, model: Any) -> None:
        self.model, self.version = model, 0
        visual, extent = model.vis, model.stat.extent
        self.samples, self.shadow_side = visual.quality.offsamples, visual.quality.shadowsize
        self.line_width, self.far = visual.global_.linewidth, visual.map.zfar * extent
        self.shadow_clip, self.shadow_scale = visual.map.shadowclip * extent, visual.map.shadowscale
        self.fog, self.fog_color = (
            (visual.map.fogstart * extent, visual.map.fogend * extent),
            visual.rgba.fog[:3].copy(),
        )
        self.haze_color = visual.rgba.haze[:3].copy()
        self.skybox = next(iter(np.flatnonzero(model.tex_type == SKYBOX).tolist()), -1)
        self._quality = visual.quality.numslices, visual.quality.numstacks, visual.quality.numquads
        self._meshes: dict[Hashable, Mesh] = {}
        self._textures: dict[int, Uploaded] = {}
        self._checksums: dict[tuple[str, int], bytes] = {}

    def pieces(self, kind: int, data_id: int, is_coarse: bool) -> list[Piece]:
        """A coarse mesh has nearly the same outline, and lacks the vertices that serve only the lighting."""
        slices, stacks, quads = self._quality
        round_stacks, stacks, quads = (min(stacks, 8), 1, 1) if is_coarse else (stacks, stacks, quads)
        if kind in (MESH, SDF, HFIELD) or (kind == PLANE and data_id >= 0):
            return [Piece(self._own_mesh(kind, data_id, is_coarse), _AS_IT_IS)] if data_id >= 0 else []
        if kind == CAPSULE:
            caps = [
                Piece(
                    _shared(shapes.sphere, slices, round_stacks, ends, sign),
                    _sized(z=(0.5, 0.5, 0, 0), shift=(-sign / 2, -sign / 2, sign, 0)),
                )
                for sign, ends in ((1, (0, 90)), (-1, (-90, 0)))
            ]
            return [Piece(_shared(shapes.tube, slices, stacks), _sized()), *caps]
        if kind in (ARROW, ARROW1, ARROW2):
            width, sixth, third = 1 if kind == ARROW1 else ARROWHEAD, (0, 0, 1 / 6, 0), (0, 0, 1 / 3, 0)
            head = Piece(_shared(shapes.cone, slices, stacks), _sized(width, width, sixth, third))
            if kind != ARROW2:
                return [Piece(_shared(shapes.cylinder, slices, stacks), _sized(z=sixth, shift=sixth)), head]
            tail = head._replace(from_size=np.multiply(head.from_size, [[1], [-1], [-1], [-1]]))
            return [Piece(_shared(shapes.tube, slices, stacks), _sized(z=third)), head, tail]
        recipes: dict[int, tuple[Any, ...]] = {
            SPHERE: (shapes.sphere, slices, round_stacks),
            ELLIPSOID: (shapes.sphere, slices, round_stacks),
            CYLINDER: (shapes.cylinder, slices, stacks),
            ROD: (shapes.tube, slices, 1),
            BOX: (shapes.box, quads),
            PLANE: (_square, quads),
            SKY: (_sky, slices),
            HAZE: (shapes.haze, slices, float(self.model.vis.map.haze)),
            **{each: (_outline, each) for each in (LINE, LINEBOX, TRIANGLE)},
        }
        if kind not in recipes:  # such as a label, which the classic renderer gives no shape either
            return []
        return [Piece(_shared(*recipes[kind]), _FLAT if kind in (PLANE, TRIANGLE) else _sized())]

    def deformed(self, kind: int, index: int, now: Deformed) -> Piece:
        """Each pose shares the meshlets of the first."""
        if (key := (kind, index, len(now.vertices))) not in self._meshes:
            faces = np.arange(len(now.vertices)).reshape(-1, 3) if kind == FLEX else None
            uvs = now.vertices[:, :2] if now.uvs is None else now.uvs
            self._meshes[key] = shapes.skin(self.model, index) if kind == SKIN else Mesh(now.vertices, faces, uvs=uvs)
        return Piece(self._meshes[key].with_vertices(now.vertices, now.normals), _AS_IT_IS)

    def texture(self, index: int) -> Uploaded:
        if index not in self._textures:
            check_id("texture", index, len(self.model.tex_type))
            pixels, is_flat = shapes.texture_pixels(self.model, index), self.model.tex_type[index] == TEXTURE_2D
            self._checksums["texture", index] = self._checksum("texture", index)
            images = [pixels] if is_flat or len(pixels) == pixels.shape[1] else np.split(pixels, 6)
            faces = [Texture(each, "repeat" if is_flat else "clamp") for each in images]
            encoding = mipmaps.COLOR if is_flat and self.model.tex_colorspace[index] == SRGB else mipmaps.DATA
            rows, levels = uploaded(faces, encoding)
            if not is_flat:
                rows, rows["uv_set"] = np.resize(rows, 6), CUBE_MAP
            self._textures[index] = Uploaded(rows, levels)
        return self._textures[index]

    def upload(self, what: str, index: int) -> None:
        """Forget a "texture", a "mesh" or a "height field", so that the model's is read again."""
        model = self.model
        check_id(what, index, len({"texture": model.tex_type, "mesh": model.mesh_vertadr}.get(what, model.hfield_adr)))
        self._checksums.pop((what, index), None)
        self._textures.pop(index if what == "texture" else -1, None)
        for key in {"mesh": [(MESH, 2 * index), (MESH, 2 * index + 1)], "height field": [(HFIELD, index)]}.get(
            what, ()
        ):
            self._meshes.pop(key, None)
        self.version += 1

    def upload_changes(self) -> None:
        """Of the textures and height fields that have been drawn."""
        for key, checksum in list(self._checksums.items()):
            if self._checksum(*key) != checksum:
                self.upload(*key)

    def _checksum(self, what: str, index: int) -> bytes:
        model = self.model
        if what == "texture":
            return checksum(shapes.texture_pixels(model, index))
        count = model.hfield_nrow[index] * model.hfield_ncol[index]
        return checksum(model.hfield_data[model.hfield_adr[index] :][:count])

    def _own_mesh(self, kind: int, data_id: int, is_coarse: bool) -> Mesh:
        model, key = (
            self.model,
            (PLANE, data_id, is_coarse) if kind == PLANE else (MESH if kind == SDF else kind, data_id),
        )
        if key in self._meshes:
            return self._meshes[key]
        if kind == PLANE:  # they are numbered among themselves
            planes = np.flatnonzero(model.geom_type == PLANE)
            geom = planes[check_id("plane", data_id, len(planes))]
            arguments.array("a plane's geom_size", model.geom_size[geom])
            made = shapes.plane(model, geom, self.far, is_coarse)
        elif kind == HFIELD:
            made = shapes.height_field(model, check_id("height field", data_id, len(model.hfield_adr)))
            self._checksums["height field", data_id] = self._checksum("height field", data_id)
        else:
            index = check_id("mesh", data_id // 2, len(model.mesh_vertadr))
            is_hull = data_id % 2 and model.mesh_graphadr[index] >= 0
            made = (shapes.convex_hull if is_hull else shapes.mesh)(model, index)
        return self._meshes.setdefault(key, made)


def checksum(array: NDArray[Any]) -> bytes:
    """It runs at the speed of memory, since a skybox has megabytes and each frame looks at it."""
    whole, state = array.reshape(-1).view(np.uint8), np.zeros(2 * LANES, np.int32)
    start = min(-whole.ctypes.data % 4, len(whole))
    end = start + (len(whole) - start) // state.nbytes * state.nbytes
    _hash_words(whole[start:end].view(np.int32), state)
    return whole[:start].tobytes() + state.tobytes() + whole[end:].tobytes()


@kernel
def _hash_words(words: NDArray[np.int32], state: NDArray[np.int32]) -> None:
    a, b = load(state, 0), load(state, LANES)
    for at in range(0, len(words), 2 * LANES):
        a, b = (a + load(words, at)) * 0x2C1B3C6D, (b + load(words, at + LANES)) * 0x2C1B3C6D
        a, b = a ^ ((a >> 15) & 0x1FFFF), b ^ ((b >> 15) & 0x1FFFF)
    store(state, 0, a)
    store(state, LANES, b)


@lru_cache(maxsize=64)
def _shared(make: Any, *arguments: object) -> Mesh:
    return make(*arguments)  # type: ignore[no-any-return]


def _square(quads: int) -> Mesh:
    steps = np.linspace(-1, 1, quads + 1)
    return shapes.rectangle(steps, steps, 0.5 + steps / 2, 0.5 - steps / 2)


def _sky(slices: int) -> Mesh:
    """A drum that stands on Y, as the skybox's cube does."""
    drum = shapes.cylinder(slices, 1)
    return Mesh(drum.vertices[:, [0, 2, 1]] * (1, 1, -1), drum.faces, drum.normals, drum.uvs)


def _outline(kind: int) -> Mesh:
    if kind == TRIANGLE:
        return Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], [(0, 0, 1)] * 3, [(0, 1), (1, 1), (0, 0)])
    corners = box_corners([[-1] * 3, [1] * 3]) if kind == LINEBOX else np.array([(0, 0, 0), (0, 0, 1)])
    edges = np.argwhere(np.triu((corners[:, None] != corners).sum(axis=-1) == 1))
    return Mesh(corners, uvs=corners[:, :2], lines=edges)
