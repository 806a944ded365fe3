"""pyrender's primitives, materials and lights as the engine's meshes and tables, in the camera's space."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import Mesh, painted
from softcg.geometry.portable import compose, sin_cos, transform_points
from softcg.images.colors import srgb_from_linear
from softcg.images.mipmaps import DATA
from softcg.immediate.frames import cross, unit
from softcg.immediate.tables import Tables, Uploaded, draw_list_of, part_record, uploaded
from softcg.pyrender.camera import Matrix
from softcg.pyrender.constants import GLTF, MAX_N_LIGHTS, RenderFlags
from softcg.pyrender.light import DirectionalLight, PointLight, SpotLight
from softcg.pyrender.material import Material, MetallicRoughnessMaterial, Texture
from softcg.pyrender.mesh import Primitive
from softcg.pyrender.scene import Node
from softcg.pyrender.utils import format_color_vector
from softcg.raster.worlds import joined
from softcg.renderscene.meshes import packed_mesh
from softcg.renderscene.tables import BACK, BLENDED, DRAW, EVERYTHING, FRONT, MATERIAL, OPAQUE, PART, TEXTURE, DrawList
from softcg.scene.texture import Texture as EngineTexture
from softcg.shading.lights import AMBIENT, DIRECTIONAL, LIGHT, POSITIONAL

NORMAL_LENGTH, NORMAL_COLOR = 0.05, (0.1, 0.1, 1.0)  # the first as a share of a primitive's diagonal
MOST_SHARED_CORNERS = 1 << 21

SHADOW_FLAGS = {
    DirectionalLight: RenderFlags.SHADOWS_DIRECTIONAL,
    PointLight: RenderFlags.SHADOWS_POINT,
    SpotLight: RenderFlags.SHADOWS_SPOT,
}
_WRAPS: dict[int, Any] = {GLTF.REPEAT: "repeat", GLTF.CLAMP_TO_EDGE: "clamp", GLTF.MIRRORED_REPEAT: "mirror"}
_FILTERS: dict[int | None, Any] = {GLTF.NEAREST: "nearest", GLTF.LINEAR: "bilinear"}


def mesh_of(primitive: Primitive) -> Mesh:
    """It is kept with copies of the arrays that it was made of, so that even an edit in place is seen."""
    given = [getattr(primitive, name) for name in ("positions", "normals", "texcoord_0", "color_0", "indices", "mode")]
    kept, mesh = primitive.derived.get(Mesh, ((), None))
    if mesh is None or not all(map(np.array_equal, given, kept)):
        mesh = _new_mesh(*given)
        primitive.derived[Mesh] = [np.copy(each) for each in given], mesh
    return mesh  # type: ignore[no-any-return]


def _new_mesh(positions: Any, normals: Any, uvs: Any, colors: Any, indices: Any, mode: int) -> Mesh:
    order = np.arange(len(positions), dtype=np.int32) if indices is None else np.asarray(indices, np.int32).ravel()
    if order.size and not 0 <= order.min() <= order.max() < len(positions):
        raise ArgumentError(f"a primitive's indices must be from 0 to {len(positions) - 1}, to fit its positions")
    if uvs is not None:
        uvs = np.column_stack([uvs[:, 0], 1 - uvs[:, 1]])
    if colors is not None:  # the engine decodes them again
        colors = np.clip(colors, 0, 1)
        colors[:, :3] = _ENCODED.take(np.rint(colors[:, :3] * 65535).astype(np.uint16))
    if mode < GLTF.TRIANGLES:
        normals = _complete(normals)
    if mode < GLTF.TRIANGLES or len(order) > MOST_SHARED_CORNERS:
        return Mesh(positions, normals=normals, uvs=uvs, colors=colors, **_elements(order, mode))
    # A program that makes a new mesh for each pose of one body should pay for its meshlets once.
    first = _first_with_topology(order.tobytes(), mode, len(positions))
    if not first:
        first.append(Mesh(positions, **_elements(order, mode)))
    return painted(first[0].with_vertices(positions, normals), uvs, colors)


def _complete(normals: Any) -> Any:
    """The engine drops all normals of lines and points if one has no direction, and this shader needs them."""
    if normals is None:
        return None
    is_usable = np.isfinite(normals).all(axis=1) & normals.any(axis=1)
    return np.where(is_usable[:, None], normals, np.array([0, 0, 1], np.float32))


@lru_cache(maxsize=8)
def _first_with_topology(*_: object) -> list[Mesh]:
    return []


_ENCODED = srgb_from_linear(np.linspace(0, 1, 65536)).astype(np.float32)


def _elements(order: NDArray[np.int32], mode: int) -> dict[str, Any]:
    if mode == GLTF.POINTS:
        return {"points": order}
    if mode in (GLTF.LINES, GLTF.TRIANGLES):
        width = 2 if mode == GLTF.LINES else 3
        return {"lines" if width == 2 else "faces": order[: len(order) // width * width].reshape(-1, width)}
    if mode < GLTF.TRIANGLES:
        return {"lines": np.column_stack([order, np.roll(order, -1)])[: len(order) - (mode == GLTF.LINE_STRIP)]}
    first = np.arange(max(len(order) - 2, 0))
    corners = (0 * first, first + 1) if mode == GLTF.TRIANGLE_FAN else (first + first % 2, first + 1 - first % 2)
    return {"faces": order[np.column_stack([*corners, first + 2])]}


def texture_of(texture: Texture) -> EngineTexture:
    sampler, source = texture.sampler, texture.source
    if source is None:
        raise ArgumentError("a material's texture has no source")
    source.flags.writeable = False  # an edit would not reach the mipmaps
    if source.shape[2:] == (2,):
        source = np.dstack([source, source[..., 0] * 0])
    wraps = _WRAPS.get(sampler.wrapS, "repeat"), _WRAPS.get(sampler.wrapT, "repeat")
    return EngineTexture(
        source, wraps, _FILTERS.get(sampler.minFilter, "trilinear"), magnify=_FILTERS.get(sampler.magFilter, "bilinear")
    )


def _uploaded(texture: Texture) -> Uploaded:
    sampler = texture.sampler
    if (key := (sampler.wrapS, sampler.wrapT, sampler.minFilter, sampler.magFilter)) not in texture.derived:
        texture.derived[key] = uploaded([texture_of(texture)], DATA)
    return texture.derived[key]  # type: ignore[no-any-return]


class _Drawn(NamedTuple):
    mesh: Mesh
    poses: NDArray[np.float64]
    material: Material
    is_lit: bool
    has_normals: bool
    is_blended: bool


class Packed(NamedTuple):
    listed: DrawList
    tables: Tables
    held: list[object]  # what those point to


def pack_meshes(
    poses: Mapping[Node, Matrix], flags: int, colors: Mapping[Node, Any], point_size: float, is_parallel: bool
) -> Packed:
    """`colors` are those of RenderFlags.SEG."""
    drawn = [
        each
        for node, pose in poses.items()
        if node.mesh and node.mesh.is_visible and (node in colors or not flags & RenderFlags.SEG)
        for primitive in node.mesh.primitives
        for each in _drawn(primitive, pose, flags, colors.get(node), is_parallel)
    ]
    drawn.sort(key=lambda each: each.is_blended)
    materials, textures, held = np.zeros(len(drawn), MATERIAL), [np.empty(0, TEXTURE)], list[object](drawn)
    parts: list[tuple[Any, ...]] = []
    draws, matrices, opaque = [np.empty(0, DRAW)], [np.empty((0, 4, 4))], 0
    for index, each in enumerate(drawn):
        used = each.material.maps[: None if each.is_lit else 1]
        maps = [_uploaded(one) if one and each.mesh.uvs is not None else None for one in used]
        _write_material(materials[index], each, maps, len(textures) - 1)
        textures += [one.rows for one in maps if one]
        held += maps
        for part in range(len(packed_mesh(each.mesh).parts)):
            rows = np.zeros(len(each.poses), DRAW)
            rows["part"], rows["material"], rows["tint"] = len(parts), index, 1
            rows["stroke_width"] = point_size if len(each.mesh.points) else 1.0
            rows["sides"] = (
                FRONT | BACK if _shows_backs(each.material, flags) else np.where(_are_mirrored(each.poses), BACK, FRONT)
            )
            parts.append(part_record(each.mesh, part, each.is_lit and each.has_normals))
            draws.append(rows)
            matrices.append(each.poses)
            opaque += len(rows) * (not each.is_blended)
    listed = draw_list_of(joined(draws), np.array(parts, PART), materials, joined(textures), opaque)
    whole = listed.draws, np.concatenate(matrices), listed.parts, listed.materials, listed.textures
    return Packed(listed, Tables(*(each[None] for each in whole)), held)


def _drawn(primitive: Primitive, pose: Matrix, flags: int, segment: Any, is_parallel: bool) -> list[_Drawn]:
    mesh, material = mesh_of(primitive), primitive.material
    poses = pose[None] if primitive.poses is None else compose(pose, primitive.poses.astype(np.float64))
    if flags & (RenderFlags.SEG | RenderFlags.DEPTH_ONLY):
        levels = arguments.numeric("a colour in seg_node_map", segment if flags & RenderFlags.SEG else 0)
        plain = MetallicRoughnessMaterial(baseColorFactor=format_color_vector(levels / 255, 3))
        return [_Drawn(_unpainted(primitive, mesh), poses, plain, False, False, False)]
    is_lit, has_normals = not flags & RenderFlags.FLAT, primitive.normals is not None
    drawn = [
        _Drawn(mesh, poses, material, is_lit, has_normals, material.alphaMode == "BLEND" and primitive.is_transparent)
    ]
    is_wire = flags & RenderFlags.ALL_WIREFRAME or material.wireframe != bool(flags & RenderFlags.FLIP_WIREFRAME)
    if is_wire and len(mesh.faces) and not flags & RenderFlags.ALL_SOLID:
        culls = not _shows_backs(material, flags)
        drawn = [drawn[0]._replace(mesh=_wires(mesh, each, culls, is_parallel), poses=each[None]) for each in poses]
    if has_normals and flags & (RenderFlags.VERTEX_NORMALS | RenderFlags.FACE_NORMALS):
        blue = MetallicRoughnessMaterial(baseColorFactor=NORMAL_COLOR)
        drawn.append(
            _Drawn(_normal_lines(mesh, NORMAL_LENGTH * primitive.scale, flags), poses, blue, False, False, False)
        )
    return drawn


def _unpainted(primitive: Primitive, mesh: Mesh) -> Mesh:
    if mesh.colors is not None and primitive.derived.get("unpainted", (None,))[0] is not mesh:
        primitive.derived["unpainted"] = mesh, painted(mesh, None, None)
    return mesh if mesh.colors is None else primitive.derived["unpainted"][1]


def _shows_backs(material: Material, flags: int) -> bool:
    """pyrender's passes for depth and segments cull every back face."""
    is_asked = material.doubleSided or flags & RenderFlags.SKIP_CULL_FACES
    return bool(is_asked and not flags & (RenderFlags.SEG | RenderFlags.DEPTH_ONLY))


