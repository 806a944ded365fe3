"""A scene's triangles as STL."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.formats.export import Export
from softcg.formats.looks import has_color, settings_beyond
from softcg.formats.parts import fits_float32, parts_of, visible_nodes
from softcg.formats.printing import SINGLE, printed
from softcg.formats.stl import COMMENT_SIZE, FACET
from softcg.geometry.rows import unit_rows
from softcg.scene.scene import Scene

_TEXT_FACET = f"facet normal{SINGLE * 3}\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"


def write(scene: Scene, export: Export) -> None:
    corners = _triangles(scene, export)
    normals = unit_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    if fits_float32(corners.reshape(-1, 3)):
        facets = np.zeros(len(corners), FACET)
        facets["normal"], facets["corners"] = normals, corners
        export.write(b"softcg".ljust(COMMENT_SIZE), len(facets).to_bytes(4, "little"), facets.tobytes())
    else:  # text can hold any number of digits
        rows = np.column_stack([normals, corners.reshape(-1, 9)])
        export.write(b"solid\n", *printed(_TEXT_FACET, rows), b"endsolid\n")


def _triangles(scene: Scene, export: Export) -> NDArray[Any]:
    triangles = []
    for node in visible_nodes(scene):
        if node.light:
            export.lose("lights")
        for part in parts_of(node.mesh, export, derive_normals=False) if node.mesh else []:
            if not part.is_surface:
                export.lose("lines" if part.corners.shape[1] == 2 else "points")
                continue
            if has_color(part.material(node), part):
                export.lose("colours")
            export.lose(*settings_beyond(part.material(node), held=["color"]))
            placed = part.placed(node.world_from_model)
            triangles.append(placed.vertices[placed.corners])
    if not triangles:
        raise ArgumentError("the scene has no triangles, and STL holds nothing else; save it as PLY or GLB")
    return np.concatenate(triangles)
