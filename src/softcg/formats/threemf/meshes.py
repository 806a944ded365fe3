"""An object's triangles, with the properties of their corners."""

import math
from collections.abc import Callable
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.pieces import LoadedMesh
from softcg.formats.salvage import attempt, leaving_out, note_fault
from softcg.formats.threemf.package import ModelPart
from softcg.formats.threemf.properties import UNPAINTED, Palette, Properties, painted
from softcg.formats.xml_tree import rows_of
from softcg.geometry.mesh import Mesh
from softcg.geometry.rows import compacted
from softcg.geometry.seams import split_vertices
from softcg.images.colors import linear_from_srgb, srgb_from_linear
from softcg.scene.material import Material
from softcg.scene.texture import Texture

# A palette, the triangles that use it, and the (n, 3) entries of their corners.
_Use = tuple[Palette, NDArray[np.intp], NDArray[np.intp]]


def triangles_of(part: ModelPart, element: Element) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """An object's vertices, and a row for each triangle: its attributes, and then its number."""
    for kind in ("displacementmesh", "levelset", "mesh/beamlattice", "mesh/volumedata"):
        if element.find(kind) is not None:
            what = "displacement" if kind == "displacementmesh" else f"<{kind.removeprefix('mesh/')}>"
            remedy = f"the {what} of object {element.get('id')} is left out"
            note_fault(part.error(element, "holds more than triangles"), remedy)
    triangles = rows_of(element.find("*/triangles"), 7)
    return rows_of(element.find("*/vertices"), 3), np.column_stack([triangles, np.arange(len(triangles))])


def read_mesh(
    part: ModelPart,
    properties: Properties,
    element: Element,
    vertices: NDArray[np.float64],
    triangles: NDArray[np.float64],
    in_filaments: Callable[..., LoadedMesh | None] | None = None,
) -> LoadedMesh:
    """in_filaments: `Filaments.apply`, for this object."""
    triangles = triangles[part.sound_rows(element, triangles[:, :3], len(vertices), "vertex", "are left out")]
    is_whole = np.asarray(np.isfinite(vertices).all(axis=1))
    if not is_whole.all():
        note_fault(
            part.error(element, f"lacks the x, y or z of vertex {is_whole.argmin()}"), "its triangles are left out"
        )
        triangles = triangles[is_whole[triangles[:, :3].astype(np.intp)].all(axis=1)]
    if not len(triangles):
        return LoadedMesh()
    faces = triangles[:, :3].astype(np.intp)
    is_used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    vertices, faces = vertices[is_used], (np.cumsum(is_used) - 1)[faces]
    uses = _uses(part, properties, element, triangles[:, 3], triangles[:, 4:7])
    if in_filaments and (model := in_filaments(vertices, faces, triangles[:, 7].astype(np.intp), bool(uses))):
        return model
    return _painted(part, vertices, faces, uses) if uses else LoadedMesh(Mesh(vertices, faces))


def _uses(
    part: ModelPart, properties: Properties, element: Element, groups: NDArray[np.float64], entries: NDArray[np.float64]
) -> list[_Use]:
    """A triangle falls back on its object's property, and its later corners on its first."""
    own_group = attempt("it", part.integer, element, "pid") if "pid" in element.attrib else None
    first = np.where(np.isnan(entries[:, 0]), attempt("it", part.integer, element, "pindex", "0") or 0, entries[:, 0])
    entries = np.where(np.isnan(entries), first[:, None], entries)
    groups = np.where(np.isnan(groups), np.nan if own_group is None else own_group, groups)
    uses = []
    order = np.argsort(groups, kind="stable")[: np.count_nonzero(~np.isnan(groups))]  # NaN sorts last
    numbers, starts = np.unique(groups[order], return_index=True)
    for number, chosen in zip(numbers.tolist(), np.split(order, starts)[1:], strict=True):
        with leaving_out("the paint"):
            palette = properties.palette(part.resource(element, number))
            sound = chosen[part.sound_rows(element, entries[chosen], len(palette), "property", "are left unpainted")]
            if len(sound):
                uses.append((palette, sound, entries[sound].astype(np.intp)))
    return uses


