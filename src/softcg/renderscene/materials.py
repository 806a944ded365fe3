"""Materials and textures as the shading kernels read them."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from softcg.arguments import derived
from softcg.geometry.portable import sin_cos
from softcg.images import channels, mipmaps
from softcg.images.colors import linear_color
from softcg.kernel.spans import span_of
from softcg.renderscene import tables
from softcg.renderscene.tables import BLENDED, CLAMP, MASKED, MATERIAL, MIRROR, OPAQUE, REPEAT, TEXTURE, RowPool
from softcg.scene.material import LARGEST, PLAIN, PLAIN_SURFACE, PLAIN_UNLIT_STROKE, Material
from softcg.scene.texture import Texture

WHITE, BLACK = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 1.0)

# Phong adds its highlight to an undimmed colour, so a metal's true peak would burn out.
BRIGHTEST_HIGHLIGHT = 0.5
# Below this, Phong's highlight of a lamp would fall between pixels.
LEAST_PHONG_ROUGHNESS = 0.2
# Up to this roughness, a sheet of glass blurs by less than half a degree, and counts as clear.
CLEAR_ROUGHNESS = 0.1

_MAPS = {
    tables.COLOR: ("texture", mipmaps.COLOR),
    tables.NORMAL: ("normal_texture", mipmaps.NORMALS),
    tables.EMISSIVE: ("emissive_texture", mipmaps.COLOR),
    tables.METALLIC_ROUGHNESS: ("metallic_roughness_texture", mipmaps.DATA),
    tables.OCCLUSION: ("occlusion_texture", mipmaps.DATA),
    tables.SPECULAR_STRENGTH: ("specular_strength_texture", mipmaps.DATA),
    tables.SPECULAR_TINT: ("specular_tint_texture", mipmaps.COLOR),
    tables.CLEARCOAT: ("clearcoat_texture", mipmaps.DATA),
    tables.CLEARCOAT_ROUGHNESS: ("clearcoat_roughness_texture", mipmaps.DATA),
    tables.CLEARCOAT_NORMAL: ("clearcoat_normal_texture", mipmaps.NORMALS),
    tables.SHEEN: ("sheen_texture", mipmaps.COLOR),
    tables.SHEEN_ROUGHNESS: ("sheen_roughness_texture", mipmaps.DATA),
    tables.TRANSMISSION: ("transmission_texture", mipmaps.DATA),
    tables.THICKNESS: ("thickness_texture", mipmaps.DATA),
    tables.ANISOTROPY: ("anisotropy_texture", mipmaps.DATA),
    tables.IRIDESCENCE: ("iridescence_texture", mipmaps.DATA),
    tables.IRIDESCENCE_THICKNESS: ("iridescence_thickness_texture", mipmaps.DATA),
}
_UNREAD = Texture([[1.0]])  # stands for a map until a frame reads it, since mipmaps cost time and memory
_PLAIN_NUMBERS = [name for name in MATERIAL.names or () if name in vars(PLAIN) and not MATERIAL[name].shape]
_WRAP_MODES = {"repeat": REPEAT, "clamp": CLAMP, "mirror": MIRROR}
_ALPHA_MODES = {"opaque": OPAQUE, "mask": MASKED, "blend": BLENDED}


class Usage(NamedTuple):
    """A material, and what it has to work with on one part of a mesh."""

    material: Material
    uv_sets: tuple[bool, bool]
    has_colors: bool
    has_alpha: bool  # in those colours
    is_stroke: bool
    is_cloud: bool
    can_be_lit: bool  # lines and points cannot, unless they have normals


@dataclass(slots=True)
class MaterialRow:
    index: int
    textures: range = range(0)  # its rows of TEXTURE
    levels: list[mipmaps.Mipmaps] = field(default_factory=list)  # which those point to
    alpha_mode: int = OPAQUE
    features: int = -1
    omissions: list[str] = field(default_factory=list)
    users: int = 0


class MaterialTable:
    """A row of MATERIAL for each usage, for as long as something holds it."""

    def __init__(self) -> None:
        self.materials, self.textures = RowPool(MATERIAL), RowPool(TEXTURE)
        self._features: Counter[int] = Counter()  # how many rows need each
        self.with_omissions: dict[Usage, MaterialRow] = {}
        self._rows: dict[Material, dict[Usage, MaterialRow]] = {}
        self.last_map, self.threads = tables.NO_MAP_READ, 1  # that frames have read so far; and for mipmaps

    @property
    def features(self) -> int:
        """Those of the variant that serves the most. The draws that need EVERYTHING go to the general shader."""
        return next(
            (each for each in reversed(range(tables.EVERYTHING)) if self._features[each] > 0), tables.EVERYTHING
        )

    def hold(self, usage: Usage) -> MaterialRow:
        rows = self._rows.setdefault(usage.material, {})
        if usage not in rows:
            rows[usage] = MaterialRow(self.materials.take(1).start)
            self._write(usage, rows[usage])
        rows[usage].users += 1
        return rows[usage]

    def release(self, usage: Usage) -> None:
        rows = self._rows[usage.material]
        rows[usage].users -= 1
        if not rows[usage].users:
            row = rows.pop(usage)
            self.materials.give_back(range(row.index, row.index + 1))
            self.textures.give_back(row.textures)
            self.with_omissions.pop(usage, None)
            self._features[row.features] -= 1
        if not rows:
            del self._rows[usage.material]

    def read_up_to(self, last_map: int) -> list[Material]:
        """Returns the materials that must be rewritten, because a frame reads more of their maps than any has."""
        if last_map <= self.last_map:
            return []
        self.last_map = last_map
        return [material for material, rows in self._rows.items() if any(row.textures for row in rows.values())]

    def rewrite(self, material: Material) -> bool:
        """Returns whether the alpha mode of any of its rows has changed."""
        rows = self._rows.get(material, {})
        before = [row.alpha_mode for row in rows.values()]
        for usage, row in rows.items():
            self._write(usage, row)
        return before != [row.alpha_mode for row in rows.values()]

    def _write(self, usage: Usage, row: MaterialRow) -> None:
        material = usage.material
        given = {which: getattr(material, name) for which, (name, _) in _MAPS.items() if getattr(material, name)}
        textures = {which: texture for which, texture in given.items() if usage.uv_sets[texture.uv_set]}
        plain = PLAIN_SURFACE if usage.can_be_lit else PLAIN_UNLIT_STROKE
        color = linear_color(material.color or (WHITE if tables.COLOR in textures or usage.has_colors else plain))
        # Without the map that masks it, a glow meant for a few small lamps would cover the whole surface.
        glows = tables.EMISSIVE in textures or tables.EMISSIVE not in given
        emissive = linear_color(
            (material.emissive or (WHITE if tables.EMISSIVE in given else BLACK)) if glows else BLACK
        )
        if not (usage.can_be_lit or material.unlit or tables.EMISSIVE in textures):  # it is drawn in its colour alone
            red, green, blue = (
                own + glow * material.emissive_strength for own, glow in zip(color, emissive[:3], strict=False)
            )
            color = red, green, blue, color[3]
        has_clear_texels = tables.COLOR in textures and _has_alpha(textures[tables.COLOR])
        alpha_mode = _alpha_mode(material, color[3] < 1 or usage.has_alpha or has_clear_texels)
        has_alpha = alpha_mode != OPAQUE

        # Whatever the outputs are, visibility and shadows read alpha and glass.
        least = tables.MAPS if material.transmission > 0 else tables.COLOR if has_alpha else tables.NO_MAP_READ
        last_map = max(self.last_map, least)
        read = {which: texture if which <= last_map else _UNREAD for which, texture in textures.items()}
        rows = self._write_textures(row, read, has_alpha and has_clear_texels)
        reflectance = (material.ior - 1) / (material.ior + 1)
        fields = {name: getattr(material, name) for name in _PLAIN_NUMBERS} | _phong_highlight(material, color)
        fields |= _glass(material, usage)
        fields |= {
            "rows": rows,
            "rows_up_to": list(accumulate(rows, max)),
            "first_texture": row.textures.start,
            "alpha_mode": BLENDED if material.transmission > 0 else alpha_mode,
            "alpha_test": material.alpha_cutoff if alpha_mode == MASKED else 0.0 if alpha_mode == OPAQUE else -1.0,
            "unlit": material.unlit or not usage.can_be_lit,
            "eye_dome": usage.is_cloud and not (material.unlit or usage.can_be_lit),
            "features": tables.EVERYTHING if usage.is_stroke else _features(material, textures),
            "solidity": 1 - material.transmission,
            "color": color[:3],
            "alpha": color[3],
            "emissive": [channel * material.emissive_strength for channel in emissive[:3]],
            "reflectance": [reflectance * reflectance * channel for channel in material.specular_tint],
            "sheen": linear_color(material.sheen)[:3],
            "roughness": material.pbr_roughness(),
            "anisotropy_turn": sin_cos(material.anisotropy_rotation),
        }
        self.materials.rows[row.index] = tuple(fields[name] for name in MATERIAL.names or ())
        self._features[row.features] -= 1
        row.alpha_mode, row.features = fields["alpha_mode"], fields["features"]
        self._features[row.features] += 1
        row.omissions = [
            f"the {_MAPS[which][0]} is left out, because the mesh has no {'uvs2' if texture.uv_set else 'uvs'}"
            for which, texture in given.items()
            if which not in textures
        ]
        self.with_omissions.pop(usage, None)
        if row.omissions:
            self.with_omissions[usage] = row

    def _write_textures(self, row: MaterialRow, textures: dict[int, Texture], is_weighted: bool) -> list[int]:
        """Returns each map's row among the samples. Maps that share a texture share its sample."""
        rows, known = [0] * tables.MAPS, dict[tuple[Texture, int], int]()
        for which, texture in textures.items():
            encoding = mipmaps.WEIGHTED_COLOR if which == tables.COLOR and is_weighted else _MAPS[which][1]
            rows[which] = known.setdefault((texture, encoding), len(known) + 1)
        self.textures.give_back(row.textures)
        row.textures, row.levels = self.textures.take(len(known)), [_mipmaps(*each, self.threads) for each in known]
        following, sharing = None, 0
        for index, (texture, encoding), levels in [*zip(row.textures, known, row.levels, strict=True)][::-1]:
            layout = texture_layout(texture, levels)
            following, sharing = layout, sharing + 1 if layout == following else 1
            self.textures.rows[index] = (*map(span_of, levels), *layout, encoding == mipmaps.WEIGHTED_COLOR, sharing)
        return rows


