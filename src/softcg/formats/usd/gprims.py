"""Meshes, implicit shapes, points and curves as checked arrays, with the primvars that their materials read."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, UsdGeom

from softcg.formats.allowance import CORNERS
from softcg.formats.polygons import MAX_CORNERS
from softcg.formats.ragged import Indices, spans
from softcg.formats.usd.layers import Report
from softcg.formats.usd.records import Gprim, Map, Primvar, Subdivision, Surface
from softcg.formats.usd.shading import Surfaces
from softcg.geometry import primitives
from softcg.geometry.mesh import Mesh

FINE_SHAPES, COARSE_SEGMENTS = 500, 16  # round shapes of further sizes have fewer sides

UNBOUND = Surface(None, (("diffuseColor", "displayColor"), ("opacity", "displayOpacity")))
_PORTS = (("color", "diffuseColor"), ("opacity", "opacity"))  # the inputs that a primvar may feed
_IMPLICIT = ("Cube", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1", "Plane")
_DIMENSIONS = ("size", "radius", "radiusBottom", "radiusTop", "height", "width", "length", "axis")
KINDS = ("Mesh", "Points", "BasisCurves", *_IMPLICIT)
_EACH = {"constant": "face", "uniform": "face", "vertex": "vertex", "varying": "vertex", "faceVarying": "corner"}
# The weights of a segment's four points, by powers of t from the third down.
_BASES = {
    "bezier": np.array([(-1, 3, -3, 1), (3, -6, 3, 0), (-3, 3, 0, 0), (1, 0, 0, 0)]),
    "bspline": np.array([(-1, 3, -3, 1), (3, -6, 3, 0), (-3, 0, 3, 0), (1, 4, 1, 0)]) / 6,
    "catmullRom": np.array([(-1, 3, -3, 1), (2, -5, 4, -1), (-1, 0, 1, 0), (0, 2, 0, 0)]) / 2,
}


class Gprims:
    def __init__(self, surfaces: Surfaces, report: Report, time: float) -> None:
        self._surfaces, self._report, self._time = surfaces, report, time
        self._known: dict[object, Gprim | None] = {}
        self._round_shapes = 0

    def read(self, prim: Any, is_shared: bool) -> tuple[Gprim | None, tuple[Surface, ...]]:
        """Instances get the same gprim, and so do plain references that override nothing in it but its look."""
        subsets = _material_subsets(prim) if prim.GetTypeName() == "Mesh" else []
        holders = [prim, *(each.GetPrim() for each in subsets)]
        surfaces = tuple(self._with_constants(self._surfaces.bound_to(each) or UNBOUND, prim) for each in holders)
        uv_names, primvars = self._primvars(prim, surfaces)
        readers = {
            use: tuple(isinstance(dict(e.inputs).get(port), str) for e in surfaces)
            for use, port in _PORTS
            if use in primvars
        }
        holders += [each.GetAttr().GetPrim() for each in primvars.values()]
        names = tuple((use, each.GetName()) for use, each in primvars.items())
        key: object = uv_names, names, *readers.values(), *(tuple(e.GetPrimStack()) for e in dict.fromkeys(holders))
        if (kind := prim.GetTypeName()) in _IMPLICIT:
            key = (
                kind,
                *(repr(self._get(prim, name)) for name in _DIMENSIONS if prim.HasAttribute(name)),
                _is_double_sided(prim),
            )
        if is_shared and key in self._known:
            return self._known[key], surfaces
        if gprim := self._gprim(prim, primvars):
            gprim.uv_names, gprim.readers = uv_names, readers
            if subsets:
                gprim.subsets = np.zeros(len(gprim.sizes), np.intp)
                for number, subset in enumerate(subsets, 1):
                    gprim.subsets[self._indices(subset.GetPrim(), "indices", len(gprim.sizes))] = number
        if is_shared:
            self._known[key] = gprim
        return gprim, surfaces

    def _with_constants(self, surface: Surface, prim: Any) -> Surface:
        """A primvar of one value becomes the material's own."""
        inputs = dict(surface.inputs)
        for port, name in surface.inputs:
            if isinstance(name, str) and (primvar := _find(prim, name)):
                values = np.nan_to_num(np.atleast_1d(np.array(primvar.ComputeFlattened(self._time), np.float64)))
                if values.size and (primvar.GetInterpolation() == "constant" or prim.GetTypeName() in _IMPLICIT):
                    inputs[port] = tuple(values.ravel()[:3].tolist())
        return surface._replace(inputs=tuple(inputs.items()))

    def _get(self, prim: Any, name: str) -> Any:
        return prim.GetAttribute(name).Get(self._time)

    def _array(self, prim: Any, name: str, dtype: type = np.intp) -> NDArray[Any]:
        value = self._get(prim, name)
        return np.array(() if value is None else value, dtype).ravel()

    def _indices(self, prim: Any, name: str, count: int) -> Indices:
        given = self._array(prim, name)
        if not (is_sound := (given >= 0) & (given < count)).all():
            self._report.note(prim.GetPath(), f"has {name} that are out of range", "those are left out")
        return np.asarray(given[is_sound])

    def _primvars(self, prim: Any, surfaces: tuple[Surface, ...]) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The names that the materials give to texture coordinates, and the primvars by what they are used for."""
        find, inputs = partial(_find, prim), [each for surface in surfaces for each in surface.inputs]
        names = list(dict.fromkeys(each.primvar for _, each in inputs if isinstance(each, Map) and find(each.primvar)))
        if len(names) > 2:
            self._report.note(prim.GetPath(), "has maps on over two sets of coordinates", "the rest use the first")
        found = dict(zip(("uvs", "uvs2"), map(find, names), strict=False))
        if not names:
            own = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
            usual = (each for each in own if each.GetTypeName().role == "TextureCoordinate")
            found["uvs"] = find("st") or next(usual, None)
        for use, port in _PORTS:
            read = (find(each) for name, each in inputs if name == port and isinstance(each, str))
            found[use] = next(filter(None, read), None)
        found["normals"] = find("normals")
        return tuple(names[:2]), {use: each for use, each in found.items() if each}

    def _gprim(self, prim: Any, primvars: dict[str, Any]) -> Gprim | None:
        kind, path = prim.GetTypeName(), str(prim.GetPath())
        given = {use: (each.ComputeFlattened(self._time), each.GetInterpolation()) for use, each in primvars.items()}
        if kind in _IMPLICIT:
            mesh = self._implicit(prim, kind)
            assert mesh.normals is not None
            assert mesh.uvs is not None
            gprim = Gprim(path, mesh.vertices, mesh.faces.ravel(), np.full(len(mesh.faces), 3))
            given = {"normals": (mesh.normals, "vertex"), "uvs": (mesh.uvs * (1, -1) + (0, 1), "vertex")}
        else:
            gprim = Gprim(path, self._array(prim, "points", np.float64).reshape(-1, 3))
            if "normals" not in given and self._get(prim, "normals"):
                given["normals"] = self._get(prim, "normals"), UsdGeom.PointBased(prim).GetNormalsInterpolation()
            if kind == "Mesh":
                self._add_polygons(prim, gprim, "normals" in given)
            elif kind == "BasisCurves":
                gprim.sizes, gprim.is_curves = self._array(prim, "curveVertexCounts"), True
                _check_counts("curveVertexCounts", gprim.sizes, len(gprim.points))
                given.pop("normals", None)
            elif len(widths := self._array(prim, "widths", np.float64)) and 0 < np.median(widths) < np.inf:
                gprim.point_extent = float(np.median(widths))
        corners = len(gprim.points) * (_curve_steps(gprim) if gprim.is_curves else 1)
        self._report.allowance.spend(CORNERS, max(corners, int(gprim.sizes.sum())))
        if not len(gprim.points) or (kind != "Points" and not gprim.sizes.any()):
            return None
        gprim.is_double_sided = _is_double_sided(prim)
        for use, (values, interpolation) in given.items():
            with self._report.sparing_the_rest(path, f"it is drawn without its {use}"):
                if values is None or np.size(values):
                    gprim.primvars[use] = _primvar(gprim, use, values, interpolation)
        if gprim.is_curves:
            _flatten_curves(gprim, *(self._get(prim, name) for name in ("type", "basis", "wrap")))
        return gprim

    def _add_polygons(self, prim: Any, gprim: Gprim, has_normals: bool) -> None:
        gprim.corners, gprim.sizes = self._array(prim, "faceVertexIndices"), self._array(prim, "faceVertexCounts")
        _check_counts("faceVertexCounts", gprim.sizes, len(gprim.corners))
        if gprim.sizes.max(initial=0) > MAX_CORNERS:
            raise ValueError(f"a face has {gprim.sizes.max():,} corners, and the limit is {MAX_CORNERS:,}")
        gprim.is_left_handed = self._get(prim, "orientation") == "leftHanded"
        gprim.holes = self._indices(prim, "holeIndices", len(gprim.sizes))
        scheme = prim.GetAttribute("subdivisionScheme")
        gprim.is_flat = scheme.Get() not in ("catmullClark", "loop")
        # Catmull-Clark is the default, but whoever writes no scheme, and normals or only triangles, means polygons.
        is_tessellated = (gprim.sizes == 3).all() and not self._get(prim, "creaseIndices")
        if gprim.is_flat or ((has_normals or is_tessellated) and not scheme.HasAuthoredValue()):
            return
        none = np.zeros(0, np.intp)
        boundary, seams = (str(self._get(prim, n)) for n in ("interpolateBoundary", "faceVaryingLinearInterpolation"))
        gprim.subdivision = Subdivision(
            scheme.Get(), boundary, seams, none.reshape(0, 2), np.zeros(0), none, np.zeros(0)
        )
        with self._report.sparing_the_rest(gprim.path, "its creases are left out"):
            chains, lengths, corners = (
                self._array(prim, n) for n in ("creaseIndices", "creaseLengths", "cornerIndices")
            )
            of_edges, of_corners = (self._array(prim, f"{n}Sharpnesses", np.float64) for n in ("crease", "corner"))
            _check_counts("creaseLengths", lengths, len(chains))
            edges = np.maximum(lengths - 1, 0)
            pairs = chains[spans(np.cumsum(lengths) - lengths, edges)[:, None] + (0, 1)]
            of_edges = of_edges.repeat(edges) if len(of_edges) == len(lengths) else of_edges
            named = np.append(chains, corners)
            if (len(of_edges), len(of_corners)) != (len(pairs), len(corners)):
                raise ValueError("it needs a sharpness for each crease and corner")
            if ((named < 0) | (named >= len(gprim.points))).any():
                raise ValueError("a crease or a corner names a point that it lacks")
            gprim.subdivision = gprim.subdivision._replace(
                creases=pairs, crease_sharpness=of_edges, corners=corners, corner_sharpness=of_corners
            )

    def _implicit(self, prim: Any, kind: str) -> Mesh:
        def get(name: str) -> Any:
            return self._get(prim, name)

        if kind == "Cube":
            return primitives.box(abs(get("size")))
        self._round_shapes += 1
        segments = primitives.SEGMENTS if self._round_shapes <= FINE_SHAPES else COARSE_SEGMENTS
        axis: Any = "z" if kind == "Sphere" else get("axis").lower()
        if kind == "Sphere":
            return primitives.sphere(abs(get("radius")), segments, axis=axis)
        if kind == "Plane":
            mesh = primitives.plane(axis=axis)
            width, length = get("width"), get("length")
            extent = {"x": (0, length, width), "y": (width, 0, length), "z": (width, length, 0)}[axis]
            return mesh.with_vertices(mesh.vertices * extent, mesh.normals)
        bottom, top = (get("radiusBottom"), get("radiusTop")) if kind.endswith("_1") else (get("radius"),) * 2
        if not kind.startswith("Capsule"):
            return primitives.cone(bottom, get("height"), segments, top_radius=0 if kind == "Cone" else top, axis=axis)
        mesh = primitives.capsule(1, 2, segments, axis=axis)
        assert mesh.normals is not None
        along = np.eye(3)["xyz".index(axis)]
        end = np.sign((mesh.vertices * along).sum(axis=1, keepdims=True))
        vertices = (mesh.vertices - end * along) * np.where(end > 0, top, bottom) + end * along * get("height") / 2
        return mesh.with_vertices(vertices, mesh.normals)


def _material_subsets(mesh: Any) -> list[Any]:
    """Scripts often bind a material to a subset and leave its family unnamed."""
    return [
        each
        for each in UsdGeom.Subset.GetGeomSubsets(UsdGeom.Imageable(mesh), "face")
        if each.GetFamilyNameAttr().Get() == "materialBind" or each.GetPrim().HasRelationship("material:binding")
    ]


def _is_double_sided(prim: Any) -> bool:
    """USD's default is one side, but its own viewer draws both, so few writers of open meshes say."""
    sides = prim.GetAttribute("doubleSided")
    return not sides.HasAuthoredValue() or bool(sides.Get())


