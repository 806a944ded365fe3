"""Assimp's material properties as materials."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from softcg.formats.appearance import PackedMaps, TextureFiles, top_left_transform
from softcg.formats.model_file import ModelFile
from softcg.images.channels import has_alpha
from softcg.scene.material import Material
from softcg.scene.texture import Texture, Wrap

# The field for each of Assimp's texture types.
_TEXTURE_FIELDS = {1: "texture", 2: "specular_tint_texture", 4: "emissive_texture"}
_PACKED = (5, 8)  # maps of height and opacity, from which others are made
_WRAPS: dict[int, Wrap] = {1: "clamp", 2: "mirror", 3: "clamp"}
_MADE_UP_NAMES = ("DefaultMaterial", "%%%DEFAULT")  # what Assimp gives to faces that have no material


class AssimpMaterials:
    def __init__(self, file: ModelFile) -> None:
        self._maps = PackedMaps(file)
        self._file = file
        self._files = TextureFiles(file)

    def mention_maps(self, materials: Iterable[dict[str, Any]]) -> None:
        for properties in materials:
            for reference in itertools.chain.from_iterable(properties.get("TEXTURES", {}).values()):
                self._file.mention(reference)

    def read(self, properties: dict[str, Any]) -> Material:
        if properties.get("NAME") in _MADE_UP_NAMES:
            return Material()
        material = Material(name=properties.get("NAME"))
        has_color_map, cut_out = self._add_textures(material, properties)
        alpha = min(_amount(properties, "OPACITY", 1), 1) or 1  # nobody exports an invisible surface
        # A map replaces the colour.
        rgb = [1, 1, 1] if has_color_map else self._rgb(properties, "COLOR_DIFFUSE")
        material.color = None if rgb is None else (*rgb, alpha)
        material.alpha_mode = "blend" if alpha < 1 or cut_out else "opaque"
        # Without its map, the colour would light up the whole surface.
        if all(_TEXTURE_FIELDS.get(kind) != "emissive_texture" for kind in properties.get("TEXTURES", ())):
            material.emissive = self._rgb(properties, "COLOR_EMISSIVE")
        shininess = _amount(properties, "SHININESS", 0)
        material.shininess = min(shininess, 1e5) or None
        strength = min(_amount(properties, "SHININESS_STRENGTH", 1), 1) if shininess else 0
        material.specular = [strength * channel for channel in self._rgb(properties, "COLOR_SPECULAR") or [0, 0, 0]]
        return material

    def _rgb(self, properties: dict[str, Any], name: str) -> list[float] | None:
        if name not in properties:
            return None
        channels: list[float] = np.clip(np.nan_to_num(properties[name][:3]), 0, 1).tolist()
        return channels

    def _add_textures(self, material: Material, properties: dict[str, Any]) -> tuple[bool, bool]:
        """Returns whether there is a map of colour, and one of opacity."""
        references = {kind: names[0] for kind, names in properties.get("TEXTURES", {}).items() if names}
        left_out = [f"'{name}'" for kind, name in references.items() if kind not in (*_TEXTURE_FIELDS, *_PACKED)]
        for kind, field in _TEXTURE_FIELDS.items():
            if kind in references:
                setattr(material, field, self._texture(references[kind], properties))
        bump, mask = (self._texture(references[kind], properties) if kind in references else None for kind in _PACKED)
        color = material.texture
        material.normal_texture = self._maps.normals(bump)
        if mask and not (color and color.image is mask.image):
            material.texture = self._maps.with_opacity(color, mask, 3 if has_alpha(mask.image) else None)
        if left_out:
            self._file.warn(
                f"the material '{material.name}' has maps of kinds that are left out: {', '.join(left_out)}"
            )
        return color is not None, mask is not None

    def _texture(self, reference: str, properties: dict[str, Any]) -> Texture | None:
        image = self._files.get(reference)
        if image is None:
            return None
        # assimp-py keeps one placement for each material, so all of its maps share that.
        shift_u, shift_v, scale_u, scale_v, turn = properties.get("UVTRANSFORM_BASE", (0, 0, 1, 1, 0))
        if turn:
            self._file.warn(f"the rotation of the texture '{reference}' is left out")
        u, v = (_WRAPS.get(properties.get(f"MAPPINGMODE_{axis}_BASE", 0), "repeat") for axis in "UV")
        return Texture(image, (u, v), transform=top_left_transform([(scale_u, 0, shift_u), (0, scale_v, shift_v)]))


def _amount(properties: dict[str, Any], name: str, default: float) -> float:
    value = properties.get(name, default)
    return float(value) if value >= 0 else default