def _are_mirrored(poses: NDArray[np.float64]) -> NDArray[np.bool_]:
    """OpenGL culls by the winding on the screen, so such a mesh shows its inside."""
    return np.asarray((cross(poses[:, 0, :3], poses[:, 1, :3]) * poses[:, 2, :3]).sum(axis=1) < 0)


def _wires(mesh: Mesh, pose: Matrix, culls: bool, is_parallel: bool) -> Mesh:
    a, b, c = transform_points(pose, mesh.vertices)[mesh.faces.T]
    faces = (
        mesh.faces[(cross(b - a, c - a) * ((0, 0, -1) if is_parallel else a)).sum(axis=1) < 0] if culls else mesh.faces
    )
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    return Mesh(mesh.vertices, normals=_complete(mesh.normals), uvs=mesh.uvs, colors=mesh.colors, lines=edges)


def _normal_lines(mesh: Mesh, length: float, flags: int) -> Mesh:
    a, b, c = mesh.vertices[mesh.faces.T]
    kinds = {
        RenderFlags.VERTEX_NORMALS: (mesh.vertices, mesh.normals),
        RenderFlags.FACE_NORMALS: ((a + b + c) / 3, cross(b - a, c - a)),
    }
    starts, normals = map(np.concatenate, zip(*(each for flag, each in kinds.items() if flags & flag), strict=True))
    return Mesh(
        np.concatenate([starts, starts + unit(normals) * length]), lines=np.arange(2 * len(starts)).reshape(2, -1).T
    )


