"""The records that kernels read. They refer to the arrays of meshes and textures by span, and copy none."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.spans import SPAN

REPEAT, CLAMP, MIRROR = range(3)
CUBE_MAP = 2  # as a `uv_set`: the first of six faces, which are looked up by direction

TEXTURE = np.dtype(
    [
        ("texels", SPAN),  # see Mipmaps
        ("levels", SPAN),
        ("transform", np.float64, (2, 3)),
        ("last_level", np.int32),
        ("width", np.float32),
        ("height", np.float32),
        ("wrap_u", np.int8),
        ("wrap_v", np.int8),
        ("nearest_when_small", np.bool_),
        ("nearest_when_large", np.bool_),
        ("uv_set", np.int8),
        ("is_transformed", np.bool_),
        ("weighted_by_alpha", np.bool_),
        ("sharing", np.int8),  # how many, from this one on, differ only in their texels, and so share their lookups
    ],
    align=True,
)


# The maps, in the order that they are sampled. Simple shading needs only the first few.
COLOR, NORMAL, EMISSIVE, METALLIC_ROUGHNESS, OCCLUSION, SPECULAR_STRENGTH, SPECULAR_TINT = range(7)

CLEARCOAT, CLEARCOAT_ROUGHNESS, CLEARCOAT_NORMAL, SHEEN, SHEEN_ROUGHNESS, TRANSMISSION = range(7, 13)

THICKNESS, ANISOTROPY, IRIDESCENCE, IRIDESCENCE_THICKNESS = range(13, 17)

MAPS = 17
LAST_MAP = MAPS - 1
NO_MAP_READ = -1  # as the last of them that a frame reads

OPAQUE, MASKED, BLENDED, GROUND = range(4)

# What becomes of the light that a material lets through: it goes straight on, a sheet blurs it, or a solid bends it.
UNBENT, FROSTED, SOLID = range(3)

# What a variant of a shader can draw, each with all that goes before. COMMON_MAPS are those up to OCCLUSION.
# EVERYTHING adds the other maps, texture transforms, glTF's further layers and glass, lines, points and wires.
NO_MAPS, COLOR_MAP, COMMON_MAPS, EVERYTHING = range(4)

# Colours are linear.
MATERIAL = np.dtype(
    [
        # Each map's row among the samples. Row 0 is all ones, and row n holds texture first_texture + n - 1.
        ("rows", np.int8, (MAPS,)),
        ("rows_up_to", np.int8, (MAPS,)),
        ("alpha_mode", np.int8),
        ("unlit", np.bool_),
        ("eye_dome", np.bool_),  # of a cloud without normals
        ("thin_walled", np.bool_),
        ("refraction", np.int8),  # UNBENT, FROSTED or SOLID
        ("features", np.int8),  # the least of NO_MAPS to EVERYTHING that a shader must have for it
        ("first_texture", np.int32),
        ("alpha_test", np.float32),  # unless it is negative, alpha becomes 1 from this value up, and 0 below
        ("solidity", np.float32),  # the share of its surface that transmission leaves to cast a shadow
        *[(name, np.float32, (3,)) for name in ("color", "emissive", "reflectance", "sheen", "specular")],
        *[(name, np.float32) for name in ("alpha", "shininess", "metallic", "roughness", "ior")],
        *[(name, np.float32) for name in ("normal_scale", "occlusion_strength", "specular_strength", "transmission")],
        *[
            (name, np.float32)
            for name in ("clearcoat", "clearcoat_roughness", "clearcoat_normal_scale", "sheen_roughness")
        ],
        ("thickness", np.float32),  # 0 where none is stated
        ("attenuation_color", np.float32, (3,)),
        ("per_attenuation_distance", np.float32),  # 0 where nothing is absorbed
        ("dispersion", np.float32),
        ("anisotropy_strength", np.float32),
        ("anisotropy_turn", np.float32, (2,)),  # sine and cosine
        *[(f"iridescence{name}", np.float32) for name in ("", "_ior", "_thickness_minimum", "_thickness_maximum")],
    ],
    align=True,
)


# The rows of an attribute belong to vertices, to the corners of faces, or to faces.
PER_VERTEX, PER_CORNER, PER_FACE = range(3)

# Rows of four float32. It is empty where the mesh lacks the attribute.
ATTRIBUTE = np.dtype([("rows", SPAN), ("rate", np.int64)])

SURFACE = np.dtype(
    [
        ("vertices", SPAN),
        ("offsets", SPAN),  # the same as rows of four float32, from `centre` and in units of `reach`
        ("centre", np.float64, (3,)),
        ("reach", np.float64),
        ("uvs", SPAN),
        ("uvs2", SPAN),
        ("has_far_uvs", np.int64),  # so far from 0 that float32 would lose a texel
        ("normals", ATTRIBUTE),
        ("tangents", ATTRIBUTE),
        ("smooth_tangents", ATTRIBUTE),  # from `uvs`, for anisotropy on a mesh that has no `tangents`
        ("colors", ATTRIBUTE),
    ]
)


TRIANGLES, LINES, POINTS = range(3)

# Which sides of a triangle are drawn. They are bits.
FRONT, BACK = 1, 2

# The primitives of one mesh that have one kind and one material. The spans are those of `Meshlets` and
# `MeshletBounds`.
PART = np.dtype(
    [
        ("surface", SURFACE),
        ("primitives", SPAN),
        ("meshlet_order", SPAN),
        ("local_corners", SPAN),
        ("meshlet_vertices", SPAN),
        ("meshlet_starts", SPAN),
        ("meshlet_boxes", SPAN),
        ("meshlet_cones", SPAN),
        ("planes", SPAN),  # see `triangle_planes`; empty until an AOV is wanted
        ("bounds", np.float64, (2, 3)),  # of the whole mesh
        ("count", np.int64),
        ("kind", np.int64),
        ("is_finite", np.int64),  # no corner is NaN or infinite
        ("is_twinned", np.int64),  # each face has another on its back
    ]
)

# One part, at one node.
DRAW = np.dtype(
    [
        ("part", np.int32),
        ("material", np.int32),
        ("sides", np.int32),  # none hides it
        ("stroke_width", np.float64),  # of lines and points, in pixels; 0 lets points fit their number
        ("point_extent", np.float64),  # in the mesh's units; points are at least that wide
        ("instance", np.int32),
        ("tint", np.float32, (4,)),  # linear RGBA, which multiplies the base colour
    ],
    align=True,
)


class DrawList(NamedTuple):
    """Every primitive of every draw has an id, and so has every meshlet. Both count up through the draws."""

    draws: NDArray[Any]
    world_from_model: NDArray[np.float64]  # for each draw
    first_id: NDArray[np.int64]  # for each draw, and one more for the end
    first_meshlet: NDArray[np.int64]  # likewise
    parts: NDArray[Any]
    materials: NDArray[Any]
    textures: NDArray[Any]
    # Opaque draws come first. Then come the masked, the blended and the ground, if there are any.
    first_masked_id: int
    first_blended_id: int
    first_ground_id: int

    def only(self, rows: list[int]) -> "DrawList":
        """Some of the draws, in their order, with ids of their own."""
        counts = [each[np.add(rows, 1, dtype=int)] - each[rows] for each in (self.first_id, self.first_meshlet)]
        first_id, first_meshlet = (np.cumsum([0, *each.tolist()]) for each in counts)
        modes = first_id[np.searchsorted(self.first_id[rows], self[-3:])].tolist()
        return DrawList(self.draws[rows], self.world_from_model[rows], first_id, first_meshlet, *self[4:7], *modes)


NO_DRAWS = DrawList(
    draws=np.empty(0, DRAW),
    world_from_model=np.empty((0, 4, 4)),
    first_id=np.zeros(1, np.int64),
    first_meshlet=np.zeros(1, np.int64),
    parts=np.empty(0, PART),
    materials=np.empty(0, MATERIAL),
    textures=np.empty(0, TEXTURE),
    first_masked_id=0,
    first_blended_id=0,
    first_ground_id=0,
)


SIDES_DRAWN = {None: 0, "back": FRONT, "front": BACK, "none": FRONT | BACK}


# The outer share of the ground's radius, over which shadows fade so that they end in no hard edge.
FADING_RIM = 0.4


class RowPool:
    """A table whose rows are handed out in runs, and never change their index. It grows by doubling."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.rows = np.zeros(4, dtype)
        self.used = 0
        self._free: dict[int, list[int]] = {}  # the starts of the runs that were given back, by length

    def take(self, count: int) -> range:
        if free := self._free.get(count):
            start = free.pop()
        else:
            start, self.used = self.used, self.used + count
            if self.used > len(self.rows):
                self.rows = np.concatenate([self.rows, np.zeros(self.used, self.rows.dtype)], dtype=self.rows.dtype)
        return range(start, start + count)

    def give_back(self, run: range) -> None:
        if run:
            self.rows[run.start : run.stop] = np.zeros((), self.rows.dtype)
            self._free.setdefault(len(run), []).append(run.start)
