"""A scene's triangles as STL."""

import numpy as np

from softcg.formats.export import Export
from softcg.formats.facets import has_three_corners, surfaces
from softcg.formats.looks import has_color
from softcg.formats.parts import fits_float32
from softcg.formats.printing import SINGLE, printed
from softcg.formats.stl import COMMENT_SIZE, FACET
from softcg.geometry.rows import unit_rows
from softcg.scene.scene import Scene

_TEXT_FACET = f"facet normal{SINGLE * 3}\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"


def write(scene: Scene, export: Export) -> None:
    triangles = []
    for node, part in surfaces(scene, export):
        if has_color(part.material(node), part):
            export.lose("colours")
        triangles.append(part.vertices[part.corners])
    corners = np.concatenate(triangles)
    is_binary = fits_float32(corners.reshape(-1, 3))
    corners = corners[has_three_corners(corners.astype(np.float32) if is_binary else corners)]
    normals = unit_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    if is_binary:
        facets = np.zeros(len(corners), FACET)
        facets["normal"], facets["corners"] = normals, corners
        export.write(b"softcg".ljust(COMMENT_SIZE), len(facets).to_bytes(4, "little"), facets.tobytes())
    else:  # text can hold any number of digits
        rows = np.column_stack([normals, corners.reshape(-1, 9)])
        export.write(b"solid\n", *printed(_TEXT_FACET, rows), b"endsolid\n")
