"""A level of subdivision is a split and then a smoothing."""

import math
from typing import Literal

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.geometry.shape import Shape
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.modeling.subdivision import smoothing, splitting
from softcg.modeling.subdivision.net import Net
from softcg.modeling.subdivision.polygon_mesh import PolygonMesh

Scheme = Literal["catmull-clark", "loop"]
SPLITS = {"catmull-clark": splitting.into_quads, "loop": splitting.into_triangles}

# A level needs about 600 bytes for each polygon that it makes.
MAX_POLYGONS = 10_000_000


@suggests_keywords
def subdivide(
    mesh: PolygonMesh | Mesh | Shape,
    scheme: Scheme = "catmull-clark",
    levels: int = 1,
    *,
    keep_corners: bool = False,
    smooth_uvs: bool = True,
) -> PolygonMesh:
    """`levels` rounds of `split` and `smooth`. A Mesh or another shape is welded first.

    scheme: "catmull-clark" makes quadrilaterals of any polygons, and "loop" makes triangles of triangles.
    """
    result = _checked(mesh, scheme, levels)
    keep_corners, smooth_uvs = arguments.flag("keep_corners", keep_corners), arguments.flag("smooth_uvs", smooth_uvs)
    for _ in range(levels):
        result = _smoothed(_split_once(result, scheme), keep_corners, smooth_uvs)
    return result


@suggests_keywords
def split(mesh: PolygonMesh | Mesh | Shape, scheme: Scheme = "catmull-clark", levels: int = 1) -> PolygonMesh:
    """More polygons, with no vertex moved. The old vertices keep their numbers, and the middles of `edges` follow."""
    result = _checked(mesh, scheme, levels)
    for _ in range(levels):
        result = _split_once(result, scheme)
    return result


@suggests_keywords
def smooth(mesh: PolygonMesh, *, keep_corners: bool = False, smooth_uvs: bool = True) -> PolygonMesh:
    """Move the vertices that `split` made: by Catmull and Clark's rules for quadrilaterals, or Loop's for triangles.

    keep_corners: a vertex on the boundary that is in only one polygon stays in place.
    smooth_uvs: texture coordinates move like vertices, except along seams and boundaries. Otherwise none move.
    """
    polygons = _as_polygons(mesh)
    if not ((polygons.net.sizes == 3).all() or _is_split_into_quads(polygons.net)):
        raise ArgumentError("mesh must be triangles, or the quadrilaterals that split() makes; call split() first")
    return _smoothed(polygons, arguments.flag("keep_corners", keep_corners), arguments.flag("smooth_uvs", smooth_uvs))


def _as_polygons(mesh: PolygonMesh | Mesh | Shape) -> PolygonMesh:
    return mesh if isinstance(mesh, PolygonMesh) else PolygonMesh.from_mesh(mesh)


def _checked(mesh: PolygonMesh | Mesh | Shape, scheme: Scheme, levels: int) -> PolygonMesh:
    arguments.choice("scheme", scheme, SPLITS)
    arguments.integer("levels", levels, 0)
    polygons = _as_polygons(mesh)
    sizes = polygons.net.sizes
    if scheme == "loop" and sizes.max() > 3:
        raise ArgumentError(
            f'the scheme "loop" needs triangles, but polygon {sizes.argmax()} has {sizes.max()} corners; '
            'use "catmull-clark", or pass mesh.to_mesh()'
        )
    count, most = 4 * len(sizes) if scheme == "loop" else int(sizes.sum()), 0
    while count <= MAX_POLYGONS:
        count, most = 4 * count, most + 1
    if levels > most:
        raise ArgumentError(
            f"levels must be at most {most} for this mesh, not {levels}: "
            f"level {most + 1} would have {count:,} polygons, and the limit is {MAX_POLYGONS:,}"
        )
    return polygons


