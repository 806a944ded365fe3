"""An `MjvScene` as arrays. MuJoCo's bindings give one Python object for each geom, so its memory is read instead."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError, Error, warn
from softcg.formats.mjcf.shapes import SPHERE
from softcg.immediate.frames import axes_around

ARROW, ARROW1, ARROW2, LINE, LINEBOX, FLEX, SKIN, LABEL, TRIANGLE = range(100, 109)  # the rest of mjtGeom
SKY, HAZE, ROD = range(-3, 0)  # and ours
DECOR = 4  # mjtCatBit
SPOT, DIRECTIONAL = range(2)  # mjtLightType; the classic renderer ignores the others
MOST_LIGHTS = 8

# The fields of mjvGeom, mjvLight and mjvGLCamera that are drawn.
GEOM = np.dtype(
    [
        *[(name, np.int32) for name in ("type", "dataid", "objid", "objtype", "category", "segid")],
        *[(name, np.int32) for name in ("texid", "texuniform", "texcoord")],
        *[(name, np.float32, (count,)) for name, count in {"size": 3, "pos": 3, "mat": 9, "rgba": 4}.items()],
        ("texrepeat", np.float32, (2,)),
        *[(name, np.float32) for name in ("emission", "specular", "shininess", "reflectance")],
        ("castshadow", np.int32),
    ]
)
LIGHT = np.dtype(
    [
        *[(name, np.float32, (3,)) for name in ("pos", "dir", "attenuation", "ambient", "diffuse", "specular")],
        *[(name, np.float32) for name in ("cutoff", "exponent")],
        *[(name, np.int32) for name in ("type", "castshadow")],
    ]
)
CAMERA = np.dtype(
    [
        *[(name, np.float32, (3,)) for name in ("pos", "forward", "up")],
        *[(f"frustum_{name}", np.float32) for name in ("center", "width", "bottom", "top", "near", "far")],
        ("orthographic", np.int32),
    ]
)


class UnsupportedError(Error, NotImplementedError):
    """A call or a feature of MuJoCo's renderer that softcg lacks."""


class Flags(NamedTuple):
    """mjtRndFlag."""

    shadow: bool = True
    wireframe: bool = False
    reflection: bool = True
    additive: bool = False
    skybox: bool = True
    fog: bool = False
    haze: bool = True
    depth: bool = False
    segment: bool = False
    idcolor: bool = False
    cull_face: bool = True


class Deformed(NamedTuple):
    """A skin's vertices, or the corners of a flex's faces, in the world."""

    vertices: NDArray[np.float32]
    normals: NDArray[np.float32]
    uvs: NDArray[np.float32] | None = None


class Snapshot(NamedTuple):
    """It shares no memory with the scene."""

    geoms: NDArray[Any]
    lights: NDArray[Any]
    eyes: NDArray[Any]  # the left camera and the right
    flags: Flags
    deformed: dict[int, Deformed]  # by the row of their geoms


def snapshot_of(scene: Any) -> Snapshot:
    flags = Flags._make(map(bool, scene.flags[: len(Flags._fields)].tolist()))
    for name, is_set in {
        "stereo": scene.stereo,
        "enabletransform": scene.enabletransform,
        "mjRND_DEPTH": flags.depth,
    }.items():
        if is_set:
            raise UnsupportedError(f"softcg does not draw an MjvScene with {name}")
    raw = _rows("mjvGeom", scene.geoms, scene.ngeom)
    if raw["label"][:, 0].any():
        warn("labels are left out: softcg draws no text for MuJoCo")
    lights = _copied(_rows("mjvLight", scene.lights, scene.nlight), LIGHT)
    geoms, eyes = _copied(raw, GEOM), _copied(_rows("mjvGLCamera", scene.camera, 2), CAMERA)
    if "castshadow" not in (raw.dtype.names or ()):  # before MuJoCo 4
        geoms["castshadow"] = 1
    deformed: dict[int, Deformed] = {}
    if scene.nskin or scene.nflex:
        geoms = _with_deformed(scene, geoms, deformed)
    return Snapshot(geoms, lights[lights["type"] <= DIRECTIONAL][:MOST_LIGHTS], eyes, flags, deformed)


def check_id(what: str, index: int, count: int) -> int:
    if not 0 <= index < count:
        raise ArgumentError(f"the model has no {what} {index}: it has {count}")
    return index


@cache
def _struct(name: str) -> np.dtype[Any]:
    from mujoco.introspect.structs import STRUCTS

    kinds = {"int": np.int32, "float": np.float32, "char": np.uint8, "mjtByte": np.uint8, "mjtBool": np.uint8}
    fields = [(each.name, getattr(each.type, "inner_type", each.type), each.type) for each in STRUCTS[name].fields]
    return np.dtype(
        [(field, kinds[item.name], getattr(whole, "extents", ())) for field, item, whole in fields], align=True
    )


