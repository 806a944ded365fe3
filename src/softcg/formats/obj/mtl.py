"""MTL material libraries. A fault in one costs a colour or a texture, so it is a warning, never an error."""

import math
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softcg.errors import FormatError
from softcg.formats.appearance import UNPAINTED_GREY, TextureFiles, top_left_transform
from softcg.formats.model_file import ModelFile
from softcg.formats.obj.statements import name_in, read_statements
from softcg.formats.text import Lines, quoted
from softcg.images import channels
from softcg.images.colors import srgb_from_linear
from softcg.images.reading import Pixels
from softcg.processes import cached_property
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_MAP_OPTION = re.compile(
    rf"-(?P<vector>[ost]|mm)(?P<numbers>(?:\s+{_NUMBER}){{1,3}})\s+"
    r"|-(?P<setting>blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(?P<value>\S+)\s+",
    re.IGNORECASE,
)


class MapStatement(NamedTuple):
    """An image's file name, and the options before it."""

    reference: str
    options: dict[str, str]

    def numbers(self, option: str, *defaults: float) -> list[float]:
        given = _numbers(self.options.get(option, ""))[: len(defaults)]
        return [*given, *defaults[len(given) :]]


@dataclass
class MtlEntry:
    """The statements under one `newmtl`."""

    lines: Lines
    is_blenders: bool
    rows: dict[str, int] = field(default_factory=dict)

    def text(self, keyword: str) -> str:
        return name_in(self.lines.string(self.rows[keyword])[len(keyword) :]) if keyword in self.rows else ""

    def numbers(self, keyword: str, counts: tuple[int, ...]) -> list[float]:
        """Empty if the statement is absent or cannot be read."""
        if keyword not in self.rows:
            return []
        values = _numbers(self.text(keyword).partition("#")[0].removeprefix("-halo"))
        if len(values) in counts:
            return values
        row = self.rows[keyword]
        statement = quoted(self.lines.string(row))
        self.lines.file.warn(f"line {self.lines.line_number(row)} is ignored: cannot read {statement}")
        return []

    def number(self, keyword: str, default: float) -> float:
        return (self.numbers(keyword, (1,)) or [default])[0]

    def color(self, keyword: str, full: float = 1) -> list[float]:
        """sRGB. The format names no colour space: Blender writes its linear values; others, what their pickers show."""
        values = [clamped(value / full, 1) for value in (self.numbers(keyword, (1, 3, 4)) * 3)[:3]]
        return srgb_from_linear(values).tolist() if self.is_blenders and values else values

    def strength(self, keyword: str) -> float:
        """The factor above 1 that Blender has multiplied a colour by."""
        return min(max([1, *_numbers(self.text(keyword))[:3]]), 1e6) if self.is_blenders else 1

    def fraction(self, keyword: str) -> float | None:
        return next((clamped(value, 1) for value in self.numbers(keyword, (1,))), None)

    def map(self, keyword: str) -> MapStatement:
        """Its reference is empty if the statement is absent."""
        text, options, place = self.text(keyword), {}, 0
        while option := _MAP_OPTION.match(text, place):
            options[(option["vector"] or option["setting"]).lower()] = option["numbers"] or option["value"].lower()
            place = option.end()
        return MapStatement(name_in(text[place:]), options)


def _numbers(text: str) -> list[float]:
    """Empty unless every word is a finite number."""
    try:
        values = [float(word.replace(",", ".")) for word in text.split()]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def clamped(value: float, highest: float) -> float:
    return min(max(value, 0), highest)


# MTL's maps as a Material's textures. MTL has an image for each quantity, where Material packs several in one.

# `bump` is meant for heights, but most exporters put their normal maps there.
_NORMAL_KEYWORDS = ("norm", "map_kn", "map_bump", "bump")
_CHANNEL_INDICES = {"r": 0, "g": 1, "b": 2, "m": 3}  # m is for matte


