"""A gprim as a Mesh: its sound faces, subdivided if it asks for that, with its vertices split at seams."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import top_left_uvs
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import split_at_seams
from softcg.formats.polygons import chain_segments
from softcg.formats.ragged import Indices, Ragged
from softcg.formats.salvage import note_fault, note_rows
from softcg.formats.usd.records import Gprim, Primvar
from softcg.geometry.mesh import CREASE_ANGLE, Mesh
from softcg.geometry.polygonal import reversed_corners
from softcg.geometry.triangulate import triangle_counts, triangulate
from softcg.geometry.vectors import FloatArray
from softcg.images.colors import srgb_from_linear
from softcg.modeling.subdivision.schemes import Scheme, subdivide_values
from softcg.modeling.subdivision.topology import PolygonTopology, edge_keys, next_corners
from softcg.scene.deformation import MorphTargets

MAX_LEVELS = 4
POLYGONS_OF_A_MESH = 50_000  # past which it gets no further level after its first
POLYGONS_OF_A_STAGE = 1_000_000
MAX_INFLUENCES = 8  # subdivision spreads each joint's weights a little further

_CHANNELS_OF_A_POLYGON = 32  # morph offsets and joint weights that cost as much
_INFINITELY_SHARP = 10


class UsdMesh(NamedTuple):
    mesh: Mesh
    morph_targets: MorphTargets | None
    influences: tuple[Indices, FloatArray] | None


def choose_levels(file: ModelFile, gprims: Iterable[Gprim]) -> dict[Gprim, int]:
    """Small cages get the most. While the stage is over its budget, all lose a level together, the largest last."""
    costs = {
        each: int(each.sizes.sum()) * (1 + _channels(each) // _CHANNELS_OF_A_POLYGON)
        for each in gprims
        if each.subdivision
    }
    for most in range(MAX_LEVELS, 0, -1):
        levels = {
            each: next((n for n in range(most, 1, -1) if cost * 4 ** (n - 1) <= POLYGONS_OF_A_MESH), 1)
            for each, cost in costs.items()
        }
        if sum(cost * 4 ** (levels[each] - 1) for each, cost in costs.items()) <= POLYGONS_OF_A_STAGE:
            return levels
    total = 0
    for each in sorted(costs, key=costs.__getitem__):
        total += costs[each]
        levels[each] = int(total <= POLYGONS_OF_A_STAGE)
    fault = file.error(f"subdividing all its meshes would make more than {POLYGONS_OF_A_STAGE:,} polygons")
    note_fault(fault, f"the largest are drawn as their cages ({list(levels.values()).count(0)} of {len(levels)})")
    return levels


def _channels(gprim: Gprim) -> int:
    joints = 0 if gprim.influences is None else len(np.unique(gprim.influences[0]))
    return joints + (0 if gprim.offsets is None else 3 * len(gprim.offsets))


def mesh_of(file: ModelFile, gprim: Gprim, levels: int) -> UsdMesh:
    angle = 0.0 if gprim.is_flat and gprim.offsets is None else CREASE_ANGLE  # moving points have lost their normals
    if gprim.corners is not None and not gprim.is_curves:
        gprim = _sound(file, gprim)
        if gprim.subdivision:
            is_creased = not levels or (gprim.subdivision.crease_sharpness >= levels).any()
            angle = CREASE_ANGLE if is_creased else 180.0
            gprim = _subdivided(gprim, levels) if levels and len(gprim.sizes) else gprim
        gprim = _with_faces(gprim, np.delete(np.arange(len(gprim.sizes)), gprim.holes))
    count, sizes = len(gprim.points), gprim.sizes
    corners = np.arange(count) if gprim.corners is None else gprim.corners
    primvars = {use: each for use, each in gprim.primvars.items() if use not in ("color", "opacity")}
    if len(primvars) < len(gprim.primvars):
        primvars["colors"] = _colors(gprim)
    varying = {use: _at_corners(gprim, each) for use, each in primvars.items() if each.each != "vertex"}
    corners, originals, arrays = split_at_seams(corners, varying, count)
    arrays |= {use: each.values[originals] for use, each in primvars.items() if use not in varying}
    arrays |= {use: top_left_uvs(arrays[use]) for use in ("uvs", "uvs2") if use in arrays}
    if "colors" in arrays:
        arrays["colors"] = np.hstack([srgb_from_linear(arrays["colors"][:, :3]), arrays["colors"][:, 3:]]).clip(0, 1)
    vertices = gprim.points[originals]
    if gprim.is_curves:
        arrays["lines"] = corners[chain_segments(sizes)]
    elif gprim.corners is not None:
        corners = corners[reversed_corners(sizes)] if gprim.is_left_handed else corners
        arrays["faces"] = corners[triangulate(vertices, corners, sizes)]
        if gprim.subsets is not None:
            arrays["material_ids"] = gprim.subsets.repeat(triangle_counts(sizes))
    targets = None
    if gprim.offsets is not None:
        turns = gprim.normal_offsets if "normals" in arrays else None
        targets = MorphTargets(gprim.offsets[:, originals], None if turns is None else turns[:, originals])
    influences = gprim.influences and (gprim.influences[0][originals], gprim.influences[1][originals])
    return UsdMesh(Mesh(vertices, **arrays, crease_angle=angle), targets, influences)


def _at_corners(gprim: Gprim, primvar: Primvar) -> NDArray[Any]:
    values, each = primvar
    if each == "face" and len(values) == 1:
        return values.repeat(len(gprim.points if gprim.corners is None else gprim.corners), axis=0)
    if each == "face":
        return values.repeat(gprim.sizes, axis=0)
    return values[gprim.corners] if each == "vertex" and gprim.corners is not None else values


def _colors(gprim: Gprim) -> Primvar:
    """RGBA. It is white in the subsets whose materials do not read it."""
    given = {use: gprim.primvars[use] for use in ("color", "opacity") if use in gprim.primvars}
    at_vertices = all(each.each == "vertex" and all(gprim.readers[use]) for use, each in given.items())
    parts = {use: each.values if at_vertices else _at_corners(gprim, each) for use, each in given.items()}
    colors = np.ones((len(next(iter(parts.values()))), 4), np.float32)
    for use, values in parts.items():
        if gprim.subsets is not None and not at_vertices:
            values = np.where(np.array(gprim.readers[use])[gprim.subsets.repeat(gprim.sizes), None], values, 1)
        colors[:, slice(3) if use == "color" else slice(3, 4)] = values.clip(0, 1)
    return Primvar(colors, "vertex" if at_vertices else "corner")


def _with_faces(gprim: Gprim, faces: Indices) -> Gprim:
    assert gprim.corners is not None
    if len(faces) == len(gprim.sizes):
        return gprim
    is_kept = np.zeros(len(gprim.sizes), bool)
    is_kept[faces] = True
    return _with_corners(gprim, is_kept, is_kept.repeat(gprim.sizes))


def _with_corners(gprim: Gprim, faces: NDArray[np.bool_], corners: NDArray[np.bool_]) -> Gprim:
    assert gprim.corners is not None
    rows: dict[str, Any] = {"face": faces, "corner": corners, "vertex": slice(None)}
    owners = np.arange(len(faces)).repeat(gprim.sizes)
    return replace(
        gprim,
        corners=gprim.corners[corners],
        sizes=np.bincount(owners[corners], minlength=len(faces))[faces],
        holes=np.flatnonzero(np.isin(np.flatnonzero(faces), gprim.holes)),
        subsets=None if gprim.subsets is None else gprim.subsets[faces],
        primvars={use: Primvar(v if len(v) == 1 else v[rows[each]], each) for use, (v, each) in gprim.primvars.items()},
    )


def _sound(file: ModelFile, gprim: Gprim) -> Gprim:
    assert gprim.corners is not None
    is_stray = (gprim.corners < 0) | (gprim.corners >= len(gprim.points))
    is_faulty = Ragged(gprim.corners, gprim.sizes).rows_with(is_stray) | (gprim.sizes < 3)
    note_rows(
        is_faulty,
        lambda row: file.error(f"{gprim.path}: face {row} has fewer than 3 corners, or an index that is out of range"),
        "such faces are left out",
    )
    gprim = _with_faces(gprim, np.flatnonzero(~is_faulty))
    if not (gprim.subdivision and len(gprim.sizes)):
        return gprim
    assert gprim.corners is not None
    is_distinct = gprim.corners != gprim.corners[next_corners(gprim.sizes)]  # an edge needs two ends
    faces = np.add.reduceat(is_distinct, np.cumsum(gprim.sizes) - gprim.sizes, dtype=np.intp) >= 3
    return _with_corners(gprim, faces, is_distinct & faces.repeat(gprim.sizes))


def _subdivided(gprim: Gprim, levels: int) -> Gprim:
    rules, count = gprim.subdivision, len(gprim.points)
    assert rules
    assert gprim.corners is not None
    net = PolygonTopology.of(count, gprim.corners, gprim.sizes)
    scheme: Scheme = "loop" if rules.scheme == "loop" and (net.sizes == 3).all() else "catmull-clark"
    of_edges, of_vertices = np.zeros(len(net.edges)), np.zeros(count)
    keys, wanted = (edge_keys(pairs[:, 0], pairs[:, 1], count) for pairs in (net.edges, rules.creases))
    is_edge = np.isin(wanted, keys)
    of_edges[np.searchsorted(keys, wanted[is_edge])] = rules.crease_sharpness[is_edge]
    of_vertices[rules.corners] = rules.corner_sharpness
    of_edges, of_vertices = (np.where(e >= _INFINITELY_SHARP, math.inf, np.fmax(e, 0)) for e in (of_edges, of_vertices))
    if rules.boundary == "edgeAndCorner":
        of_vertices[np.bincount(net.corners, minlength=count) == 1] = math.inf

    # All that is given for each point moves by the same rules, so it goes as further channels.
    given = {use: each for use, each in gprim.primvars.items() if use != "normals"}
    columns = {"points": gprim.points, **{use: each.values for use, each in given.items() if each.each == "vertex"}}
    if gprim.offsets is not None:
        columns["offsets"] = gprim.offsets.swapaxes(0, 1).reshape(count, -1)
    if gprim.influences:
        joints, places = np.unique(gprim.influences[0], return_inverse=True)
        columns["weights"] = np.zeros((count, len(joints)))
        np.add.at(columns["weights"], (np.arange(count)[:, None], places.reshape(count, -1)), gprim.influences[1])
    child, moved = subdivide_values(net, np.hstack(list(columns.values())), (of_edges, of_vertices), scheme, levels)
    ends = np.cumsum([each.shape[1] for each in columns.values()])
    columns = dict(zip(columns, np.split(moved, ends[:-1], axis=1), strict=True))

    parents = np.arange(len(net.sizes)).repeat((4 if scheme == "loop" else net.sizes) * 4 ** (levels - 1))
    primvars = {}
    for use, (values, each) in given.items():
        if each == "corner":
            values = _face_varying(net, values, (of_edges, of_vertices), rules.face_varying, scheme, levels)
        elif len(values) > 1:
            values = columns[use] if each == "vertex" else values[parents]
        primvars[use] = Primvar(values, each)
    result = replace(gprim, points=columns["points"], corners=child.corners, sizes=child.sizes, primvars=primvars)
    result.holes = np.flatnonzero(np.isin(parents, gprim.holes))
    if gprim.subsets is not None:
        result.subsets = gprim.subsets[parents]
    if gprim.offsets is not None:
        result.offsets = columns["offsets"].reshape(child.vertex_count, -1, 3).swapaxes(0, 1).astype(np.float32)
    if gprim.influences:
        strongest = np.argsort(-columns["weights"], axis=1, kind="stable")[:, :MAX_INFLUENCES]
        result.influences = joints[strongest], np.take_along_axis(columns["weights"], strongest, 1).clip(0)
    return result


def _face_varying(
    net: PolygonTopology,
    values: NDArray[Any],
    sharpness: tuple[FloatArray, FloatArray],
    rule: str,
    scheme: Scheme,
    levels: int,
) -> FloatArray:
    """Values at corners are a surface of their own, which is cut along their seams. The rule says what stays put."""
    corners, originals, by_vertex = split_at_seams(net.corners, {"values": values}, net.vertex_count)
    cut = PolygonTopology.of(len(originals), corners, net.sizes)
    at_vertices, of_edges = by_vertex["values"].astype(np.float64), np.zeros(len(cut.edges))
    of_edges[cut.corner_edges], of_vertices = sharpness[0][net.corner_edges], sharpness[1][originals]
    if rule != "none":
        of_vertices[np.bincount(corners, minlength=len(originals)) == 1] = math.inf
    if rule.startswith("cornersPlus"):
        of_vertices[np.bincount(originals)[originals] > 2] = math.inf  # where three or more islands meet
    if rule == "boundaries":
        of_vertices[cut.edges[cut.polygons_at_edges != 2]] = math.inf
    child, moved = subdivide_values(
        cut, at_vertices, None if rule == "all" else (of_edges, of_vertices), scheme, levels
    )
    return moved[child.corners]
