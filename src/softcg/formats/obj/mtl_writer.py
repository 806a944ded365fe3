"""Materials as an MTL library, with the physically based extension that Blender and tinyobjloader share."""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np

from softcg.formats import looks
from softcg.formats.export import Export, one_line
from softcg.formats.parts import Part
from softcg.images.channels import has_alpha
from softcg.images.reading import Pixels, rgba_pixels
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_MAPS = ("texture", "normal_texture", "emissive_texture", "metallic_roughness_texture")
_NUMBERS = {"clearcoat": "Pc", "clearcoat_roughness": "Pcr", "ior": "Ni"}
_HELD = ("color", "unlit", "emissive", "specular", "shininess", "metallic", "roughness", "normal_scale", *_NUMBERS)
_GREEN, _BLUE = 1, 2
_PLAIN = Material()


def leading_map(material: Material, part: Part) -> Texture | None:
    """The map whose coordinates the OBJ has. It has only one set, for all maps."""
    return next(filter(None, (looks.usable(getattr(material, name), part) for name in _MAPS)), None)


class MaterialLibrary:
    def __init__(self, export: Export) -> None:
        self._export = export
        self._names: dict[tuple[Material, str], str] = {}
        self._taken: set[str] = set()
        self._without_alpha, self._grey = cache(_without_alpha), cache(_grey)

    def add(self, material: Material, part: Part) -> str:
        """The name for `usemtl`. One material may need several entries, as its meaning depends on the part."""
        maps = _maps(material, part)
        self._export.lose(*looks.settings_beyond(material, (*_HELD, *maps)))
        key = material, "\n".join([*_factors(material, part, maps), *self._map_statements(material, maps)])
        if key not in self._names:
            self._names[key] = self._new_name(one_line(material.name or "") or "material")
        return self._names[key]

    def text(self) -> str:
        return "\n".join(f"newmtl {name}\n{statements}\n" for (_, statements), name in self._names.items())

    def _new_name(self, wanted: str) -> str:
        numbered = (f"{wanted}.{number}" for number in itertools.count(len(self._taken) + 1))
        name = next(each for each in itertools.chain([wanted], numbered) if each.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def _map_statements(self, material: Material, maps: dict[str, Texture]) -> Iterator[str]:
        # Readers take a black factor to mean "see the map", so such a map is left out.
        if (color := maps.get("texture")) and any((material.color or looks.WHITE)[:3]):
            yield self._map("map_Kd", color, self._without_alpha(color) if material.alpha_mode == "opaque" else None)
        if (glow := maps.get("emissive_texture")) and any((material.emissive or looks.WHITE)[:3]):
            yield self._map("map_Ke", glow)
        if normals := maps.get("normal_texture"):
            yield self._map("norm" if material.normal_scale == 1 else _line("norm -bm", material.normal_scale), normals)
        if packed := maps.get("metallic_roughness_texture"):
            yield self._map("map_Pr", packed, self._grey(packed, _GREEN, material.pbr_roughness()))
            yield self._map("map_Pm", packed, self._grey(packed, _BLUE, material.metallic))

    def _map(self, keyword: str, texture: Texture, image: Pixels | None = None) -> str:
        self._export.lose(*looks.sampling_beyond(texture, wraps=["repeat", "clamp"]))
        name = self._export.add_image(texture.image if image is None else image)
        return f"{keyword} {'-clamp on ' * (texture.wrap == ('clamp', 'clamp'))}{name}"


def _maps(material: Material, part: Part) -> dict[str, Texture]:
    """Those that lie on the surface as the leading one does."""
    leader = leading_map(material, part)
    return {
        name: texture
        for name in _MAPS
        if leader
        and (texture := getattr(material, name))
        and texture.uv_set == leader.uv_set
        and np.array_equal(texture.transform, leader.transform)
    }


def _factors(material: Material, part: Part, maps: dict[str, Texture]) -> Iterator[str]:
    *diffuse, opacity = looks.base_color(material, part)
    yield _line("Kd", *diffuse)
    if opacity < 1 and material.alpha_mode != "opaque":
        yield _line("d", opacity)
    if material.specular is not None or material.shininess is not None:  # readers want both or neither
        yield _line("Ks", *(material.specular or (0.3, 0.3, 0.3))[:3])
        yield _line("Ns", 24 if material.shininess is None else material.shininess)
    if any(glow := looks.glow(material, has_its_map="emissive_texture" in maps)[:3]):
        yield _line("Ke", *glow)
    yield _line("Pm", 0 if material.metallic_roughness_texture else material.metallic)  # a map replaces its number
    yield _line("Pr", material.pbr_roughness())
    for name, keyword in _NUMBERS.items():
        if getattr(material, name) != getattr(_PLAIN, name):
            yield _line(keyword, getattr(material, name))
    yield _line("illum", 0 if material.unlit else 2)


def _line(keyword: str, *numbers: float) -> str:
    return " ".join([keyword, *(f"{number:.6g}" for number in numbers)])


def _without_alpha(texture: Texture) -> Pixels:
    """MTL cannot say that an image's alpha is to be ignored."""
    return rgba_pixels("texture", texture.image[..., :3]) if has_alpha(texture.image) else texture.image


def _grey(texture: Texture, channel: int, factor: float) -> Pixels:
    levels = np.rint(texture.image[..., channel] * np.float32(factor))
    return rgba_pixels("texture", levels.astype(texture.image.dtype))
