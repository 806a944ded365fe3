"""The node hierarchy: which nodes are shown, their poses and GPU instances, and their cameras and punctual lights."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from softcg import arguments
from softcg.formats.allowance import Limit
from softcg.formats.assemblies import MAX_NODES
from softcg.formats.gltf.accessors import Accessors, as_floats
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.salvage import attempt, note_fault
from softcg.geometry.factors import Factors
from softcg.geometry.quaternions import from_quaternion, rotation_rows
from softcg.geometry.vectors import FloatArray
from softcg.images.colors import srgb_from_linear
from softcg.scene.camera import Camera
from softcg.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from softcg.scene.node import Node
from softcg.scene.rig import Mount, index_of


def shown_nodes(root: JsonObject, key: str | int | None) -> list[tuple[JsonObject, JsonObject | None]]:
    """Each node of a scene with its parent, depth first. With no scenes, all nodes are shown."""
    nodes = root.sound_children("nodes")
    parents = _parents(nodes)
    _break_cycles(parents)
    children: dict[JsonObject, list[JsonObject]] = {node: [] for node in nodes}
    for child, parent in parents.items():
        children[parent].append(child)
    tops = [node for node in nodes if node not in parents]
    if scene := _chosen_scene(root, key):
        listed = list(dict.fromkeys(scene.follow_sound("nodes", "nodes")))
        below = set(_depth_first([child for node in listed for child in children[node]], children))
        for node in listed:
            if node in parents:
                fault = scene.error(f"lists {node.place} as a root, but it is a child of {parents[node].place}")
                note_fault(fault, "it is drawn once")
        tops = [node for node in listed if node not in below]
        parents = {child: parent for child, parent in parents.items() if child in below}
    return [(node, parents.get(node)) for node in _depth_first(tops, children)]


def _chosen_scene(root: JsonObject, key: str | int | None) -> JsonObject | None:
    if key is not None:
        scenes = root.children("scenes")
        return scenes[index_of("scene", key, [scene.name for scene in scenes])]
    return attempt("it", root.follow_optional, "scene", "scenes") or next(iter(root.sound_children("scenes")), None)


def _parents(nodes: list[JsonObject]) -> dict[JsonObject, JsonObject]:
    parents: dict[JsonObject, JsonObject] = {}
    for parent in nodes:
        for child in parent.follow_sound("children", "nodes"):
            if child in parents:
                problem = f"is a child of both {parents[child].place} and {parent.place}"
                note_fault(child.error(f"{problem}; nodes must form trees"), "the second link is left out")
            else:
                parents[child] = parent
    return parents


def _break_cycles(parents: dict[JsonObject, JsonObject]) -> None:
    """With one parent each, a walk upward ends at a root, or comes round to a node that it has passed."""
    passed_from: dict[JsonObject, JsonObject] = {}
    for start in list(dict.fromkeys(parents.values())):
        node = start
        while node in parents and node not in passed_from:
            passed_from[node], node = start, parents[node]
        if node in parents and passed_from[node] == start:
            note_fault(node.error("is its own ancestor; nodes must not form a cycle"), "that link is left out")
            del parents[node]


def _depth_first(tops: list[JsonObject], children: dict[JsonObject, list[JsonObject]]) -> Iterator[JsonObject]:
    waiting, seen = tops[::-1], set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting.extend(reversed(children[node]))


INSTANCES = Limit("instances", 10_000, at_most=MAX_NODES)

_IDENTITY = tuple(np.eye(4).flat)
_NO_ROTATION = "has a rotation of all zeros; no rotation is written [0, 0, 0, 1]"
_AT_REST = {"TRANSLATION": (0.0, 0.0, 0.0), "ROTATION": (0.0, 0.0, 0.0, 1.0), "SCALE": (1.0, 1.0, 1.0)}


def factors_of_node(node: JsonObject) -> Factors:
    translation, rotation, scale = (node.numbers(name.lower(), rest) for name, rest in _AT_REST.items())
    if not any(rotation):
        raise node.error(_NO_ROTATION)
    return Factors(np.array(translation), from_quaternion(rotation)[:3, :3], np.array(scale))


def parent_from_node(node: JsonObject) -> FloatArray:
    if "matrix" not in node:
        return factors_of_node(node).matrix()
    matrix = np.reshape(node.numbers("matrix", _IDENTITY), (4, 4)).T  # stored column by column
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
        raise node.error(f"has a matrix whose last row is {matrix[3].tolist()}, not [0, 0, 0, 1]")
    matrix[3] = (0, 0, 0, 1)
    return matrix


class GpuInstances:
    """Reads EXT_mesh_gpu_instancing, up to a limit for the whole file."""

    def __init__(self, accessors: Accessors) -> None:
        self._accessors = accessors

    def read(self, node: JsonObject) -> tuple[FloatArray, FloatArray | None] | None:
        """node_from_instance for each instance, and their colours if they have the customary `_COLOR_0`."""
        attributes = node.child("extensions").child("EXT_mesh_gpu_instancing").child("attributes")
        given = {name: attributes.follow(name, "accessors") for name in (*_AT_REST, "_COLOR_0") if name in attributes}
        counts = {self._accessors.count(accessor) for accessor in given.values()}
        if len(counts) > 1:
            raise attributes.error(f"must all have the same count, not {sorted(counts)}")
        count = max(counts, default=0)
        self._accessors.allowance.spend(INSTANCES, count, node.error)
        if not count:
            return None
        translations, rotations, scales = (
            self._accessors.finite(given[name], f"VEC{len(rest)}").astype(np.float64)
            if name in given
            else np.array([rest])
            for name, rest in _AT_REST.items()
        )
        if not rotations.any(axis=1).all():
            raise attributes.error(_NO_ROTATION)
        poses = np.zeros((count, 4, 4))
        poses[:, :3, :3] = np.array(rotation_rows(*rotations.T)).transpose(2, 0, 1) * scales[:, None]
        poses[:, :3, 3], poses[:, 3, 3] = translations, 1
        if (accessor := given.get("_COLOR_0")) is None:
            return poses, None
        linear = np.nan_to_num(as_floats(self._accessors.stored(accessor, "VEC3", "VEC4"), True)).clip(0, 1)
        return poses, np.hstack([srgb_from_linear(linear[:, :3]).clip(0, 1), linear[:, 3:]])


# A file gives only the shape of its picture. This is the longer side, where a render names no size.
LONGER_SIDE = 800


def mounts_of(nodes: Mapping[JsonObject, Node]) -> list[tuple[JsonObject, Mount]]:
    """Each with its camera. They are in the file's order, so that indices hold when each camera is used once."""
    found = (attempt("the camera", _mount, entry, node) for entry, node in nodes.items() if "camera" in entry)
    return [(camera, mount) for _, camera, mount in sorted(filter(None, found), key=lambda each: each[0])]


