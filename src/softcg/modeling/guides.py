"""Things that show where a scene's origin is, which way it faces and how large it is."""

import numpy as np

from softcg import arguments
from softcg.geometry.merging import Piece, merge
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import transform_points
from softcg.geometry.primitives import MAX_SEGMENTS, Axis, cone, cylinder
from softcg.geometry.transforms import translation
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import AXES, scale
from softcg.keywords import suggests_keywords

AXIS_COLORS = {"x": (0.9, 0.2, 0.2), "y": (0.3, 0.7, 0.2), "z": (0.2, 0.4, 0.9)}
GRID_GREY = 0.55
HEAD_SHARE = 0.2  # of an arrow's length
ARROW_SEGMENTS = 24


@suggests_keywords
def axes(length: float = 1.0, radius: float | None = None) -> Mesh:
    """Arrows from the origin: X red, Y green and Z blue. `radius` is that of the shafts, by default `length / 50`."""
    length = arguments.positive("length", length)
    radius = length / 50 if radius is None else arguments.positive("radius", radius)
    head_length = HEAD_SHARE * length
    shaft_length = length - head_length
    pieces = []
    for name, direction in AXES.items():
        shaft = cylinder(radius, shaft_length, ARROW_SEGMENTS, axis=name)
        head = cone(3 * radius, head_length, ARROW_SEGMENTS, axis=name)
        for part, middle in ((shaft, shaft_length / 2), (head, length - head_length / 2)):
            colors = np.tile(AXIS_COLORS[name], (len(part.vertices), 1))
            painted = Mesh(part.vertices, part.faces, part.normals, part.uvs, colors)
            pieces.append(Piece(painted, translation(*scale(middle, direction)), [0]))
    return merge(pieces)


@suggests_keywords
def grid(size: float = 1.0, cells: int = 10, *, axis: Axis = "y") -> Mesh:
    """The grey lines of a square of `cells` by `cells`, across `axis`. They have no normals, so they are unlit."""
    size, cells = arguments.positive("size", size), arguments.integer("cells", cells, 1, MAX_SEGMENTS)
    along, across = np.meshgrid([0.0, 1.0], np.arange(cells + 1) / cells)
    ends = np.column_stack([along.ravel(), across.ravel()])
    uvs = np.concatenate([ends, ends[:, ::-1]])
    upright = np.insert((uvs - 0.5) * size, 1, 0, axis=1)
    return Mesh(
        transform_points(model_from_upright(axis), upright),
        uvs=uvs,
        colors=np.full((len(uvs), 3), GRID_GREY),
        lines=np.arange(len(uvs)).reshape(-1, 2),
    )
