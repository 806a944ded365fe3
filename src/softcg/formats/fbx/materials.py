"""FBX's Lambert and Phong materials, and the physically based ones that programs add, as materials."""

import numpy as np

from softcg.formats.appearance import PackedMaps, TextureFiles, top_left_transform
from softcg.formats.decoding import decode
from softcg.formats.fbx.importer import RawMaterial, RawScene, RawTexture, Slot
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import blaming, leaving_out
from softcg.images.channels import has_alpha
from softcg.images.colors import srgb_from_linear
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_EMPTY = Slot(None, None)


class FbxMaterials:
    def __init__(self, file: ModelFile, raw: RawScene) -> None:
        self.file = file
        self.maps = PackedMaps(file)
        self.is_blenders = "Blender" in raw.creator
        self._raw = raw
        self._files = TextureFiles(file)
        self._read: dict[tuple[int, tuple[str, ...]], Material] = {}
        for texture in raw.textures:
            if texture and not texture.content:
                file.mention(_reference(texture))

    def uv_sets(self, materials: list[int], names: list[str]) -> tuple[int, ...]:
        """Which two of a mesh's sets of texture coordinates to keep: those that its maps read, before any others."""
        textures = (self._raw.textures[each] for index in materials for each in self._raw.materials[index].maps)
        wanted = sorted({names.index(each.uv_set) if each.uv_set in names else 0 for each in textures if each})
        if len(wanted) > 2:
            self.file.warn(f"a third set of uvs, '{names[wanted[2]]}', is left out")
        return tuple(each for each in dict.fromkeys([*wanted, 0, 1]) if each < len(names))[:2]

    def get(self, index: int, uv_names: list[str]) -> Material:
        """uv_names: those of the mesh's `uvs` and `uvs2`."""
        raw = self._raw.materials[index]
        read = {texture.uv_set for each in raw.maps if (texture := self._raw.textures[each])}
        key = index, tuple(name for name in uv_names[1:] if name in read and name != uv_names[0])
        if key not in self._read:
            self._read[key] = Material(name=raw.name)
            with (
                leaving_out("the rest of it"),
                blaming(lambda why: self.file.error(f"the material '{raw.name}' {why}")),
            ):
                _Slots(self, raw, key[1]).fill(self._read[key])
        return self._read[key]

    def texture(self, index: int, second_set: tuple[str, ...]) -> Texture | None:
        raw = self._raw.textures[index]
        if raw is None:
            self.file.warn("a procedural texture, or one that names no image, is left out")
        if raw is None or (image := self._image(raw)) is None:
            return None
        return Texture(
            image,
            ("clamp" if raw.clamps[0] else "repeat", "clamp" if raw.clamps[1] else "repeat"),
            transform=top_left_transform(raw.transform),
            uv_set=int(raw.uv_set in second_set),
        )

    def _image(self, raw: RawTexture) -> Texture | None:
        return self._files.embedded(_reference(raw), raw.content) if raw.content else self._files.get(_reference(raw))


