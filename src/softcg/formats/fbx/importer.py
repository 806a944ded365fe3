"""What ufbx makes of a file, as plain data that can leave the child process in which it runs.

Elements name each other by their `typed_id`, which is their place in the list of their kind.
"""

import ctypes
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.extras import import_extra
from softcg.formats.fbx.mending import Fault, mended
from softcg.geometry.portable import sin_cos

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Between two keys that are far apart, a curve is sampled this often in a second, but at most this many times.
SAMPLE_RATE, MOST_SAMPLES = 60.0, 128

_FBX_SLOTS = (
    "diffuse_color diffuse_factor specular_color specular_factor specular_exponent transparency_color "
    "transparency_factor emission_color emission_factor ambient_color normal_map bump displacement reflection_factor"
)
_PBR_SLOTS = (
    "base_color base_factor roughness glossiness metalness specular_color specular_factor specular_ior opacity "
    "transmission_factor sheen_factor sheen_color sheen_roughness coat_factor coat_roughness coat_glossiness "
    "coat_normal emission_color emission_factor normal_map displacement_map ambient_occlusion"
)
_VIEWPORT_MAPS = ("_cube", "brdf_lut")  # Maya's own lighting, which every Stingray material names


class Keys(NamedTuple):
    times: Floats
    values: Floats


class Layer(NamedTuple):
    values: Floats
    indices: Integers  # for each corner; past the end where the file's is wrong


class RawCluster(NamedTuple):
    joint: int
    joint_from_model: Floats
    points: Integers
    weights: Floats


class RawChannel(NamedTuple):
    """A slider that passes through one shape or several, each of which is whole at its own weight."""

    id: int  # its `element_id`, by which clips name it
    weight: float
    full_weights: list[float]
    shapes: list[int]


class RawMesh(NamedTuple):
    name: str
    points: Floats
    corners: Integers
    polygons: Integers  # (n, 2): the first corner, and how many
    material_ids: Integers
    normals: Layer | None
    colors: Layer | None
    uvs: list[tuple[str, Layer]]
    clusters: list[RawCluster]
    channels: list[RawChannel]


class RawNode(NamedTuple):
    name: str
    id: int  # its `element_id`
    children: list[int]
    translation: Floats
    rotation: Floats
    scale: Floats
    visible: bool
    mesh: int | None
    node_from_mesh: Floats
    materials: list[int]


class RawTexture(NamedTuple):
    reference: bytes
    content: bytes
    uv_set: str
    clamps: tuple[bool, bool]
    transform: Floats


class Slot(NamedTuple):
    value: tuple[float, ...] | None
    texture: int | None


class RawMaterial(NamedTuple):
    name: str
    is_pbr: bool
    slots: dict[str, Slot]  # by ufbx's names; "fbx_" marks those of FBX's own Lambert and Phong
    opacity: float | None
    maps: dict[int, str]  # every texture that is in use, and what the file connects it to


class RawClip(NamedTuple):
    name: str
    start: float
    end: float
    poses: dict[int, tuple[Keys, Keys, Keys]]  # by node
    properties: dict[tuple[int, str], Keys]  # by `element_id` and name


class RawScene(NamedTuple):
    nodes: list[RawNode]  # the root is first
    meshes: list[RawMesh]
    shapes: list[tuple[Integers, Floats]]
    materials: list[RawMaterial]
    textures: list[RawTexture | None]
    clips: list[RawClip]
    up: int  # +x, -x, +y, -y, +z, -z, or unknown
    centimetres: float  # 0 if the file states no unit
    creator: str
    faults: list[Fault]


def import_ufbx() -> Any:
    return import_extra("ufbx", "fbx", "Reading FBX files")