def _painted(part: ModelPart, vertices: NDArray[np.float64], faces: NDArray[np.intp], uses: list[_Use]) -> LoadedMesh:
    # Each corner is labelled with a row in tables of the entries that are used. Row 0 is for corners that have none.
    labels = np.zeros(faces.shape, np.int64)
    colors, uvs = [np.array([UNPAINTED])], [np.zeros((1, 2), np.float32)]
    bare = sum(len(chosen) for _, chosen, _ in uses) < len(faces)
    numbers = {Material(): 0} if bare else {}
    material_ids = np.zeros(len(faces), np.intp)
    row_count = 1
    for palette, chosen, entries in uses:
        taken, rows = compacted(entries)  # many objects may each take a few from a large palette
        labels[chosen] = rows + row_count
        row_count += len(taken)
        colors.append(np.ones((len(taken), 4)) if palette.colors is None else palette.colors[taken])
        uvs.append(np.zeros((len(taken), 2), np.float32) if palette.uvs is None else palette.uvs[taken])
        used, used_of = compacted(entries[:, 0])
        ids = [numbers.setdefault(palette.materials[entry], len(numbers)) for entry in used.tolist()]
        material_ids[chosen] = np.array(ids)[used_of]
    has_colors = any(palette.colors is not None for palette, _, _ in uses)
    has_uvs = any(palette.uvs is not None for palette, _, _ in uses)
    materials, several = list(numbers), material_ids if len(numbers) > 1 else None
    if not (has_colors or has_uvs):
        return LoadedMesh(Mesh(vertices, faces, material_ids=several), materials)

    color_rows, uv_rows = np.concatenate(colors)[:, :3], np.concatenate(uvs)
    # Only colours that are alone on their triangle, with no texture, leave room for the map of a gradient.
    plain = [chosen for palette, chosen, _ in uses if palette.uvs is None]
    mixed = np.concatenate([np.zeros(0, np.intp), *plain])
    mixed = mixed[(labels[mixed] != labels[mixed, :1]).any(axis=1)]
    if len(mixed := mixed[differ(color_rows[labels[mixed]])]):
        image, corner_uvs = ratio_map(color_rows[labels[mixed]])
        color_rows = np.concatenate([color_rows, color_rows[labels[mixed].ravel()]])
        uv_rows = np.concatenate([uv_rows, corner_uvs.reshape(-1, 2)])
        labels[mixed] = row_count + np.arange(3 * len(mixed)).reshape(-1, 3)
        counted = part.file.images.derive([made := Texture(image)], lambda: made.image)
        texture, has_uvs = Texture(counted, "clamp", "bilinear"), True  # mipmaps would mix the tiles
        for number in np.unique(material_ids[mixed]):
            materials[number] = painted(texture)

    corners, originals = split_vertices(faces.ravel(), labels.ravel(), len(vertices))
    rows = np.zeros(len(originals), np.int64)
    rows[corners] = labels.ravel()
    mesh = Mesh(
        vertices[originals],
        corners.reshape(-1, 3),
        uvs=uv_rows[rows] if has_uvs else None,
        colors=color_rows[rows] if has_colors else None,
        material_ids=several,
    )
    return LoadedMesh(mesh, materials)


# Colours between a triangle's corners, which 3MF mixes in sRGB (Materials Extension, section 1.3). A mesh's colours mix
# in linear light, and that is never darker, because the sRGB curve is convex. So a texture can hold the ratio of the
# two, in a tile for each triangle, and the mesh keeps the file's own faces and colours.

_TOLERANCE = 1 / 255
_WIDTH = 1024  # of the image, unless its tiles would be smaller than the least side
_SIDES = (4, 32)
_TILES_AT_A_TIME = 4096


def differ(corners: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For (n, 3, 3) sRGB colours: whether the two ways of mixing can be told apart, in the middle of some edge."""
    linear = linear_from_srgb(corners)
    excess = srgb_from_linear((linear + np.roll(linear, 1, axis=1)) / 2) - (corners + np.roll(corners, 1, axis=1)) / 2
    return np.asarray((excess > _TOLERANCE).any(axis=(1, 2)))


def ratio_map(corners: NDArray[np.float64]) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """An image, and the (n, 3, 2) coordinates of the triangles' corners in it. Its first tile, at (0, 0), is white."""
    distinct, tile_of = np.unique(corners, axis=0, return_inverse=True)
    across = math.isqrt(len(distinct)) + 1
    side = int(np.clip(_WIDTH // across, *_SIDES))
    # Corners lie on texel centres. Texels beyond the long edge repeat the nearest point on it, for the filter's sake.
    down, right = np.indices((side, side))[..., None] / (side - 1)
    beyond = np.maximum(down + right - 1, 0) / 2
    # None is quite 0, so that a channel which is 0 at an edge gets the ratio just inside, and not 0 / 0.
    weights = [each * (1 - 3e-5) + 1e-5 for each in (1 - down - right + 2 * beyond, right - beyond, down - beyond)]
    tiles = np.full((across * across, side, side, 3), 255, np.uint8)
    for start in range(0, len(distinct), _TILES_AT_A_TIME):
        colors = distinct[start : start + _TILES_AT_A_TIME, :, None, None].swapaxes(0, 1)
        wanted = linear_from_srgb(sum(weight * color for weight, color in zip(weights, colors, strict=True)))
        drawn = sum(weight * linear_from_srgb(color) for weight, color in zip(weights, colors, strict=True))
        ratio = np.divide(wanted, drawn, out=np.ones_like(wanted), where=drawn > 0)
        tiles[start + 1 :][: len(ratio)] = np.rint(255 * srgb_from_linear(ratio.clip(0, 1)))
    image = tiles.reshape(across, across, side, side, 3).swapaxes(1, 2).reshape(across * side, across * side, 3)
    row, column = np.divmod(tile_of.ravel() + 1, across)
    texels = np.column_stack([column, row])[:, None] * side + np.array([(0, 0), (1, 0), (0, 1)]) * (side - 1)
    return image, (texels + 0.5) / (across * side)