def _rows(name: str, objects: Any, count: int) -> NDArray[Any]:
    """A view of the first of some C structs. Each kind has a `pos`, by which its memory is found."""
    struct = _struct(name)
    if not 0 <= count <= len(objects):
        raise ArgumentError(f"the scene has room for {len(objects)} of {name}, and claims {count}")
    if not count:
        return np.empty(0, struct)
    first, last = (objects[each].pos.ctypes.data for each in (0, count - 1))
    if last - first != (count - 1) * struct.itemsize:
        raise UnsupportedError(f"this MuJoCo's {name} is not laid out as it says")
    memory = (ctypes.c_char * (count * struct.itemsize)).from_address(first - struct.fields["pos"][1])  # type: ignore[index]
    return np.frombuffer(memoryview(memory).cast("B"), struct)


def _copied(raw: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy would copy field by field."""
    sources, mask = _bytes_of_fields(raw.dtype, dtype)
    return np.asarray((raw.view(np.uint8).reshape(-1, raw.itemsize).take(sources, axis=1) & mask).view(dtype)[:, 0])


@cache
def _bytes_of_fields(theirs: Any, ours: Any) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """Where each of our bytes comes from. A narrower field, or a missing one, is filled up with zeros."""
    sources, mask = np.zeros(ours.itemsize, np.intp), np.zeros(ours.itemsize, np.uint8)
    for name in set(ours.names) & set(theirs.names):
        (kind, source), start = theirs.fields[name], ours.fields[name][1]
        own = slice(start, start + min(kind.itemsize, ours[name].itemsize))
        sources[own], mask[own] = range(source, source + own.stop - start), 255
    return sources, mask


def _with_deformed(scene: Any, geoms: NDArray[Any], deformed: dict[int, Deformed]) -> NDArray[Any]:
    """Fills in `deformed`. The vertices and edges of flexes become further geoms."""
    more = []
    for row in np.flatnonzero((geoms["type"] == SKIN) | (geoms["type"] == FLEX)).tolist():
        geom = geoms[row]
        kind, known = ("skin", scene.nskin) if geom["type"] == SKIN else ("flex", scene.nflex)
        index = check_id(kind, int(geom["objid"]), known)
        geom["pos"], geom["mat"] = 0, np.eye(3).ravel()
        if geom["type"] == SKIN:
            own = slice(scene.skinvertadr[index], scene.skinvertadr[index] + scene.skinvertnum[index])
            deformed[row] = Deformed(*(each.reshape(-1, 3)[own].copy() for each in (scene.skinvert, scene.skinnormal)))
            continue
        first, count = scene.flexfaceadr[index], scene.flexfaceused[index]
        if geom["dataid"] >= 0:  # one material's share of the faces
            first, count = first + int(geom["size"][1]), int(geom["size"][2])
        if count:
            arrays = ((scene.flexface, 3), (scene.flexnormal, 3), (scene.flextexcoord, 2))[: 2 + bool(geom["texcoord"])]
            deformed[row] = Deformed(
                *(each.reshape(-1, width)[3 * first :][: 3 * count].copy() for each, width in arrays)
            )
        if geom["size"][0] > 0 and geom["dataid"] <= 0 and not (scene.flexskinopt and count):
            more += _flex_skeleton(scene, geom, index)
    return np.concatenate([geoms, *more])


def _flex_skeleton(scene: Any, geom: Any, index: int) -> list[NDArray[Any]]:
    points = scene.flexvert.reshape(-1, 3)[scene.flexvertadr[index] :][: scene.flexvertnum[index]]
    edges = scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[index] :][
        : scene.flexedgenum[index] * bool(scene.flexedgeopt)
    ]
    balls, rods = (
        np.repeat(geom, len(points) * bool(scene.flexvertopt or scene.flexskinopt)),
        np.repeat(geom, len(edges)),
    )
    balls["type"], balls["pos"], balls["size"] = SPHERE, points[: len(balls)], geom["size"][0]
    start, end = points[edges.T]
    length = np.maximum(np.sqrt(((end - start) ** 2).sum(axis=1, keepdims=True)), 1e-20)
    rods["type"], rods["pos"], rods["size"] = ROD, (start + end) / 2, geom["size"][0]
    rods["size"][:, 2:], rods["mat"] = length / 2, axes_around((end - start) / length).reshape(-1, 9)
    balls["texid"] = rods["texid"] = -1
    return [balls, rods]
