"""Meshes and their primitives, and how trimesh's become them. Nothing here imports trimesh."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.normals import vertex_normals
from softcg.pyrender.constants import GLTF
from softcg.pyrender.material import Material, MetallicRoughnessMaterial
from softcg.pyrender.utils import Bounded, Check, Checked, default, format_color_array, instance_of, list_of, truth


def _rows(*columns: int) -> Check:
    def check(name: str, value: object) -> NDArray[np.float32]:
        given = arguments.numeric(name, value)
        if given.ndim != 2 or given.shape[1] not in columns:
            raise ArgumentError(f"{name} must have the shape (n, {columns[0]}), not {given.shape}")
        return np.ascontiguousarray(given[:, : columns[0]], np.float32)

    return check


def _poses(name: str, value: object) -> NDArray[np.float32]:
    return np.array(arguments.array(name, value, (4, 4), (None, 4, 4)), np.float32).reshape(-1, 4, 4)


class Primitive(
    Checked,
    Bounded,
    positions=_rows(3),
    normals=default(None, _rows(3)),
    tangents=default(None, _rows(4)),
    texcoord_0=default(None, _rows(2, 3)),
    texcoord_1=default(None, _rows(2)),
    indices=default(None, arguments.numeric),
    material=lambda name, value: instance_of(Material)(name, MetallicRoughnessMaterial() if value is None else value),
    mode=default(GLTF.TRIANGLES, lambda name, value: arguments.integer(name, value, GLTF.POINTS, GLTF.TRIANGLE_FAN)),
    poses=default(None, _poses),
):
    """Vertices with one material. It is drawn once at each of its `poses`, if it has any. Edits are seen."""

    material: Any

    def __init__(
        self,
        positions: Any,
        normals: Any = None,
        tangents: Any = None,
        texcoord_0: Any = None,
        texcoord_1: Any = None,
        color_0: Any = None,
        joints_0: Any = None,
        weights_0: Any = None,
        indices: Any = None,
        material: Material | None = None,
        mode: int | None = None,
        targets: Any = None,
        poses: Any = None,
    ) -> None:
        self.positions, self.normals, self.tangents, self.color_0 = positions, normals, tangents, color_0
        self.texcoord_0, self.texcoord_1, self.joints_0, self.weights_0 = texcoord_0, texcoord_1, joints_0, weights_0
        self.indices, self.material, self.mode, self.targets, self.poses = indices, material, mode, targets, poses
        self.derived: dict[object, Any] = {}  # the engine's mesh
        for name in ("normals", "tangents", "texcoord_0", "texcoord_1"):
            if getattr(self, name) is not None and len(getattr(self, name)) != len(self.positions):
                raise ArgumentError(f"{name} must have a row for each of the {len(self.positions)} positions")

    @property
    def color_0(self) -> Any:
        return self._color_0

    @color_0.setter
    def color_0(self, colors: Any) -> None:
        self._color_0 = None if colors is None else format_color_array(colors, (len(self.positions), 4), "color_0")

    @property
    def bounds(self) -> NDArray[np.float64]:
        """As in pyrender, poses count only by where they put it."""
        places = np.zeros((1, 3)) if self.poses is None else self.poses[:, :3, 3]
        if not (len(places) and len(self.positions)):
            return np.zeros((2, 3))
        return np.array(
            [
                [end(own) + end(moved) for own, moved in zip(self.positions.T, places.T, strict=True)]
                for end in (np.min, np.max)
            ],
            float,
        )

    @property
    def is_transparent(self) -> bool:
        return bool(self.material.is_transparent or (self._color_0 is not None and (self._color_0[:, 3] < 1).any()))

    def delete(self) -> None:
        self.derived = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"derived": {}}


class Mesh(Checked, Bounded, primitives=lambda name, value: list_of(name, value, Primitive), is_visible=truth):
    def __init__(
        self, primitives: list[Primitive], name: str | None = None, weights: Any = None, is_visible: bool = True
    ) -> None:
        self.primitives, self.name, self.weights, self.is_visible = primitives, name, weights, is_visible

    @property
    def bounds(self) -> NDArray[np.float64]:
        boxes = np.array([each.bounds for each in self.primitives] or [np.zeros((2, 3))])
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    @property
    def is_transparent(self) -> bool:
        return any(each.is_transparent for each in self.primitives)

    @staticmethod
    def from_points(
        points: Any, colors: Any = None, normals: Any = None, is_visible: bool = True, poses: Any = None
    ) -> "Mesh":
        return Mesh([Primitive(points, normals, color_0=colors, mode=GLTF.POINTS, poses=poses)], is_visible=is_visible)

    @staticmethod
    def from_trimesh(
        mesh: Any,
        material: Material | None = None,
        is_visible: bool = True,
        poses: Any = None,
        wireframe: bool = False,
        smooth: bool = True,
    ) -> "Mesh":
        """mesh: a Trimesh, or a list of them. A `material` is copied, and takes the place of its colours."""
        meshes = list(mesh) if isinstance(mesh, list | tuple | set | np.ndarray) else [mesh]
        material, smooth = default(None, instance_of(Material))("material", material), truth("smooth", smooth)
        primitives = [_primitive(each, material, smooth) for each in meshes]
        for each in primitives:
            each.poses, each.material.wireframe = poses, truth("wireframe", wireframe)
        return Mesh(primitives, is_visible=is_visible)


def _primitive(mesh: Any, material: Material | None, smooth: bool) -> Primitive:
    if not hasattr(type(mesh), "face_normals"):
        raise ArgumentTypeError(f"from_trimesh needs a Trimesh or a list of them, not {type(mesh).__name__}")
    vertices, faces, visual = np.asarray(mesh.vertices), np.asarray(mesh.faces), mesh.visual
    kind, corners = visual.kind, slice(None) if smooth else faces.ravel()
    colors = uvs = None
    if kind == "texture" and visual.uv is not None:
        uvs = np.array(visual.uv)[corners]
    elif kind == "vertex" and material is None:
        colors = np.asarray(visual.vertex_colors)[corners]
    elif kind == "face" and material is None:
        if smooth:
            raise ArgumentError("a mesh with face colours needs smooth=False")
        colors = np.repeat(visual.face_colors, 3, axis=0)
    if not smooth:
        normals = np.repeat(mesh.face_normals, 3, axis=0)
    elif "vertex_normals" in mesh._cache:  # a file's or the user's; to work them out takes trimesh longer than a frame
        normals = np.array(mesh.vertex_normals)
    else:
        normals = vertex_normals(vertices, faces)
    own = copy.deepcopy(material) or (_material_of(visual.material) if kind == "texture" else None)
    grey = (0.3, 0.3, 0.3) if colors is None else (1.0, 1.0, 1.0)
    own = own or MetallicRoughnessMaterial(
        alphaMode="BLEND", baseColorFactor=grey, metallicFactor=0.2, roughnessFactor=0.8
    )
    indices = faces.copy() if smooth else None
    return Primitive(vertices[corners], normals, texcoord_0=uvs, color_0=colors, indices=indices, material=own)


def _material_of(given: Any) -> Material | None:
    if isinstance(given, Material):
        return given
    if hasattr(given, "baseColorFactor"):
        names = [f"{each}Texture" for each in ("baseColor", "metallicRoughness", "normal", "occlusion", "emissive")]
        names += [f"{each}Factor" for each in ("baseColor", "metallic", "roughness", "emissive")]
        fields = {name: getattr(given, name) for name in (*names, "alphaCutoff")}
        return MetallicRoughnessMaterial(alphaMode="BLEND", doubleSided=bool(given.doubleSided), **fields)
    if hasattr(given, "diffuse"):
        exponent = float(np.ravel(given.kwargs.get("Ns", 1.0))[0])
        roughness = float(np.sqrt(np.sqrt(2 / (exponent + 2))))  # as wide as that Blinn-Phong lobe
        return MetallicRoughnessMaterial(
            alphaMode="BLEND", roughnessFactor=roughness, baseColorFactor=given.diffuse, baseColorTexture=given.image
        )
    return None
