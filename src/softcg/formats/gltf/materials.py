"""The material of each primitive, with those of its textures that the primitive has coordinates for."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softcg.formats.gltf.json_object import JsonObject
from softcg.formats.gltf.own_extras import material_settings
from softcg.formats.gltf.textures import GltfTextures, UvSets, assign_uv_sets, coordinate_set
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import attempt, leaving_out
from softcg.images.colors import srgb_from_linear
from softcg.scene.material import LARGEST, Material
from softcg.scene.texture import Texture

# Where in a glTF material each field of a Material is.

_ALPHA_MODES = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_BLACK, _WHITE, _OPAQUE_WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)


class Fields(NamedTuple):
    """Arguments for Material. The textures are still textureInfo objects, the most important first."""

    factors: dict[str, Any]
    textures: dict[str, JsonObject]
    glossiness: float | None = None  # set where the roughness map has to be made from a glossiness map


def fields_of(material: JsonObject) -> Fields:
    material = material.lenient()
    glossy = material.extension("KHR_materials_pbrSpecularGlossiness")
    base = _specular_glossiness(glossy) if glossy else _metallic_roughness(material.child("pbrMetallicRoughness"))
    common = {
        "name": material.name,
        "double_sided": material.flag("doubleSided"),
        "alpha_mode": material.choice("alphaMode", _ALPHA_MODES, "OPAQUE"),
        "alpha_cutoff": max(material.number("alphaCutoff", 0.5), 0),
        **material_settings(material),
    }
    if material.extension("KHR_materials_unlit"):  # the rest is a fallback for readers that light everything
        color_map = {name: info for name, info in base.textures.items() if name == "texture"}
        return Fields(common | {"color": base.factors["color"], "unlit": True}, color_map)
    layers = [_details(material)]
    for name, read in _EXTENSIONS.items():
        if extension := material.extension(name):
            layers.append(read(extension))
    factors, textures = common | base.factors, dict(base.textures)
    for layer in layers:
        factors |= layer.factors
        textures |= layer.textures
    return Fields(factors, textures, base.glossiness)


def _metallic_roughness(pbr: JsonObject) -> Fields:
    factors = {
        "color": _color(pbr, "baseColorFactor", _OPAQUE_WHITE),
        "metallic": _fraction(pbr, "metallicFactor", 1),
        "roughness": _fraction(pbr, "roughnessFactor", 1),
    }
    return Fields(
        factors, _maps(pbr, texture="baseColorTexture", metallic_roughness_texture="metallicRoughnessTexture")
    )


def _specular_glossiness(glossy: JsonObject) -> Fields:
    """An infinite index of refraction reflects everything, which leaves the tint alone to say how much."""
    glossiness = _fraction(glossy, "glossinessFactor", 1)
    factors = {
        "color": _color(glossy, "diffuseFactor", _OPAQUE_WHITE),
        "metallic": 0.0,
        "roughness": 1 - glossiness,
        "ior": 0.0,
        "specular_tint": [_clamp(each) for each in glossy.numbers("specularFactor", _WHITE)],
    }
    maps = _maps(glossy, texture="diffuseTexture", specular_tint_texture="specularGlossinessTexture")
    return Fields(factors, maps, glossiness if "specular_tint_texture" in maps else None)


def _details(material: JsonObject) -> Fields:
    factors = {
        "normal_scale": material.child("normalTexture").number("scale", 1),
        "occlusion_strength": _fraction(material.child("occlusionTexture"), "strength", 1),
        "emissive": _color(material, "emissiveFactor", _BLACK),
    }
    maps = _maps(
        material,
        normal_texture="normalTexture",
        emissive_texture="emissiveTexture",
        occlusion_texture="occlusionTexture",
    )
    return Fields(factors, maps)


def _emissive_strength(extension: JsonObject) -> Fields:
    return Fields({"emissive_strength": max(extension.number("emissiveStrength", 1), 0)}, {})


def _ior(extension: JsonObject) -> Fields:
    return Fields({"ior": max(extension.number("ior", 1.5), 0)}, {})


def _specular(extension: JsonObject) -> Fields:
    factors = {
        "specular_strength": _fraction(extension, "specularFactor", 1),
        "specular_tint": [max(each, 0) for each in extension.numbers("specularColorFactor", _WHITE)],
    }
    maps = _maps(extension, specular_strength_texture="specularTexture", specular_tint_texture="specularColorTexture")
    return Fields(factors, maps)


def _clearcoat(extension: JsonObject) -> Fields:
    factors = {
        "clearcoat": _fraction(extension, "clearcoatFactor", 0),
        "clearcoat_roughness": _fraction(extension, "clearcoatRoughnessFactor", 0),
        "clearcoat_normal_scale": extension.child("clearcoatNormalTexture").number("scale", 1),
    }
    maps = _maps(
        extension,
        clearcoat_texture="clearcoatTexture",
        clearcoat_roughness_texture="clearcoatRoughnessTexture",
        clearcoat_normal_texture="clearcoatNormalTexture",
    )
    return Fields(factors, maps)


def _sheen(extension: JsonObject) -> Fields:
    factors = {
        "sheen": _color(extension, "sheenColorFactor", _BLACK),
        "sheen_roughness": _fraction(extension, "sheenRoughnessFactor", 0),
    }
    maps = _maps(extension, sheen_texture="sheenColorTexture", sheen_roughness_texture="sheenRoughnessTexture")
    return Fields(factors, maps)


def _transmission(extension: JsonObject) -> Fields:
    factors = {"transmission": _fraction(extension, "transmissionFactor", 0), "thin_walled": True}
    return Fields(factors, _maps(extension, transmission_texture="transmissionTexture"))


def _volume(extension: JsonObject) -> Fields:
    thickness, distance = _size(extension, "thicknessFactor", 0), extension.number("attenuationDistance", 0)
    factors = {
        "thin_walled": not thickness,
        "thickness": thickness or None,
        "attenuation_color": _color(extension, "attenuationColor", _WHITE),
        "attenuation_distance": distance if distance > 0 else None,
    }
    return Fields(factors, _maps(extension, thickness_texture="thicknessTexture"))


def _dispersion(extension: JsonObject) -> Fields:
    return Fields({"dispersion": _size(extension, "dispersion", 0)}, {})


def _anisotropy(extension: JsonObject) -> Fields:
    factors = {
        "anisotropy_strength": _fraction(extension, "anisotropyStrength", 0),
        "anisotropy_rotation": math.degrees(math.fmod(extension.number("anisotropyRotation", 0), math.tau)),
    }
    return Fields(factors, _maps(extension, anisotropy_texture="anisotropyTexture"))


def _iridescence(extension: JsonObject) -> Fields:
    factors = {
        "iridescence": _fraction(extension, "iridescenceFactor", 0),
        "iridescence_ior": max(_size(extension, "iridescenceIor", 1.3), 1),
        "iridescence_thickness_minimum": _size(extension, "iridescenceThicknessMinimum", 100),
        "iridescence_thickness_maximum": _size(extension, "iridescenceThicknessMaximum", 400),
    }
    maps = _maps(
        extension, iridescence_texture="iridescenceTexture", iridescence_thickness_texture="iridescenceThicknessTexture"
    )
    return Fields(factors, maps)


_EXTENSIONS = {
    "KHR_materials_emissive_strength": _emissive_strength,
    "KHR_materials_ior": _ior,
    "KHR_materials_specular": _specular,
    "KHR_materials_clearcoat": _clearcoat,
    "KHR_materials_sheen": _sheen,
    "KHR_materials_transmission": _transmission,
    "KHR_materials_volume": _volume,  # after that, whose sheet it makes a solid
    "KHR_materials_dispersion": _dispersion,
    "KHR_materials_anisotropy": _anisotropy,
    "KHR_materials_iridescence": _iridescence,
}
MATERIAL_EXTENSIONS = frozenset({*_EXTENSIONS, "KHR_materials_pbrSpecularGlossiness", "KHR_materials_unlit"})


def _maps(entry: JsonObject, **keys: str) -> dict[str, JsonObject]:
    return {field: entry.child(key) for field, key in keys.items() if key in entry}


def _color(entry: JsonObject, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
    linear = [_clamp(each) for each in entry.numbers(key, default)]
    return (*srgb_from_linear(linear[:3]).tolist(), *linear[3:])


def _fraction(entry: JsonObject, key: str, default: float) -> float:
    return _clamp(entry.number(key, default))


def _size(entry: JsonObject, key: str, default: float) -> float:
    return min(max(entry.number(key, default), 0.0), LARGEST)


def _clamp(factor: float) -> float:
    """Exporters write factors a little outside 0 to 1, and viewers let them."""
    return min(max(factor, 0.0), 1.0)


VARIANTS = "KHR_materials_variants"


def variant_names(root: JsonObject) -> list[str]:
    return [variant.text("name") for variant in root.child("extensions").child(VARIANTS).children("variants")]


class GltfMaterials:
    """Reads each material once. `variant` is an index into `variant_names`."""

    def __init__(self, textures: GltfTextures, variant: int | None) -> None:
        self._textures = textures
        self._variant = variant
        self._default = Material(alpha_mode="opaque")
        self._fields_of = cache(fields_of)
        self._roughness_map = cache(_roughness_map)
        self.built: dict[tuple[JsonObject, tuple[str, ...]], Material] = {}

    def of_primitive(self, primitive: JsonObject) -> tuple[Material, UvSets]:
        with leaving_out("the material"):
            if entry := self._chosen(primitive):
                return self._fitted(entry, primitive)
        return self._default, (0, 1)

    def _fitted(self, entry: JsonObject, primitive: JsonObject) -> tuple[Material, UvSets]:
        fields = self._fields_of(entry)
        sets = {}
        for name, info in fields.textures.items():
            with leaving_out("the texture"):
                sets[name] = coordinate_set(info)
        present = [index for index in sets.values() if f"TEXCOORD_{index}" in primitive.child("attributes")]
        uv_sets = assign_uv_sets(present)
        usable = tuple(name for name, index in sets.items() if index in present and index in uv_sets)
        for index in sorted({index for name, index in sets.items() if name not in usable}):
            fault = f"needs TEXCOORD_{index} as a third set" if index in present else f"has no TEXCOORD_{index}"
            primitive.warn(f"{fault}, so the textures of {entry.place} that use it are left out")
        if (entry, usable) not in self.built:
            self.built[entry, usable] = self._build(entry, usable, uv_sets)
        return self.built[entry, usable], uv_sets

    def _chosen(self, primitive: JsonObject) -> JsonObject | None:
        if self._variant is not None:
            for mapping in primitive.child("extensions").child(VARIANTS).children("mappings"):
                if self._variant in mapping.integers("variants"):
                    return mapping.follow("material", "materials")
        return primitive.follow_optional("material", "materials")

    def _build(self, entry: JsonObject, usable: tuple[str, ...], uv_sets: UvSets) -> Material:
        fields = self._fields_of(entry)
        maps = {name: attempt("the texture", self._textures.read, fields.textures[name], uv_sets) for name in usable}
        settings = fields.factors | maps
        if fields.glossiness is not None and (glossy := maps.get("specular_tint_texture")):
            rough = self._roughness_map(entry.file, glossy, fields.glossiness)
            settings |= {"roughness": 1.0, "metallic_roughness_texture": rough}
        if "emissive_texture" in fields.textures and not maps.get("emissive_texture"):
            settings["emissive"] = 0.0  # a factor meant for a few small lamps would light up the whole surface
        with entry.blamed():
            return Material(**settings)


def _roughness_map(file: ModelFile, glossy: Texture, glossiness: float) -> Texture:
    """1 - glossiness * alpha, which no factor on the same map could give."""
    full = np.iinfo(glossy.image.dtype).max
    levels = np.rint(full - glossiness * np.arange(full + 1)).astype(glossy.image.dtype)
    return Texture(
        file.images.derive([glossy], lambda: levels[glossy.image[..., 3]]),
        glossy.wrap,
        glossy.filter,
        magnify=glossy.magnify,
        transform=glossy.transform,
        uv_set=glossy.uv_set,
    )