def _glass(material: Material, usage: Usage) -> dict[str, Any]:
    """As in glTF, a thickness of 0 makes a sheet, and a sheet absorbs nothing."""
    is_sheet, refraction = material.thin_walled or material.thickness == 0, tables.UNBENT
    if material.transmission and material.ior and not (material.unlit or usage.is_stroke):
        is_rough = material.pbr_roughness() > CLEAR_ROUGHNESS and material.ior != 1
        refraction = tables.SOLID if not is_sheet else tables.FROSTED if is_rough else tables.UNBENT
    distance = material.attenuation_distance if refraction == tables.SOLID else None
    return {
        "thin_walled": is_sheet,
        "refraction": refraction,
        "thickness": material.thickness or 0.0,
        "dispersion": material.dispersion if refraction == tables.SOLID else 0.0,
        "attenuation_color": linear_color(material.attenuation_color)[:3],
        "per_attenuation_distance": min(1 / distance, LARGEST) if distance else 0.0,
    }


def _features(material: Material, textures: dict[int, Texture]) -> int:
    layers = (material.clearcoat, material.transmission, material.anisotropy_strength, material.iridescence)
    has_rare_maps = any(which > tables.OCCLUSION or _is_transformed(each) for which, each in textures.items())
    if any((*material.sheen[:3], *layers)) or has_rare_maps:
        return tables.EVERYTHING
    return tables.COMMON_MAPS if textures.keys() - {tables.COLOR} else tables.COLOR_MAP if textures else tables.NO_MAPS


