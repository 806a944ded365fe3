"""The engine's tables, from meshes and textures; and OpenGL's ways with samples and pixels."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.geometry.meshlets import MESHLET_SIZE
from softcg.images.mipmaps import Mipmaps, build_mipmaps
from softcg.immediate.frames import Floats, turned
from softcg.kernel.compiler import kernel
from softcg.kernel.pool import usable_cpus
from softcg.kernel.spans import span_of
from softcg.renderscene.materials import texture_layout
from softcg.renderscene.meshes import packed_mesh
from softcg.renderscene.tables import NO_DRAWS, TEXTURE, DrawList
from softcg.scene.texture import Texture
from softcg.shading.view import MSAA_PATTERNS

NO_SAMPLES = MSAA_PATTERNS[1][:0]
UPWARD_PATTERNS = {count: each * np.array([1, -1], np.int32) for count, each in MSAA_PATTERNS.items()}  # OpenGL's y


class Tables(NamedTuple):
    """A row of each for each world, in the order of `WorldRows`."""

    draws: NDArray[Any]
    world_from_model: NDArray[np.float64]
    parts: NDArray[Any]
    materials: NDArray[Any]
    textures: NDArray[Any]


class Uploaded(NamedTuple):
    rows: NDArray[Any]  # of TEXTURE
    levels: list[Mipmaps]  # which those point to


def uploaded(textures: Sequence[Texture], encoding: int) -> Uploaded:
    levels, rows = [], []
    for each in textures:
        repeats, has_levels = (each.wrap[0] == "repeat", each.wrap[1] == "repeat"), each.filter == "trilinear"
        levels.append(build_mipmaps(each.image, encoding, repeats, has_levels, usable_cpus(), like_gl=True))
        rows.append((*map(span_of, levels[-1]), *texture_layout(each, levels[-1]), False, 1))
    return Uploaded(np.array(rows, TEXTURE), levels)


def draw_list_of(
    draws: NDArray[Any], parts: NDArray[Any], materials: NDArray[Any], textures: NDArray[Any], opaque: int
) -> DrawList:
    """The first few draws are opaque, and the rest blended. Their poses come with each world."""
    counts = parts["count"][draws["part"]]
    first_id, first_meshlet = (np.append(0, np.cumsum(each)) for each in (counts, -(-counts // MESHLET_SIZE)))
    ends = int(first_id[opaque]), int(first_id[opaque]), int(first_id[-1])
    return DrawList(draws, NO_DRAWS.world_from_model, first_id, first_meshlet, parts, materials, textures, *ends)


def tiled(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """NumPy's own copying goes field by field."""
    return np.ndarray((count, *rows.shape), rows.dtype, bytearray(rows.tobytes()) * count)


def part_record(mesh: Mesh, part: int, needs_normals: bool = True) -> tuple[Any, ...]:
    packed = packed_mesh(mesh)
    if needs_normals:
        packed.prepare_normals(mesh)
    return packed.record(min(part, len(packed.parts) - 1))


def draw_corners(tables: Tables) -> Floats:
    """(worlds, draws, 8, 3): those of each draw's box."""
    poses, corners = (
        tables.world_from_model[:, :, None],
        tables.parts["bounds"].take(tables.draws["part"][0], axis=1)[..., _CORNERS, range(3)],
    )
    return np.asarray(turned(poses[..., :3, :3], corners) + poses[..., :3, 3])


_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


def as_bytes(records: NDArray[Any]) -> NDArray[np.uint8]:
    return records.view(np.uint8).reshape(len(records), -1)


def point_to(spans: NDArray[Any], arrays: NDArray[Any]) -> None:
    spans["address"], spans["length"] = arrays.ctypes.data + arrays.strides[0] * np.arange(len(arrays)), arrays[0].size


def without_alpha(color: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """In a kernel, since NumPy would take a fifth as long as the drawing."""
    rgb = np.empty((*color.shape[:-1], 3), np.uint8)
    _copy_rgb(color.reshape(-1), rgb.reshape(-1))
    return rgb


@kernel
def _copy_rgb(rgba: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> None:
    for pixel in range(len(rgb) // 3):
        for channel in range(3):
            rgb[3 * pixel + channel] = rgba[4 * pixel + channel]
