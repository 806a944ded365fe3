"""From loose triangles to a body: weld and wind them, turn each shell's front to the air, and unite the shells."""

import math

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh
from softcg.geometry.rows import compacted, dots, norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves.rules import MAX_COORDINATE
from softcg.modeling.solids.body import Body, channels_of, mass_of, material_ids, turn_over
from softcg.modeling.solids.booleans import combined, enclosure
from softcg.modeling.solids.checks import CRACK_SHARE, Welded, place, refusal, welded
from softcg.modeling.solids.graphs import Indices, grouped, label_count, lowest_joined
from softcg.modeling.solids.halfedges import area_vectors, sums_by
from softcg.modeling.solids.sources import SourceMesh, whole

Mask = NDArray[np.bool_]

PROBES_PER_SHELL = 256
# A shell whose volume is below this share of its area times its size is a sheet with two sides.
FLATNESS = 1e-13


def body_of(parts: list[SourceMesh], weld: float | None) -> Body:
    """Parts that are each closed are united. Otherwise they are pieces of one surface."""
    parts = [SourceMesh(in_range(mesh), materials) for mesh, materials in parts]
    if len(parts) > 1:
        surfaces = [welded(part.mesh, weld) for part in parts]
        if all((surface.halves.uses == 2).all() for surface in surfaces):
            return combined("union", [_closed(*each) for each in zip(parts, surfaces, strict=True)])
    part = whole(parts)
    return _closed(part, welded(part.mesh, weld))


def in_range(mesh: Mesh) -> Mesh:
    """Inertia takes a coordinate's fifth power, which must not overflow."""
    if not mesh.is_empty and np.abs(mesh.bounds).max() > MAX_COORDINATE:
        raise ArgumentError(f"a solid must have coordinates of at most {MAX_COORDINATE:g}: scale the shape down")
    return mesh


def _closed(part: SourceMesh, surface: Welded) -> Body:
    if not len(surface.triangles):
        raise refusal(surface, "it has no triangles")
    if (surface.halves.uses != 2).any():
        raise refusal(surface)
    # A vertex for each fan parts surfaces that touch at a point.
    triangles = surface.halves.fans().reshape(-1, 3)
    points = np.empty((label_count(triangles), 3))
    points[triangles] = surface.points[surface.triangles]

    shells = surface.halves.shells
    flips = _flips_to_agree(surface)
    flips ^= _is_inside_out(surface, points[_wound(triangles, flips)])[shells]
    holders, may_overlap = _nesting(points, _wound(triangles, flips), shells)

    def body(chosen: Indices | slice, flips: Mask) -> Body:
        wound = _wound(triangles[chosen], flips[chosen])
        mesh = _rewound(part.mesh, surface.faces[chosen], flips[chosen], points[wound])
        return Body(mesh, compacted(wound)[1].reshape(-1, 3), part.materials)

    as_given = body(np.s_[:], flips ^ (holders >= 0)[shells])
    if not may_overlap:
        return as_given
    outward = [body(own, flips) for own in grouped(np.arange(len(shells)), shells, len(holders))]
    pieces = [[each] for each in outward]
    for cavity in np.flatnonzero(holders >= 0):
        pieces[holders[cavity]].append(outward[cavity])
    solids = [own for own, holder in zip(pieces, holders, strict=True) if holder < 0]
    united = combined("union", [combined("difference", own) if len(own) > 1 else own[0] for own in solids])
    # Shells that only touch, or only come near, keep their own triangles.
    volumes = [mass_of(each.corners).volume if len(each.triangles) else 0 for each in (as_given, united)]
    return as_given if math.isclose(*volumes, rel_tol=CRACK_SHARE) else united


def _wound(triangles: Indices, flips: Mask) -> Indices:
    return np.where(flips[:, None], triangles[:, [0, 2, 1]], triangles)


