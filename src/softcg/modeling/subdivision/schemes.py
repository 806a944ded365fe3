"""Catmull-Clark and Loop subdivision. Each level is a split and then a smoothing."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.geometry.portable import sin_cos_each
from softcg.geometry.shape import Shape
from softcg.geometry.triangulate import Indices
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.modeling.subdivision.polygon_mesh import PolygonMesh
from softcg.modeling.subdivision.topology import PolygonTopology, neighbour_sums, previous_corners, sums

# The first half of a level: more polygons, in the same shape. The new vertices are the old ones, then the middle of
# each edge, then (for quadrilaterals) the centre of each polygon. The new edges are the two halves of each old edge,
# then one inside the polygon for each old corner.


def into_quads(net: PolygonTopology) -> PolygonTopology:
    """A quadrilateral for each corner: its vertex, the middle of its edge, the centre, and the middle before."""
    corner = _AtCorners(net)
    centre = net.vertex_count + len(net.edges) + net.corner_polygons
    quads = np.column_stack([net.corners, corner.middle_after, centre, corner.middle_before])
    sides = np.column_stack([corner.half_after, corner.inner, corner.inner[corner.previous], corner.half_before])
    return PolygonTopology(
        net.vertex_count + len(net.edges) + len(net.sizes),
        quads.ravel(),
        np.full(len(quads), 4),
        np.concatenate([_halves(net), quads[:, 1:3]]),
        sides.ravel(),
    )


def into_triangles(net: PolygonTopology) -> PolygonTopology:
    """Four triangles for each one: a tip at each corner, then the one that is left between them."""
    corner = _AtCorners(net)
    tips = np.column_stack([net.corners, corner.middle_after, corner.middle_before])
    sides = np.column_stack([corner.half_after, corner.inner, corner.half_before])
    return PolygonTopology(
        net.vertex_count + len(net.edges),
        np.hstack([tips.reshape(-1, 9), corner.middle_before.reshape(-1, 3)]).ravel(),
        np.full(4 * len(net.sizes), 3),
        np.concatenate([_halves(net), tips[:, 1:]]),
        np.hstack([sides.reshape(-1, 9), corner.inner.reshape(-1, 3)]).ravel(),
    )


def interpolated(values: FloatArray, net: PolygonTopology, child: PolygonTopology) -> FloatArray:
    """Values at the vertices of `net`, carried linearly to those of its split `child`."""
    parts = [values, (values.take(net.edges[:, 0], axis=0) + values.take(net.edges[:, 1], axis=0)) / 2]
    if child.vertex_count > net.vertex_count + len(net.edges):
        parts.append(sums(net.corner_polygons, values, net.corners, len(net.sizes)) / net.sizes[:, None])
    return np.concatenate(parts)


class _AtCorners:
    """The numbers of the new vertices and edges around each old corner."""

    def __init__(self, net: PolygonTopology) -> None:
        self.previous = previous_corners(net.sizes)
        self.middle_after = net.vertex_count + net.corner_edges
        self.middle_before = self.middle_after[self.previous]
        self.half_after = 2 * net.corner_edges + (net.edges[net.corner_edges, 0] != net.corners)
        self.half_before = self.half_after[self.previous] ^ 1  # the other half of the previous corner's edge
        self.inner = 2 * len(net.edges) + np.arange(len(net.corners))


def _halves(net: PolygonTopology) -> Indices:
    return np.column_stack([net.edges.ravel(), net.vertex_count + np.arange(len(net.edges)).repeat(2)])


# The second half of a level: each vertex of a split net moves to a weighted mean of those around it. The published
# rules refer to the mesh before it was split. Here they are rewritten for the middles of its edges.


def catmull_clark(net: PolygonTopology, values: FloatArray) -> FloatArray:
    """Catmull and Clark (1978). A centre stays, and the middle of an edge goes to the mean of its neighbours.

    An old vertex S with n edges goes to (Q + 2 R + (n - 3) S) / n, where Q is the mean of the centres around it
    and R that of the middles.
    """
    old, middle, centre, other_middle = net.corners.reshape(-1, 4).T
    ring = _ring_means(net, values)
    is_middle = np.zeros(net.vertex_count, bool)
    is_middle[middle] = is_middle[other_middle] = True
    result = np.where(is_middle[:, None], ring, values)

    polygon_counts = np.bincount(old)
    moving = np.flatnonzero(polygon_counts)
    q = sums(old, values, centre, len(polygon_counts))[moving] / polygon_counts[moving, None]
    n = net.valences[moving, None]
    result[moving] = (q + 2 * ring[moving] + (n - 3) * values[moving]) / n
    return result


def loop(net: PolygonTopology, values: FloatArray) -> FloatArray:
    """Loop (1987): an old vertex with n edges gives its old neighbours 5/8 - (3/8 + cos(360 / n) / 4)^2 in all.

    The middles lie half as far away, so they get twice that. With n = 6, the same rule is Loop's for an edge.
    """
    _, cosine = sin_cos_each(360 / np.arange(net.valences.max() + 1).clip(1))
    root = 3 / 8 + cosine / 4
    pull = 2 * (5 / 8 - root * root)
    result: FloatArray = values + pull[net.valences, None] * (_ring_means(net, values) - values)
    return result


def sharpen(
    smoothed: FloatArray,
    values: FloatArray,
    net: PolygonTopology,
    edge_sharpness: FloatArray,
    vertex_sharpness: FloatArray,
) -> None:
    """Put the sharp rules in place of the smooth one, where they hold (DeRose, Kass and Truong, 1998).

    A level uses up one unit of sharpness. Where the last of it goes, the rules before and after are blended.
    """
    sharp = np.flatnonzero(edge_sharpness)
    touched = np.union1d(net.edges[sharp], np.flatnonzero(vertex_sharpness))
    edges = np.searchsorted(touched, net.edges[sharp])
    of_edges, of_vertices = edge_sharpness[sharp], vertex_sharpness[touched]
    before, after = (
        _sharp_rule(smoothed[touched], values[touched], edges[of_edges > used], of_vertices > used) for used in (0, 1)
    )

    places = np.concatenate([edges.ravel(), np.arange(len(touched))])
    amounts = np.concatenate([of_edges.repeat(2), of_vertices])
    fading = (amounts > 0) & (amounts <= 1)
    total, count = (np.bincount(places[fading], each, len(touched)) for each in (amounts[fading], None))
    smoothed[touched] = after + (total / count.clip(1))[:, None] * (before - after)


def _sharp_rule(smoothed: FloatArray, values: FloatArray, edges: Indices, pinned: NDArray[np.bool_]) -> FloatArray:
    """Two sharp edges at a vertex are a cubic B-spline of their own, and more are a corner that stays."""
    count = np.bincount(edges.ravel(), minlength=len(values))[:, None]
    along_crease = values / 2 + neighbour_sums(edges, values) / 4
    return np.select([pinned[:, None] | (count > 2), count == 2], [values, along_crease], smoothed)


def _ring_means(net: PolygonTopology, values: FloatArray) -> FloatArray:
    """The mean of each vertex's neighbours, or the vertex itself if it has none."""
    valences = net.valences[:, None]
    return np.divide(neighbour_sums(net.edges, values), valences, out=values.copy(), where=valences > 0)