class _Slots:
    """A slot holds a value and perhaps a map, which replaces it. Of several names, the first that has one counts."""

    def __init__(self, materials: FbxMaterials, raw: RawMaterial, second_set: tuple[str, ...]) -> None:
        self._materials = materials
        self._maps = materials.maps
        self._raw = raw
        self._second_set = second_set
        self._unused = dict(raw.maps)

    def fill(self, material: Material) -> None:
        color = material.texture = self._map("base_color", "fbx_diffuse_color")
        mask = self._map("opacity", "fbx_transparency_color", "fbx_transparency_factor")
        if mask and not (color and color.image is mask.image):
            material.texture = self._maps.with_opacity(color, mask, 3 if has_alpha(mask.image) else None)
        alpha = 1 if mask else self._opacity()
        rgb = [1, 1, 1] if color else self._color(*self._named("base", "fbx_diffuse"))
        material.color = None if rgb is None and alpha == 1 else (*(rgb or (1, 1, 1)), alpha)
        material.alpha_mode = "blend" if alpha < 1 or mask else "opaque"

        glows = ("emission_color", "emission_factor", "fbx_emission_color", "fbx_emission_factor")
        material.emissive_texture = self._map(*glows)
        glow, strength = self._named("emission", "fbx_emission")
        if not self._has_map(*glows):  # without its map, the colour would light up the whole surface
            material.emissive = self._color(glow, strength)
        if self._materials.is_blenders:  # other programs count it in units of their own
            material.emissive_strength = max(self._number(strength, 1, most=np.inf), 1)

        material.normal_texture = self._maps.normals(self._map("normal_map", "fbx_normal_map", "fbx_bump"))
        material.normal_texture = material.normal_texture or self._maps.normals(
            self._map("displacement_map", "fbx_displacement")
        )
        occlusion = self._map("ambient_occlusion", "fbx_ambient_color")
        if occlusion and not (color and color.image is occlusion.image):  # 3ds Max ties its ambient to the diffuse
            material.occlusion_texture = occlusion
        material.specular_tint_texture = self._map("specular_color", "fbx_specular_color")
        if level := self._map("specular_factor", "fbx_specular_factor"):
            material.specular_strength_texture = self._maps.as_alpha(level)
        self._fill_pbr(material) if self._raw.is_pbr else self._fill_phong(material)
        if self._unused:
            kinds = ", ".join(sorted(self._unused.values()))
            self._materials.file.warn(f"the material '{material.name}' has maps that are left out: {kinds}")

    def _fill_phong(self, material: Material) -> None:
        shininess = self._number("fbx_specular_exponent", 0, most=1e5)
        material.shininess = shininess or None
        material.specular = (shininess and self._color("fbx_specular_color", "fbx_specular_factor")) or 0.0
        rough = self._map("fbx_specular_exponent")
        # Blender keeps its roughness there, and others a map that is white where the surface is glossy.
        rough = rough if self._materials.is_blenders else self._maps.inverted(rough)
        self._fill_metal(material, self._map("fbx_reflection_factor"), rough)

    def _fill_pbr(self, material: Material) -> None:
        material.metallic = self._number("metalness", 0)
        material.roughness = self._roughness("roughness", "glossiness", 0.5)
        rough = self._map("roughness") or self._maps.inverted(self._map("glossiness"))
        self._fill_metal(material, self._map("metalness"), rough)
        material.ior = max(self._number("specular_ior", 1.5, most=np.inf), 1)

        # A grey image has its level in whichever of red and green is read.
        material.transmission_texture = self._map("transmission_factor")
        material.transmission = 1 if material.transmission_texture else self._number("transmission_factor", 0)
        material.clearcoat_texture = self._map("coat_factor")
        material.clearcoat = 1 if material.clearcoat_texture else self._number("coat_factor", 0)
        rough = self._map("coat_roughness") or self._maps.inverted(self._map("coat_glossiness"))
        material.clearcoat_roughness_texture = rough
        material.clearcoat_roughness = 1 if rough else self._roughness("coat_roughness", "coat_glossiness", 0)
        material.clearcoat_normal_texture = self._maps.normals(self._map("coat_normal"))
        material.sheen_texture = self._map("sheen_color", "sheen_factor")
        material.sheen = 1.0 if material.sheen_texture else self._color("sheen_color", "sheen_factor") or 0.0
        if rough := self._map("sheen_roughness"):
            material.sheen_roughness_texture = self._maps.as_alpha(rough)
        material.sheen_roughness = 1 if rough else self._number("sheen_roughness", 0)

    def _fill_metal(self, material: Material, metal: Texture | None, rough: Texture | None) -> None:
        if metal or rough:
            material.roughness = 1 if rough else material.pbr_roughness()
            material.metallic = 1 if metal else material.metallic
            material.metallic_roughness_texture = self._maps.metallic_roughness(metal, rough)

    def _roughness(self, name: str, opposite: str, default: float) -> float:
        return self._number(name, 1 - self._number(opposite, 1 - default))

    def _opacity(self) -> float:
        if self._raw.is_pbr:
            opacity = self._number("opacity", 1)
        elif self._raw.opacity is not None:
            opacity = self._raw.opacity
        else:
            opacity = 1 - self._number("fbx_transparency_color", 0) * self._number("fbx_transparency_factor", 1)
        return min(opacity, 1) if opacity > 0 else 1  # nobody exports an invisible surface

    def _named(self, pbr: str, phong: str) -> tuple[str, str]:
        """The slots of a colour and of its factor."""
        stem = pbr if self._raw.slots.get(f"{pbr}_color", _EMPTY).value else phong
        return f"{stem}_color", f"{stem}_factor"

    def _number(self, name: str, default: float, most: float = 1) -> float:
        value = self._raw.slots.get(name, _EMPTY).value
        mean = np.nan if value is None else sum(value) / len(value)
        return min(mean, most) if 0 <= mean < np.inf else default

    def _color(self, name: str, factor: str) -> list[float] | None:
        if (value := self._raw.slots.get(name, _EMPTY).value) is None:
            return None
        levels = np.clip(np.nan_to_num(np.resize(value, 3)) * self._number(factor, 1), 0, 1)
        is_linear = self._raw.is_pbr or self._materials.is_blenders
        channels: list[float] = (srgb_from_linear(levels) if is_linear else levels).tolist()
        return channels

    def _has_map(self, *names: str) -> bool:
        return any(self._raw.slots.get(name, _EMPTY).texture is not None for name in names)

    def _map(self, *names: str) -> Texture | None:
        found = (self._raw.slots.get(name, _EMPTY).texture for name in names)
        if (index := next((each for each in found if each is not None), None)) is None:
            return None
        self._unused.pop(index, None)
        return self._materials.texture(index, self._second_set)


def _reference(texture: RawTexture) -> str:
    return decode(texture.reference).decode(errors="replace")