class Maps:
    """An image that is made from others is made once, however many materials use it."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._files = TextureFiles(file)
        self._made: dict[Hashable, Texture] = {}

    def texture(self, entry: MtlEntry, keyword: str) -> Texture | None:
        statement = entry.map(keyword)
        image = self._files.get(statement.reference, beside=entry.lines.file.path) if statement.reference else None
        if image is None:
            return None
        (scale_u, scale_v), (offset_u, offset_v) = statement.numbers("s", 1, 1), statement.numbers("o", 0, 0)
        transform = top_left_transform([(scale_u, 0, offset_u), (0, scale_v, offset_v)])
        return Texture(image, "clamp" if statement.options.get("clamp") == "on" else "repeat", transform=transform)

    def with_opacity(self, entry: MtlEntry, color: Texture | None) -> Texture | None:
        """The colour map, or white, with `map_d` as its alpha."""
        mask = self.texture(entry, "map_d")
        if mask is None:
            return color
        index = _chosen_channel(entry, "map_d")
        if index is None and color and color.image is mask.image:  # which says "use the colour map's alpha"
            return color
        if index is None and channels.has_alpha(mask.image):
            index = 3
        rgb = [None if color is None else (color, each) for each in range(3)]
        return self._pack(entry, "map_d", [*rgb, (mask, index)])

    def metallic_roughness(self, entry: MtlEntry, rough: Texture | None, metal: Texture | None) -> Texture:
        green = None if rough is None else (rough, _chosen_channel(entry, "map_pr"))
        blue = None if metal is None else (metal, _chosen_channel(entry, "map_pm"))
        if green and blue and green[0].image is blue[0].image and green[1] is blue[1] is None:
            return green[0]  # one image for both is packed already, as in the glTF that it came from
        return self._pack(entry, "map_pm", [None, green, blue, None])

    def normals(self, entry: MtlEntry) -> tuple[Texture | None, float]:
        """The normal map, and its strength."""
        for keyword in _NORMAL_KEYWORDS:
            if texture := self.texture(entry, keyword):
                (strength,) = entry.map(keyword).numbers("bm", 1)
                if "bump" in keyword and not channels.looks_like_normals(texture.image):
                    texture = self._from_heights(texture, _chosen_channel(entry, keyword))
                return texture, strength
        return None, 1.0

    def _from_heights(self, heights: Texture, index: int | None) -> Texture:
        repeats = heights.wrap[0] == "repeat"
        key = ("heights", id(heights.image), index, repeats)
        return self._once(key, [heights], lambda: channels.normal_map(channels.channel(heights.image, index), repeats))

    def _pack(self, entry: MtlEntry, keyword: str, sources: list[tuple[Texture, int | None] | None]) -> Texture:
        """sources: for red, green, blue and alpha, a map and its channel, or None for a full channel."""
        first, *others = (source[0] for source in sources if source)
        if any(not np.array_equal(each.transform, first.transform) for each in others):
            self._file.warn(f"the -s and -o of {keyword} '{entry.map(keyword).reference}' give way to another map's")
        key = tuple(source and (id(source[0].image), source[1]) for source in sources)
        return self._once(
            key,
            [first, *others],
            lambda: channels.pack([each and channels.channel(each[0].image, each[1]) for each in sources]),
        )

    def _once(self, key: Hashable, sources: list[Texture], make: Callable[[], Pixels]) -> Texture:
        """Keys hold the ids of images, which `_files` keeps alive."""
        if key not in self._made:
            self._made[key] = self._file.images.derive(sources, make)
        return Texture(self._made[key], sources[0].wrap, transform=sources[0].transform)


def _chosen_channel(entry: MtlEntry, keyword: str) -> int | None:
    return _CHANNEL_INDICES.get(entry.map(keyword).options.get("imfchan", ""))


_UNUSED_MAPS = {"map_ks", "map_ns", "map_ps", "map_refl", "refl", "disp", "decal"}
_MAP_PREFIXES = ("map_", "bump", "norm", "refl", "disp", "decal")
_PBR_STATEMENTS = {"pr", "pm", "map_pr", "map_pm"}
_REFRACTING_MODELS = (6, 7)
# "# Blender3D MTL File: a.blend", "# Blender MTL File: 'a.blend'" or "# Blender 4.2.1 LTS MTL File: 'a.blend'".
_BLENDER_HEADER = re.compile(rb"(?im)^[ \t]*#[ \t]*Blender.{0,60}\bMTL\b")
# What exporters write for faces that have no material.
_PLACEHOLDERS = {"", "(null)", "none", "default"}


class MaterialLibraries:
    """The materials in a model's `mtllib` files. Only those that are asked for have their images read."""

    def __init__(self, file: ModelFile, references: list[str]) -> None:
        self._file = file
        self._maps = Maps(file)
        self._entries: dict[str, MtlEntry] = {}
        self._materials: dict[str | None, Material] = {}
        self._unused_maps: set[str] = set()
        self._all_read = True
        paths = [path for reference in dict.fromkeys(filter(None, references)) for path in self._find(reference)]
        for path in dict.fromkeys(paths):
            self._read(path)
        self._in_any_case = {name.casefold(): entry for name, entry in reversed(self._entries.items())}

    def materials(self, names: list[str | None]) -> list[Material]:
        entries = [self._entries[name] for name in names if name in self._entries]
        keywords = ("map_kd", "map_d", "map_ke", "map_pr", "map_pm", *_NORMAL_KEYWORDS)
        maps = [
            (each.map(key).reference, each.lines.file.path) for each in entries for key in keywords if key in each.rows
        ]
        self._file.images.decode_ahead(filter(None, (self._file.peek(*each) for each in dict.fromkeys(maps))))
        return [self._material(name) for name in names]

    def implied(self, has_uvs: bool, has_colors: bool) -> str | None:
        """The material of a model that has no `usemtl`: the only one, or the only one with a texture."""
        names = [name for name, entry in self._entries.items() if has_uvs and entry.text("map_kd")]
        if not names and not has_colors:
            names = list(self._entries)
        if len(names) > 1:
            self._file.warn(f"no usemtl chooses among its {len(names)} materials, so a plain one is used")
        return names[0] if len(names) == 1 else None

    def warn_of_unused_maps(self) -> None:
        if self._unused_maps:
            self._file.warn(f"these kinds of map are left out: {', '.join(sorted(self._unused_maps))}")

    def _material(self, name: str | None) -> Material:
        if name not in self._materials:
            entry = None if name is None else self._entry(name)
            self._materials[name] = Material(name=name) if entry is None else self._build(name, entry)
        return self._materials[name]

    def _find(self, reference: str) -> list[Path]:
        """One statement may name several libraries, or one with spaces in its name."""
        paths = []
        for name in map(name_in, re.split(r'(?i)(?:(?<=\.mtl)|(?<=\.mtl"))\s+', reference)):
            if path := self._file.find_asset(name):
                paths.append(path)
            else:
                self._file.warn_missing("material library", name)
                self._all_read = False
        return paths

    def _read(self, path: Path) -> None:
        try:
            lines = read_statements(ModelFile(path))
        except FormatError as error:
            self._file.warn(f"a material library is left out: {error}")
            self._all_read = False
            return
        is_blenders = bool(_BLENDER_HEADER.search(lines.text, 0, 4096))
        entry = MtlEntry(lines, is_blenders)
        for row, line in enumerate(lines):
            keyword, *arguments = line.split(maxsplit=1) or [""]
            if keyword.lower() == "newmtl":
                entry = self._entries[name_in("".join(arguments))] = MtlEntry(lines, is_blenders)
            else:
                entry.rows[keyword.lower()] = row
                if keyword.lower().startswith(_MAP_PREFIXES):
                    self._file.mention(entry.map(keyword.lower()).reference, beside=path)

    def _entry(self, name: str) -> MtlEntry | None:
        if entry := self._entries.get(name) or self._in_any_case.get(name.casefold()):
            return entry
        if self._all_read and name.lower() not in _PLACEHOLDERS:  # a lost library has had its warning
            self._file.warn(f"the material {quoted(name)} is in no library, so a plain one is used")
        return None

    def _build(self, name: str | None, entry: MtlEntry) -> Material:
        self._unused_maps |= _UNUSED_MAPS & entry.rows.keys()
        material = Material(name=name)
        model = entry.number("illum", default=2)  # 0 is a constant colour, 1 has no highlight
        material.unlit = model == 0
        self._set_color(material, entry)
        self._set_glow(material, entry)
        _set_highlight(material, entry, model)
        self._set_pbr(material, entry, model)
        material.normal_texture, material.normal_scale = self._maps.normals(entry)
        return material

    def _set_color(self, material: Material, entry: MtlEntry) -> None:
        image = self._maps.texture(entry, "map_kd")
        material.texture = self._maps.with_opacity(entry, image)
        diffuse = entry.color("kd")
        if entry.text("map_kd") and not any(diffuse):  # black stands for "see the texture"
            diffuse = []
        if image and entry.is_blenders:  # which shows the texture alone, and writes the colour that lay under it
            diffuse = []
        opacity = _opacity(entry)
        if opacity == 0 and (entry.text("map_d") or self._all_invisible):
            opacity = 1
        if not diffuse and (opacity < 1 or material.texture is not image):
            diffuse = [1.0 if image else UNPAINTED_GREY] * 3
        material.color = (*diffuse, opacity) if diffuse else None

    @cached_property
    def _all_invisible(self) -> bool:
        """Nobody saves an invisible model, so then the exporter took `d` for transparency."""
        return not any(map(_opacity, self._entries.values()))

    def _set_glow(self, material: Material, entry: MtlEntry) -> None:
        material.emissive_strength = entry.strength("ke")
        glow = entry.color("ke", full=material.emissive_strength)
        material.emissive_texture = self._maps.texture(entry, "map_ke")
        if material.emissive_texture:
            material.emissive = glow if any(glow) else 1.0
        else:  # without the map that masks it, the glow would cover the whole surface
            material.emissive = (not entry.text("map_ke") and glow) or 0.0

    def _set_pbr(self, material: Material, entry: MtlEntry, model: float) -> None:
        """The extension that Blender and tinyobjloader share. A map replaces its number."""
        material.roughness, material.metallic = entry.fraction("pr"), entry.fraction("pm") or 0.0
        rough, metal = self._maps.texture(entry, "map_pr"), self._maps.texture(entry, "map_pm")
        if rough or metal:
            material.roughness = 1.0 if rough else material.pbr_roughness()
            material.metallic = 1.0 if metal else material.metallic
            material.metallic_roughness_texture = self._maps.metallic_roughness(entry, rough, metal)
        material.clearcoat = entry.fraction("pc") or 0.0
        material.clearcoat_roughness = entry.fraction("pcr") or 0.0
        if _PBR_STATEMENTS & entry.rows.keys() or model in _REFRACTING_MODELS:
            # Elsewhere it is a stock value. So are 0 and 1, which would leave the surface with no reflection.
            ior = entry.number("ni", default=0)
            material.ior = ior if 1 < ior <= 10 else material.ior


def _set_highlight(material: Material, entry: MtlEntry, model: float) -> None:
    if _PBR_STATEMENTS & entry.rows.keys() and not {"ks", "ns"} <= entry.rows.keys():
        return  # the highlight then follows from roughness
    shininess = clamped(entry.number("ns", default=24), 1000)
    # An exponent of 0 would spread the highlight over everything; exporters mean "matt" by it.
    has_highlight = model >= 2 and shininess > 0
    material.specular = (has_highlight and entry.color("ks")) or 0.0
    material.shininess = max(shininess, 1)


def _opacity(entry: MtlEntry) -> float:
    """`Tr` is 1 - `d`, but some exporters write each with the other's meaning."""
    opacity, transparency = entry.fraction("d"), entry.fraction("tr")
    if opacity is None:
        return 1 - transparency if transparency is not None and transparency < 1 else 1.0
    return 1.0 if opacity == transparency == 0 else opacity
