"""An object's triangles, with the properties of their corners."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import UNPAINTED_GREY
from softcg.formats.pieces import Model
from softcg.formats.threemf.palette import Palette
from softcg.formats.threemf.part import Part
from softcg.formats.threemf.properties import Properties
from softcg.formats.xml_tree import rows_of
from softcg.geometry.mesh import Mesh
from softcg.geometry.seams import split_vertices
from softcg.scene.material import Material

# A palette, the triangles that use it, and the (n, 3) entries of their corners.
_Use = tuple[Palette, NDArray[np.intp], NDArray[np.intp]]


def read_mesh(part: Part, properties: Properties, element: Element) -> Model:
    for child in element.iterfind("*"):
        if child.tag in ("booleanshape", "displacementmesh", "levelset") or child.find("beamlattice") is not None:
            kind = "beamlattice" if child.tag == "mesh" else child.tag
            part.file.warn(f"the <{kind}> of object {element.get('id')} is left out")
    vertices, triangles = rows_of(element.find("mesh/vertices"), 3), rows_of(element.find("mesh/triangles"), 7)
    if not len(triangles):
        return Model()
    if len(incomplete := np.flatnonzero(np.isnan(vertices).any(axis=1))):
        raise part.error(element, f"lacks the x, y or z of vertex {incomplete[0]}")
    faces = part.indices(element, triangles[:, :3], len(vertices), "vertex")
    uses = _uses(part, properties, element, triangles[:, 3], triangles[:, 4:])
    return _painted(vertices, faces, uses) if uses else Model(Mesh(vertices, faces))


def _uses(
    part: Part, properties: Properties, element: Element, groups: NDArray[np.float64], entries: NDArray[np.float64]
) -> list[_Use]:
    """A triangle falls back on its object's property, and its later corners on its first."""
    own_group = part.integer(element, "pid") if "pid" in element.attrib else np.nan
    first = np.where(np.isnan(entries[:, 0]), part.integer(element, "pindex", "0"), entries[:, 0])
    entries = np.where(np.isnan(entries), first[:, None], entries)
    groups = np.where(np.isnan(groups), own_group, groups)
    uses = []
    order = np.argsort(groups, kind="stable")[: np.count_nonzero(~np.isnan(groups))]  # NaN sorts last
    numbers, starts = np.unique(groups[order], return_index=True)
    for number, chosen in zip(numbers.tolist(), np.split(order, starts)[1:], strict=True):
        palette = properties.palette(part.resource(element, number))
        uses.append((palette, chosen, part.indices(element, entries[chosen], len(palette), "property")))
    return uses


def _painted(vertices: NDArray[np.float64], faces: NDArray[np.intp], uses: list[_Use]) -> Model:
    # Each corner is labelled with a row in tables of the entries that are used. Row 0 is for corners that have none.
    labels = np.zeros(faces.shape, np.int64)
    colors, uvs = [np.array([[*[UNPAINTED_GREY] * 3, 1]])], [np.zeros((1, 2), np.float32)]
    bare = sum(len(chosen) for _, chosen, _ in uses) < len(faces)
    numbers = {Material(): 0} if bare else {}
    material_ids = np.zeros(len(faces), np.intp)
    row_count = 1
    for palette, chosen, entries in uses:
        taken, rows = np.unique(entries, return_inverse=True)  # many objects may each take a few from a large palette
        labels[chosen] = rows.reshape(entries.shape) + row_count
        row_count += len(taken)
        colors.append(np.ones((len(taken), 4)) if palette.colors is None else palette.colors[taken])
        uvs.append(np.zeros((len(taken), 2), np.float32) if palette.uvs is None else palette.uvs[taken])
        used, used_of = np.unique(entries[:, 0], return_inverse=True)
        ids = [numbers.setdefault(palette.materials[entry], len(numbers)) for entry in used.tolist()]
        material_ids[chosen] = np.array(ids)[used_of]
    ids_if_several = material_ids if len(numbers) > 1 else None
    has_colors = any(palette.colors is not None for palette, _, _ in uses)
    has_uvs = any(palette.uvs is not None for palette, _, _ in uses)
    if not (has_colors or has_uvs):
        return Model(Mesh(vertices, faces, material_ids=ids_if_several), list(numbers))

    corners, originals = split_vertices(faces.ravel(), labels.ravel(), len(vertices))
    rows = np.zeros(len(originals), np.int64)
    rows[corners] = labels.ravel()
    mesh = Mesh(
        vertices[originals],
        corners.reshape(-1, 3),
        uvs=np.concatenate(uvs)[rows] if has_uvs else None,
        colors=np.concatenate(colors)[rows, :3] if has_colors else None,
        material_ids=ids_if_several,
    )
    return Model(mesh, list(numbers))