def _is_transformed(texture: Texture) -> bool:
    return bool((texture.transform != np.eye(2, 3)).any())


def _alpha_mode(material: Material, has_alpha: bool) -> int:
    if material.alpha_mode == "mask" and material.alpha_cutoff > 1:
        return MASKED
    return _ALPHA_MODES[material.alpha_mode or "blend"] if has_alpha else OPAQUE


def _phong_highlight(material: Material, color: tuple[float, ...]) -> dict[str, Any]:
    """The material's own, or else one that resembles its metal and roughness."""
    metallic, roughness = material.metallic, material.pbr_roughness()
    if material.metallic_roughness_texture is not None:  # the factors only scale the map, and are mostly left at 1
        metallic, roughness = 0.0, roughness / 2
    alpha = max(roughness, LEAST_PHONG_ROUGHNESS) * max(roughness, LEAST_PHONG_ROUGHNESS)
    # The GGX lobe peaks at reflectance / (4 alpha^2), and is as wide as a Phong exponent of 1 / (2 alpha^2).
    peak = min((0.04 + 0.96 * metallic) / (4 * alpha * alpha), BRIGHTEST_HIGHLIGHT) * (1 - alpha)
    resembling = [peak * (1 + metallic * (channel - 1)) for channel in color[:3]]
    return {
        "specular": resembling if material.specular is None else linear_color(material.specular)[:3],
        "shininess": max(1 / (2 * alpha * alpha), 1.0) if material.shininess is None else material.shininess,
    }


def _has_alpha(texture: Texture) -> bool:
    return derived(texture.original or texture, _has_alpha, lambda: channels.has_alpha(texture.image))


def _mipmaps(texture: Texture, encoding: int, threads: int) -> mipmaps.Mipmaps:
    """Textures that differ only in their transforms share them."""
    key = (encoding, (texture.wrap[0] == "repeat", texture.wrap[1] == "repeat"), texture.filter == "trilinear")
    return derived(texture.original or texture, key, lambda: mipmaps.build_mipmaps(texture.image, *key, threads))


def texture_layout(texture: Texture, levels: mipmaps.Mipmaps) -> tuple[Any, ...]:
    height, width = texture.image.shape[:2]
    return (
        texture.transform.tolist(),
        len(levels.levels) - 1,
        width,
        height,
        *(_WRAP_MODES[mode] for mode in texture.wrap),
        texture.filter == "nearest",
        texture.magnify == "nearest",
        texture.uv_set,
        _is_transformed(texture),
    )