def _flips_to_agree(surface: Welded) -> Mask:
    """Each triangle has two sides, numbered 2 t and 2 t + 1. Joining them across edges gives a shell's two sides."""
    a, b = surface.halves.pairs
    disagree = surface.halves.start[a] == surface.halves.start[b]
    here, there = a // 3 * 2, b // 3 * 2 + disagree
    sides = lowest_joined(2 * len(surface.triangles), np.append(here, here ^ 1), np.append(there, there ^ 1))
    front, back = sides[::2], sides[1::2]
    if len(twisted := np.flatnonzero(front == back)):
        point = place(surface.points[surface.triangles[twisted[0], 0]])
        raise refusal(surface, f"the surface through {point} is one-sided, like a Klein bottle, so it has no inside")
    return front > back


def _is_inside_out(surface: Welded, corners: FloatArray) -> Mask:
    shells = surface.halves.shells
    apexes = np.empty((label_count(shells), 3))
    apexes[shells] = corners[:, 0]
    areas, offsets = area_vectors(corners), corners[:, 0] - apexes[shells]
    volumes = np.bincount(shells, dots(areas, offsets))
    if (np.abs(volumes) <= FLATNESS * np.bincount(shells, norms(areas) * norms(offsets))).all():
        raise refusal(surface, "it is flat, so it has no inside")
    return volumes < 0


def _nesting(points: FloatArray, triangles: Indices, shells: Indices) -> tuple[Indices, bool]:
    """For each shell, the one in which it is a cavity, or -1; and whether any two may cross. All face outward."""
    count = label_count(shells)
    holders = np.full(count, -1)
    if count == 1:
        return holders, False
    members = grouped(triangles, shells, count)
    probes = [_just_inside(points[each[:: 1 + len(each) // PROBES_PER_SHELL]]) for each in members]
    boxes = np.array([(points[each].min(axis=(0, 1)), points[each].max(axis=(0, 1))) for each in members])
    low, high = boxes[:, 0], boxes[:, 1]
    may_overlap, is_done = False, np.zeros(count, bool)
    for shell in np.argsort((low - high).sum(axis=1), kind="stable"):  # from the outside in
        is_done[shell] = True
        others = np.flatnonzero(((low < high[shell]) & (high > low[shell])).all(axis=1) & ~is_done)
        if not len(others):
            continue
        used, renumbered = compacted(members[shell])
        contains = enclosure(points[used], renumbered.reshape(-1, 3))
        for other in others:
            if (
                (low[other] >= low[shell]).all()
                and (high[other] <= high[shell]).all()
                and contains(probes[other]).all()
            ):
                holders[other] = shell if holders[shell] < 0 else -1
            else:
                may_overlap = True
    return holders, may_overlap


def _just_inside(corners: FloatArray) -> FloatArray:
    """A point behind the middle of each triangle, so that shells that only touch do not seem to overlap."""
    areas = area_vectors(corners)
    depth = CRACK_SHARE * np.ptp(corners, axis=(0, 1)).max()
    return np.asarray(corners.mean(axis=1) - depth * unit_rows(areas))


def _rewound(mesh: Mesh, kept: Indices, flips: Mask, corners: FloatArray) -> Mesh:
    """The mesh with only its `kept` faces, wound by `flips` and moved to the welded `corners`."""
    used, faces = compacted(_wound(mesh.faces[kept].astype(np.intp), flips))
    faces = faces.reshape(-1, 3)
    vertices = np.empty((len(used), 3))
    vertices[faces] = corners
    channels = {name: values[used] for name, values in channels_of(mesh).items()}
    if mesh.normals is not None and flips.any():
        # A flipped face's normals may have agreed with its old winding, or have been right all along.
        outward = sums_by(faces[flips].ravel(), area_vectors(corners[flips]).repeat(3, axis=0), len(used))
        turn_over(channels, dots(outward, channels["normals"]) < 0)
    return Mesh(
        vertices,
        faces,
        face_colors=None if mesh.face_colors is None else mesh.face_colors[kept],
        material_ids=None if mesh.material_ids is None else material_ids(mesh)[kept],
        crease_angle=mesh.crease_angle,
        **channels,
    )