def _find(prim: Any, name: str) -> Any:
    if not Sdf.Path.IsValidNamespacedIdentifier(name):
        return None
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    return primvar if primvar and primvar.HasAuthoredValue() else None


def _check_counts(name: str, counts: Indices, total: int) -> None:
    if counts.min(initial=0) < 0 or counts.sum() != total:
        raise ValueError(f"its {name} add up to {counts.sum():,}, and must be counts that add up to {total:,}")


def _primvar(gprim: Gprim, use: str, given: Any, interpolation: str) -> Primvar:
    if given is None:
        raise ValueError("a primvar has no value, or indices that are out of range")
    width = {"opacity": 1, "uvs": 2, "uvs2": 2}.get(use, 3)
    values = np.array(given, np.float32)
    values = values.reshape(-1, 1) if width == 1 and values.ndim < 2 else np.atleast_2d(values)
    if values.ndim != 2 or values.shape[1] < width:
        raise ValueError(f"a primvar needs {width} numbers in each value")
    values, each = np.nan_to_num(values[:, :width], posinf=0, neginf=0), _EACH.get(interpolation, "face")
    if len(values) == 1:
        return Primvar(values, "face")
    if gprim.is_curves and interpolation in ("varying", "faceVarying"):  # one for each end of a segment
        return Primvar(values, "corner")
    if interpolation == "constant":  # the default, where a writer forgot to say
        each = "vertex" if len(values) == len(gprim.points) else "corner"
    if gprim.corners is None and not gprim.is_curves:
        each = "vertex"
    wanted = {"vertex": len(gprim.points), "face": len(gprim.sizes), "corner": gprim.sizes.sum()}[each]
    if len(values) != wanted:
        raise ValueError(f"a {interpolation} primvar has {len(values):,} values, not {wanted:,}")
    return Primvar(values, each)


