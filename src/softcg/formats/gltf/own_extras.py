"""The settings that glTF has no place for. softcg keeps them in `extras`, which other programs ignore."""

from typing import Any, get_args

from softcg.errors import FormatError
from softcg.formats.gltf.json_object import JsonObject
from softcg.geometry.space import Up

MATERIAL_FIELDS = ("specular", "shininess", "line_width", "point_size", "point_extent")

_UPS: dict[str, Up] = {up: up for up in get_args(Up)}


def as_extras(settings: dict[str, Any]) -> dict[str, Any]:
    return {"extras": {"softcg": settings}} if settings else {}


def material_settings(material: JsonObject) -> dict[str, Any]:
    own = _own(material)
    given = (name for name in MATERIAL_FIELDS if name in own)
    return {name: own.numbers(name, (0, 0, 0, 1)) if name == "specular" else own.number(name) for name in given}


def up_axis(root: JsonObject) -> Up:
    return _own(root).choice("up", _UPS, "y")


def _own(entry: JsonObject) -> JsonObject:
    try:
        return entry.child("extras").child("softcg")
    except FormatError:  # the extras of other programs need not be objects
        return JsonObject(entry.file, {})
