"""KHR_animation_pointer into materials, lights and cameras.

No table says what a pointer means. Its value is laid over the object's JSON, and that is read again by
the code that read it at loading. So whatever is read can be animated, and keys are interpolated in the file's own
terms: colours in linear light, and a texture's rotation as an angle.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from softcg.errors import FormatError, holding_warnings, warn
from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.materials import fields_of
from softcg.formats.gltf.nodes import LIGHTS, camera_settings, generator_of, light_settings
from softcg.formats.gltf.textures import image_from_uv
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import noting_faults
from softcg.scene.camera import Camera
from softcg.scene.clips import Properties, Setter, Subject
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_POINTER = re.compile(
    rf"/(nodes|meshes|materials|cameras|extensions/{LIGHTS}/lights)/([0-9]{{1,9}})/(\w+(?:/\w+){{0,7}})"
)
# A pointer sets those fields that are not the same for all of these values.
_PROBES = (0.0, 0.5, 1000.0)
# A spline can overshoot, and a cone can close. The lengths and angles of lights and cameras stay above this.
_LEAST = 1e-6


def pointed_entry(extension: JsonObject, root: JsonObject) -> tuple[JsonObject | None, str]:
    """The node, mesh, material, camera or light that a pointer leads into, if any, and the rest of the pointer."""
    found = _POINTER.fullmatch(extension.text("pointer"))
    if found is None:
        return None, ""
    reference = JsonObject(root.file, {"pointer": int(found[2])}, extension.place, root)
    return reference.follow("pointer", found[1].replace("/", ".")), found[3]


class _Overlay(dict[str, Any]):
    """A JSON object with some values replaced. A copy for each pointer could take quadratic time in a crafted file."""

    def __init__(self, below: dict[str, Any]) -> None:
        self._below = below

    def __missing__(self, key: str) -> Any:
        return self._below.get(key)

    def get(self, key: str, _: object = None) -> Any:
        return self[key]


@dataclass(eq=False)
class _Rereader:
    """A Setter. Of the file it keeps only one object's JSON."""

    path: Path
    place: str
    json: dict[str, Any]
    settings_of: Callable[[JsonObject], dict[str, Any]]
    fields: dict[str, set[str]] = field(default_factory=dict)  # those that each channel sets

    def __call__(self, subject: Subject, properties: Properties) -> Subject:
        entry = self._with(properties)
        try:
            settings = self._read(entry)
            with entry.blamed():
                if isinstance(subject, Camera):
                    return Camera.from_pose(np.eye(4), **settings)
                animated = copy.copy(subject)  # so the user's edits to other fields count
                for name in set().union(*(self.fields[channel] for channel in properties)) & settings.keys():
                    setattr(animated, name, _moved(subject, name, settings[name]))
                return animated
        except FormatError as error:
            warn(f"{error}; its animation is left out at this time")
            return subject

    def fields_set_by(self, channel: str, width: int) -> set[str]:
        try:
            first, *others = (self._read(self._with({channel: [probe] * width})) for probe in _PROBES)
        except FormatError:
            return set()
        varied = {name for name, value in first.items() if any(other.get(name) != value for other in others)}
        return varied and varied | (first.keys() - self._read(self._with({})).keys())  # the rest of an absent extension

    def _with(self, properties: Properties) -> JsonObject:
        json = _Overlay(self.json)
        for channel, values in properties.items():
            owner, (_, *steps, key) = json, channel.split("/")
            for step in steps:
                if not isinstance(below := owner.get(step), _Overlay):
                    owner[step] = _Overlay(below if isinstance(below, dict) else {})
                owner = owner[step]
            if not self.place.startswith("materials"):  # whose reader clamps
                values = [max(each, 0.0 if key in ("color", "intensity") else _LEAST) for each in values]
            owner[key] = values if len(values) > 1 else values[0]
        return JsonObject(ModelFile(self.path), json, self.place)

    def _read(self, entry: JsonObject) -> dict[str, Any]:
        with holding_warnings(), noting_faults():  # they were given at loading
            return self.settings_of(entry)


class PropertyPointers:
    """Knows what was made from each of a file's materials, lights and cameras."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._subjects: dict[JsonObject, list[Subject]] = {}
        self._rereaders: dict[JsonObject, _Rereader] = {}
        self._found: dict[tuple[JsonObject, str, int], tuple[list[Subject], Setter] | None] = {}

    def add(self, entry: JsonObject, subject: Subject) -> None:
        self._subjects.setdefault(entry, []).append(subject)

    def find(self, entry: JsonObject, path: str, width: int) -> tuple[list[Subject], Setter] | None:
        """The subjects that a pointer animates in this scene. None if softcg reads no such property of that width."""
        if (entry, path, width) not in self._found:
            self._found[entry, path, width] = self._find(entry, f"/{path}", width)
        return self._found[entry, path, width]

    def _find(self, entry: JsonObject, channel: str, width: int) -> tuple[list[Subject], Setter] | None:
        if entry not in self._rereaders:
            readers = {"materials": _material_settings, "cameras": camera_settings}
            read = readers.get(entry.place.partition("[")[0]) or partial(light_settings, generator_of(self._root))
            self._rereaders[entry] = _Rereader(entry.file.path, entry.place, entry.fields, read)
        rereader, subjects = self._rereaders[entry], self._subjects.get(entry, [])
        if not subjects:
            return [], rereader
        if not (fields := rereader.fields_set_by(channel, width)):
            return None
        rereader.fields[channel] = fields
        return [each for each in subjects if "emissive" not in fields or not _lacks_glow_map(entry, each)], rereader


def _material_settings(material: JsonObject) -> dict[str, Any]:
    """Of a texture, only its transform."""
    fields = fields_of(material)
    settings = fields.factors | {name: image_from_uv(info) for name, info in fields.textures.items()}
    if fields.glossiness is not None:  # it is baked into a map, which moves with the one that it came from
        settings |= {"roughness": 1.0, "metallic_roughness_texture": settings["specular_tint_texture"]}
    return settings


def _lacks_glow_map(entry: JsonObject, subject: Subject) -> bool:
    """Such a material stays dark, as it does at loading."""
    return "emissiveTexture" in entry and isinstance(subject, Material) and subject.emissive_texture is None


def _moved(subject: Subject, name: str, setting: Any) -> object:
    """The value for a field. A texture keeps its image, and so its mipmaps."""
    if not name.endswith("texture"):
        return setting
    old: Texture | None = getattr(subject, name)
    return old and Texture(old, old.wrap, old.filter, magnify=old.magnify, transform=setting, uv_set=old.uv_set)
