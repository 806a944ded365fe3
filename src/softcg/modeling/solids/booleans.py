"""Union, intersection and difference, and which points are inside. The geometry is manifold3d's."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from softcg.geometry.mesh import Mesh
from softcg.geometry.rows import compacted, dots, norms, unit_rows
from softcg.geometry.vectors import FloatArray
from softcg.modeling.solids.body import CHANNELS, Body, channels_of, material_ids, turn_over
from softcg.modeling.solids.graphs import Indices, label_count
from softcg.modeling.solids.halfedges import HalfEdges, area_vectors, sums_by
from softcg.modeling.solids.sources import SourceMesh, whole

Operation = Literal["union", "intersection", "difference"]


def combined(operation: Operation, bodies: Sequence[Body]) -> Body:
    """The result's faces are parts of the bodies' faces, with their materials, normals, textures and colours."""
    from manifold3d import Manifold, OpType

    mesh, materials = whole([SourceMesh(body.mesh, body.materials) for body in bodies])
    shared, ids = channels_of(mesh), material_ids(mesh)
    names = [name for name in CHANNELS if name in shared or name == "normals"]
    if mesh.face_colors is not None:
        names.append("colors")
    first_run = Manifold.reserve_ids(mesh.topology.material_count)

    operands, end = [], 0
    for number, body in enumerate(bodies):
        own = slice(end, end := end + len(body.triangles))
        channels = {name: values[mesh.faces[own].ravel()] for name, values in shared.items()}
        channels["normals"] = _with_derived_normals(body, channels.get("normals"))
        if mesh.face_colors is not None:
            channels["colors"] = mesh.face_colors[own].repeat(3, axis=0)
        if operation == "difference" and number > 0:  # what is left of a tool is seen from its inside
            turn_over(channels, slice(None))
        properties = np.column_stack([body.corners.reshape(-1, 3), *(channels[name] for name in names)])
        operands.append(_manifold(properties, body.triangles, first_run + ids[own]))

    kind = {"union": OpType.Add, "intersection": OpType.Intersect, "difference": OpType.Subtract}[operation]
    result = Manifold.batch_boolean(operands, kind).remove_degenerates().to_mesh64()
    return _body(result, names, first_run, materials, mesh.crease_angle)


def enclosure(points: FloatArray, triangles: Indices) -> Callable[[FloatArray], NDArray[np.bool_]]:
    """A function that tells which of (n, 3) finite points a closed surface winds around."""
    from manifold3d import Manifold, Mesh64

    surface = Manifold(Mesh64(points, triangles.astype(np.uint64)))
    return lambda queries: np.array(surface.winding_number(np.ascontiguousarray(queries)), np.intp) > 0


def _with_derived_normals(body: Body, given: FloatArray | None) -> FloatArray:
    """A normal for each corner. Left for the renderer to derive, they would be smoothed across a shallow cut."""
    if given is not None and given.any(axis=1).all():
        return given
    corners, halves = body.corners, HalfEdges(body.triangles)
    areas = area_vectors(corners)
    facing, (a, b) = unit_rows(areas), halves.pairs
    is_smooth = dots(facing[a // 3], facing[b // 3]) >= math.cos(math.radians(body.mesh.crease_angle))
    fans = halves.fans((a[is_smooth], b[is_smooth]))
    # By area and by angle, as the renderer weighs them.
    ahead, behind = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    angles = np.arctan2(2 * norms(areas)[:, None], dots(ahead, behind))
    derived = unit_rows(sums_by(fans, (angles[:, :, None] * areas[:, None]).reshape(-1, 3), label_count(fans)))[fans]
    return derived if given is None else np.where(given.any(axis=1, keepdims=True), given, derived)


def _manifold(properties: FloatArray, triangles: Indices, runs: Indices) -> Any:
    """properties: a row for each corner, with its position first. runs: the id that each triangle is known by."""
    from manifold3d import Manifold, Mesh64

    if not len(triangles):
        return Manifold()
    corners = np.arange(triangles.size, dtype=np.uint64)
    representative = np.empty(label_count(triangles), np.uint64)
    representative[triangles.ravel()] = corners
    order = np.argsort(runs, kind="stable")
    run_ids, starts = np.unique(runs[order], return_index=True)
    return Manifold(
        Mesh64(
            properties,
            corners.reshape(-1, 3)[order],
            merge_from_vert=corners,
            merge_to_vert=representative[triangles.ravel()],
            run_index=3 * np.append(starts, len(order)).astype(np.uint64),
            run_original_id=run_ids.astype(np.uint32),
            # Triangles that share a face id are cut up afresh, which would bend a texture that is not linear on them.
            face_id=order.astype(np.uint64),
        )
    )


def _body(result: Any, names: list[str], first_run: int, materials: tuple[Any, ...], crease_angle: float) -> Body:
    faces = np.asarray(result.tri_verts).astype(np.intp)
    if not len(faces):
        return Body(Mesh(np.zeros((0, 3))), faces, ())
    vertices, *columns, _ = np.split(result.vert_properties, np.cumsum([3, *(CHANNELS[n] for n in names)]), axis=1)
    channels: dict[str, Any] = dict(zip(names, columns, strict=True))
    channels["normals"] = unit_rows(channels["normals"])
    if "tangents" in channels:
        tangents = channels["tangents"]
        channels["tangents"] = np.column_stack([unit_rows(tangents[:, :3]), np.sign(tangents[:, 3])])
    if "colors" in channels:
        channels["colors"] = channels["colors"].clip(0, 1)

    ids = np.repeat(np.array(result.run_original_id, np.intp) - first_run, np.diff(result.run_index).astype(int) // 3)
    if materials:
        used, ids = compacted(ids)
        materials = tuple(materials[number] for number in used)
    original = np.arange(len(vertices))
    original[np.array(result.merge_from_vert, np.intp)] = result.merge_to_vert
    _, triangles = compacted(original[faces])
    mesh = Mesh(vertices, faces, material_ids=ids if ids.any() else None, crease_angle=crease_angle, **channels)
    return Body(mesh, triangles.reshape(-1, 3), materials)