def _mount(entry: JsonObject, node: Node) -> tuple[int, JsonObject, Mount]:
    camera = entry.follow("camera", "cameras")
    with camera.blamed():
        return (
            entry.integer("camera"),
            camera,
            Mount(node.id, Camera.from_pose(np.eye(4), **camera_settings(camera)), camera.name),
        )


def camera_settings(camera: JsonObject) -> dict[str, Any]:
    """Keywords for `Camera.from_pose`."""
    kind = camera.choice("type", {"perspective": "perspective", "orthographic": "orthographic"})
    lens = camera.child(kind)
    near, far = lens.number("znear", 0) or None, lens.number("zfar", 0) or None
    if kind == "perspective":
        fov_y, size = math.degrees(lens.number("yfov")), _size(lens.number("aspectRatio", 0))
        return {"fov_y": fov_y, "near": near, "far": far, "size": size}
    half_height = arguments.positive("ymag", abs(lens.number("ymag")))
    size = _size(abs(lens.number("xmag")) / half_height)
    return {"ortho_height": 2 * half_height, "near": near, "far": far, "size": size}


def _size(aspect: float) -> tuple[int, int] | None:
    if aspect <= 0:
        return None
    return max(round(LONGER_SIDE * min(aspect, 1)), 1), max(round(LONGER_SIDE / max(aspect, 1)), 1)


LIGHTS = "KHR_lights_punctual"
LIGHT_TABLE = f"extensions.{LIGHTS}.lights"

_KINDS: dict[str, type[Light]] = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}

# Blender multiplies its watts by this many lumens, and expects an exposure that glTF has no way to state.
LUMENS_PER_WATT = 683
_BLENDER = re.compile(r"Blender I/O(?: v(\d{1,4})\.(\d{1,4}))?")
_FIRST_IN_LUMENS = (3, 4)  # earlier exporters wrote a lamp's watts as they were


def generator_of(root: JsonObject) -> str:
    return attempt("it", root.child("asset").text, "generator", "") or ""


def _exposure(generator: str, is_directional: bool) -> float:
    """What makes a light as bright as its author saw it. It never depends on an intensity, so ratios are kept."""
    blender = _BLENDER.search(generator)
    if blender is None:
        return 1.0
    if blender[1] is None or (int(blender[1]), int(blender[2])) >= _FIRST_IN_LUMENS:
        return 1 / LUMENS_PER_WATT
    return 1.0 if is_directional else 1 / (4 * math.pi)  # a point's power spreads over the whole sphere


def light_of(node: JsonObject, root: JsonObject) -> Light | None:
    """At the node's origin and down its -Z, as softcg's lights are by default."""
    reference = node.extension(LIGHTS)
    if reference is None:
        return None
    light = reference.follow("light", LIGHT_TABLE)
    with light.blamed():
        return light.choice("type", _KINDS)(**light_settings(generator_of(root), light))


def light_settings(generator: str, light: JsonObject) -> dict[str, Any]:
    """Keywords for the light's class."""
    kind = light.choice("type", _KINDS)
    settings: dict[str, Any] = {
        "color": srgb_from_linear(np.clip(light.numbers("color", (1, 1, 1)), 0, 1)).tolist(),
        # One lux makes a white matte surface 1 / pi bright, and one unit of intensity makes it 1.
        "intensity": light.number("intensity", 1) * _exposure(generator, kind is DirectionalLight) / math.pi,
    }
    if kind is not DirectionalLight:
        settings["range"] = light.number("range", 0) or None
    if kind is SpotLight:
        outer = settings["outer_angle"] = math.degrees(light.child("spot").number("outerConeAngle", math.pi / 4))
        settings["inner_angle"] = min(math.degrees(light.child("spot").number("innerConeAngle", 0)), outer)
    return settings