def _is_split_into_quads(net: Net) -> bool:
    """Whether each vertex has one part to play: old, the middle of an edge, or a centre."""
    if (net.sizes != 4).any():
        return False
    parts, wanted = np.zeros(net.vertex_count, np.int8), np.tile([0, 1, 2, 1], len(net.sizes))
    parts[net.corners] = wanted
    return np.array_equal(parts[net.corners], wanted)


def _split_once(mesh: PolygonMesh, scheme: Scheme) -> PolygonMesh:
    net = SPLITS[scheme](mesh.net)
    uv_net = net if mesh.uv_net is mesh.net else SPLITS[scheme](mesh.uv_net)
    ids = mesh.material_ids
    return mesh._with(
        net=net,
        uv_net=uv_net,
        vertices=splitting.interpolated(mesh.vertices, mesh.net, net),
        colors=None if mesh.colors is None else splitting.interpolated(mesh.colors, mesh.net, net),
        uvs=None if mesh.uvs is None else splitting.interpolated(mesh.uvs, mesh.uv_net, uv_net),
        material_ids=None if ids is None else ids.repeat(4 if scheme == "loop" else mesh.net.sizes),
        edge_sharpness=np.pad(mesh.edge_sharpness.repeat(2), (0, len(mesh.net.corners))),
        vertex_sharpness=np.pad(mesh.vertex_sharpness, (0, net.vertex_count - mesh.net.vertex_count)),
    )


def _smoothed(mesh: PolygonMesh, keep_corners: bool, smooth_uvs: bool) -> PolygonMesh:
    net = mesh.net
    # A boundary is a crease that never fades, and so is an edge where three or more polygons meet.
    of_edges = np.where(net.polygons_at_edges == 2, mesh.edge_sharpness, math.inf)
    of_vertices = mesh.vertex_sharpness
    if keep_corners:
        of_vertices = np.where(np.bincount(net.corners, minlength=net.vertex_count) == 1, math.inf, of_vertices)
    uvs = mesh.uvs
    if uvs is not None and smooth_uvs:
        uvs = _smoothed_uvs(uvs, mesh.uv_net, net, of_edges, of_vertices)
    is_creased = mesh.edge_sharpness.max() >= 1 or net.polygons_at_edges.max() > 2
    return mesh._with(
        vertices=_moved(mesh.vertices, net, of_edges, of_vertices),
        colors=None if mesh.colors is None else _moved(mesh.colors, net, of_edges, of_vertices).clip(0, 1),
        uvs=uvs,
        edge_sharpness=np.maximum(mesh.edge_sharpness - 1, 0),
        vertex_sharpness=np.maximum(mesh.vertex_sharpness - 1, 0),
        crease_angle=min(mesh.crease_angle, CREASE_ANGLE) if is_creased else 180.0,
    )


def _smoothed_uvs(uvs: FloatArray, uv_net: Net, net: Net, of_edges: FloatArray, of_vertices: FloatArray) -> FloatArray:
    """The outline of each island stays, so it still fits what is painted there. Creases act as they do in space."""
    of_uv_edges, of_uv_vertices = np.zeros(len(uv_net.edges)), np.zeros(len(uvs))
    for of_uvs, uv_places, sharpness, places in (
        (of_uv_edges, uv_net.corner_edges, of_edges, net.corner_edges),
        (of_uv_vertices, uv_net.corners, of_vertices, net.corners),
    ):
        sharp = np.flatnonzero((sharpness > 0)[places])
        of_uvs[uv_places[sharp]] = sharpness[places[sharp]]
    of_uv_vertices[uv_net.edges[uv_net.polygons_at_edges != 2]] = math.inf
    return _moved(uvs, uv_net, of_uv_edges, of_uv_vertices)


def _moved(values: FloatArray, net: Net, of_edges: FloatArray, of_vertices: FloatArray) -> FloatArray:
    result = (smoothing.loop if net.sizes[0] == 3 else smoothing.catmull_clark)(net, values)
    smoothing.sharpen(result, values, net, of_edges, of_vertices)
    return result