def held(element: Any) -> Any:
    """Every element that is fetched, and every list that is read as a buffer, must pass through this.

    ufbx 0.0.5 loses a reference to it each time, so Python would free it while ufbx still has it.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(element))
    return element


def import_scene(path: Path) -> RawScene:
    ufbx = import_ufbx()
    data, scene, faults = path.read_bytes(), None, list[Fault]()
    try:
        scene = load(data)
    except ufbx.UfbxError as error:
        failure = error
    # Older programs write names in Windows' code page, which ufbx would blot out.
    if scene is None or any(each.type == ufbx.WarningType.BAD_UNICODE for each in scene.metadata.warnings):
        for content, found in mended(data):
            with suppress(ufbx.UfbxError):
                scene, faults = load(content), found
                break
    if scene is None:
        raise failure
    return plain(scene, faults)


def load(data: bytes) -> Any:
    ufbx = import_ufbx()
    scene = ufbx.load_memory(
        data,
        file_format=ufbx.FileFormat.FBX,
        index_error_handling=ufbx.IndexErrorHandling.NO_INDEX,
        # A joint that ignores its parent's scale becomes ordinary nodes.
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        use_blender_pbr_material=True,
        skip_skin_vertices=True,
        skip_mesh_parts=True,
    )
    return held(scene)


def plain(scene: Any, faults: list[Fault]) -> RawScene:
    ufbx = import_ufbx()
    for kind, found in (("lines", scene.line_curves), ("NURBS", scene.nurbs_curves), ("NURBS", scene.nurbs_surfaces)):
        faults += [(f"the geometry '{each.name}' is {kind}, not polygons", "it is left out") for each in _each(found)]
    if len(scene.cache_deformers):
        faults.append(("the file moves vertices by a geometry cache", "that is left out"))
    damage = ("TRUNCATED_ARRAY", "MISSING_GEOMETRY_DATA", "MISSING_POLYGON_MAPPING", "BAD_BASE64_CONTENT")
    for warning in scene.metadata.warnings:
        if ufbx.WarningType(warning.type).name in damage:
            faults.append((f"the file is damaged: {warning.description}", "what is missing is left out"))
    # Exporters embed an image once, however many textures name it.
    embedded = {each.raw_relative_filename: each.content for each in _each(scene.videos) if each.content}
    return RawScene(
        [_node(node, faults) for node in _each(scene.nodes)],
        [_mesh(mesh, faults) for mesh in _each(scene.meshes)],
        [(_integers(each.offset_vertices), _rows(each.position_offsets, 3)) for each in _each(scene.blend_shapes)],
        [_material(material) for material in _each(scene.materials)],
        [_texture(texture, embedded, faults, "Blender" in scene.metadata.creator) for texture in _each(scene.textures)],
        [_clip(scene, stack) for stack in _each(scene.anim_stacks)],
        int(scene.settings.axes.up),
        _number(scene.settings.props, "UnitScaleFactor") or 0,
        scene.metadata.creator,
        faults,
    )


def _node(node: Any, faults: list[Fault]) -> RawNode:
    pivot = node.props.find_prop("ScalingPivot")
    if held(node.scale_helper) and pivot and any(pivot.value_vec4[:3]):
        problem = f"the node '{node.name}' has a scale that its children do not inherit, about a pivot"
        faults.append((problem, "it is scaled about its origin"))
    translation, rotation, scale = map(np.array, node.local_transform)
    return RawNode(
        node.name,
        node.element_id,
        _ids(node.children),
        translation,
        rotation,
        scale,
        node.visible,
        _id(node.mesh),
        _matrix(node.geometry_to_node),
        _ids(node.materials),
    )


def _mesh(mesh: Any, faults: list[Fault]) -> RawMesh:
    skins = _each(mesh.skin_deformers)
    if len(skins) > 1:
        faults.append((f"the geometry '{mesh.name}' has {len(skins)} skins", "all but the first are left out"))
    if skins and skins[0].skinning_method >= import_ufbx().SkinningMethod.DUAL_QUATERNION:
        faults.append((f"the geometry '{mesh.name}' asks for dual quaternion skinning", "it is blended linearly"))
    clusters = [
        RawCluster(joint, _matrix(each.mesh_node_to_bone), _integers(each.vertices), _rows(each.weights, 1)[:, 0])
        for each in _each(skins[0].clusters if skins else ())
        if (joint := _id(each.bone_node)) is not None
    ]
    channels = [
        RawChannel(
            each.element_id,
            each.weight,
            [key.target_weight for key in each.keyframes],
            [held(key.shape).typed_id for key in each.keyframes],
        )
        for deformer in _each(mesh.blend_deformers)
        for each in _each(deformer.channels)
        if len(each.keyframes)
    ]
    return RawMesh(
        mesh.name,
        _rows(mesh.vertices, 3),
        _integers(mesh.vertex_indices),
        _rows(mesh.faces, 2).astype(np.int64),
        _integers(mesh.face_material),
        _layer(mesh.vertex_normal, 3),
        _layer(mesh.vertex_color, 4),
        [(each.name, layer) for each in mesh.uv_sets if (layer := _layer(each.vertex_uv, 2))],
        clusters,
        channels,
    )


def _layer(attribute: Any, width: int) -> Layer | None:
    return Layer(_rows(attribute.values, width), _integers(attribute.indices)) if attribute.exists else None


def _material(material: Any) -> RawMaterial:
    found = {f"fbx_{name}": getattr(material.fbx, name) for name in _FBX_SLOTS.split()}
    is_pbr = material.features.pbr.enabled or material.shader_type == import_ufbx().ShaderType.BLENDER_PHONG
    if is_pbr:
        found |= {name: getattr(material.pbr, name) for name in _PBR_SLOTS.split()}
    maps = {
        held(each.texture).typed_id: each.material_prop
        for each in material.textures
        if not each.material_prop.endswith(_VIEWPORT_MAPS)
    }
    slots = {}
    for name, each in found.items():
        texture = _id(each.texture)
        if texture is not None and not each.texture_enabled:
            maps.pop(texture, None)
            texture = None
        slots[name] = Slot(tuple(each.value_vec4)[: min(each.value_components, 3)] or None, texture)
    return RawMaterial(material.name, is_pbr, slots, _number(material.props, "Opacity"), maps)


def _texture(texture: Any, embedded: dict[bytes, bytes], faults: list[Fault], is_blenders: bool) -> RawTexture | None:
    """The image at the bottom of its layers or of its graph of shaders."""
    files = [each for each in _each(texture.file_textures) if each.raw_relative_filename or each.raw_absolute_filename]
    if len(files) > 1:
        faults.append((f"the texture '{texture.name}' mixes {len(files)} images", "all but the first are left out"))
    if not files:
        return None
    first = files[0]
    return RawTexture(
        first.raw_relative_filename or first.raw_absolute_filename,
        first.content or embedded.get(first.raw_relative_filename, b""),
        first.uv_set,
        (bool(first.wrap_u), bool(first.wrap_v)),
        _blenders_mapping(first.props) if is_blenders else _matrix(first.texture_to_uv)[:2, [0, 1, 3]],
    )


def _blenders_mapping(properties: Any) -> Floats:
    """Blender writes the reciprocal of a texture's scale, and the opposite of its rotation, in radians."""
    shift, turn, scale = (properties.find_prop(name) for name in ("Translation", "Rotation", "Scaling"))
    x, y = shift.value_vec4[:2] if shift else (0, 0)
    u, v = (1 / (each or 1) for each in scale.value_vec4[:2]) if scale else (1, 1)
    sine, cosine = sin_cos(-math.degrees(np.nan_to_num(turn.value_vec4.z, posinf=0, neginf=0)) if turn else 0)
    return np.array([(cosine * u, -sine * v, x), (sine * u, cosine * v, y)])


