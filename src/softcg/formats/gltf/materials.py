"""glTF's materials, as far as base colour and Phong shading can show them."""

from typing import NamedTuple

from softcg.formats.gltf.entry import Entry
from softcg.formats.gltf.textures import Textures, uv_attribute
from softcg.scene.material import Material
from softcg.scene.metallic_roughness import phong_material
from softcg.scene.texture import Texture

_IS_OPAQUE = {"OPAQUE": True, "MASK": False, "BLEND": False}
_WHITE = (1.0, 1.0, 1.0, 1.0)
_BLACK = (0.0, 0.0, 0.0)


class Surface(NamedTuple):
    """A material, and what it asks of the vertices that it is put on."""

    material: Material
    uv_attribute: str = "TEXCOORD_0"
    opaque: bool = True


class _Workflow(NamedTuple):
    """What metallic-roughness and specular-glossiness materials both say."""

    color: tuple[float, ...]
    texture_info: Entry | None
    metallic: float
    roughness: float
    has_roughness_map: bool


class Materials:
    """Reads each material once."""

    def __init__(self, textures: Textures) -> None:
        self._textures = textures
        self._default = Surface(Material())
        self._materials: dict[tuple[Entry, Entry | None], Material] = {}

    def of_primitive(self, primitive: Entry) -> Surface:
        entry = primitive.follow_optional("material", "materials")
        if entry is None:
            return self._default
        workflow = _workflow(entry)
        opaque = entry.choice("alphaMode", _IS_OPAQUE, "OPAQUE")
        info = workflow.texture_info
        uvs = uv_attribute(info) if info else self._default.uv_attribute
        if info and uvs not in primitive.child("attributes"):
            primitive.warn(f"has no {uvs}, so the texture of {entry.place} is left out")
            info = None
        if (entry, info) not in self._materials:
            texture = self._textures.read(info, opaque) if info else None
            self._materials[entry, info] = _material(entry, workflow, texture, opaque)
        return Surface(self._materials[entry, info], uvs, opaque)


def _workflow(material: Entry) -> _Workflow:
    if glossy := material.extension("KHR_materials_pbrSpecularGlossiness"):
        has_map = "specularGlossinessTexture" in glossy
        return _Workflow(
            color=_fractions(glossy, "diffuseFactor", _WHITE),
            texture_info=glossy.child("diffuseTexture") if "diffuseTexture" in glossy else None,
            metallic=0.0,
            roughness=1.0 if has_map else 1 - _clamp(glossy.number("glossinessFactor", 1)),
            has_roughness_map=has_map,
        )
    pbr = material.child("pbrMetallicRoughness")
    return _Workflow(
        color=_fractions(pbr, "baseColorFactor", _WHITE),
        texture_info=pbr.child("baseColorTexture") if "baseColorTexture" in pbr else None,
        metallic=_clamp(pbr.number("metallicFactor", 1)),
        roughness=_clamp(pbr.number("roughnessFactor", 1)),
        has_roughness_map="metallicRoughnessTexture" in pbr,
    )


def _material(entry: Entry, workflow: _Workflow, texture: Texture | None, opaque: bool) -> Material:
    unlit = entry.extension("KHR_materials_unlit") is not None
    # Without its texture, a factor meant for a few small lamps would light up the whole surface.
    glows_evenly = "emissiveTexture" not in entry and not unlit
    return phong_material(
        (*workflow.color[:3], 1.0) if opaque else workflow.color,
        texture,
        metallic=workflow.metallic,
        roughness=workflow.roughness,
        has_roughness_map=workflow.has_roughness_map,
        emissive=_fractions(entry, "emissiveFactor", _BLACK) if glows_evenly else _BLACK,
        double_sided=entry.flag("doubleSided"),
        unlit=unlit,
        name=entry.name,
    )


def _fractions(entry: Entry, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(_clamp(value) for value in entry.numbers(key, default))


def _clamp(factor: float) -> float:
    """Exporters write factors a little outside 0 to 1, and viewers let them."""
    return min(max(factor, 0.0), 1.0)
