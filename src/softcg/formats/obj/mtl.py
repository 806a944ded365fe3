"""MTL material libraries. A fault in one costs a colour or a texture, so it is a warning, never an error."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from softcg.errors import FormatError
from softcg.formats.appearance import UNPAINTED_GREY, TextureFiles
from softcg.formats.model_file import ModelFile
from softcg.formats.obj.statements import name_in, read_statements
from softcg.formats.text import Lines, quoted
from softcg.scene.material import Material
from softcg.scene.texture import Texture

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_MAP_OPTION = re.compile(
    rf"-(?P<vector>[ost]|mm)(?P<numbers>(?:\s+{_NUMBER}){{1,3}})\s+"
    r"|-(?P<setting>blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(?P<value>\S+)\s+",
    re.IGNORECASE,
)
_UNUSED_MAPS = {"map_d", "map_ke", "map_ks", "map_ns", "map_pm", "map_pr", "map_bump", "bump", "norm", "disp"}
# What exporters write for faces that have no material.
_PLACEHOLDERS = {"", "(null)", "none", "default"}


@dataclass
class _Entry:
    """The statements under one `newmtl`."""

    lines: Lines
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

    def color(self, keyword: str) -> list[float]:
        values = self.numbers(keyword, (1, 3, 4))
        return [_clamped(value, 1) for value in (values * 3)[:3]]


class MaterialLibraries:
    """The materials in a model's `mtllib` files. Only those that are asked for have their images read."""

    def __init__(self, file: ModelFile, references: list[str]) -> None:
        self._file = file
        self._textures = TextureFiles(file)
        self._entries: dict[str, _Entry] = {}
        self._materials: dict[str | None, Material] = {}
        self._unused_maps: set[str] = set()
        self._all_read = True
        for reference in dict.fromkeys(filter(None, references)):
            for path in self._find(reference):
                self._read(path)

    def material(self, name: str | None) -> Material:
        if name not in self._materials:
            entry = None if name is None else self._entry(name)
            self._materials[name] = Material(name=name) if entry is None else self._build(name, entry)
        return self._materials[name]

    def warn_of_unused_maps(self) -> None:
        if self._unused_maps:
            self._file.warn(f"only map_Kd textures are drawn; left out: {', '.join(sorted(self._unused_maps))}")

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
        entry = _Entry(lines)
        for row, line in enumerate(lines):
            keyword, *arguments = line.split(maxsplit=1) or [""]
            if keyword.lower() == "newmtl":
                entry = self._entries[name_in("".join(arguments))] = _Entry(lines)
            else:
                entry.rows[keyword.lower()] = row

    def _entry(self, name: str) -> _Entry | None:
        if name in self._entries:
            return self._entries[name]
        for known, entry in self._entries.items():
            if known.casefold() == name.casefold():
                return entry
        if self._all_read and name.lower() not in _PLACEHOLDERS:  # a lost library has had its warning
            self._file.warn(f"the material {quoted(name)} is in no library, so a plain one is used")
        return None

    def _build(self, name: str | None, entry: _Entry) -> Material:
        self._unused_maps |= _UNUSED_MAPS & entry.rows.keys()
        texture = self._texture(entry)
        diffuse = entry.color("kd")
        if entry.text("map_kd") and not any(diffuse):  # black stands for "see the texture"
            diffuse = []
        opacity = _opacity(entry)
        if not diffuse and opacity < 1:
            diffuse = [1.0 if texture else UNPAINTED_GREY] * 3
        model = entry.number("illum", default=2)  # 0 is a constant colour, 1 has no highlight
        shininess = _clamped(entry.number("ns", default=24), 1000)
        # An exponent of 0 would spread the highlight over everything; exporters mean "matt" by it.
        has_highlight = model >= 2 and shininess > 0
        return Material(
            color=(*diffuse, opacity) if diffuse else None,
            texture=texture,
            specular=(has_highlight and entry.color("ks")) or 0.0,
            shininess=max(shininess, 1),
            # Without the map that masks it, the glow would cover the whole surface.
            emissive=("map_ke" not in entry.rows and entry.color("ke")) or 0.0,
            unlit=model == 0,
            name=name,
        )

    def _texture(self, entry: _Entry) -> Texture | None:
        options, reference = _split_options(entry.text("map_kd"))
        image = self._textures.get(reference, beside=entry.lines.file.path) if reference else None
        if image is None:
            return None
        scale_u, scale_v, *_ = *_numbers(options.get("s", "")), 1, 1
        offset_u, offset_v, *_ = *_numbers(options.get("o", "")), 0, 0
        # The options work on a v that runs upward, and ours runs down.
        transform = (scale_u, 0, offset_u), (0, scale_v, 1 - scale_v - offset_v)
        return Texture(image, "clamp" if options.get("clamp") == "on" else "repeat", transform=transform)


def _opacity(entry: _Entry) -> float:
    """`Tr` is 1 - `d`, but some exporters write opacity there, so `Tr 1` alone means opaque."""
    transparency = entry.number("tr", default=0)
    return _clamped(entry.number("d", default=1 - transparency if transparency < 1 else 1), 1)


def _split_options(arguments: str) -> tuple[dict[str, str], str]:
    """A texture statement's options, and the file name that follows them."""
    options, place = {}, 0
    while option := _MAP_OPTION.match(arguments, place):
        options[(option["vector"] or option["setting"]).lower()] = option["numbers"] or option["value"].lower()
        place = option.end()
    return options, name_in(arguments[place:])


def _numbers(text: str) -> list[float]:
    """Empty unless every word is a finite number."""
    try:
        values = [float(word.replace(",", ".")) for word in text.split()]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def _clamped(value: float, highest: float) -> float:
    return min(max(value, 0), highest)