def _curve_steps(gprim: Gprim) -> int:
    """Lines for each cubic segment: many for a cable, and few for hair."""
    return min(max(2000 // max(len(gprim.points), 1), 4), 32)


def _flatten_curves(gprim: Gprim, degree: str, basis: str, wrap: str) -> None:
    """Chains of lines, with all primvars at their vertices."""
    sizes, is_closed = gprim.sizes, wrap == "periodic"
    is_cubic = degree == "cubic" and basis in _BASES
    stride, steps = (3 if basis == "bezier" else 1, _curve_steps(gprim)) if is_cubic else (1, 1)
    phantoms = int(is_cubic and wrap == "pinned" and stride == 1)  # a point beyond each end, so that it is reached
    segments = sizes // stride if is_closed else (sizes + 2 * phantoms - (4 if is_cubic else 2)) // stride + 1
    segments = np.where(sizes > 1, segments, 0).clip(0)
    counts = np.where(segments > 0, segments * steps + 1, 0)
    curve, step = np.arange(len(sizes)).repeat(counts), spans(np.zeros_like(counts), counts)
    segment = np.minimum(step // steps, segments[curve] - 1)
    t = (step / steps - segment)[:, None]
    weights = np.hstack([1 - t, t])
    if is_cubic:
        a, b, c, d = _BASES[basis]
        weights = ((a * t + b) * t + c) * t + d
    places = (segment * stride - phantoms)[:, None] + np.arange(weights.shape[1])
    first, size = (np.cumsum(sizes) - sizes)[curve, None], sizes[curve, None]

    def evaluated(values: NDArray[Any]) -> NDArray[Any]:
        inside = places % size if is_closed else places.clip(0, size - 1)
        controls = values[first + inside]
        if phantoms:
            controls = 2 * controls - values[first + 2 * inside - places]
        return np.asarray((controls * weights[..., None]).sum(axis=1))

    ends = segments + (not is_closed)
    for use, (values, each) in gprim.primvars.items():
        if each == "vertex":
            gprim.primvars[use] = Primvar(evaluated(values), "vertex")
        elif each == "corner":
            before, after = ((np.cumsum(ends) - ends)[curve] + (segment + k) % ends[curve] for k in (0, 1))
            blend = values.take(before, 0, mode="clip") * (1 - t) + values.take(after, 0, mode="clip") * t
            gprim.primvars[use] = Primvar(blend, "vertex")
    gprim.points, gprim.sizes, gprim.corners = evaluated(gprim.points), counts, np.arange(counts.sum())