def _write_material(row: Any, drawn: _Drawn, maps: list[Uploaded | None], first_texture: int) -> None:
    material, counts = drawn.material, np.cumsum([each is not None for each in maps])
    row["rows"][: len(maps)] = counts * [each is not None for each in maps]
    row["rows_up_to"][: len(maps)], row["rows_up_to"][len(maps) :] = counts, counts[-1]
    row["first_texture"], row["features"], row["alpha_test"] = first_texture, EVERYTHING, -1
    row["alpha_mode"] = BLENDED if drawn.is_blended else OPAQUE
    row["unlit"], row["thin_walled"] = not drawn.is_lit, not drawn.has_normals
    row["color"], row["alpha"] = material.baseColorFactor[:3], material.baseColorFactor[3]
    row["emissive"] = material.emissiveFactor * material.emissiveFactor
    row["metallic"], row["roughness"] = material.metallicFactor, material.roughnessFactor


def lights_in(poses: Mapping[Node, Matrix], flags: int) -> list[tuple[Any, Matrix, int]]:
    """Each with its pose and the flag for its shadows. Without that, only the four of a kind nearest the meshes."""
    chosen = []
    for kind, flag in SHADOW_FLAGS.items():
        own = [(node.light, pose, flag) for node, pose in poses.items() if isinstance(node.light, kind)]
        if len(own) > MAX_N_LIGHTS and not flags & flag:
            middle = np.mean([pose[:3, 3] for node, pose in poses.items() if node.mesh] or [np.zeros(3)], axis=0)
            own = sorted(own, key=lambda each: math.dist(each[1][:3, 3], middle))[:MAX_N_LIGHTS]
        chosen += own
    return chosen


def light_table(lights: list[tuple[Any, Matrix, int]], ambient: Any) -> NDArray[Any]:
    """Of LIGHT. The ambient light comes last."""
    rows, zero = [], (0.0, 0.0, 0.0)
    for light, pose, _ in lights:
        cone = 0.0, 1.0
        if isinstance(light, SpotLight):
            inner, outer = (sin_cos(math.degrees(each))[1] for each in (light.innerConeAngle, light.outerConeAngle))
            cone = (scale := 1 / max(inner - outer, 1e-3)), -outer * scale
        kind = DIRECTIONAL if isinstance(light, DirectionalLight) else POSITIONAL
        rows.append(
            (kind, light.color * light.intensity, unit(pose[:3, 2]), pose[:3, 3], (0, 0, 1), 0, cone, 0, 0, 0, 0)
        )
    return np.array([*rows, (AMBIENT, ambient, zero, zero, zero, 0, (0, 0), 0, 0, 0, 0)], LIGHT)