Scheme = Literal["catmull-clark", "loop"]
SPLITS = {"catmull-clark": into_quads, "loop": into_triangles}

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


def subdivide_values(
    net: PolygonTopology,
    values: FloatArray,
    sharpness: tuple[FloatArray, FloatArray] | None,
    scheme: Scheme,
    levels: int,
) -> tuple[PolygonTopology, FloatArray]:
    """`subdivide` for any number of channels at each vertex, such as joint weights. Nothing is checked.

    sharpness: of each edge and of each vertex. Without it, the values are only interpolated.
    """
    for _ in range(levels):
        parent, net = net, SPLITS[scheme](net)
        values = interpolated(values, parent, net)
        if sharpness is not None:
            of_edges, of_vertices = _split_sharpness(*sharpness, parent, net)
            values = _moved(values, net, np.where(net.polygons_at_edges == 2, of_edges, math.inf), of_vertices)
            sharpness = np.maximum(of_edges - 1, 0), np.maximum(of_vertices - 1, 0)
    return net, values


def _split_sharpness(
    of_edges: FloatArray, of_vertices: FloatArray, net: PolygonTopology, child: PolygonTopology
) -> tuple[FloatArray, FloatArray]:
    new_vertices = child.vertex_count - net.vertex_count
    return np.pad(of_edges.repeat(2), (0, len(net.corners))), np.pad(of_vertices, (0, new_vertices))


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


def _is_split_into_quads(net: PolygonTopology) -> bool:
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
    of_edges, of_vertices = _split_sharpness(mesh.edge_sharpness, mesh.vertex_sharpness, mesh.net, net)
    return mesh._with(
        net=net,
        uv_net=uv_net,
        vertices=interpolated(mesh.vertices, mesh.net, net),
        colors=None if mesh.colors is None else interpolated(mesh.colors, mesh.net, net),
        uvs=None if mesh.uvs is None else interpolated(mesh.uvs, mesh.uv_net, uv_net),
        material_ids=None if ids is None else ids.repeat(4 if scheme == "loop" else mesh.net.sizes),
        edge_sharpness=of_edges,
        vertex_sharpness=of_vertices,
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


def _smoothed_uvs(
    uvs: FloatArray, uv_net: PolygonTopology, net: PolygonTopology, of_edges: FloatArray, of_vertices: FloatArray
) -> FloatArray:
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


def _moved(values: FloatArray, net: PolygonTopology, of_edges: FloatArray, of_vertices: FloatArray) -> FloatArray:
    result = (loop if net.sizes[0] == 3 else catmull_clark)(net, values)
    sharpen(result, values, net, of_edges, of_vertices)
    return result