def _clip(scene: Any, stack: Any) -> RawClip:
    """ufbx merges the layers, and folds pivots and Euler angles into keys that are interpolated linearly."""
    baked = import_ufbx().bake_anim(scene, stack.anim, resample_rate=SAMPLE_RATE, max_keyframe_segments=MOST_SAMPLES)
    held(baked)
    poses = {
        node.typed_id: (_keys(node.translation_keys), _keys(node.rotation_keys), _keys(node.scale_keys))
        for node in baked.nodes
    }
    meshes = {mesh.element_id for mesh in _each(scene.meshes)}  # whose properties only repeat their blend channels
    animated = (each for each in baked.elements if each.element_id not in meshes)
    properties = {(each.element_id, prop.name): _keys(prop.keys) for each in animated for prop in each.props}
    has_range = stack.time_end > stack.time_begin
    start, end = (stack.time_begin, stack.time_end) if has_range else (baked.key_time_min, baked.key_time_max)
    return RawClip(stack.name, start, end, poses, properties)


def _keys(keys: Any) -> Keys:
    rows = np.array([(key.time, *key.value) for key in keys] or np.zeros((0, 4)))
    return Keys(rows[:, 0], rows[:, 1:])


def _number(properties: Any, name: str) -> float | None:
    found = properties.find_prop(name)
    return None if found is None else float(found.value_vec4.x)


def _each(elements: Iterable[Any]) -> list[Any]:
    return [held(element) for element in elements]


def _id(element: Any) -> int | None:
    return None if element is None else int(held(element).typed_id)


def _ids(elements: Iterable[Any]) -> list[int]:
    return [element.typed_id for element in _each(elements)]


def _rows(values: Any, width: int) -> Floats:
    return np.array(memoryview(held(values)), np.float64).reshape(-1, width)


def _integers(values: Any) -> Integers:
    return np.fromiter(values, np.int64, len(values))


def _matrix(columns: Any) -> Floats:
    return np.vstack([np.array(columns).T, (0, 0, 0, 1)])
